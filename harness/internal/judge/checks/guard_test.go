package checks_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/checks"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

func reportCrashOf(part string) OmegaMatcher {
	return And(beInconclusive(part+" crashed: "+checks.BugMessage), HaveField("Advisory", false))
}

var _ = Describe("a crash while judging", func() {
	var r *run
	BeforeEach(func() { r = newRun(catalog.PIDListedCheck, catalog.ProcessMemoryCheck) })
	// In a faulty run pid-listed passes, and process-memory has failed well before the end.
	faulty := func() checks.Input { return r.withDriver(swapEnds).phase(threeWorkers()...).input() }
	crashAfterRows := func(in checks.Input) checks.Input {
		rows := in.Rows
		in.Rows = func(yield func(record.Row) bool) {
			rows(yield)
			panic(checks.BugMessage)
		}
		return in
	}

	Context("in a run that would pass, with every check's findings accepted,", func() {
		var in checks.Input
		BeforeEach(func() {
			for _, check := range everyCheck {
				r.header.Accept = append(r.header.Accept, record.Acceptance{Check: check, Reason: "known"})
			}
			r.header.Checks = append(r.header.Checks, catalog.LeakCheck)
			in = r.watch(record.Agent{}).phase(threeWorkers()...).input()
			Expect(checks.Judge(in).Verdict).To(Equal(result.Pass))
		})
		beCrashedResult := func(part string) OmegaMatcher {
			return And(
				HaveField("Verdict", result.Inconclusive),
				HaveField("Findings", ContainElement(And(reportCrashOf(part), HaveField("Accepted", "")))),
				HaveField("Node.Driver", r.header.Node.Driver),
			)
		}

		DescribeTable("makes it inconclusive", func(bug checks.Bug, part string) {
			Expect(checks.JudgeWithBug(in, bug)).To(beCrashedResult(part))
		},
			Entry("as the state is made", checks.BugInNewState, "judging"),
			Entry("as the state takes a row", checks.BugInState(5*second), "following the record"),
			Entry("as the state is closed", checks.BugInState(minute), "following the record"),
			Entry("as a check is made", checks.BugInConstructor(catalog.PIDListedCheck), "the check itself"),
			Entry("as a check takes a row", checks.BugInObserve(catalog.PIDListedCheck), "the check itself"),
			Entry("as a check reports", checks.BugInReport(catalog.PIDListedCheck), "the check itself"),
			Entry("on an advisory metric", checks.BugInDetector(catalog.Threads), "the leak detector"),
			Entry("as the findings are settled", checks.BugInSettling, "judging"),
			Entry("as the tables are assembled", checks.BugInDescribing, "judging"),
		)

		It("makes it inconclusive as the rows are read", func() {
			Expect(checks.Judge(crashAfterRows(in))).To(beCrashedResult("reading the record"))
		})
	})

	It("keeps the failures of the rows that were read before the reader crashed", func() {
		out := checks.Judge(crashAfterRows(faulty()))
		Expect(out.Findings).To(HaveExactElements(
			beInconclusive("reading the record crashed", "So far: On the host"),
			failWith("swapped"),
			reportCrashOf("reading the record"),
		))
		Expect(out).To(And(HaveField("Verdict", result.Fail), HaveField("Complete", false)))
	})

	It("quotes a failure, but does not fail the run, once the shared state has crashed", func() {
		out := checks.JudgeWithBug(faulty(), checks.BugInState(8*second))
		Expect(out.Findings).To(HaveExactElements(
			beInconclusive("following the record crashed", "listed every live worker"),
			beInconclusive("following the record crashed", "swapped"),
			reportCrashOf("following the record"),
		))
		Expect(out.Verdict).To(Equal(result.Inconclusive))
	})

	It("keeps another check's failure", func() {
		out := checks.JudgeWithBug(faulty(), checks.BugInObserve(catalog.PIDListedCheck))
		Expect(out.Findings).To(HaveExactElements(reportCrashOf("the check itself"), failWith("swapped")))
		Expect(out.Verdict).To(Equal(result.Fail))
	})

	It("keeps the failures when only the tables are lost", func() {
		out := checks.JudgeWithBug(faulty(), checks.BugInDescribing)
		Expect(out.Findings).To(HaveExactElements(
			beInconclusive("judging crashed", "So far"),
			failWith("swapped"),
			reportCrashOf("judging"),
		))
		Expect(out.Verdict).To(Equal(result.Fail))
	})

	It("keeps a leak in one metric when the detector crashes on another", func() {
		p := watchAlone(catalog.LeakCheck, record.Agent{})
		p.beforeSample = func() { grow(p.root(), 100) }
		out := checks.JudgeWithBug(p.wait(5*minute).input(), checks.BugInDetector(catalog.Threads))
		Expect(out.Findings).To(HaveExactElements(
			failWith("352 MiB/h"),
			passWith(),
			passWith(),
			passWith(),
			And(reportCrashOf("the leak detector"), HaveField("Metric", result.Threads)),
		))
	})
})

var _ = Describe("GuardSeries", func() {
	It("runs the function, and reports no crash", func() {
		ran := false
		_, crashed := checks.GuardSeries(exporter, catalog.Memory, func() { ran = true })
		Expect(ran).To(BeTrue())
		Expect(crashed).To(BeFalse())
	})

	It("turns a crash into a finding on the series", func() {
		crash, crashed := checks.GuardSeries(exporter, catalog.Memory, func() { panic(checks.BugMessage) })
		Expect(crashed).To(BeTrue())
		Expect(crash).To(And(
			reportCrashOf("the leak detector"),
			HaveField("Check", catalog.LeakCheck),
			HaveField("Subject", exporter),
			HaveField("Metric", result.Memory),
		))
	})
})
