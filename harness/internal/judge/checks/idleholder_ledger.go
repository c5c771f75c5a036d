package checks

import (
	"cmp"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

// mostIdleStretches is how many stretches a result lists. It keeps them to about 50 kB.
const mostIdleStretches = 200

// idleLedger sums all stretches of idling, and keeps the largest.
type idleLedger struct {
	// entries are in order of rank.
	entries []ledgerEntry
	omitted int

	// latestJob has the totals of the stretches that began after the latest job did, and earlier has the rest.
	earlier, latestJob idleTotals
	hadJob             bool
	jobBegan           float64 // seconds
}

type ledgerEntry struct {
	result.IdleStretch
	tenant *chartedTenant
}

func (e ledgerEntry) counts() bool { return !e.Ignored && !e.CutOff }

// idleTotals are of the stretches that count.
type idleTotals struct {
	stretches int
	// known is in GiB-hours, and unsure is how many more there may have been.
	known, unsure float64
	// unmeasured is why there may have been idling that no figure can be trusted for.
	unmeasured reason
}

func (t idleTotals) plus(other idleTotals) idleTotals {
	return idleTotals{
		stretches:  t.stretches + other.stretches,
		known:      t.known + other.known,
		unsure:     t.unsure + other.unsure,
		unmeasured: cmp.Or(t.unmeasured, other.unmeasured),
	}
}

func (l *idleLedger) totals() idleTotals { return l.earlier.plus(l.latestJob) }

// beginJob forgets what came before the first job, as a run with a job is about that job's tenants alone.
func (l *idleLedger) beginJob(now record.Millis) {
	if !l.hadJob {
		*l = idleLedger{hadJob: true}
	}
	l.earlier = l.totals()
	l.latestJob = idleTotals{}
	l.jobBegan = now.Seconds()
}

// cutOffJob takes the latest job out of the totals. It is run again whole, and would count twice.
func (l *idleLedger) cutOffJob() {
	l.latestJob = idleTotals{}
	for i := range l.entries {
		if l.entries[i].From >= l.jobBegan {
			l.entries[i].CutOff = true
		}
	}
	slices.SortFunc(l.entries, compareRank)
}

// addTotals takes the second at which their stretch began.
func (l *idleLedger) addTotals(from float64, totals idleTotals) {
	if from >= l.jobBegan {
		l.latestJob = l.latestJob.plus(totals)
	} else {
		l.earlier = l.earlier.plus(totals)
	}
}

func (l *idleLedger) add(entry ledgerEntry) {
	if entry.counts() {
		l.addTotals(entry.From, idleTotals{stretches: 1, known: entry.GiBHours})
	}
	at, _ := slices.BinarySearchFunc(l.entries, entry, compareRank)
	l.entries = slices.Insert(l.entries, at, entry)
	if len(l.entries) > mostIdleStretches {
		l.entries = l.entries[:mostIdleStretches]
		l.omitted++
	}
}

// compareRank puts the stretches that count first, and among them the largest.
func compareRank(a, b ledgerEntry) int {
	switch {
	case a.counts() == b.counts():
		return cmp.Or(cmp.Compare(b.GiBHours, a.GiBHours), compareStart(a, b))
	case a.counts():
		return -1
	}
	return 1
}

func compareStart(a, b ledgerEntry) int {
	return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.PID, b.PID), cmp.Compare(a.GPU, b.GPU))
}

// endedEarlier reports whether a stretch that counts was over before the run was.
func (l *idleLedger) endedEarlier() bool {
	return slices.ContainsFunc(l.entries, func(e ledgerEntry) bool { return e.counts() && !e.AtEnd })
}

// stretches lists those that were kept, in order of their start.
func (l *idleLedger) stretches() []result.IdleStretch {
	var all []result.IdleStretch
	for _, entry := range slices.SortedFunc(slices.Values(l.entries), compareStart) {
		entry.Part = entry.tenant.part
		all = append(all, entry.IdleStretch)
	}
	return all
}
