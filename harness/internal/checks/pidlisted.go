package checks

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

// staleAfter is how long after its end a worker may still be listed: twenty
// times what the driver was measured to need.
const staleAfter = record.Millis(2000)

type pidListed struct {
	*knowledge
	vantages byVantage[listing]
}

type listing struct {
	evidence
	found, strangers bool
	missing          map[*worker]int // polls in a row
}

func newPIDListed(k *knowledge) check { return &pidListed{k, byVantage[listing]{}} }

func (c *pidListed) observe(_ *record.Row, v *view) {
	if v == nil {
		return
	}
	l := c.vantages.at(v.Vantage)
	if len(v.impossible) > 0 && v.List.Error == "" {
		var pids []string
		for _, pid := range slices.Compact(slices.Sorted(slices.Values(v.impossible))) {
			pids = append(pids, fmt.Sprint(pid))
		}
		l.fail("impossible", fmt.Sprintf("%s, NVML's process list reports success but holds PIDs that no process can have: %s, among %d entries.",
			from(v.Vantage), words.Some(pids, mostNamed), len(v.Processes)), c.advise(wideRecords))
	}
	if !l.usable(v) {
		return
	}
	l.strangers = l.strangers || len(v.strangers) > 0
	stale := slices.IndexFunc(v.entries, func(e entry) bool { return e.dead && e.worker.ended+staleAfter <= v.From })
	if l.persists("stale "+v.GPU, stale >= 0, persistent) {
		e := v.entries[stale]
		l.fail("stale", fmt.Sprintf("%s, NVML still lists PID %d, %s after that worker ended.",
			from(v.Vantage), e.PID, words.Seconds((v.From-e.worker.ended).Seconds())), c.blameDriver())
	}
	c.seekWorkers(l, v)
}

func (c *pidListed) seekWorkers(l *listing, v *view) {
	if l.missing == nil {
		l.missing = map[*worker]int{}
	}
	maps.DeleteFunc(l.missing, func(w *worker, _ int) bool { return w.ended > 0 })
	if slices.ContainsFunc(v.steady, v.shows) || v.Vantage == record.Neighbour && len(v.steady) > 0 {
		l.judged++
	}
	for _, w := range v.steady {
		if _, listed := v.find(w); listed || !v.shows(w) {
			l.found = l.found || listed
			delete(l.missing, w)
			continue
		}
		if l.missing[w]++; l.missing[w] >= persistent {
			l.fail("missing", fmt.Sprintf("%s, NVML does not list the worker with PID %d (%d in its container), %s after it took %s of GPU memory.",
				from(v.Vantage), w.PID, w.ContainerPID, words.Seconds((v.From-w.ready).Seconds()), words.Bytes(w.Bytes)), c.blameDriver())
		}
	}
}

func (c *pidListed) findings() []result.Finding {
	return c.eachVantage(record.PIDListedCheck, func(vantage string) result.Finding {
		l := c.vantages.at(vantage)
		// An old driver answers in the machine's PIDs, which a nested gpusoak cannot know.
		if c.Header.Nested && !l.found && l.strangers && slices.Equal(l.kinds, []string{"missing"}) {
			l.faults = nil
			l.obstacle = problem{"NVML lists PIDs of a namespace above gpusoak's own, which it cannot join to its workers", "Run gpusoak in the host's PID namespace."}
		}
		passed := from(vantage) + ", NVML listed every live worker, and no dead or impossible PID."
		if vantage == record.Neighbour {
			passed = from(vantage) + ", NVML listed no dead or impossible PID."
		}
		return l.finding(record.PIDListedCheck, vantage, passed, tooFewPolls)
	})
}
