package watch

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

const (
	// A life's details are due at an age of firstDetailAge, and then each time that its
	// age has doubled, up to LongestDetailGap apart. So they do not depend on when it ends.
	firstDetailAge = 2 * time.Second
	// LongestDetailGap bounds how stale the last detail of a growing agent can be.
	LongestDetailGap = time.Hour
	// lookEvery is how often the schedule is looked at.
	lookEvery = time.Second
	// An agent that restarts often gets detailBurst details by the clock, and then one in detailRefill.
	detailBurst  = 24
	detailRefill = time.Minute

	// fewProcesses is how many a run may have for smaps to be read of an agent that has not grown.
	fewProcesses = 16
	// An agent has grown once it has gained grownKiB, or grownCount descriptors, threads or series.
	grownKiB   = 256
	grownCount = 4
)

// extent is how large an agent is.
type extent struct{ kibibytes, descriptors, threads, series int64 }

func (e extent) exceeds(was extent) bool {
	return e.kibibytes >= was.kibibytes+grownKiB ||
		max(e.descriptors-was.descriptors, e.threads-was.threads, e.series-was.series) >= grownCount
}

// census is an agent's tree at the last tick.
type census struct {
	extent
	// pids leaves out zombies.
	pids []int
	// largestID is the record's ID of the process that has largestKiB resident.
	largestID  int
	largestKiB int64
	// starts counts the times that the agent's memory began anew.
	starts int
	// crowded is set if the run has more than fewProcesses.
	crowded bool
}

// detailPlan is when an agent's details are due. Only serveDetails uses it, and Stop after that.
type detailPlan struct {
	life detailLife
	// paidUntil runs ahead of the clock by detailRefill for each recent detail.
	paidUntil time.Time
	// mainID is the record's ID of the process that had most of its memory at the last detail, or zero.
	// The ticks read it too.
	mainID atomic.Int64
}

// detailLife is a time in which the agent's memory did not begin anew: it
// kept its first process and its main one, and the run's warm-up was over.
type detailLife struct {
	number int // from 1
	starts int
	began  time.Time
	dueAge time.Duration
	// taken counts its details.
	taken int
	// first and latest are its extents at those details.
	first, latest extent
	profiles      lifeProfiles
}

// RequestDetail asks for a detail row of each agent, at a point of the run at which it can be compared with others.
func (w *Watcher) RequestDetail() {
	select {
	case w.detailsDue <- struct{}{}:
	default:
	}
}

// serveDetails takes the details from which a report says where an agent grew.
func (w *Watcher) serveDetails(ctx context.Context) {
	ticker := time.NewTicker(lookEvery)
	defer ticker.Stop()
	trees := make([]census, len(w.agents))
	atRest := false
	for {
		warmingUp := w.config.WarmingUp != nil && w.config.WarmingUp()
		w.takeCensus(trees)
		for i, a := range w.agents {
			a.details.follow(trees[i], warmingUp)
			if atRest || a.details.claimDue(trees[i]) {
				w.recordDetail(ctx, a, trees[i], atRest)
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-w.detailsDue:
			atRest = true
		case <-ticker.C:
			atRest = false
		}
	}
}

// takeCensus fills in each agent's in one pass, and reuses the slices of trees.
func (w *Watcher) takeCensus(trees []census) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for i, a := range w.agents {
		trees[i] = census{
			pids:    trees[i].pids[:0],
			starts:  a.starts,
			crowded: len(w.members) > fewProcesses,
		}
		if page := a.page.Load(); page != nil {
			trees[i].series = int64(page.Series())
		}
	}
	for pid, m := range w.members {
		tree := &trees[m.agent.index]
		// A zombie has no threads, and counts as one so that a pile of them is growth.
		tree.threads += max(1, m.last[record.Threads])
		if m.last[record.State] == record.Zombie {
			continue
		}
		tree.pids = append(tree.pids, pid)
		tree.kibibytes += m.last[record.RSS] + m.last[record.Swap]
		tree.descriptors += m.last[record.Descriptors]
		if m.last[record.RSS] > tree.largestKiB {
			tree.largestKiB = m.last[record.RSS]
			tree.largestID = m.id
		}
	}
}

// followEnd counts the end of the agent's main process as a new start, unless that was a helper that finished.
// The watcher's lock must be held.
func (a *agent) followEnd(m *member) {
	succeeded := m.exit != nil && m.exit.Succeeded()
	if int64(m.id) == a.details.mainID.Load() && !m.isRoot() && (!succeeded || a.spec.AllowRestarts) {
		a.starts++
	}
}

// follow begins a new life if the last has ended.
func (p *detailPlan) follow(tree census, warmingUp bool) {
	life := &p.life
	if life.number == 0 || warmingUp || tree.starts != life.starts {
		*life = detailLife{number: life.number + 1, starts: tree.starts, began: time.Now(), dueAge: firstDetailAge}
	}
}

// claimDue reports whether a detail is due by the clock, and then moves the schedule on. One of
// an agent that has not grown would show nothing, and its profile would cost it a collection.
func (p *detailPlan) claimDue(tree census) bool {
	life := &p.life
	now := time.Now()
	age := now.Sub(life.began).Round(lookEvery)
	overdrawn := p.paidUntil.Sub(now) > (detailBurst-1)*detailRefill
	if age < life.dueAge || overdrawn {
		return false
	}
	life.dueAge = age + min(age, LongestDetailGap)
	if life.taken > 0 && !tree.exceeds(life.latest) {
		return false
	}
	if p.paidUntil.Before(now) {
		p.paidUntil = now
	}
	p.paidUntil = p.paidUntil.Add(detailRefill)
	return true
}

// begin counts a detail, and gives its row without any readings.
func (p *detailPlan) begin(agent int, tree census, atRest bool) record.Detail {
	p.mainID.Store(0)
	if 2*tree.largestKiB > tree.kibibytes {
		p.mainID.Store(int64(tree.largestID))
	}
	l := &p.life
	if l.taken == 0 {
		l.first = tree.extent
	}
	l.taken++
	age := time.Since(l.began)
	if atRest {
		// The next rest is a better time, so the clock waits twice as long for it.
		l.dueAge = max(l.dueAge, age+2*min(age, LongestDetailGap))
	}
	l.latest = tree.extent
	return record.Detail{Agent: agent, Life: l.number, Age: record.MillisOf(age), AtRest: atRest}
}

// isWorthWalking spares a large run the reading of smaps, which costs as much as a hundred samples.
func (l *detailLife) isWorthWalking(tree census) bool {
	return !tree.crowded || tree.exceeds(l.first)
}
