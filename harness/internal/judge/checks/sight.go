package checks

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/leak"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/polling"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

// fewestSeen workers must have been seen by an agent that missed most of them. With fewer, even
// a leak of 25 KiB for each would stay under the least growth that counts.
const fewestSeen = 20

// sight is how much of the run's load each agent can have seen. Costs and bounds
// count only those workers: the ones that its page named, or that lived through one of
// its polls. A slow poller that has no page and is always busy shows no period, and so
// is taken to have seen them all.
type sight struct {
	run  *state.Run
	load polling.Load
	// loaded is set once a worker has reached a GPU, or a job has.
	loaded bool
	// stages has what the workers of each stage did, in order. The last is under way.
	stages []workerStage
	views  map[*state.Agent]*agentView
}

// agentView is what one agent showed of its view of the GPU.
type agentView struct {
	agent *state.Agent
	page  *polling.Page
	signs gpuSigns
	named namedWorkers
	// wakes is the time between its bursts of CPU use, or zero.
	wakes record.Millis
	// keepsSeries is set, as its memory is judged, if its series leak with GPU processes.
	keepsSeries bool
	// stages is parallel to those of the sight.
	stages []seenStage
}

func newSight(run *state.Run) *sight {
	s := &sight{run: run, views: map[*state.Agent]*agentView{}}
	for _, agent := range run.Agents() {
		s.views[agent] = &agentView{agent: agent, page: polling.NewPage(run.Header().Sample, &s.load)}
	}
	s.beginStage()
	return s
}

func (s *sight) observe(row *record.Row, poll *state.Poll) {
	if s.run.Stage().Job && fromHost(poll) && poll.TenantGrew() {
		s.loaded = true
	}
	if s.load.Add(row) {
		s.loaded = true
		for _, view := range s.views {
			view.page.LoadChanged()
		}
	}
	switch {
	case row.Phase != nil:
		s.beginStage()
	case row.Worker != nil:
		s.addWorkerStep(row.Worker)
	case row.Scrape != nil:
		if view := s.views[s.run.Agent(row.Scrape.Agent)]; view != nil {
			view.addScrape(s.run, row.Scrape)
		}
	case row.Is(record.AgentWakes):
		if view := s.views[s.run.AgentNamed(row.Event.Subject)]; view != nil {
			view.wakes = row.Event.Away
		}
	default:
		s.addSigns(row)
	}
}

// countSeenEvents leaves out of a case the events that the agent cannot have seen.
func (s *sight) countSeenEvents(agent *state.Agent, judged *leak.Case) {
	view := s.views[agent]
	if !s.loaded {
		return
	}
	s.subtractMissed(view, judged.Rests)
	if judged.Metric == catalog.SeriesCount && view.period() >= polling.Slow {
		view.named.subtractCurrent(&judged.Series)
	}
	if s.whyUnseen(view).given() {
		dropLoad(judged)
		return
	}
	if judged.Metric == catalog.Memory && s.keepsSeries(view) {
		view.keepsSeries = true
		judged.Retains = catalog.Process
	}
}

// keepsSeries reports whether the agent's series leak with the GPU processes that it saw.
func (s *sight) keepsSeries(view *agentView) bool {
	agent := view.agent
	if agent.Described().Scrape == "" {
		return false
	}
	judged := leak.Case{Series: s.run.Series(&agent.Subject, catalog.SeriesCount)}
	s.countSeenEvents(agent, &judged)
	f, _ := leak.Judge(judged)
	return f.Trigger != nil && f.Trigger.Name == string(catalog.Process)
}

// dropLoad takes the GPU's triggers out of a case that passes, so that it states no bound
// for them. Any other keeps them, since they may be what drives its growth.
func dropLoad(judged *leak.Case) {
	without := *judged
	without.Rests = slices.Clone(judged.Rests)
	for i := range without.Rests {
		totals := maps.Clone(without.Rests[i].Totals)
		delete(totals, catalog.Process)
		delete(totals, catalog.Load)
		without.Rests[i].Totals = totals
	}
	before, _ := leak.Judge(*judged)
	after, _ := leak.Judge(without)
	if before.Verdict == result.Pass && after.Verdict != result.Fail {
		*judged = without
	}
}

// review withholds a pass from an agent that did not see the load, and says how much of it the others saw.
func (s *sight) review(agent *state.Agent, f *result.Finding) {
	view := s.views[agent]
	why := s.whyUnseen(view)
	switch {
	case why.given() && f.Verdict == result.Pass:
		f.Costs = nil
		withhold(f, why)
	case f.Metric != result.Metric(catalog.Memory) && f.Verdict != result.Fail:
	case view.keepsSeries && f.Verdict == result.Pass && agent.Described().Budget.IsZero():
		withholdBounds(f)
	case why.given() && f.Verdict == result.Inconclusive:
		f.Details = append(f.Details, "Also, "+why.why+".")
	case !why.given() && len(f.Costs) > 0:
		f.Details = append(f.Details, s.describeSeen(view)...)
	}
}

// withholdBounds is for the memory of an agent whose series leak. They take memory, and if too little
// of that shows, it has gone into room that the agent had spare. A bound would be under the true leak.
func withholdBounds(f *result.Finding) {
	f.Verdict = result.Inconclusive
	// The finding on its series decides, and a scenario may have accepted that.
	f.Advisory = true
	f.Summary = fmt.Sprintf("Whether %s leaks memory is not settled: it keeps metric series for each GPU process, "+
		"and too few processes ran for their memory to show.", f.Subject)
	f.Next = "To measure what they cost, run for longer."
	f.RulesOut = 0
	f.Costs = nil
}

// whyUnseen gives a reason if the agent saw too little of the load to pass.
func (s *sight) whyUnseen(view *agentView) reason {
	name := view.agent.Name()
	if blind := view.agent.Status().Blind; blind != "" {
		return reason{
			name + " " + blind,
			"Run it where it can see the workers: a leak for each GPU process cannot show otherwise.",
		}
	}
	// A program that works on the GPU itself need not watch other processes.
	if !s.loaded || view.signs.listed {
		return reason{}
	}
	if why := view.whyNoSign(); why.given() {
		return why
	}
	seen, all := s.countAfterWarmUp(view)
	// An exporter of GPUs' figures has nothing to keep for each process, and its page shows that it saw the load.
	sawDevices := view.agent.Described().OnlyGPUs && view.page.Follows()
	if sawDevices || seen >= fewestSeen || 2*seen >= all {
		return reason{}
	}
	return reason{
		fmt.Sprintf("%s saw only %.0f of the %.0f workers%s", name, seen, all, view.describePeriod()),
		"Run for longer, or let it poll more often, or give the churn a longer lifetime.",
	}
}

// describeSeen is empty if nothing shows how many workers the agent saw.
func (s *sight) describeSeen(view *agentView) []string {
	seen, all := s.countAfterWarmUp(view)
	missedSome := math.Round(seen) < all
	if all == 0 || !view.named.any && !missedSome {
		return nil
	}
	how := "It can have seen about"
	if view.named.any {
		how = "Its page named"
	}
	text := fmt.Sprintf("%s %.0f of the %.0f workers after the warm-up%s.", how, seen, all, view.describePeriod())
	if missedSome {
		text += " Figures for each GPU process count only those."
	}
	return []string{text}
}

// period is the time between the agent's polls, or zero if nothing shows it.
func (v *agentView) period() record.Millis { return v.page.PeriodOr(v.wakes) }

func (v *agentView) describePeriod() string {
	if v.period() < polling.Slow {
		return ""
	}
	return " (it polls about every " + duration(v.period()) + ")"
}
