package checks

import (
	"cmp"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/creep"
	"github.com/gpusoak/gpusoak/harness/internal/judge/leak"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

const (
	// mostWorkReadings bounds a meter. It leaves each of the windows that are compared some dozens.
	mostWorkReadings = 1024
	// stretchShare of a run is the least that a phase or a life must last to be judged by itself.
	stretchShare = 0.3
	// mostComparedPhases bounds the phases that are told apart. Any later ones count as one.
	mostComparedPhases = 64
	// cpuChartHours is the least that a point of a chart covers: in less, only the clock's steps of 10 ms show.
	cpuChartHours = 1.0 / 3600
)

// work judges whether each agent's processor time, and the time that its page takes, creep up.
type work struct {
	run    *state.Run
	agents []*agentWork // in the header's order
	// repeat is the one under way, or zero.
	repeat int

	// These are the same for every agent, and are worked out for the first.
	chartPoints int
	longPhases  []creep.Span
}

type agentWork struct {
	agent        *state.Agent
	cpu, latency workSamples
	// These are the agent's status at its latest tick. lastTick is negative if the next one has none before it.
	lastTick  record.Millis
	cpuMillis int64
}

// workSamples are those of one metric.
type workSamples struct {
	meter   creep.Meter
	repeats creep.Repeats
	// all is an unthinned copy for the chart, or nil if none was asked for.
	all *creep.Meter
}

func newWorkMetrics(run *state.Run) []derivedMetric {
	w := &work{run: run}
	for _, agent := range run.Agents() {
		w.agents = append(w.agents, &agentWork{
			agent:    agent,
			cpu:      newWorkSamples(run),
			latency:  newWorkSamples(run),
			lastTick: -1,
		})
	}
	return []derivedMetric{w}
}

func newWorkSamples(run *state.Run) workSamples {
	samples := workSamples{meter: creep.Meter{Most: mostWorkReadings}}
	if run.AllSamples() {
		samples.all = &creep.Meter{}
	}
	return samples
}

func (w *work) observe(row *record.Row, _ *state.Poll) {
	switch {
	case row.Tick != nil:
		for _, a := range w.agents {
			w.addTick(a, row.T)
		}
	case row.Scrape != nil && row.Scrape.Error == "" && w.run.Agent(row.Scrape.Agent) != nil:
		w.add(&w.agents[row.Scrape.Agent].latency, creep.Work{Amount: row.Scrape.Took.Seconds(), Over: 1})
	case row.Phase != nil:
		w.beginStage(row.Phase)
	case row.Is(record.Resumed):
		for _, a := range w.agents {
			a.lastTick = -1
		}
	}
}

// addTick leaves out the time in which the agent was not there, which is no time in which it was idle.
func (w *work) addTick(a *agentWork, now record.Millis) {
	status := a.agent.Status()
	switch {
	case status.Ticks == 0 || status.LastTick != now:
		a.lastTick = -1
		return
	case now == a.lastTick:
		return
	case a.lastTick >= 0 && now > a.lastTick:
		w.add(&a.cpu, creep.Work{Amount: 100 * float64(status.CPUMillis-a.cpuMillis), Over: float64(now - a.lastTick)})
	}
	a.lastTick = now
	a.cpuMillis = status.CPUMillis
}

func (w *work) add(samples *workSamples, done creep.Work) {
	hour := w.run.Now().Hours()
	samples.meter.Add(hour, done)
	if samples.all != nil {
		samples.all.Add(hour, done)
	}
	if stage := w.run.Stage(); stage.Repeat > 0 {
		samples.repeats.Add(hour, min(max(stage.Index, 0), mostComparedPhases), done)
	}
}

// beginStage ends a repeat when the next begins. The warm-up of a resumed run may come within one.
func (w *work) beginStage(stage *record.Phase) {
	if stage.Again || stage.Repeat == w.repeat {
		return
	}
	w.repeat = stage.Repeat
	for _, a := range w.agents {
		a.cpu.repeats.End()
		a.latency.repeats.End()
	}
}

func (w *work) report(c *leakCheck, agent *state.Agent) {
	if agent == w.agents[0].agent {
		w.chartPoints = c.chartPoints
		w.longPhases = w.findLongPhases()
	}
	// Tracing takes more time the more is allocated.
	if agent.Described().Trace {
		return
	}
	a := w.agents[slices.IndexFunc(w.agents, func(a *agentWork) bool { return a.agent == agent })]
	w.addFinding(c, agent, catalog.CPU, &a.cpu)
	w.addFinding(c, agent, catalog.ScrapeLatency, &a.latency)
}

// addFinding adds none without samples: the findings on the agent's memory and its page say why there are none.
func (w *work) addFinding(c *leakCheck, agent *state.Agent, metric catalog.MetricName, samples *workSamples) {
	if samples.meter.Count() == 0 {
		return
	}
	// The last repeat of a run that was cut short may lack some of its phases.
	if w.run.Complete() && !w.run.Truncated() {
		samples.repeats.End()
	}
	c.addFinding(agent.Name(), metric, func() result.Finding {
		judged := c.newCase(agent.Name(), &agent.Subject, metric)
		outcome := creep.Judge(creep.Case{
			Margins:   metric.Describe().Margins,
			Meter:     &samples.meter,
			Repeats:   &samples.repeats,
			Stretches: w.stretches(judged.Restarts),
			Whole:     creep.Span{From: w.run.WarmUpEnd().Hours(), To: w.run.Now().Hours()},
		})
		f := describeCreep(agent.Name(), metric.Describe(), outcome)
		f.Samples = samples.meter.Count()
		if judged.Speed > 1 && f.PerHour != nil {
			f.PerHour = new(result.Interval(outcome.PerHour.Times(1 / judged.Speed)))
			f.RulesOut /= judged.Speed
		}
		if f.Verdict == result.Fail {
			excuseCreep(w.run, &f, outcome)
		}
		withholdPass(&f, samplesEndEarly(w.run, record.MillisOfHours(samples.meter.Latest())))
		withholdPass(&f, treeUnseen(agent))
		c.sight.review(agent, &f)
		w.addChart(c, judged, samples, outcome)
		return f
	})
}

// excuseCreep withholds a failure from a run that has seen only what may be a warm-up.
func excuseCreep(run *state.Run, f *result.Finding, o creep.Outcome) {
	var rise leak.Case
	rise.Values = []float64{o.First, (o.First + o.Last) / 2, o.Last}
	excuseCutOff(run, &rise)
	if rise.Excuse != "" {
		withhold(f, reason{rise.Excuse, rise.Remedy})
	}
}

// stretches gives the phases that are a large part of the run after its warm-up, and the
// agent's lives that are. A restart starts creep anew, which hides it in the phase as a whole.
func (w *work) stretches(restarts []float64) []creep.Span {
	least := w.shortestStretch()
	var spans []creep.Span
	for _, whole := range w.longPhases {
		spans = append(spans, whole)
		from := whole.From
		for _, to := range append(slices.Clone(restarts), whole.To) {
			life := creep.Span{From: from, To: min(to, whole.To)}
			if life != whole && life.To-life.From >= least {
				spans = append(spans, life)
			}
			from = max(from, to)
		}
	}
	return spans
}

func (w *work) shortestStretch() float64 {
	return stretchShare * (w.run.Now() - w.run.WarmUpEnd()).Hours()
}

// findLongPhases joins the parts of a phase that was resumed. A record with no phases is one stretch.
func (w *work) findLongPhases() []creep.Span {
	phases := w.run.Phases()
	if len(phases) == 0 {
		return []creep.Span{{To: w.run.Now().Hours()}}
	}
	phases = slices.DeleteFunc(phases, func(phase state.Phase) bool { return phase.Warmup })
	var spans []creep.Span
	for i, phase := range phases {
		if i > 0 && phase.Phase == phases[i-1].Phase {
			spans[len(spans)-1].To = phase.To.Hours()
		} else {
			spans = append(spans, creep.Span{From: phase.From.Hours(), To: phase.To.Hours()})
		}
	}
	return slices.DeleteFunc(spans, func(span creep.Span) bool { return span.To-span.From < w.shortestStretch() })
}

func (w *work) addChart(c *leakCheck, judged leak.Case, samples *workSamples, outcome creep.Outcome) {
	var leastHours float64
	if judged.Metric == catalog.CPU && samples.all == nil {
		leastHours = cpuChartHours
	}
	hours, values := cmp.Or(samples.all, &samples.meter).Means(leastHours)
	var fit *result.Fit
	if outcome.Rule != creep.TooLittle {
		fit = &result.Fit{From: 3600 * outcome.Span.From, To: 3600 * outcome.Span.To, Value: outcome.Fitted}
		fit.Speed = judged.Speed
	}
	chart, _ := leak.Chart(judged, hours, values, fit, w.chartPoints)
	c.addChart(chart)
}
