package harness_test

import (
	"path"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
)

var _ = Describe("a stored run that was traced on a real GPU", func() {
	DescribeTable("names the line and the trigger", func(name, file string, line int, trigger string, bytes int) {
		site := judgeStored(name).finding("leak heap", result.Fail).Sites[0]
		Expect(path.Base(site.File)).To(Equal(file))
		Expect(site.Line).To(Equal(line))
		Expect(site.Trigger.Name).To(Equal(trigger))
		Expect(site.Trigger.PerEvent.Value).To(BeNumerically("~", bytes, bytes/20))
	},
		Entry("in C", "h200-traced-c-leak", "exporter.c", 55, "poll", 166),
		Entry("in the C side of Go", "h200-traced-cgo-leak", "main.go", 53, "poll", 166),
		Entry("in nvitop-exporter 1.3.1", "h200-traced-exporters", "exporter.py", 601, "process", 7400),
	)

	It("passes nvitop-exporter 1.3.2, with its thousands of sites", func() {
		f := judgeStored("h200-traced-exporters").finding("leak heap", result.Pass)
		Expect(f.Summary).To(MatchRegexp(`^nvitop-exporter 1.3.2 has no site that grew over 266 polls.* 4172 sites`))
	})

	It("passes a ring of 3,600 that a fast clock filled, and gives the speed that its polls show", func() {
		r := judgeStored("h200-traced-fast-ring")
		r.expectPass()
		// Go rounds a sample up to 176 bytes.
		Expect(r.finding("leak heap", result.Pass).Caches[0].Bytes).To(BeNumerically("~", 3600*176, 176))
		Expect(r.Agents[0].Speed.Reached).To(BeNumerically("~", 86, 1))
	})
})
