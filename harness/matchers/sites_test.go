package matchers_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	s "github.com/gpusoak/gpusoak/harness/internal/across/sample"
	"github.com/gpusoak/gpusoak/harness/matchers"
	"github.com/gpusoak/gpusoak/harness/result"
)

var _ = Describe("the matchers, on a traced agent", func() {
	perScrape := s.Site("serve", 1)
	perScrape.Trigger.Name = "scrape"
	leaking := s.Traced(s.Site("collect", 2), perScrape)

	DescribeTable("answer from its sites",
		func(r *result.Result, filter matchers.Filter, want bool) {
			Expect(matchers.Leak(filter).Match(r)).To(Equal(want))
		},
		Entry("for its heap", leaking, matchers.Metric(result.Heap), true),
		Entry("for its memory", leaking, matchers.Metric(result.Memory), true),
		Entry("for polls", leaking, matchers.Trigger("poll"), true),
		Entry("for the trigger of a slower site", leaking, matchers.Trigger("scrape"), true),
		Entry("for a trigger of no site", leaking, matchers.Trigger("process"), false),
		Entry("for polls that left nothing", s.Traced(), matchers.Trigger("poll"), false),
	)

	It("do not settle a trigger that the run lacked", func() {
		Expect(matchers.Leak(matchers.Trigger("scrape")).Match(s.Traced())).Error().
			To(MatchError(ContainSubstring("did not settle")))
	})
})
