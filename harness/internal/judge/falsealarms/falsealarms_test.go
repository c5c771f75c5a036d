// Package falsealarms measures how often a whole healthy run gets a failure. It has only tests.
package falsealarms

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gpusoak/gpusoak/harness/internal/judge/checks"
	"github.com/gpusoak/gpusoak/harness/result"
)

var (
	seed = flag.Uint64("seed", 1, "seed of the healthy runs")
	runs = flag.Int("runs", 20_000, "how many healthy runs to judge")
)

// mostFalseAlarms is the share of healthy runs that may fail.
const mostFalseAlarms = 0.001

var kinds = []string{"watch", "agent-leak"}

// judgeRun judges run i of a seed, in which the agent leaks so many bytes a second.
func judgeRun(seed uint64, i int, leak float64) *result.Result {
	r := newRecorder(seed, i)
	r.leak = leak
	if kinds[i%len(kinds)] == "watch" {
		return checks.Judge(r.watch())
	}
	return checks.Judge(r.soak())
}

// upperBound is Clopper and Pearson's, one-sided at 95%.
func upperBound(failed, runs int) float64 {
	if failed == runs {
		return 1
	}
	return distuv.Beta{Alpha: float64(failed + 1), Beta: float64(runs - failed)}.Quantile(0.95)
}

// BenchmarkHealthyRuns prints the table of docs/method.md, and each false alarm. Run it with -benchtime 1x.
func BenchmarkHealthyRuns(b *testing.B) {
	for b.Loop() {
		verdicts := map[string]map[result.Verdict]int{"all": {}}
		for _, kind := range kinds {
			verdicts[kind] = map[result.Verdict]int{}
		}
		judged := map[string]int{}
		for i := range *runs {
			r := judgeRun(*seed, i, 0)
			kind := kinds[i%len(kinds)]
			verdicts[kind][r.Verdict]++
			verdicts["all"][r.Verdict]++
			for _, f := range r.Findings {
				judged[f.Check+" "+string(f.Metric)]++
				if f.Verdict == result.Fail {
					fmt.Printf("run %d, %s of %.0f s, %s %s: %s\n", i, kind, r.Run.Seconds, f.Metric, f.Rule, f.Summary)
				}
			}
		}
		for _, name := range slices.Sorted(maps.Keys(judged)) {
			fmt.Printf("%d findings of %s\n", judged[name], name)
		}
		fmt.Println("| Like | Runs | Failed | 95% upper bound | Inconclusive |")
		for _, kind := range append(kinds, "all") {
			v := verdicts[kind]
			n := v[result.Pass] + v[result.Fail] + v[result.Inconclusive]
			fmt.Printf("| %s | %d | %d | %.3f%% | %.1f%% |\n", kind, n, v[result.Fail],
				100*upperBound(v[result.Fail], n), 100*float64(v[result.Inconclusive])/float64(n))
		}
		if bound := upperBound(verdicts["all"][result.Fail], *runs); bound >= mostFalseAlarms {
			b.Errorf("%d runs bound the false alarms only to %.3f%%", *runs, 100*bound)
		}
	}
}

func TestFalseAlarms(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "false alarms")
}

var _ = Describe("The generated runs", func() {
	const few = 20

	It("mostly pass, and none fails", func() {
		var verdicts []result.Verdict
		for i := range few {
			verdicts = append(verdicts, judgeRun(1, i, 0).Verdict)
		}
		Expect(verdicts).NotTo(ContainElement(result.Fail))
		inconclusive := slices.DeleteFunc(verdicts, func(v result.Verdict) bool { return v == result.Pass })
		Expect(len(inconclusive)).To(BeNumerically("<", few/2))
	})

	It("fail once the agent leaks", func() {
		for i := range few / 2 {
			Expect(judgeRun(1, i, 50*mib).Verdict).To(Equal(result.Fail), "run %d", i)
		}
	})
})
