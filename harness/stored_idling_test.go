package harness_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
)

// These are docs/examples/ray.yaml with Ray 2.54 on the simulator. Its four workers each hold
// 1.75 GiB through a CPU stage of 40 s, and a few seconds more if they finish early or start late.
var _ = Describe("a stored run of Ray", func() {
	const (
		workerBytes  = 1.75 * (1 << 30)
		leastSeconds = 39.5
		mostSeconds  = 45.0
	)

	It("passes, and says who held how much for how long", func() {
		r := judgeStored("holders-ray")
		r.expectPass()
		Expect(r.finding("idle-holder", result.Pass).Notes).To(
			ConsistOf(MatchRegexp(`(PID \d+ \(ray::IDLE\) held 1.75 GiB for 4\d s.*){4}`)))
		Expect(r.Driver.Holders).To(BeEmpty())
		Expect(r.Driver.Idle.Stretches).To(And(HaveLen(4), HaveEach(And(
			HaveField("Name", "ray::IDLE"),
			HaveField("Bytes", workerBytes),
			HaveField("Seconds", And(BeNumerically(">", leastSeconds), BeNumerically("<", mostSeconds))),
		))))
		Expect(r.Driver.Idle.GiBHours).To(
			And(BeNumerically(">", 7*leastSeconds/3600), BeNumerically("<", 7*mostSeconds/3600)))
		Expect(r.Series).To(ContainElement(And(
			HaveField("Metric", result.TenantMemory),
			HaveField("Parts", HaveLen(4)),
			HaveField("Values", ContainElement(4*workerBytes)),
		)))
	})

	It("fails a small budget", func() {
		r := judgeStored("holders-ray-budget")
		r.expectFailures("idle-holder")
		Expect(r.finding("idle-holder", result.Fail).Text).To(ContainSubstring("over the budget of 0.01 GiB-h"))
	})

	It("keeps that budget with max_calls=1", func() {
		r := judgeStored("holders-ray-max-calls")
		r.expectPass()
		Expect(r.Driver.Idle).To(Equal(&result.Idling{GraceSeconds: 10, BudgetGiBHours: 0.01}))
	})
})

var _ = It("a run from before stretches were reported gets them when it is judged again", func() {
	r := judgeStored("holders-pool")
	holder := r.Driver.Holders[0]
	Expect(r.Driver.Idle.Stretches).To(ConsistOf(And(
		HaveField("PID", holder.PID),
		HaveField("Seconds", holder.IdleSeconds),
		HaveField("AtEnd", true),
	)))
})
