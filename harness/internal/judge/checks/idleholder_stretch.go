package checks

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

// idleStretch follows a tenant since it was last seen to do anything. All that time it is quiet, and may
// be idle. It is known to be idle only in the parts where every poll showed that, and only those are blamed.
type idleStretch struct {
	quietFrom, quietTo record.Millis
	// idleFrom is when the latest part began in which it is known to be idle. That lasts until quietTo.
	idleFrom record.Millis
	// entered is the length of the earlier parts that went into the ledger.
	entered record.Millis
	// untold is how long the driver did not say which process was busy.
	untold record.Millis

	// name and ignored are as they were when the grace ran out, because a
	// worker of a pool takes the name of its next task before it uses the GPU.
	name    string
	ignored bool
}

func newIdleStretch(quietFrom, idleFrom record.Millis) idleStretch {
	return idleStretch{quietFrom: quietFrom, quietTo: idleFrom, idleFrom: idleFrom}
}

func gibHours(bytes float64, span record.Millis) float64 { return bytes / catalog.GiB * span.Hours() }

// extend makes a tenant's stretch last until a time.
func (c *idleHolder) extend(use *tenantUse, until record.Millis) {
	s := &use.stretch
	withinGrace := s.quietTo-s.idleFrom <= c.run.Header().Grace
	if withinGrace && s.name != use.name() {
		s.name = use.name()
		s.ignored = c.ignores(use)
	}
	s.quietTo = max(s.quietTo, until)
}

// doubt notes that a tenant may have been idle until a time, and may not.
func (c *idleHolder) doubt(use *tenantUse, until record.Millis) {
	c.endIdle(use, false)
	c.extend(use, until)
	use.stretch.idleFrom = use.stretch.quietTo
}

// endIdle enters the time for which a tenant is known to have been idle, if that reaches the grace.
func (c *idleHolder) endIdle(use *tenantUse, atEnd bool) {
	s := &use.stretch
	length := s.quietTo - s.idleFrom
	if !c.reachesGrace(use, length) || c.mayHaveBeenMissed(use) {
		return
	}
	stretch := result.IdleStretch{
		PID:      int(use.charted.pid),
		Name:     s.name,
		GPU:      use.charted.gpu,
		From:     s.idleFrom.Seconds(),
		Seconds:  length.Seconds(),
		Bytes:    use.knownBytes(),
		GiBHours: gibHours(use.knownBytes(), length),
		AtEnd:    atEnd,
		Ignored:  s.ignored,
	}
	c.ledger.add(ledgerEntry{IdleStretch: stretch, tenant: use.charted})
	use.charted.idleAs = s.name
	use.charted.idleGiBHours += stretch.GiBHours
	s.entered += length
	s.idleFrom = s.quietTo
}

// mayHaveBeenMissed reports whether so many others were busy that a tenant's lack of samples shows nothing.
func (c *idleHolder) mayHaveBeenMissed(use *tenantUse) bool {
	s := &use.stretch
	rivals := 0
	for process, other := range c.tenants {
		if process.gpu == use.charted.gpu && other != use && other.lastBusy > s.idleFrom {
			rivals++
		}
	}
	return c.gpus[use.charted.gpu].activity.mayHaveMissed(s.idleFrom, s.quietTo, rivals)
}

// endQuiet ends a tenant's stretch, and enters the part of it that is in doubt.
func (c *idleHolder) endQuiet(use *tenantUse) {
	c.endIdle(use, false)
	s := &use.stretch
	length := s.quietTo - s.quietFrom
	if s.ignored || !c.reachesGrace(use, length) {
		return
	}
	doubt := idleTotals{unsure: gibHours(use.knownBytes(), length-s.entered)}
	who := nameProcess(int(use.charted.pid), s.name)
	switch {
	case use.knownBytes() == 0:
		doubt.unmeasured = reason{
			"the driver does not say how much GPU memory " + who + " held",
			"This GPU or driver cannot be held to an idle budget; leave that out.",
		}
	case s.untold > 0 && s.untold >= c.run.Header().Grace:
		doubt.unmeasured = reason{
			fmt.Sprintf("for %s this GPU did not say which process was busy, so %s may have been idle",
				duration(s.untold), who),
			"Run gpusoak in the host's PID namespace, on a GPU that gives each process's utilization.",
		}
	}
	c.ledger.addTotals(s.quietFrom.Seconds(), doubt)
}

// reachesGrace reports whether so long a stretch of a tenant is to be reported.
func (c *idleHolder) reachesGrace(use *tenantUse, length record.Millis) bool {
	// Some drivers go on listing a dead process, with no memory.
	isStale := use.Absent && use.bytes == 0
	return length > 0 && length >= c.run.Header().Grace && use.counts(c.ledger.hadJob) && !isStale
}

// coverGap puts in doubt the time since a GPU's last poll, if that is long enough to be
// a gap. It gives the start of the gap, or now if there is none.
func (c *idleHolder) coverGap(gpu string, now record.Millis) record.Millis {
	last := cmp.Or(c.polledAt[gpu], c.pollsDue)
	if last == 0 || now-last <= state.ShortestGap {
		return now
	}
	for _, use := range c.tenantsOf(gpu, now) {
		c.doubt(use, now)
	}
	if now-last < c.run.Header().Grace {
		return last
	}
	// A process may have come, idled with all of the GPU's memory, and gone.
	doubt := idleTotals{unsure: gibHours(float64(c.describeGPU(gpu).MemoryBytes), now-last)}
	if doubt.unsure == 0 {
		doubt.unmeasured = reason{"the GPU's processes were not listed for " + duration(now-last), seeEvents}
	}
	c.ledger.addTotals(last.Seconds(), doubt)
	return last
}

// endStretches ends them all, at the run's end or where it was cut off.
func (c *idleHolder) endStretches(atEnd bool) {
	for _, gpu := range c.run.Header().Node.GPUs {
		c.coverGap(gpu.UUID, c.lastPoll) // one may have stopped answering before the others
	}
	for _, gpu := range slices.Sorted(maps.Keys(c.polledAt)) {
		for _, use := range c.tenantsOf(gpu, math.MaxInt64) {
			c.endIdle(use, atEnd)
			c.endQuiet(use)
		}
	}
}

// tenantsOf gives those of a GPU that were last seen before a time. They are in
// order of PID, so that sums come out the same every time.
func (c *idleHolder) tenantsOf(gpu string, seenBefore record.Millis) []*tenantUse {
	var uses []*tenantUse
	for process, use := range c.tenants {
		if process.gpu == gpu && use.lastSeen < seenBefore {
			uses = append(uses, use)
		}
	}
	slices.SortFunc(uses, func(a, b *tenantUse) int { return cmp.Compare(a.charted.pid, b.charted.pid) })
	return uses
}

// describeGPU is zero for a GPU that the header lacks.
func (c *idleHolder) describeGPU(uuid string) result.GPU {
	for _, gpu := range c.run.Header().Node.GPUs {
		if gpu.UUID == uuid {
			return gpu
		}
	}
	return result.GPU{}
}
