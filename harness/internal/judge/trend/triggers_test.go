package trend

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
)

var _ = Describe("A trigger that the catalog does not list", func() {
	const reload catalog.TriggerName = "reload"

	// reloading keeps 40 KiB for each of the 100 reloads in a repeat.
	reloading := func(b catalog.Budget) Outcome {
		p := fiveMinutes()
		p.leak[byProcess] = 4000 * kib
		s := p.run()
		for _, rest := range s.Rests {
			rest.Totals[reload] = rest.Totals[catalog.Process]
			delete(rest.Totals, catalog.Process)
		}
		s.Budget = b
		return s.judge()
	}

	It("is named, and costed after the listed ones", func() {
		o := reloading(catalog.Budget{})
		Expect(o).To(blame(reload))
		Expect(costOf(o, reload)).To(cover(40 * kib))
		Expect(o.Costs).To(HaveExactElements(
			HaveField("Trigger", catalog.Time),
			HaveField("Trigger", catalog.Load),
			HaveField("Trigger", catalog.Scrape),
			HaveField("Trigger", reload),
		))
	})

	It("is held to its own budget", func() {
		Expect(reloading(per(reload, 20*kib))).To(blame(reload))
		Expect(reloading(per(reload, 40*kib))).To(beDecidedBy(UnprovenBudget))
		Expect(reloading(per(reload, 64*kib))).To(beDecidedBy(WithinBudget))
		Expect(reloading(per("request", 64*kib))).To(blame(reload))
	})

	It("is found among more triggers than a machine word has bits", func() {
		// Each of the others has a burst of events at its own time.
		s := sampled(240, 1, func(x float64) float64 { return 50*mib + 20*mib*min(max(x-0.2, 0), 0.5) })
		s.Totals = map[catalog.TriggerName][]float64{}
		for _, hour := range s.Hours {
			s.Totals[reload] = append(s.Totals[reload], 1000*min(max(hour-0.2, 0), 0.5))
			for k := range 70 {
				name := catalog.TriggerName(fmt.Sprint("other-", k))
				s.Totals[name] = append(s.Totals[name], 1000*min(max(hour-float64(k)/70, 0), 0.05))
			}
		}
		o := s.judge()
		Expect(o).To(blame(reload))
		Expect(o.Named[0].PerEvent).To(cover(20 * mib / fit.Last(s.Totals[reload]) / 2))
	})
})
