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
