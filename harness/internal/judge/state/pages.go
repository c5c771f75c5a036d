package state

import (
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

// pages is what is known of how a process's anonymous memory overlaps with that of others.
type pages struct {
	// forkOf is the live process whose pages it began with, or nil.
	forkOf *Process
	// inherited is set once it has taken over those of one that ended.
	inherited bool
	// copiesKiB is counted in another process. It is valid once counted is set.
	copiesKiB int64
	counted   bool
	// exact is its latest exact measurement. It is zero until there is one.
	exact measurement
	// ownBytes is its part of the latest sample.
	ownBytes int64
	// recent has its part of each pending sample since it began. It is nil once it is too old to be a helper.
	recent []float64
}

// OwnBytes is the anonymous and swapped memory that is counted in this process and no other.
func (p *Process) OwnBytes() int64 { return p.pages.ownBytes }

// measurement is an exact figure of anonymous memory, and what the ticks showed at the time.
type measurement struct {
	at                            record.Millis
	kibibytes, tickKiB, cpuMillis int64
}

// anonymousKiB is by the latest tick, and includes swap.
func (p *Process) anonymousKiB() int64 {
	// Kernels before 4.5 do not split resident memory.
	anonymous := p.Reading[record.Anonymous]
	if anonymous == record.Unknown {
		anonymous = p.Reading[record.RSS]
	}
	return anonymous + max(0, p.Reading[record.Swap])
}

// ownKiB works out what OwnBytes gives.
func (p *Process) ownKiB(lagKiB int64) int64 {
	anonymous := p.anonymousKiB()
	if !p.pages.counted && p.pages.forkOf != nil {
		// Until it is measured, a fork is taken to have begun with nothing of its own.
		p.pages.copiesKiB = anonymous
	}
	p.pages.counted = true
	// An exact figure stands until the ticks have moved further than their lag explains.
	exact := &p.pages.exact
	if moved := anonymous - exact.tickKiB; exact.at > 0 && max(moved, -moved) < lagKiB {
		anonymous = exact.kibibytes
	}
	return max(0, anonymous-p.pages.copiesKiB)
}

// isUnmeasured reports whether the process has run for long since its last exact figure, or without one.
func (p *Process) isUnmeasured() bool {
	exact := &p.pages.exact
	ran := exact.at == 0 || p.Reading[record.CPUMillis] != exact.cpuMillis
	if !ran {
		// A sleeping process is not measured again, and need not be.
		exact.at = max(exact.at, p.life.last)
	}
	return ran && p.life.last-max(exact.at, p.life.first) > longestUnmeasured
}

// passPagesOn charges the oldest fork of an ended process with the pages that they shared.
func (a *Agent) passPagesOn(ended *Process) {
	var heir *Process
	for _, p := range a.processes {
		if p.pages.forkOf != ended {
			continue
		}
		p.pages.forkOf = heir
		if heir == nil && !p.life.ended {
			heir = p
			p.pages.forkOf = ended.pages.forkOf
			p.pages.copiesKiB = min(p.pages.copiesKiB, ended.pages.copiesKiB)
			p.pages.inherited = ended.pages.forkOf == nil
		}
	}
}

// longestUnmeasured is how long a process may wait to be measured, among a hundred others.
const longestUnmeasured = record.Millis(15_000)
