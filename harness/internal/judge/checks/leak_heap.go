package checks

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/leak"
	"github.com/gpusoak/gpusoak/harness/internal/judge/sites"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

const (
	// A process must live for one part in lastingParts of the judged run to fail it. Others may only be starting.
	lastingParts = 4
	// A heap must be read through this share of its time, and one must last for half of the run, for a pass.
	readShare = 0.75
)

const withoutTrace = "Run it without --trace, which judges all of its memory."

// tracedHeaps keeps the readings of the agents that are traced.
type tracedHeaps struct {
	run   *state.Run
	store *sites.Store
	// moments has each agent's latest. The heaps that are read together share one.
	moments map[*state.Agent]*sites.Moment
	// judgedFrom is when each was first read after its warm-up.
	judgedFrom map[*state.Agent]record.Millis
	// untraced and wrappers have the texts of those events.
	untraced, wrappers map[*state.Agent][]string
	// restRepeat is the repeat of the latest rest, as a slow reading may come after it has ended.
	restRepeat int
}

func newTracedHeaps(run *state.Run) *tracedHeaps {
	return &tracedHeaps{
		run:        run,
		store:      sites.NewStore(),
		moments:    map[*state.Agent]*sites.Moment{},
		judgedFrom: map[*state.Agent]record.Millis{},
		untraced:   map[*state.Agent][]string{},
		wrappers:   map[*state.Agent][]string{},
	}
}

func (t *tracedHeaps) observe(row *record.Row) {
	switch {
	case row.Site != nil:
		t.store.AddSite(row.Site)
	case row.Heap != nil:
		if agent := t.run.Agent(row.Heap.Agent); agent != nil {
			t.store.AddHeap(row.Heap, t.momentOf(agent, row.Heap.AtRest))
		}
	case row.Activity != nil:
		delete(t.moments, t.run.Agent(row.Activity.Agent))
	case row.Phase != nil && row.Phase.Stage == record.Rest:
		t.restRepeat = row.Phase.Repeat
	case row.Is(record.Resumed):
		t.store.Resume(t.run.Now())
	case row.Is(record.AgentUntraced):
		t.note(t.untraced, row.Event)
	case row.Is(record.WrapperUntraced):
		t.note(t.wrappers, row.Event)
	}
}

func (t *tracedHeaps) note(texts map[*state.Agent][]string, event *record.Event) {
	agent := t.run.AgentNamed(event.Subject)
	if len(texts[agent]) < mostFlaws && !slices.Contains(texts[agent], event.Text) {
		texts[agent] = append(texts[agent], event.Text)
	}
}

func (t *tracedHeaps) momentOf(agent *state.Agent, atRest bool) *sites.Moment {
	// Readings that follow each other within this are of one round.
	const together = record.Millis(100)
	now := &sites.Moment{At: t.run.Now(), Judged: t.run.Judging(agent), Repeat: t.run.Stage().Repeat}
	latest := t.moments[agent]
	if atRest || t.run.Stage().Stage == record.Settle {
		now.Repeat = t.restRepeat
	}
	if latest != nil && now.At-latest.At < together && now.Judged == latest.Judged && now.Repeat == latest.Repeat {
		return latest
	}
	now.Totals = agent.Totals()
	now.Calls, now.Polls = agent.Calls()
	t.moments[agent] = now
	if now.Judged {
		t.judgedFrom[agent] = cmp.Or(t.judgedFrom[agent], now.At)
	}
	return now
}

// heapEvidence is what all the heaps of an agent show together.
type heapEvidence struct {
	sites []sites.Site
	// stacks and readings are summed over the heaps that last. Polls and hours are those of the longest.
	stacks, readings int
	polls, hours     float64
	// rulesOut is by the run's clock.
	rulesOut float64
	swinging []sites.Swing
	// brief counts the heaps that ended too soon to count.
	brief int
	// gap is a reason if no pass can rest on the readings.
	gap reason
}

func (t *tracedHeaps) gather(agent *state.Agent, heaps []*sites.Heap) (e heapEvidence) {
	judgedFrom := t.judgedFrom[agent]
	judged := (t.run.Now() - judgedFrom).Hours()
	for _, h := range heaps {
		lived := (cmp.Or(h.To, t.run.Now()) - max(h.From, judgedFrom)).Hours()
		lasts := lastingParts*lived >= judged
		o, enough := sites.Judge(h, agent.PollCall())
		o.Sites = sites.WithoutGoPools(o.Sites, t.run.Header().Node.CPUs)
		switch {
		case lasts && (!enough || o.To-o.From < readShare*lived):
			e.gap = cmp.Or(e.gap, whyUnread(h))
		case lasts && o.Polls > 0 && o.LastPolls == 0:
			e.gap = cmp.Or(e.gap, reason{"it stopped polling NVML, which would stop a leak too", seeAgentLog})
		case !lasts && lived > 0:
			e.brief++
		}
		if !lasts {
			e.sites = append(e.sites, unsettle(o.Sites)...)
			continue
		}
		// Until tracemalloc starts, Python's own objects are in the ledger.
		isItsPython := func(other *sites.Heap) bool { return other.PID == h.PID && other.Way == record.Python }
		if slices.ContainsFunc(heaps, isItsPython) {
			o.Sites = slices.DeleteFunc(o.Sites, func(site sites.Site) bool { return site.InWarmUp })
		}
		e.sites = append(e.sites, o.Sites...)
		e.swinging = append(e.swinging, o.Swinging...)
		e.stacks += o.Stacks
		e.readings += o.Readings
		e.rulesOut = max(e.rulesOut, o.RulesOut)
		if o.To-o.From > e.hours {
			e.hours = o.To - o.From
			e.polls = o.Polls
		}
	}
	if 2*e.hours < readShare*judged || e.readings == 0 {
		const why = "no traced process of it was read for half of the run"
		e.gap = cmp.Or(e.gap, reason{why, "Let one process run for longer, or run it without --trace."})
	}
	e.sites = mergeSites(e.sites)
	return e
}

func whyUnread(h *sites.Heap) reason {
	why := fmt.Sprintf("the %s heap of PID %d was read too seldom", h.Way, h.PID)
	switch h.Way {
	case record.Python:
		return reason{why, "Run for longer. A Python program is read only while it lets other threads run."}
	case record.Go:
		return reason{why, "Run for longer. A Go program is read only as it collects garbage, so unset any GOGC=off."}
	}
	return reason{why, fmt.Sprintf("Run for longer: it takes %d readings, at two a second.", sites.FewestReadings)}
}

// unsettle keeps only the leaks of a brief process, as growth that is not settled.
func unsettle(all []sites.Site) (kept []sites.Site) {
	for _, site := range all {
		if site.Shape.IsLeak() {
			site.Shape = sites.Brief
			kept = append(kept, site)
		}
	}
	return kept
}

// mergeSites adds up what several processes hold at one place. It puts the fastest first, and then the largest.
func mergeSites(all []sites.Site) (merged []sites.Site) {
	byWeight := func(a, b sites.Site) int {
		// Where goroutines leak, a line of the program says more than the runtime's does.
		if a.Shape.Rank() == b.Shape.Rank() && a.IsGoRuntimes() != b.IsGoRuntimes() {
			if a.IsGoRuntimes() {
				return 1
			}
			return -1
		}
		return cmp.Or(b.Shape.Rank()-a.Shape.Rank(),
			cmp.Compare(b.PerHour.Value, a.PerHour.Value), cmp.Compare(b.Bytes, a.Bytes))
	}
	slices.SortStableFunc(all, byWeight)
	index := map[sites.Place]int{}
	for _, site := range all {
		at, known := index[site.Place]
		switch {
		case !known:
			index[site.Place] = len(merged)
			merged = append(merged, site)
		case merged[at].Shape.Rank() == site.Shape.Rank():
			merged[at].Add(site)
		}
	}
	slices.SortStableFunc(merged, byWeight)
	return merged
}

// judgeHeap stands in for judgeMemory. What the tracing itself takes would pass for growth in that.
func (c *leakCheck) judgeHeap(agent *state.Agent) result.Finding {
	heaps := c.heaps.store.Heaps(slices.Index(c.run.Agents(), agent))
	e := c.heaps.gather(agent, heaps)
	speed := c.run.Speed(agent).Reached
	f := describeHeap(agent, e, speed)

	hours, live, tracer := sites.Total(heaps)
	if len(hours) > 0 {
		f.Level = fit.Points{T: hours, Y: live}.Level()
		chart, _ := leak.Chart(c.newCase(agent.Name(), &agent.Subject, catalog.Heap), hours, live, nil, c.chartPoints)
		c.addChart(chart)
	}
	if f.Verdict == result.Fail {
		excuseHeap(c.run, &f)
		forecastHeap(&f, agent)
	}

	untraced := c.heaps.untraced[agent]
	switch {
	case len(f.Sites) > 0 || e.readings > 0 && (e.stacks > 0 || agent.Allocations() > 0):
	case untraced != nil:
		return notJudgedHeap(agent, reason{words.List(untraced, "and"), withoutTrace})
	case e.readings > 0:
		return notJudgedHeap(agent, reason{"its ledger is empty: nothing was seen to allocate", withoutTrace})
	default:
		return notJudgedHeap(agent, e.gap)
	}
	if untraced != nil && f.Verdict == result.Pass {
		withhold(&f, reason{words.List(untraced, "and"), withoutTrace})
	} else if untraced != nil {
		f.Details = append(f.Details, "Also, "+words.List(untraced, "and")+".")
	}
	if c.heaps.store.Overflowed() {
		withholdPass(&f, reason{"the record has more sites or readings than can be judged", "Make a shorter run."})
	}
	withholdPass(&f, e.gap)
	withholdPass(&f, treeUnseen(agent))
	withholdPass(&f, c.growsUntraced(agent, fit.Points{T: hours, Y: live}, fit.Points{T: hours, Y: tracer}))
	c.sight.review(agent, &f)
	if f.Verdict == result.Pass {
		f.Details = append(f.Details, c.describeUntried(agent)...)
	}
	for _, wrapper := range c.heaps.wrappers[agent] {
		f.Notes = append(f.Notes, "Not traced: "+wrapper+".")
	}
	return f
}

func notJudgedHeap(agent *state.Agent, why reason) result.Finding {
	f := notJudged(catalog.LeakCheck, agent.Name(), why)
	f.Metric = result.Heap
	f.Unit = result.Unit(catalog.Bytes)
	return f
}

// excuseHeap withholds a failure from a run that was stopped in what may be a warm-up.
func excuseHeap(run *state.Run, f *result.Finding) {
	var cutOff leak.Case
	excuseCutOff(run, &cutOff)
	if cutOff.Excuse != "" {
		withhold(f, reason{cutOff.Excuse, cutOff.Remedy})
	}
}

// growsUntraced gives a reason if the agent's memory grows like a leak, by far more than its sites and the
// tracing explain: in mappings made without libc, threads' stacks or files in memory. That fails nothing.
func (c *leakCheck) growsUntraced(agent *state.Agent, live, tracer fit.Points) reason {
	// An allocator needs more than is asked of it, and a collected heap doubles what is live.
	const overhead = 2
	if live.Len() == 0 {
		return reason{}
	}
	half := (c.settled() + c.run.Now().Hours()) / 2
	from := min(live.Index(half), live.Len()-1)
	explained := slices.Max(live.Y[from:]) - slices.Max(live.Y[:from+1]) + slices.Max(tracer.Y[from:]) - tracer.Y[from]
	held := agent.Samples(record.HeldMemory)
	if held.Rise(half) <= overhead*max(0, explained) {
		return reason{}
	}
	perHour, grew := c.grewLikeLeak(agent, held)
	perHour /= c.run.Speed(agent).Reached
	// Growth in one phase of each repeat shows only by the phases.
	if byPhases, _ := c.detect(c.newMemoryCase(agent)); byPhases.Verdict == result.Fail && byPhases.PerHour != nil {
		perHour = byPhases.PerHour.Value
		grew = true
	}
	if !grew {
		return reason{}
	}
	const format = "its memory rose by %s/h outside the heaps that are traced, which may be the tracer's doing"
	return reason{fmt.Sprintf(format, words.Bytes(perHour)), withoutTrace}
}
