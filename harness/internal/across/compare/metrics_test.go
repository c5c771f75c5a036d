package compare_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	s "github.com/gpusoak/gpusoak/harness/internal/across/sample"
	"github.com/gpusoak/gpusoak/harness/result"
)

var _ = Describe("A metric that only one of the runs has", func() {
	with := func(extra ...result.Finding) *result.Result { return s.Run(append(extra, s.Steady("a", 200))...) }
	required := func(f result.Finding) result.Finding {
		f.Advisory = false
		return f
	}

	DescribeTable("lets the comparison pass", expectVerdict(pass),
		Entry("when it is new and passes", with(), with(s.NewMetric("a", pass))),
		Entry("when it is new and inconclusive", with(), with(s.NewMetric("a", inconclusive))),
		Entry("when it is new, inconclusive and not advisory",
			with(), with(required(s.NewMetric("a", inconclusive))), "noted leak"),
		Entry("when it is advisory, and the older gpusoak made the new run", with(s.NewMetric("a", pass)), with()),
	)

	It("fails the comparison when it is new and leaks", func() {
		expectVerdict(fail)(with(), with(s.NewMetric("a", fail)), "worse leak")
	})

	It("hides nothing that got worse in another metric", func() {
		expectVerdict(fail)(with(), s.Run(s.Steady("a", 450), s.NewMetric("a", pass)), "worse memory-level")
	})
})

var _ = Describe("The unit of a change", func() {
	inUnit := func(unit result.Unit, f result.Finding) *result.Result {
		f.Metric = "widgets"
		f.Unit = unit
		return s.Run(f)
	}

	It("is the catalog's for a result that carries none, and empty without a metric", func() {
		Expect(compared(s.Run(s.Steady("a", 200)), s.Run(s.Steady("a", 200))).Findings).To(HaveExactElements(
			And(HaveField("Check", "leak"), HaveField("Unit", result.Unit("bytes"))),
			And(HaveField("Check", "memory-level"), HaveField("Unit", result.Unit("bytes"))),
			And(HaveField("Check", "run-valid"), HaveField("Unit", BeEmpty())),
		))
	})

	It("is the finding's own for a metric that the catalog does not have", func() {
		c := compared(inUnit("bytes", s.Leaking("a", 1, 0.1)), inUnit("bytes", s.Leaking("a", 2, 0.1)))
		Expect(c.Findings).To(ContainElement(And(
			HaveField("Unit", result.Unit("bytes")),
			HaveField("Summary", HavePrefix("a grows by 2 MiB/h against 1 MiB/h")))))
	})

	It("decides whether a level is compared", func() {
		low := s.Steady("a", 200)
		high := s.Steady("a", 450)
		expectVerdict(fail)(inUnit("bytes", low), inUnit("bytes", high), "worse memory-level")
		expectVerdict(pass)(inUnit("count", low), inUnit("count", high))
	})
})

var _ = Describe("The checks and metrics that the first release lacks", func() {
	DescribeTable("let the comparison pass", expectVerdict(pass),
		Entry("when only the new run has them", s.Released("a"), s.Current("a", 1)),
		Entry("when only the old run has them",
			s.Current("a", 1), s.Released("a"), "noted agent-limit", "noted agent-page"),
		Entry("when their levels are ten times as high", s.Current("a", 1), s.Current("a", 10)),
		Entry("when the agent has another name", s.Current("a", 1), s.Current("b", 1)),
	)

	Describe("when one fails for the first time", func() {
		leak := s.Leaking("a", 1, 0.1)
		slow := s.Measured("a", result.ScrapeLatency, fail, 1, 1)
		cpu := s.Measured("a", result.CPU, pass, 1, 0)

		It("are noted if the old gpusoak could not look, and the agent failed anyway", func() {
			expectVerdict(pass)(s.Run(leak), s.Run(leak, slow), "failing leak", "noted leak")
		})

		DescribeTable("are worse", func(before, after *result.Result) {
			Expect(compared(before, after).Findings).To(ContainElement(And(
				HaveField("Metric", result.ScrapeLatency), HaveField("Verdict", fail))))
		},
			Entry("if the agent passed", s.Released("a"), s.Run(s.Steady("a", 200), slow)),
			Entry("if its other failure is accepted", s.Run(s.Accepted(leak)), s.Run(s.Accepted(leak), slow)),
			Entry("if the old gpusoak could look", s.Run(leak, cpu), s.Run(leak, cpu, slow)),
			Entry("if only another agent failed",
				s.Run(s.Steady("a", 200), s.Leaking("b", 1, 0.1)),
				s.Run(s.Steady("a", 200), s.Leaking("b", 1, 0.1), slow)),
		)
	})

	It("leave it unsettled when one of those checks can no longer tell", func() {
		page := func(v result.Verdict) *result.Result {
			return s.Run(s.Steady("a", 200), s.Check("agent-page", "a", v))
		}
		expectVerdict(inconclusive)(page(pass), page(inconclusive), "unsettled agent-page")
	})

	DescribeTable("have their rates compared only where the machine's speed does not set them",
		func(metric result.Metric, verdict result.Verdict, changes ...string) {
			leaking := func(perHour float64) *result.Result { return s.Run(s.Measured("a", metric, fail, 1, perHour)) }
			expectVerdict(verdict)(leaking(1), leaking(3), changes...)
		},
		Entry(nil, result.CPU, pass, "failing leak"),
		Entry(nil, result.ScrapeLatency, pass, "failing leak"),
		Entry(nil, result.GPUMemory, fail, "failing leak", "worse leak-rate"),
	)

	It("do not have the size of files taken for a memory level", func() {
		files := func(level float64) *result.Result {
			f := s.Steady("a", level)
			f.Metric = result.Files
			return s.Run(f)
		}
		expectVerdict(pass)(files(200), files(900))
	})

	It("put a higher level down to reclaimable memory only while that keeps rising", func() {
		resident := func(values ...float64) *result.Result {
			r := s.Run(s.Steady("a", 450))
			r.Series = []result.Series{{Subject: "a", Metric: result.Memory}}
			for _, value := range values {
				r.Series[0].Values = append(r.Series[0].Values, value*s.MiB)
				r.Series[0].Held = append(r.Series[0].Held, 100*s.MiB)
			}
			return r
		}
		old := s.Run(s.Steady("a", 200))
		expectVerdict(pass)(old, resident(150, 350, 550), "noted memory-level")
		expectVerdict(fail)(old, resident(150, 450, 450), "worse memory-level")
	})

	It("pass on the new run's notes", func() {
		noted := s.Steady("a", 200)
		noted.Notes = []string{"It grows."}
		Expect(compared(s.Released("a"), s.Run(noted)).Findings[0].Notes).To(Equal(noted.Notes))
	})
})
