package state

import (
	"cmp"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

const (
	// leastSpeedUp is the least rise of a pace that is no error of measuring it.
	leastSpeedUp = 1.5
	// leastWork is the fewest allocations or transfers a second that are more than a runtime's housekeeping.
	leastWork = 1
	// leastWorkShare of its timers' speed is what an agent's work must reach for that to count. Work is less regular.
	leastWorkShare = 0.5
	// An agent that wakes over mostPollingWaits times a second to look at the time of day is taken to go by that.
	mostPollingWaits = 3
)

// Pacer is what an agent's speed was measured by.
type Pacer int

// The pacers, the best first.
const (
	Unmeasured Pacer = iota
	ByPolls
	ByWaits
	ByAllocations
	ByTransfers
	// ByTimeWaited is for an agent that is too slow for its usual pace to have been seen.
	ByTimeWaited
)

// Speed is how fast an agent ran while its clock did.
type Speed struct {
	// Reached is 1 for an agent that did not speed up, or was not to.
	Reached float64
	// Hours are those of its own that the whole run stands for.
	Hours float64
	By    Pacer
	// Usual and Fast are the pacer's events in a second, at its own speed and after. ByTimeWaited has neither.
	Usual, Fast float64
	// ReadsWallClock is set if only its waits show a speed, and it reads a true time of day about as often.
	ReadsWallClock bool
	workKeptUp     bool
}

// Speed measures an agent's work against its own pace.
// Its clock is no evidence: that runs fast whether it keeps up or not.
func (r *Run) Speed(agent *Agent) Speed {
	fastTime := agent.activity.fastTime(r.Now())
	var speed Speed
	if fastTime > 0 {
		worksForUs := agent.described.Scrape != "" || len(r.Header().Actions) > 0
		speed = agent.activity.measureSpeed(fastTime.Seconds(), worksForUs)
	}
	byWaitsAlone := (speed.By == ByWaits || speed.By == ByTimeWaited) && !speed.workKeptUp
	speed.ReadsWallClock = byWaitsAlone && !agent.described.FastWallClock && agent.activity.readsWallClock()
	if speed.ReadsWallClock && speed.Usual > mostPollingWaits {
		speed.Reached = 1
	}
	asked := float64(max(1, agent.described.Speed))
	speed.Reached = min(speed.Reached, asked)
	if speed.Reached < leastSpeedUp {
		speed.Reached = 1
	}
	speed.Hours = r.Now().Hours() + (speed.Reached-1)*fastTime.Hours()
	return speed
}

func (a *activity) measureSpeed(seconds float64, worksForUs bool) Speed {
	measure := func(by Pacer, totals tally, name string) Speed {
		usual := a.usual[name]
		if usual <= 0 {
			return Speed{}
		}
		fast := totals.of(name).fast / seconds
		return Speed{Reached: fast / usual, By: by, Usual: usual, Fast: fast}
	}
	var byCalls []Speed
	for _, name := range a.pollingCalls() {
		if speed := measure(ByPolls, a.firstGPU, name); speed.By != Unmeasured {
			byCalls = append(byCalls, speed)
		}
	}
	if byCalls != nil {
		slices.SortStableFunc(byCalls, compareSpeeds)
		return byCalls[(len(byCalls)-1)/2]
	}

	byWaits := measure(ByWaits, a.work, record.Waits)
	var byWork Speed
	for _, work := range []Speed{
		measure(ByAllocations, a.work, record.Allocations),
		measure(ByTransfers, a.work, record.Transfers),
	} {
		// Scrapes and actions keep their own pace, so the work that they cause says nothing.
		if !worksForUs && work.Usual >= leastWork && work.Reached >= byWork.Reached {
			byWork = work
		}
	}
	// A loop that waits for a time of day wakes more often, and does little more.
	onlyWakesMore := byWork.Reached < leastWorkShare*byWaits.Reached
	if byWork.By != Unmeasured && (byWaits.By == Unmeasured || onlyWakesMore) {
		return byWork
	}
	if byWaits.By != Unmeasured {
		byWaits.workKeptUp = byWork.By != Unmeasured
		return byWaits
	}
	waited := record.Millis(a.work.of(record.WaitedMillis).fast).Seconds()
	if waited == 0 {
		return Speed{}
	}
	return Speed{Reached: waited / seconds, By: ByTimeWaited}
}

func (a *activity) readsWallClock() bool {
	return 2*a.work.of(record.WallClockReads).fast > a.work.of(record.Waits).fast
}

func compareSpeeds(a, b Speed) int { return cmp.Compare(a.Reached, b.Reached) }
