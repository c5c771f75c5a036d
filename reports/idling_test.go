package reports_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports/internal/document"
	"github.com/gpusoak/gpusoak/reports/internal/fixture"
)

var _ = Describe("The stretches of idling", func() {
	const title = "Who held the memory of GPU 0"
	var r *result.Result
	BeforeEach(func() { r = fixture.IdlingJob() })

	It("are hatched on their own process, in a chart that the finding links to", func() {
		Expect(chartsOf(r)).To(HaveLen(1))
		Expect(chartsOf(r)[title].Layers).To(HaveExactElements(
			HaveField("Idle", []document.Numbers{{190, 550}}),
			HaveField("Idle", []document.Numbers{{100, 550}}),
			HaveField("Idle", []document.Numbers{{180, 900}}),
		))
		Expect(render(r, "html")).To(And(ContainSubstring(`href="#tenants-1"`), ContainSubstring(`id="tenants-1"`)))
	})

	It("are not hatched on another GPU's chart", func() {
		r.Driver.Idle.Stretches[0].GPU = "GPU-other"
		Expect(chartsOf(r)[title].Layers[1].Idle).To(BeEmpty())
	})

	It("say so when one has no layer of its own", func() {
		const caveat = "Not every stretch"
		Expect(render(r, "html")).NotTo(ContainSubstring(caveat))
		r.Driver.Idle.Stretches[0].Part = ""
		Expect(render(r, "html")).To(ContainSubstring(caveat))
	})

	It("keep the largest on a terminal, and count the rest", func() {
		idling := r.Driver.Idle
		idling.Omitted = 100
		for range 30 {
			small := result.IdleStretch{Name: "small", Bytes: 1 << 20, GiBHours: 1e-5}
			idling.Stretches = append(idling.Stretches, small)
		}
		Expect(render(r, "text")).To(And(
			MatchRegexp(`70 +ray::IDLE +0 +3m 10s +6m +4 GiB +0.4\n`),
			ContainSubstring("0.00001"),
			ContainSubstring("113 more"),
			Not(ContainSubstring("server")),
		))
	})
})
