package trend

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
)

func TestTrend(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "trend")
}

func beJudged(v Verdict) types.GomegaMatcher { return HaveField("Verdict", v) }

func cover(truth float64) types.GomegaMatcher {
	return And(HaveField("Low", BeNumerically("<=", truth)), HaveField("High", BeNumerically(">=", truth)))
}

func blame(t Trigger) types.GomegaMatcher {
	return And(beJudged(Leak), HaveField("Named", HaveExactElements(HaveField("Trigger", t))))
}

func costOf(o Outcome, t Trigger) Interval {
	GinkgoHelper()
	var found Cost
	Expect(o.Costs).To(ContainElement(HaveField("Trigger", t), &found))
	return found.PerEvent
}
