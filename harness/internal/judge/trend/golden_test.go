package trend

import (
	"fmt"
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// outcomeLine gives an outcome's verdict and figures, to three digits.
func outcomeLine(o Outcome) string {
	line := map[Verdict]string{Inconclusive: "inconclusive", Stable: "stable", Leak: "leak"}[o.Verdict]
	if o.PerHour != nil {
		rate := o.PerHour.Times(1.0 / kib)
		line += fmt.Sprintf(" rate=%.0f", []float64{rate.Low, rate.Value, rate.High})
	}
	line += fmt.Sprintf(" rules-out=%.3g need=%.3g", o.RulesOut, o.NeedHours)
	if o.Creeping {
		line += " creeping"
	}
	for _, cost := range o.Named {
		line += fmt.Sprintf(" %s=%.3g", cost.Trigger, cost.PerEvent.Value)
	}
	if len(o.Candidates) > 0 {
		line += fmt.Sprintf(" candidates=%v", o.Candidates)
	}
	return line
}

var _ = DescribeTable("the outcomes of a seed stay as stored",
	func(name string, cases int, generate func(i int) subject) {
		var lines []string
		for i := range cases {
			lines = append(lines, fmt.Sprintf("%d %s", i, outcomeLine(generate(i).judge())))
		}
		path := "testdata/outcomes-" + name + ".txt"
		if os.Getenv("UPDATE_GOLDEN") != "" {
			Expect(os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o644)).To(Succeed())
		}
		stored, err := os.ReadFile(path)
		Expect(err).NotTo(HaveOccurred())
		Expect(lines).To(BeComparableTo(strings.Split(strings.TrimSpace(string(stored)), "\n")))
	},
	Entry(nil, "ordinary", 20*len(shapes), func(i int) subject { return generate(1, i, false).subject }),
	Entry(nil, "hard", 20*len(shapes), func(i int) subject { return generate(1, i, true).subject }),
	Entry(nil, "random-walks", 100, func(i int) subject { return randomWalk(1, i) }),
	Entry(nil, "phased", 400, func(i int) subject {
		// Each of the heaps meets each trigger, with no leak and with four sizes of one.
		p := healthyPlan(1, i)
		growth := []float64{0, 256 * kib, 512 * kib, mib, 4 * mib}
		p.leak[i/len(heaps)%len(triggers)] = growth[i%len(growth)]
		return p.run()
	}),
)
