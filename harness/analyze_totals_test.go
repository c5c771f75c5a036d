package harness_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/scenarios"
)

// A server writes two hours of log, a row every 30 seconds.
type server struct {
	// perRequest and perRow are the KiB that it leaks.
	perRequest, perRow int
	// load gives the requests since the row before.
	load func(row int) int
	// withTokens adds a second total, in step with the requests.
	withTokens bool
}

func unevenLoad(row int) int { return []int{0, 40, 5, 0, 60, 20, 2}[row/17%7] }

func steadyLoad(int) int { return 20 }

func loadThenRest(row int) int {
	if row > 120 {
		return 0
	}
	return unevenLoad(row)
}

func (s server) log() string {
	random := rand.New(rand.NewPCG(1, 2))
	var log strings.Builder
	log.WriteString("elapsed_s,rss_kib,gpu_mem_kib,requests_total,tokens\n")
	var requests, tokens int
	for row := range 240 {
		requests += s.load(row)
		if s.withTokens {
			tokens += s.load(row) * (98 + random.IntN(5))
		}
		leaked := s.perRequest*requests + s.perRow*row
		fmt.Fprintf(&log, "%d,%d,%d,%d,%d\n", 30*row, 200_000+leaked+random.IntN(100), 900_000+leaked, requests, tokens)
	}
	return log.String()
}

func budgetOf(text string) harness.JudgeOptions {
	GinkgoHelper()
	budget, err := scenarios.ParseBudget(text)
	Expect(err).NotTo(HaveOccurred())
	return harness.JudgeOptions{Budget: budget}
}

var _ = Describe("a log with a running total", func() {
	leaky := server{perRequest: 32, load: unevenLoad}
	costs32KiB := And(HaveField("Name", "request"), HaveField("PerEvent.Value", BeNumerically("~", 32<<10, 3<<10)))

	DescribeTable("names it, with a cost and a chart for each metric", func(load func(int) int) {
		r := analyzeText(server{perRequest: 32, load: load}.log(), harness.JudgeOptions{})
		Expect(r.Findings).To(HaveLen(2))
		Expect(r.Findings).To(HaveEach(And(HaveField("Verdict", result.Fail), HaveField("Trigger", costs32KiB))))
		Expect(r.Series).To(HaveEach(HaveField("Events", HaveLen(240))))
	},
		Entry("under uneven load", unevenLoad),
		Entry("when it ends at rest", loadThenRest),
	)

	It("does not blame it for a leak by time", func() {
		r := analyzeText(server{perRow: 500, load: unevenLoad}.log(), harness.JudgeOptions{})
		Expect(r.Findings).To(HaveEach(HaveField("Trigger.Name", "time")))
	})

	It("passes a healthy server", func() {
		Expect(analyzeText(server{load: unevenLoad}.log(), harness.JudgeOptions{}).Verdict).To(Equal(result.Pass))
	})

	DescribeTable("has only candidates, with their costs", func(s server, candidates ...string) {
		Expect(analyzeText(s.log(), harness.JudgeOptions{}).Findings).To(HaveEach(And(
			HaveField("Verdict", result.Fail),
			HaveField("Trigger", BeNil()),
			HaveField("Candidates", candidates),
			HaveField("Costs", ContainElement(costs32KiB)),
		)))
	},
		Entry("in step with time", server{perRequest: 32, load: steadyLoad}, "time", "request"),
		Entry("nearly in step with time", server{perRequest: 32, load: func(row int) int { return 50 + row/30%3 }},
			"time", "request"),
		Entry("in step with another", server{perRequest: 32, load: loadThenRest, withTokens: true}, "request", "token"),
	)

	DescribeTable("is held to a budget", func(budget string, want result.Verdict) {
		Expect(analyzeText(leaky.log(), budgetOf(budget)).Verdict).To(Equal(want))
	},
		Entry("by time alone, which covers the events", "1GiB/h", result.Pass),
		Entry("by time alone, which the events exceed", "1MiB/h", result.Fail),
		Entry("that it is over", "8KiB/request", result.Fail),
		Entry("that it is within", "64KiB/request", result.Pass),
		Entry("in the plural", "64KiB/requests", result.Pass),
	)

	DescribeTable("refuses a budget", func(budget, want string) {
		_, err := harness.Analyze([]string{"-"}, strings.NewReader(leaky.log()), harness.LogOptions{}, budgetOf(budget))
		Expect(err).To(MatchError(MatchRegexp(want)))
	},
		Entry("for something else", "5MiB/dya", `per "dya".*they have request\)`),
		Entry("that is given twice", "1KiB/request,2KiB/requests", "two budgets for the same events"),
	)

	It("gives no pass to another file that lacks the budget's total", func() {
		other := filepath.Join(GinkgoT().TempDir(), "other.csv")
		Expect(os.WriteFile(other, []byte(server{load: func(int) int { return 0 }}.log()), 0o600)).To(Succeed())
		r, err := harness.Analyze([]string{other, "-"}, strings.NewReader(leaky.log()),
			harness.LogOptions{}, budgetOf("64KiB/requests"))
		Expect(err).NotTo(HaveOccurred())
		Expect(r.Findings[0]).To(And(HaveField("Verdict", result.Inconclusive), HaveField("Rule", "untested-budget")))
		Expect(r.Findings[2].Verdict).To(Equal(result.Pass))
	})
})
