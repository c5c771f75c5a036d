package checks_test

import (
	"encoding/json"
	"reflect"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/judge/checks"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

var _ = Describe("the checks", func() {
	var r *run
	BeforeEach(func() {
		r = newRun(everyCheck...).withVantages(record.Inside, record.Neighbour)
		p := r.watch(record.Agent{Scrape: "http://agent", Accuracy: true, Inside: true, Limit: 64 * mib})
		p.beforeSample = func() {
			grow(p.root(), 100)
			p.add(record.Row{Figures: &record.Figures{Values: []record.Figure{{PID: ownPIDs + 1, Value: mib}}}})
		}
		r.addTenant(record.Tenant{PID: 77}, 900, 0)
		r.phase(threeWorkers()...).withDriver(swapEnds).phase(threeWorkers()...)
	})

	It("are exactly those of the catalog", func() {
		Expect(checks.Registered()).To(ConsistOf(everyCheck))
	})

	It("report in the catalog's order, whatever the header's", func() {
		r.header.Checks = slices.Clone(everyCheck)
		slices.Reverse(r.header.Checks)
		var order []string
		for _, f := range r.judge().Findings {
			order = append(order, f.Check)
		}
		Expect(slices.Compact(order)).To(Equal(everyCheck))
	})

	It("change neither the rows nor the shared state", func() {
		rowsBefore, err := json.Marshal(r.rows)
		Expect(err).NotTo(HaveOccurred())
		in := r.input()
		_, afterChecks := checks.JudgeWithState(in)
		Expect(json.Marshal(r.rows)).To(Equal(rowsBefore))

		unchecked := state.NewBuilder(state.Options{Header: in.Header, End: in.End})
		for row := range in.Rows {
			unchecked.Add(&row)
		}
		unchecked.Close(true)
		// A failed Equal would print the whole state.
		Expect(reflect.DeepEqual(afterChecks, unchecked.Run())).To(BeTrue())
	})

	It("each find alone what they find beside the others", func() {
		together := r.judge().Findings
		var alone []result.Finding
		for _, check := range everyCheck {
			r.header.Checks = []string{check}
			// A check may bring others with it.
			alone = append(
				alone,
				slices.DeleteFunc(r.judge().Findings, func(f result.Finding) bool { return f.Check != check })...)
		}
		Expect(alone).To(Equal(together))
	})

	It("share one row of the table of workers for the same worker and vantage", func() {
		Expect(r.judge().Driver.Workers).To(ContainElement(And(
			HaveField("PID", hostPIDs+1),
			HaveField("Reporter", record.Host),
			HaveField("ReportedBytes", HaveValue(BeEquivalentTo(256*mib+contextBytes))),
			HaveField("Utilization", HaveValue(BeEquivalentTo(30))),
		)))
	})
})
