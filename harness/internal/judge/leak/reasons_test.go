package leak

import (
	"maps"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/judge/trend"
)

var _ = It("has a reason for each rule that fails a series or leaves it inconclusive, and for no other", func() {
	var rules []trend.Rule
	for _, rule := range trend.Rules() {
		if !rule.Defers && rule.Verdict != trend.Stable {
			rules = append(rules, rule.Name)
		}
	}
	Expect(slices.Collect(maps.Keys(reasons))).To(ConsistOf(rules))
	Expect(reasons).NotTo(ContainElement(BeEmpty()))
})
