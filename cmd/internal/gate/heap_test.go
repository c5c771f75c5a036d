package gate_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/scenarios"
)

var _ = Describe("--only, for a traced agent", func() {
	DescribeTable("takes its heap and the changes in it", func(text string, want bool) {
		for _, check := range []string{"leak", "leak-rate", "leak-site"} {
			Expect(only(text).Takes(result.Finding{Check: check, Metric: result.Heap})).To(Equal(want), check)
		}
	}, Entry(nil, "leak", true), Entry(nil, "leak:heap", true), Entry(nil, "leak:memory", true),
		Entry(nil, "leak:fds", false))

	It("refuses a metric that tracing brings or takes away", func() {
		traced := &scenarios.Scenario{Agents: []scenarios.Agent{{Trace: true}}}
		untraced := &scenarios.Scenario{Agents: []scenarios.Agent{{}}}
		Expect(only("leak:heap,leak:memory").Validate(traced)).To(Succeed())
		Expect(only("leak:heap").Validate(untraced)).To(MatchError(ContainSubstring("--trace")))
		Expect(only("leak:cpu").Validate(traced)).To(MatchError(ContainSubstring("not judged")))
		Expect(only("leak:cpu").Validate(untraced)).To(Succeed())
	})
})
