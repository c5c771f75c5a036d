package stored_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/record/stored"
)

func TestStored(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Stored results")
}

var _ = DescribeTable("Reading refuses", func(text, why string) {
	Expect(stored.Result([]byte(text))).Error().To(MatchError(ContainSubstring(why)))
	Expect(stored.Brief([]byte(text))).Error().To(MatchError(ContainSubstring(why)))
},
	Entry("a file that was cut short", `{"version": 1, "verdict": "pass", "find`, "not whole JSON"),
	Entry("other JSON", `{"name": "x", "version": "1.0"}`, "not a gpusoak result"),
	Entry("a record's header", `{"version": 1, "scenario": "watch"}`, "not a gpusoak result"),
	Entry("a newer format, whatever its shape", `{"findings": 7, "version": 2}`, "use a newer gpusoak"),
	Entry("a comparison", `{"version": 1, "kind": "comparison", "verdict": "pass"}`, "it is a comparison"),
	Entry("a field of the wrong type", `{"version": 1, "verdict": "pass", "complete": "yes"}`, "damaged"),
	Entry("an unknown verdict",
		`{"version": 1, "verdict": "pass", "findings": [{"check": "leak", "verdict": "ok"}]}`, "damaged"),
)

var _ = Describe("A brief result", func() {
	const rest = `"version": 1, "verdict": "fail", "later": 1, ` +
		`"findings": [{"check": "leak", "verdict": "fail"}], "series": [{"values": [1]}]}`

	It("has a run's findings without its series", func() {
		Expect(stored.Brief([]byte(`{"run": {}, ` + rest))).
			To(And(HaveField("Findings", HaveLen(1)), HaveField("Series", BeEmpty())))
	})

	It("keeps the series of an analysis", func() {
		Expect(stored.Brief([]byte(`{` + rest))).To(HaveField("Series", HaveLen(1)))
	})
})
