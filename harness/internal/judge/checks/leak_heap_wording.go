package checks

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/leak"
	"github.com/gpusoak/gpusoak/harness/internal/judge/sites"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

const (
	mostCaches = 10
	// sitePoints is enough for a small chart.
	sitePoints = 120
)

// whyUnsettled completes the sentence on a site that is neither a leak nor a cache.
var whyUnsettled = map[sites.Shape]string{
	sites.Evicting:  "it also frees old blocks, as a cache that is still filling does",
	sites.Slowing:   "it is slowing, as a cache that is nearly full does",
	sites.Uneven:    "it has not done so steadily",
	sites.Lingering: "that goes by its early blocks alone, as garbage from the same stack hides the rest",
	sites.Brief:     "that is in a process that did not live long",
}

// describeHeap gives the finding by the sites alone. Speed turns the run's hours into the agent's.
func describeHeap(agent *state.Agent, e heapEvidence, speed float64) result.Finding {
	f := result.Finding{
		Check:   catalog.LeakCheck,
		Subject: agent.Name(),
		Metric:  result.Heap,
		Unit:    result.Unit(catalog.Bytes),
		Verdict: result.Pass,
		Rule:    string(sites.Level),
		Samples: e.readings,
	}
	var growing, leaks []sites.Site
	var perHour fit.Interval
	for _, site := range e.sites {
		site.InAgentHours(speed)
		switch {
		case site.Shape.Grows():
			growing = append(growing, site)
			perHour = perHour.Plus(site.PerHour)
		case len(f.Caches) < mostCaches:
			f.Caches = append(f.Caches, describeSite(site))
		}
		if site.Shape.IsLeak() {
			leaks = append(leaks, site)
		}
	}
	f.PerHour = new(result.Interval(perHour))
	for _, site := range growing[:min(len(growing), catalog.ListedSites)] {
		f.Sites = append(f.Sites, describeSite(site))
	}

	budget := agent.Described().Budget
	rulesOut := e.rulesOut / speed
	switch {
	case len(growing) == 0:
		f.RulesOut = rulesOut
		f.Summary = fmt.Sprintf("%s has no site that grew %s, of %s: no leak faster than %s/h at one site.",
			agent.Name(), overSpan(e.polls, e.hours*speed), words.Count(e.stacks, "site"), words.Bytes(rulesOut))
		f.Notes = describeSwinging(e.swinging, speed)
	case withinBudget(growing, budget):
		describeTolerated(&f, growing[0], perHour)
	default:
		describeGrowth(&f, growing, withinBudget(leaks, budget) || leaks == nil)
	}
	withholdPass(&f, unprovenBudget(agent, f.RulesOut, e))
	f.Notes = slices.Concat(f.Notes, describeCaches(f.Caches), describeBrief(e.brief))
	return f
}

func describeTolerated(f *result.Finding, fastest sites.Site, perHour fit.Interval) {
	f.Rule = string(trend.WithinBudget)
	f.Trigger = f.Sites[0].Trigger
	f.Summary = fmt.Sprintf("%s's heap grows by %s/h, most at %s, which is within its budget.",
		f.Subject, words.Bytes(perHour.Value), nameSite(fastest))
	f.Notes = []string{f.Sites[0].Summary}
	for i := range f.Sites {
		f.Sites[i].Verdict = result.Pass
	}
}

func describeGrowth(f *result.Finding, growing []sites.Site, unsettled bool) {
	first := growing[0]
	if unsettled {
		first = growing[slices.IndexFunc(growing, func(s sites.Site) bool { return !s.Shape.IsLeak() })]
	}
	f.Rule = string(first.Shape)
	if unsettled {
		f.Verdict = result.Inconclusive
		f.Summary = fmt.Sprintf("Whether %s leaks is not settled: it gains %s.", f.Subject, siteClause(first))
		f.Next = "Run for longer, or with a higher --speed: a cache then stops, and a leak goes on."
	} else {
		f.Verdict = result.Fail
		f.Summary = fmt.Sprintf("%s leaks %s.", f.Subject, siteClause(first))
		f.Trigger = f.Sites[0].Trigger
		for _, candidate := range first.Candidates {
			f.Candidates = append(f.Candidates, string(candidate.Trigger))
		}
		f.Next = "Free what that line keeps. If it is a cache that is larger than the run can fill, " +
			"run for longer or with a higher --speed."
	}
	others := slices.DeleteFunc(slices.Clone(growing), func(s sites.Site) bool { return s.Place == first.Place })
	for _, site := range others[:min(len(others), mostNamed-1)] {
		f.Details = append(f.Details, "Also "+siteClause(site)+".")
	}
	if more := len(growing) - mostNamed; more > 0 {
		f.Details = append(f.Details, fmt.Sprintf("And %s more slowly.", words.Count(more, "other site")))
	}
}

// forecastHeap leaves out what the agent holds besides its sites, since that includes the tracer's.
func forecastHeap(f *result.Finding, agent *state.Agent) {
	bytes, _ := memoryLimitOf(agent)
	if bytes == 0 || f.Verdict != result.Fail {
		return
	}
	from := leak.Cgroup
	if bytes == agent.Described().Limit {
		from = leak.Given
	}
	f.Limit = leak.Forecast(f.Level, float64(bytes), from, fit.Interval(*f.PerHour))
	if f.Limit != nil {
		const format = "At that rate its heap alone reaches its limit of %s in %s."
		f.Details = append(f.Details, fmt.Sprintf(format, words.Bytes(bytes), words.Hours(f.Limit.Hours)))
	}
}

func describeSite(site sites.Site) result.Site {
	described := result.Site{
		Function:  site.Function,
		File:      site.File,
		Line:      site.Line,
		Heap:      site.Heap,
		Call:      site.Call,
		Verdict:   result.Pass,
		Summary:   fmt.Sprintf("%s at %s, which filled and then stopped.", words.Bytes(site.Bytes), nameSite(site)),
		Bytes:     site.Bytes,
		EarlyLive: site.EarlyLive,
		Stack:     []result.Frame{},
	}
	if site.Shape.Grows() {
		described.Verdict = result.Inconclusive
		described.Summary = siteClause(site) + "."
		described.PerHour = new(result.Interval(site.PerHour))
	}
	if site.Shape.IsLeak() {
		described.Verdict = result.Fail
	}
	if len(site.Named) > 0 {
		main := site.Named[0]
		described.Trigger = &result.Trigger{Name: string(main.Trigger), PerEvent: result.Interval(main.PerEvent)}
	}
	for _, frame := range site.Stack {
		shown := result.Frame{Function: frame.Name(), File: frame.File, Line: frame.Line, Module: frame.Module}
		described.Stack = append(described.Stack, shown)
	}
	chart, _ := leak.Chart(leak.Case{}, site.Hours, site.Values, nil, sitePoints)
	described.Seconds = chart.Seconds
	described.Values = chart.Values
	return described
}

// nameSite adds the nearest known line to a site in a library that has none.
func nameSite(site sites.Site) string {
	if site.IsGoRuntimes() {
		return "Go's own records of goroutines and threads"
	}
	name := namePlace(site.Function, site.File, site.Line, site.Call)
	for _, partner := range site.Partners[:min(len(site.Partners), mostNamed)] {
		name += " and " + namePlace(partner.Function, partner.File, partner.Line, partner.Call)
	}
	if caller, found := sites.CallerOf(site.Stack); found && site.File == "" {
		name += ", called from " + namePlace(caller.Name(), caller.File, caller.Line, "")
	}
	return name
}

func namePlace(function, file string, line int, call string) string {
	// The stack has a Go function's whole import path.
	if path.Ext(file) == ".go" {
		function = path.Base(function)
	}
	name := function
	if place := fmt.Sprintf("%s:%d", path.Base(file), line); file != "" && place != function {
		name = place + " (" + function + ")"
	}
	if call != "" && call != function {
		name += ", inside " + call
	}
	return name
}

// siteClause reads as "166 B per poll at exporter.c:85 (collect), in all 5 repeats; ...".
func siteClause(site sites.Site) string {
	hourly := words.Bytes(site.PerHour.Value) + "/h"
	amount := hourly
	if len(site.Named) > 0 {
		amount = words.List(describeCosts(site.Named), "and")
	}
	clauses := []string{fmt.Sprintf("%s at %s, %s", amount, nameSite(site), describeSpan(site))}
	if site.PerCall > 0 {
		clauses = append(clauses, words.Bytes(site.PerCall)+" for each call")
	}
	if site.EarlyLive != nil {
		clauses = append(clauses, fmt.Sprintf("%.0f%% of the early blocks still live", math.Floor(100**site.EarlyLive)))
	}
	switch {
	case !site.Shape.IsLeak():
		clauses = append(clauses, "but "+whyUnsettled[site.Shape])
	case len(site.Named) > 0:
		clauses = append(clauses, "that is "+hourly)
	case len(site.Candidates) > 0:
		clauses = append(clauses, "that is "+words.List(describeCosts(site.Candidates), "or"))
	}
	return strings.Join(clauses, "; ")
}

func describeCosts(costs []trend.Cost) (texts []string) {
	for _, cost := range costs {
		texts = append(texts, words.Bytes(cost.PerEvent.Value)+" per "+cost.Trigger.Describe().Event)
	}
	return texts
}

func describeSpan(site sites.Site) string {
	over := overSpan(site.GrewPolls, site.GrewHours)
	switch {
	case site.Shape == sites.Regular:
		return "in regular steps " + over
	case site.Repeats == 0:
		return over
	case site.Repeats == site.AllRepeats:
		return fmt.Sprintf("in all %d repeats, %s", site.Repeats, over)
	}
	return fmt.Sprintf("in the last %d of %d repeats, %s", site.Repeats, site.AllRepeats, over)
}

func overSpan(polls, hours float64) string {
	if polls == 0 {
		return "over " + words.Hours(hours)
	}
	return fmt.Sprintf("over %s (%s)", words.Count(int(polls), "poll"), words.Hours(hours))
}

func describeCaches(caches []result.Site) []string {
	var named []string
	for _, cache := range caches {
		place := namePlace(cache.Function, cache.File, cache.Line, cache.Call)
		named = append(named, words.Bytes(cache.Bytes)+" at "+place)
	}
	if named == nil {
		return nil
	}
	return []string{"Caches that filled and then stopped: " + words.Some(named, mostNamed) + "."}
}

func describeSwinging(swinging []sites.Swing, speed float64) []string {
	if swinging == nil {
		return nil
	}
	name := func(s sites.Swing) string { return namePlace(s.Function, s.File, s.Line, s.Call) }
	most := slices.MaxFunc(swinging, func(a, b sites.Swing) int {
		return cmp.Or(cmp.Compare(a.Hides, b.Hides), cmp.Compare(name(a), name(b)))
	})
	const format = "That bound leaves out %s whose garbage is nearly always live. " +
		"At %s, a leak of up to %s/h from the very same stack would not show."
	return []string{fmt.Sprintf(format, words.Count(len(swinging), "site"), name(most), words.Bytes(most.Hides/speed))}
}

func describeBrief(heaps int) []string {
	if heaps == 0 {
		return nil
	}
	return []string{"Some of its processes lived too briefly to be judged."}
}
