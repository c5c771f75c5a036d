package checks_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/checks"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

var everyCheck = func() (names []string) {
	for _, check := range catalog.Checks {
		names = append(names, check.Name)
	}
	return names
}()

var _ = Describe("Judge", func() {
	var r *run
	BeforeEach(func() { r = newRun(catalog.PIDListedCheck, catalog.ProcessMemoryCheck, catalog.RunValidCheck) })

	It("passes nothing of a run that was cut off, and still fails what it proved", func() {
		r.phase(threeWorkers()...).killed = true
		Expect(r.judge().Findings).To(HaveEach(beInconclusive()))
		out := r.withDriver(swapEnds).phase(threeWorkers()...).judge()
		Expect(out.Findings).To(HaveExactElements(
			beInconclusive("did not reach its end. So far: On the host"),
			failWith("swapped"),
			beInconclusive(),
		))
		Expect(out).To(And(HaveField("Verdict", result.Fail), HaveField("Complete", false)))
	})

	It("neither passes nor fails for the rows that damage took", func() {
		r.phase(threeWorkers()...).start(threeWorkers()...)
		r.wait(2 * second).workers = nil
		r.event(record.Damage, "", "line 9")
		Expect(r.wait(10 * second).judge().Findings).To(HaveEach(beInconclusive()))
	})

	DescribeTable("accepts only what the scenario names", func(a record.Acceptance, verdict result.Verdict) {
		a.Reason = "known"
		r.header.Accept = []record.Acceptance{a}
		out := r.withDriver(swapEnds).phase(threeWorkers()...).judge()
		Expect(out.Verdict).To(Equal(verdict))
		Expect(out.Findings[1]).To(failWith("swapped"))
		reasons := map[result.Verdict]string{result.Pass: "known", result.Fail: ""}
		Expect(out.Findings[1].Accepted).To(Equal(reasons[verdict]))
	},
		Entry("by check", record.Acceptance{Check: catalog.ProcessMemoryCheck}, result.Pass),
		Entry("by subject", record.Acceptance{Check: catalog.ProcessMemoryCheck, Subject: record.Host}, result.Pass),
		Entry("another subject", record.Acceptance{Check: catalog.ProcessMemoryCheck, Subject: record.Inside},
			result.Fail),
		Entry("another metric", record.Acceptance{Check: catalog.ProcessMemoryCheck, Metric: "fds"}, result.Fail),
		Entry("another check", record.Acceptance{Check: catalog.PIDListedCheck}, result.Fail),
	)

	It("does not pass a cut-off run of which everything is accepted", func() {
		for _, check := range r.header.Checks {
			r.header.Accept = append(r.header.Accept, record.Acceptance{Check: check, Reason: "known"})
		}
		r.phase(threeWorkers()...).killed = true
		Expect(r.judge().Verdict).To(Equal(result.Inconclusive))
	})

	It("keeps the other findings when a check crashes in its constructor, or is unknown", func() {
		r.header.Checks = []string{catalog.PIDListedCheck, catalog.IdleHolderCheck, "future"}
		r.header.Ignore = []string{"("}
		r.phase(threeWorkers()...)
		Expect(r.judge().Findings).To(HaveExactElements(
			passWith(),
			beInconclusive("crashed"),
			beInconclusive("does not know"),
		))
	})

	DescribeTable("passes no check on an empty record", func(vantages []string) {
		r.header.Checks = everyCheck
		r.header.Vantages = vantages
		findings := r.judge().Findings
		Expect(findings).To(HaveEach(HaveField("Verdict", result.Inconclusive)))
		for _, check := range everyCheck {
			Expect(findings).To(ContainElement(HaveField("Check", check)))
		}
	},
		Entry("with vantages", []string{record.Host, record.Inside}),
		Entry("with none", nil),
	)

	It("gives a result for rows that are lost, repeated or hold wild numbers", func() {
		r.header.Checks = everyCheck
		p := r.withVantages(record.Inside).watch(record.Agent{Scrape: "http://agent", Accuracy: true, Limit: 512 * mib})
		p.beforeSample = func() { grow(p.root(), 100) }
		stored, err := json.Marshal(r.phase(threeWorkers()...).phase(threeWorkers()...).rows)
		Expect(err).NotTo(HaveOccurred())
		for seed := range uint64(20) {
			random := rand.New(rand.NewPCG(seed, 0))
			var rows []record.Row
			Expect(json.Unmarshal(stored, &rows)).To(Succeed())
			r.rows = nil
			for _, row := range rows {
				at := row.T
				scramble(reflect.ValueOf(&row), random)
				row.T = at // the reader passes on no time that goes backwards
				copies := []int{0, 1, 1, 1, 1, 2}[random.IntN(6)]
				r.rows = append(r.rows, slices.Repeat([]record.Row{row}, copies)...)
			}
			crash := HaveField("Summary", ContainSubstring("crashed"))
			Expect(r.judge().Findings).NotTo(ContainElement(crash), "seed %d", seed)
		}
	})

	It("holds no more memory after five times the processes", func() {
		_, short := judgeNight(12)
		_, long := judgeNight(60)
		// Samples and rests fill up to their bounds; workers and tenants must leave nothing.
		Expect(long - short).To(BeNumerically("<", 2*mib))
	})
})

// scramble replaces one number in fifty with an extreme value.
func scramble(v reflect.Value, random *rand.Rand) {
	switch v.Kind() {
	case reflect.Pointer:
		scramble(v.Elem(), random)
	case reflect.Struct:
		for i := range v.NumField() {
			scramble(v.Field(i), random)
		}
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			scramble(v.Index(i), random)
		}
	default:
		extreme := []int64{0, -1, math.MaxInt64, math.MinInt64}[random.IntN(4)]
		hit := random.IntN(50) == 0
		if hit && v.CanInt() {
			v.SetInt(extreme)
		} else if hit && v.CanUint() {
			v.SetUint(uint64(extreme))
		}
	}
}

// judgeNight streams repeats of about a minute, each with 500 workers and 500
// processes of a job. It gives the heap that is held after the last row.
func judgeNight(repeats int) (out *result.Result, held int64) {
	r := newRun(everyCheck...).withVantages(record.Inside)
	r.header.Sample = second
	header := r.header
	header.Agents = []record.Agent{{Name: exporter, Scrape: "http://agent"}}
	out = checks.Judge(checks.Input{Header: header, End: &record.End{}, Rows: func(yield func(record.Row) bool) {
		r.sink = func(row record.Row) { yield(row) }
		r.watch(header.Agents[0])
		for repeat := 1; repeat <= repeats; repeat++ {
			r.phase(threeWorkers()...).begin(record.Phase{Index: 1, Repeat: repeat, Churn: true, Job: true})
			for range 50 {
				for range 10 {
					r.start(record.Worker{Churn: true})
					r.addTenant(record.Tenant{PID: uint32(2_000_000 + r.lastID)}, 10, 0)
				}
				r.wait(second).stopAll()
				r.tenants = nil
			}
			r.rest(repeat)
		}
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		held = int64(memory.HeapAlloc)
	}})
	return out, held
}

// BenchmarkJudge judges eight hours with every check. Making the rows is counted too.
func BenchmarkJudge(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		out, held := judgeNight(465)
		b.ReportMetric(float64(held)/mib, "MiB-held")
		b.ReportMetric(float64(out.Counts.Processes), "workers")
	}
}
