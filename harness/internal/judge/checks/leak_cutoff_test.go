package checks_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

var _ = DescribeTable("growth in a watch that was interrupted",
	func(planned, watched record.Millis, kibASecond int, want result.Verdict) {
		p := watchAlone(catalog.LeakCheck, record.Agent{})
		p.header.Planned = planned
		p.beforeSample = func() { grow(p.root(), int64(kibASecond)) }
		p.wait(watched)
		p.end = &record.End{At: p.now, Cut: "it was interrupted"}
		f := p.findingOnMetric(result.Memory)
		Expect(f.Verdict).To(Equal(want))
		if want == result.Inconclusive {
			Expect(f.Summary).To(ContainSubstring("only 8 min of the planned 7 days, and may still be warming up"))
		}
	},
	Entry("may be a warm-up 8 minutes into a week", 7*24*60*minute, 8*minute, 60, result.Inconclusive),
	Entry("fails 8 minutes into an hour", 60*minute, 8*minute, 60, result.Fail),
	Entry("fails 4 hours into a week", 7*24*60*minute, 240*minute, 2, result.Fail),
	Entry("fails at any time if the program grew to several times its size", 7*24*60*minute, minute, 4096, result.Fail),
)
