package document

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/gpusoak/gpusoak/harness/result"
)

// events lists as many events as fit, in order of time. The first of each kind is
// chosen, then the second of each, and so on, so that a thousand failed scrapes
// cannot crowd out the one Xid.
func (r run) events() Block {
	type numbered struct {
		result.Event
		earlier int // events of the same kind
	}
	events := make([]numbered, len(r.Events))
	seen := map[string]int{}
	for i, e := range r.Events {
		events[i] = numbered{e, seen[e.Kind]}
		seen[e.Kind]++
	}
	slices.SortStableFunc(events, func(a, b numbered) int { return cmp.Compare(a.earlier, b.earlier) })
	events = events[:min(r.most.events, len(events))]
	slices.SortStableFunc(events, func(a, b numbered) int { return cmp.Compare(a.At, b.At) })

	t := newTable("Events", numberColumn("At"), textColumn("Kind"), textColumn("Subject"), textColumn("What happened"))
	t.Omitted = len(r.Events) - len(events)
	for _, e := range events {
		t.add(duration(e.At), e.Kind, e.Subject, e.Text+textIf(e.Count > 1, inParentheses(count(e.Count, "time"))))
	}
	return t
}

// agents lists the programs that were watched.
func (r run) agents() Block {
	t := newTable("Agents",
		textColumn("Agent"), textColumn("Version"), numberColumn("Restarts"), numberColumn("CPU"),
		textColumn("Traced"), numberColumn("Polls"), numberColumn("Speed"), textColumn("Command"))
	for _, a := range r.Agents {
		var polls string
		if a.Trace != nil {
			polls = Whole(int(a.Trace.Polls))
		}
		t.add(
			a.Name, a.Version, Whole(a.Restarts), number(a.CPUPercent)+"%",
			tracedWays(r.Result, a), polls, timesAsFast(speedOf(r.Result, a.Name)), a.Command)
	}
	return t
}

// gpus lists the devices of the run.
func (r run) gpus() Block {
	t := newTable("GPUs",
		numberColumn("Index"), textColumn("Model"), numberColumn("Memory"), textColumn("UUID"), textColumn("MIG"))
	for _, gpu := range nodeOf(r.Result).GPUs {
		t.add(strconv.Itoa(gpu.Index), gpu.Name, size(float64(gpu.MemoryBytes)), gpu.UUID, textIf(gpu.MIG, "on"))
	}
	return t
}

// phases totals the repeats of each phase of the scenario.
func (r run) phases() Block {
	t := newTable("Phases",
		textColumn("Phase"), numberColumn("Passes"), numberColumn("Total time"),
		numberColumn("GPU processes"), numberColumn("Scrapes"), numberColumn("Churn reached"))
	for _, repeats := range groupBy(r.Phases, func(p result.Phase) string { return p.Name }) {
		var seconds float64
		var processes, scrapes int
		for _, p := range repeats {
			seconds = seconds + p.To - p.From
			processes += p.Processes
			scrapes += p.Scrapes
		}
		t.add(
			repeats[0].Name, Whole(len(repeats)), duration(seconds),
			textIf(processes > 0, Whole(processes)), textIf(scrapes > 0, Whole(scrapes)),
			suffixed(churnRate(repeats), "/s"))
	}
	return t
}
