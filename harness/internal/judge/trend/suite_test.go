package trend

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
	"github.com/gpusoak/gpusoak/harness/internal/series"
)

func TestTrend(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "trend")
}

const (
	kib = catalog.KiB
	mib = catalog.MiB
)

// subject is all that Judge is given.
type subject struct {
	series.Series
	Options
}

// memory is a subject in bytes that has no samples yet.
func memory() subject { return subject{Series: series.Series{Metric: catalog.Memory}} }

func (s subject) judge() Outcome { return Judge(s.Series, s.Options) }

func hourly(bytes float64) catalog.Budget { return catalog.Budget{PerHour: bytes} }

func per(trigger catalog.TriggerName, bytes float64) catalog.Budget {
	return catalog.Budget{PerEvent: map[catalog.TriggerName]float64{trigger: bytes}}
}

func beDecidedBy(rule Rule) types.GomegaMatcher { return HaveField("Rule", rule) }

func beJudged(v Verdict) types.GomegaMatcher { return HaveField("Verdict", v) }

func cover(truth float64) types.GomegaMatcher {
	return And(HaveField("Low", BeNumerically("<=", truth)), HaveField("High", BeNumerically(">=", truth)))
}

func blame(t catalog.TriggerName) types.GomegaMatcher {
	return And(beJudged(Leak), HaveField("Named", HaveExactElements(HaveField("Trigger", t))))
}

func costOf(o Outcome, t catalog.TriggerName) fit.Interval {
	GinkgoHelper()
	var found Cost
	Expect(o.Costs).To(ContainElement(HaveField("Trigger", t), &found))
	return found.PerEvent
}
