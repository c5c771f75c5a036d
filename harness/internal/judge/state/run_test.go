package state_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

const (
	second = record.Millis(1000)
	reload = catalog.TriggerName("reload")
	gauge  = catalog.MetricName("widgets")
)

type totals = map[catalog.TriggerName]float64

// feeder gives rows to a run of two agents, a second apart.
type feeder struct {
	*state.Builder
	now record.Millis
}

func newFeeder() *feeder {
	header := record.Header{Agents: []record.Agent{{Name: "a"}, {Name: "b"}}, Gauges: []catalog.MetricName{gauge}}
	return &feeder{Builder: state.NewBuilder(state.Options{Header: header})}
}

func (f *feeder) add(row record.Row) *state.Poll {
	f.now += second
	row.T = f.now
	return f.Add(&row)
}

func (f *feeder) count(agent int, trigger catalog.TriggerName, events float64) {
	f.add(record.Row{Count: &record.Count{Agent: agent, Trigger: trigger, Events: events}})
}

func (f *feeder) rest() {
	f.add(record.Row{Phase: &record.Phase{Stage: record.Rest}})
	f.add(record.Row{Phase: &record.Phase{Stage: record.Active}})
}

func (f *feeder) startWorker(id, hostPID, containerPID int) {
	f.add(record.Row{Worker: &record.Worker{ID: id, State: record.Started, PID: hostPID, ContainerPID: containerPID}})
	f.add(record.Row{Worker: &record.Worker{ID: id, State: record.Ready}})
}

func (f *feeder) restTotals(agent int) (all []totals) {
	for _, rest := range f.Run().Series(&f.Run().Agent(agent).Subject, catalog.Memory).Rests {
		all = append(all, rest.Totals)
	}
	return all
}

var _ = Describe("triggers", func() {
	var f *feeder
	BeforeEach(func() { f = newFeeder() })

	It("are totalled at each rest for the agent that they were counted for, from zero", func() {
		f.rest()
		f.count(0, reload, 2)
		f.count(0, reload, 3)
		f.rest()
		Expect(f.restTotals(0)).To(HaveExactElements(HaveKeyWithValue(reload, 0.0), HaveKeyWithValue(reload, 5.0)))
		Expect(f.restTotals(1)).To(HaveEach(Equal(totals{catalog.Load: 0, catalog.Process: 0, catalog.Scrape: 0})))
	})

	It("add count rows to the events that have rows of their own", func() {
		f.startWorker(1, 5001, 101)
		f.add(record.Row{Scrape: &record.Scrape{}})
		f.count(0, catalog.Process, 10)
		f.count(0, catalog.Scrape, 20)
		f.rest()
		Expect(f.restTotals(0)).To(HaveExactElements(totals{catalog.Load: 0, catalog.Process: 11, catalog.Scrape: 21}))
		hours := []float64{0, (3 * second).Hours(), f.now.Hours()}
		Expect(f.Run().Agent(0).EventsBefore(catalog.Process, hours)).To(Equal([]float64{0, 1, 11}))
	})

	It("leave out a count of time, a negative count and one for no agent", func() {
		f.count(0, catalog.Time, 1)
		f.count(0, reload, -1)
		f.count(7, reload, 1)
		f.rest()
		Expect(f.restTotals(0)).To(HaveExactElements(totals{catalog.Load: 0, catalog.Process: 0, catalog.Scrape: 0}))
	})
})

var _ = Describe("an agent's samples", func() {
	It("are not changed by being read in the middle of a run, nor by writing to what was read", func() {
		const rows = 140_000 // enough to be thinned
		feed := func(meddle bool) []float64 {
			f := newFeeder()
			samples := f.Run().Agent(0).Samples(gauge)
			for i := range rows {
				f.add(record.Row{Gauge: &record.Gauge{Metric: gauge, Value: float64(i % 7)}})
				if meddle && i > rows-10 {
					samples.Rise(0)
					_, values := samples.ForChart()
					clear(values)
				}
			}
			Expect(samples.Count()).To(Equal(rows))
			Expect(samples.Kept()).To(BeNumerically("<", rows))
			return f.Run().Series(&f.Run().Agent(0).Subject, gauge).Values
		}
		Expect(feed(true)).To(Equal(feed(false)))
	})
})

var _ = Describe("a PID that means one worker in the container and another on the host", func() {
	DescribeTable("is read in the namespace that the call has used so far", func(earlierPID uint32, id int) {
		f := newFeeder()
		f.startWorker(1, 700, 20)
		f.startWorker(2, 800, 700)
		samples := []record.Sample{{PID: earlierPID}, {PID: 700}}
		poll := f.add(record.Row{Poll: &record.Poll{Vantage: record.Inside, From: f.now, To: f.now, Samples: samples}})
		Expect(poll.Sampled()[1].Worker).To(BeIdenticalTo(f.Run().Worker(id)))
	},
		Entry("the host's", uint32(800), 1),
		Entry("the container's", uint32(20), 2),
	)
})
