package trace

import (
	"maps"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
	"github.com/gpusoak/gpusoak/harness/internal/run/trace/ledger"
)

// totals are the running totals of a record.Activity, by name.
type totals struct{ calls, firstGPU, work map[string]int64 }

func newTotals() totals {
	return totals{calls: map[string]int64{}, firstGPU: map[string]int64{}, work: map[string]int64{}}
}

// addLedger counts what it can read. The readings of heaps report a ledger that is damaged.
func (t totals) addLedger(l *ledger.Ledger, isTraced bool) {
	// NVML has about 400 functions, and only a ledger that is not ours could name ever more.
	const mostFunctions = 1000
	calls, _ := l.Calls()
	for _, call := range calls {
		if len(t.calls) < mostFunctions {
			t.calls[call.Name] += call.Count
			t.firstGPU[call.Name] += call.FirstGPU
		}
	}
	waits, waited := l.Waits()
	t.work[record.Waits] += waits
	t.work[record.WaitedMillis] += waited.Milliseconds()
	_, allocations, _ := l.Sites()
	if isTraced && l.HasPython() {
		t.work[record.UnpacedAllocations] += allocations
	} else {
		t.work[record.Allocations] += allocations
	}
	t.work[record.WallClockReads] += l.WallClockReads()
}

// activity sums what all the processes of an agent have done.
type activity struct {
	// ended has what is not counted afresh each time.
	ended    totals
	recorded totals
}

func newActivity() activity { return activity{ended: newTotals(), recorded: newTotals()} }

func (s *session) countActivity() totals {
	ended := s.activity.ended
	for _, p := range s.processes {
		// The tracer's own thread reads and writes in these.
		if l := s.ledgerOf(p.ownPID); l != nil && (l.IsGo() || l.HasPython() && s.spec.Trace) {
			continue
		}
		// A parent's count jumps by a child's when it reaps that, so only a speed-up shows in these.
		if transfers := proc.System.Transfers(p.PID); transfers > p.transfers {
			ended.work[record.Transfers] += transfers - p.transfers
			p.transfers = transfers
		}
	}
	sum := totals{maps.Clone(ended.calls), maps.Clone(ended.firstGPU), maps.Clone(ended.work)}
	for _, l := range s.ledgers {
		sum.addLedger(l.Ledger, s.spec.Trace)
	}
	for _, p := range s.processes {
		if p.goHeap != nil {
			sum.work[record.UnpacedAllocations] += p.goHeap.allocations
		}
	}
	return sum
}

// changes gives the row for the totals that differ from those last recorded, or nil if none does.
func (a *activity) changes(agent int, now totals) *record.Activity {
	row := &record.Activity{
		Agent:    agent,
		Calls:    changed(a.recorded.calls, now.calls),
		FirstGPU: changed(a.recorded.firstGPU, now.firstGPU),
		Work:     changed(a.recorded.work, now.work),
	}
	a.recorded = now
	if row.Calls == nil && row.Work == nil {
		return nil
	}
	return row
}

func changed(before, now map[string]int64) (shares []record.Share) {
	for _, name := range slices.Sorted(maps.Keys(now)) {
		if now[name] != before[name] {
			shares = append(shares, record.Share{Name: name, Amount: now[name]})
		}
	}
	return shares
}
