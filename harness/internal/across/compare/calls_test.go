package compare_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/across/compare"
	s "github.com/gpusoak/gpusoak/harness/internal/across/sample"
	"github.com/gpusoak/gpusoak/harness/result"
)

var _ = Describe("NVML's calls", func() {
	type outcome = result.CallOutcome
	const ok = result.CallOK
	declined := outcome{Answer: "NOT_SUPPORTED"}
	surveyed := func(power outcome, findings ...result.Finding) *result.Result {
		return s.Surveyed(runWith(findings...), power)
	}
	// onlyChange expects one change that is not Same.
	onlyChange := func(before, after *result.Result) (found result.Change) {
		GinkgoHelper()
		changed := Not(HaveField("Direction", result.Same))
		Expect(compared(before, after).Findings).To(ContainElement(changed, &found))
		return found
	}
	is := func(direction result.Direction, phrase string) OmegaMatcher {
		return And(HaveField("Direction", direction), HaveField("Summary", ContainSubstring(phrase)))
	}

	DescribeTable("change", func(before, after outcome, direction result.Direction, phrase string) {
		Expect(onlyChange(surveyed(before), surveyed(after))).To(
			And(is(direction, phrase), HaveField("Subject", s.PowerCall)))
	},
		Entry(nil, s.Works(), declined, result.Worse, "stopped working: it answers NOT_SUPPORTED"),
		Entry(nil, s.Works(), outcome{Answer: "UNKNOWN", FailsOn: []int{3}}, result.Worse, "UNKNOWN on GPU 3"),
		Entry(nil, declined, s.Works(), result.Better, "began to work"),
		Entry(nil, declined, outcome{Answer: "UNKNOWN"}, result.Noted, "changed its answer's kind"),
		Entry(nil, s.Works(), outcome{Answer: ok, Lacks: []string{"power"}}, result.Worse, "no value for power"),
		Entry(nil, outcome{Answer: ok, Fields: []int{1, 82}}, outcome{Answer: ok, Fields: []int{1, 9}},
			result.Worse, "fields 82"),
		Entry(nil, s.Works(), outcome{Answer: ok, MedianSeconds: 0.02},
			result.Worse, "20 ms at the median, against 0.005 ms"),
		Entry(nil, s.Works(), outcome{Answer: ok, MedianSeconds: 0.002}, result.Noted, "got much slower"),
	)

	It("do not change for being a few times slower", func() {
		before := surveyed(outcome{Answer: ok, MedianSeconds: 0.07})
		c := compared(before, surveyed(outcome{Answer: ok, MedianSeconds: 0.3}))
		Expect(s.Notable(c.Findings)).To(BeEmpty())
	})

	It("are worse when one stops working only in a container", func() {
		after := surveyed(s.Works())
		after.Driver.Survey.Calls[1].Container = &declined
		Expect(onlyChange(surveyed(s.Works()), after)).To(is(result.Worse, "in a container"))
	})

	It("are worse when one begins to leak, and better when it stops", func() {
		leaking := surveyed(s.Works(), s.LeakingCall())
		Expect(onlyChange(surveyed(s.Works()), leaking)).To(is(result.Worse, "It passed in the old run, and now fails"))
		Expect(onlyChange(leaking, surveyed(s.Works()))).To(is(result.Better, "now passes"))
	})

	DescribeTable("are shown fixed only by as good a test", func(change func(*result.Result), want result.Verdict) {
		before := surveyed(s.Works(), s.LeakingCall())
		after := surveyed(s.Works())
		change(after)
		all := func(result.Finding) bool { return true }
		Expect(compare.Fixed(result.Entry{Result: before}, result.Entry{Result: after}, all).Verdict).To(Equal(want))
	},
		Entry("in the same run", func(*result.Result) {}, pass),
		Entry("not in a short one", func(r *result.Result) { r.Run.Seconds = 10 }, inconclusive),
		Entry("not by 1 call", func(r *result.Result) {
			r.Driver.Survey.Calls[1].Host.Unrepeated = true
		}, inconclusive),
		Entry("not by being declined", func(r *result.Result) { r.Driver.Survey.Calls[1].Host = &declined }, fail),
		Entry("not at another's cost", func(r *result.Result) { r.Driver.Survey.Calls[0].Host = &declined }, fail),
	)

	It("are not better for a survey that was not whole", func() {
		cut := surveyed(s.Works(), s.Check("nvml-calls", "inside", inconclusive))
		Expect(compared(surveyed(s.Works(), s.LeakingCall()), cut).Findings).NotTo(
			ContainElement(HaveField("Direction", result.Better)))
	})

	It("are only noted on another GPU, or for want of root", func() {
		otherGPU := surveyed(declined)
		otherGPU.Node = &result.Node{GPUs: []result.GPU{{Name: "T4"}}}
		Expect(onlyChange(surveyed(s.Works()), otherGPU)).To(is(result.Noted, "the GPUs differ"))

		asRoot := surveyed(s.Works())
		asRoot.Driver.Survey.Root = true
		Expect(onlyChange(asRoot, surveyed(outcome{Answer: "NO_PERMISSION"}))).To(is(result.Noted, "root"))
		Expect(onlyChange(asRoot, surveyed(declined))).To(is(result.Worse, "stopped working"))
	})

	It("are one change when many go the same way", func() {
		before := surveyed(s.Works())
		after := surveyed(declined)
		for i := range 9 {
			name := fmt.Sprint("nvmlOther", i)
			working := result.Call{Name: name, Host: new(s.Works())}
			before.Driver.Survey.Calls = append(before.Driver.Survey.Calls, working)
			after.Driver.Survey.Calls = append(after.Driver.Survey.Calls, result.Call{Name: name, Host: &declined})
		}
		Expect(onlyChange(before, after)).To(And(
			is(result.Worse, "Each of 10 calls"), HaveField("Details", ContainElement(ContainSubstring(s.PowerCall)))))
	})

	It("are one change for each direction when many got slower, each by its own amount", func() {
		before := surveyed(s.Works())
		after := surveyed(s.Works())
		for i := range 14 {
			name := fmt.Sprint("nvmlOther", i)
			// Half are slower by 2 to 8 ms, and half by 20 ms or more.
			slower := outcome{Answer: ok, MedianSeconds: 0.002 + 0.001*float64(i)}
			if i >= 7 {
				slower.MedianSeconds = 0.013 + 0.001*float64(i)
			}
			working := result.Call{Name: name, Host: new(s.Works())}
			before.Driver.Survey.Calls = append(before.Driver.Survey.Calls, working)
			after.Driver.Survey.Calls = append(after.Driver.Survey.Calls, result.Call{Name: name, Host: &slower})
		}
		listing := func(direction result.Direction, call string) OmegaMatcher {
			return And(is(direction, "Each of 7 calls got much slower"),
				HaveField("Details", ContainElement(ContainSubstring(call))))
		}
		Expect(compare.CallChanges(before, after, "the old run")).To(ConsistOf(
			listing(result.Noted, "nvmlOther0 (2 ms)"), listing(result.Worse, "nvmlOther13 (26 ms)")))
		Expect(compared(before, after).Verdict).To(Equal(result.Fail))
	})

	It("pass against a run from before they were surveyed", func() {
		Expect(compared(runWith(), surveyed(declined)).Verdict).To(Equal(pass))
	})
})
