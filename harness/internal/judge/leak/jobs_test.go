package leak

import (
	"encoding/json"
	"math"
	"math/rand/v2"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/series"
	"github.com/gpusoak/gpusoak/harness/result"
)

// erraticGPU has stretches of any length, level, slope and noise, with or without PIDs, a limit and a budget.
func erraticGPU(seed uint64) Case {
	random := rand.New(rand.NewPCG(seed, 1))
	oneOf := func(values ...float64) float64 { return values[random.IntN(len(values))] }
	c := Case{Log: true, LimitFrom: Log, Series: series.Series{Subject: "GPU 0", Metric: catalog.GPUMemory}}
	c.Anonymous = random.IntN(4) > 0
	c.Limit = oneOf(0, 24000) * catalog.MiB
	c.Budget.PerHour = oneOf(0, 0, 100) * catalog.MiB
	step := oneOf(1, 10, 300) / 3600
	for range 1 + random.IntN(12) {
		level := oneOf(0, 4, 500, 3000, 9000, 9000, 20000, 23000)
		slope := oneOf(0, 0, 0, 5, 400, -50)
		noise := oneOf(0, 0, 20, 3000)
		if random.IntN(20) == 0 {
			c.Restarts = append(c.Restarts, step*float64(len(c.Hours)))
		}
		for i := range int(oneOf(1, 2, 3, 6, 7, 13, 40)) {
			c.Hours = append(c.Hours, step*float64(len(c.Hours)))
			c.Values = append(c.Values, math.Round(max(0, level+slope*float64(i)+noise*random.Float64()))*catalog.MiB)
		}
	}
	return c
}

var _ = It("gives any log of a GPU whole sentences, and figures that can be stored", func() {
	for seed := range uint64(1000) {
		f, _ := Judge(erraticGPU(seed))
		stored, err := json.Marshal(f)
		Expect(err).NotTo(HaveOccurred(), "seed %d: %s", seed, f.Rule)
		Expect(string(stored)).NotTo(MatchRegexp(`NaN|Inf\b|%!|[:,] [.;]|""`), "seed %d: %s", seed, f.Rule)
		switch f.Verdict {
		case result.Fail:
			Expect(f.PerHour.Value).To(BeNumerically(">", 0), "seed %d: %s", seed, f.Rule)
		case result.Pass:
			Expect(f.RulesOut).To(BeNumerically(">", 0), "seed %d: %s", seed, f.Rule)
		default:
			Expect(f.Next).NotTo(BeEmpty(), "seed %d: %s", seed, f.Rule)
		}
	}
})
