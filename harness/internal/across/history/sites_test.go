package history_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/across/history"
	s "github.com/gpusoak/gpusoak/harness/internal/across/sample"
	"github.com/gpusoak/gpusoak/harness/result"
)

var _ = Describe("A history of a traced agent", func() {
	leakAt := func(function string) *result.Result { return s.Traced(s.Site(function, 2)) }

	DescribeTable("is worse while most earlier runs did not leak at a site", func(runs nights, notable ...string) {
		Expect(s.Notable(history.Of(runs, nil).Findings)).To(ConsistOf(notable))
	},
		Entry("on its first night", nightly(leakAt, "a", "a", "a", "b"), "failing leak", "worse leak-site"),
		Entry("on its second", nightly(leakAt, "a", "a", "a", "b", "b"), "failing leak", "worse leak-site"),
		Entry("but not once most did", nightly(leakAt, "a", "b", "b", "b"), "failing leak"),
	)

	It("tracks its heap, and marks where its speed changed", func() {
		atSpeed := func(speed int) *result.Result { return s.SpedUp(s.Traced(), speed) }
		h := history.Of(nightly(atSpeed, 10, 10, 60), nil)
		Expect(h.Verdict).To(Equal(pass))
		Expect(h.Tracks).To(ConsistOf(HaveField("Metric", result.Heap)))
		Expect(h.Tracks[0].Points[2].Speed).To(Equal(60.0))
		Expect(h.Runs[2].Differences).To(ConsistOf(HaveField("Fact", "a speed")))
	})
})
