package history_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/across/history"
	s "github.com/gpusoak/gpusoak/harness/internal/across/sample"
	"github.com/gpusoak/gpusoak/harness/result"
)

var _ = Describe("A metric that only some runs of a history have", func() {
	const lacking result.Verdict = ""
	metric := func(v result.Verdict) *result.Result {
		if v == lacking {
			return level(200)
		}
		return s.Run(s.Steady("a", 200), s.NewMetric("a", v))
	}

	DescribeTable("lets the history pass", expectVerdict(pass),
		Entry("when it is new and passes", nightly(metric, lacking, lacking, pass)),
		Entry("when it is new and inconclusive", nightly(metric, lacking, lacking, inconclusive)),
		Entry("on its second night", nightly(metric, lacking, lacking, pass, inconclusive)),
		Entry("when an older gpusoak made the newest run", nightly(metric, pass, pass, lacking)),
	)

	It("fails the history when it leaks, and then gets a track in its own unit", func() {
		all := nightly(metric, lacking, lacking, fail)
		expectVerdict(fail)(all, "worse leak")
		Expect(history.Of(all, nil).Tracks).To(HaveExactElements(
			And(HaveField("Unit", result.Unit("bytes")), HaveField("Points", HaveLen(3))),
			And(HaveField("Unit", result.Unit("count")), HaveField("Points", HaveLen(1))),
		))
	})
})

var _ = Describe("The checks and metrics that the first release lacks", func() {
	const released = 0.0
	night := func(scale float64) *result.Result {
		if scale == released {
			return s.Released("a")
		}
		return s.Current("a", scale)
	}
	creeping := func(perHour float64) *result.Result { return s.Run(s.Measured("a", result.CPU, fail, 1, perHour)) }

	leaking := func(upgraded bool) *result.Result {
		if upgraded {
			return s.Run(s.Leaking("a", 1, 0.1), s.Measured("a", result.ScrapeLatency, fail, 1, 1))
		}
		return s.Run(s.Leaking("a", 1, 0.1))
	}

	DescribeTable("let the history pass", expectVerdict(pass),
		Entry("on the night of the upgrade", nightly(night, released, released, 1)),
		Entry("after a downgrade", nightly(night, 1, 1, released), "noted agent-limit", "noted agent-page"),
		Entry("when the upgrade finds more in an agent that leaks",
			nightly(leaking, false, false, true), "failing leak", "noted leak"),
		Entry("when their levels jump", nightly(night, 1, 1, 1, 10)),
		Entry("when CPU time that grew before grows faster", nightly(creeping, 1, 1, 1, 5), "failing leak"),
	)
})
