package checks

import (
	"fmt"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

const (
	// staleAfter is how long after its end a worker may still be listed: twenty
	// times what the driver was measured to need.
	staleAfter = record.Millis(2000)
	// deathNotice is how long the news of a worker's failure may take to come,
	// through a container engine, after the driver has dropped it.
	deathNotice = record.Millis(5000)
)

type pidListed struct {
	*knowledge
	vantages byVantage[listing]
}

type listing struct {
	evidence
	found, strangers bool
	missing          []*absence
	// unlisted counts the workers that ended unlisted since one was last found.
	// Short-lived ones are each polled too seldom to show a fault alone.
	unlisted int
}

// absence is a live worker that the list has left out.
type absence struct {
	*worker
	polls    int // in a row
	from, to record.Millis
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
	if slices.ContainsFunc(v.steady, v.shows) || v.Vantage == record.Neighbour && len(v.steady) > 0 {
		l.judged++
	}
	for _, w := range v.steady {
		_, listed := v.find(w)
		at := slices.IndexFunc(l.missing, func(a *absence) bool { return a.worker == w })
		switch {
		case listed:
			if l.found, l.unlisted = true, 0; at >= 0 {
				c.weighAbsence(l, v.Vantage, l.missing[at])
				l.missing = slices.Delete(l.missing, at, at+1)
			}
		case !v.shows(w):
		case at < 0:
			l.missing = append(l.missing, &absence{worker: w, polls: 1, from: v.From, to: v.From})
		default:
			l.missing[at].polls, l.missing[at].to = l.missing[at].polls+1, v.From
		}
	}
	l.missing = slices.DeleteFunc(l.missing, func(a *absence) bool {
		if a.ended > 0 && !a.died() {
			l.unlisted++
		}
		if a.ended > 0 {
			c.weighAbsence(l, v.Vantage, a)
		}
		return a.ended > 0
	})
}

// weighAbsence waits until the absence is over, as only then is it known whether the worker had died.
func (c *pidListed) weighAbsence(l *listing, vantage string, a *absence) {
	if a.died() && a.ended-a.from <= deathNotice || a.polls < persistent && l.unlisted < persistent {
		return
	}
	l.fail("missing", fmt.Sprintf("%s, NVML does not list the worker with PID %d (%d in its container), %s after it took %s of GPU memory.",
		from(vantage), a.PID, a.ContainerPID, words.Seconds((a.to-a.ready).Seconds()), words.Bytes(a.Bytes)), c.blameDriver())
}

func (c *pidListed) findings() []result.Finding {
	return c.eachVantage(catalog.PIDListedCheck, func(vantage string) result.Finding {
		l := c.vantages.at(vantage)
		for _, a := range l.missing {
			c.weighAbsence(l, vantage, a)
		}
		if !l.found && vantage != record.Neighbour {
			l.judged = 0
		}
		// An old driver answers in the machine's PIDs, which a nested gpusoak cannot know.
		if c.Header.Nested && !l.found && l.strangers && len(l.faults) > 0 && !slices.Contains(l.kinds, "impossible") {
			l.faults = nil
			l.obstacle = problem{"NVML lists PIDs of a namespace above gpusoak's own, which it cannot join to its workers", "Run gpusoak in the host's PID namespace."}
		}
		passed := from(vantage) + ", NVML listed every live worker, and no dead or impossible PID."
		if vantage == record.Neighbour {
			passed = from(vantage) + ", NVML listed no dead or impossible PID."
		}
		return l.finding(catalog.PIDListedCheck, vantage, passed, tooFewPolls)
	})
}
