package reports_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports/internal/document"
	"github.com/gpusoak/gpusoak/reports/internal/fixture"
)

var _ = Describe("NVML's calls", func() {
	It("are on a run's page, those that work first, with the driver's text as text", func() {
		r := fixture.IdlingJob()
		r.Driver.Survey = &result.Survey{Calls: []result.Call{
			{Name: "nvmlDeviceGetFanSpeed", Host: &result.CallOutcome{Answer: "NOT_SUPPORTED", FailsOn: []int{3}}},
			{Name: "nvmlDeviceGetName", Host: &result.CallOutcome{Answer: "ok", Value: "<b>H100", BytesPerCall: 48}},
		}}
		page := render(r, "html")
		Expect(page).To(And(
			ContainSubstring("NOT_SUPPORTED on GPU 3"), ContainSubstring("48 B"), Not(ContainSubstring("<b>H100"))))
		Expect(strings.Index(page, "nvmlDeviceGetName")).To(
			BeNumerically("<", strings.Index(page, "nvmlDeviceGetFanSpeed")))
	})

	It("are in a fleet's report where they do worse", func() {
		f := &result.Fleet{Calls: []result.CallDifference{{Summary: "It stopped working.", Nodes: []string{"a", "b"}}}}
		var blocks []document.Block
		for _, section := range document.OfFleet(f, document.Layout{Format: document.Text}).Sections {
			blocks = append(blocks, section.Blocks...)
		}
		Expect(blocks).To(ContainElement(HaveField("Rows", ConsistOf(HaveExactElements("2", "It stopped working.")))))
	})
})
