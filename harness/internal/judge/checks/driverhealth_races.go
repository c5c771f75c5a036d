package checks

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

const (
	// A reply can outgrow its buffer only if a process is added between two calls that are about a millisecond
	// apart. No churn does that in this many polls on end,
	longestRace = 25
	// nor in this share of the polls in which none of our workers comes or goes, and in longestRace of them.
	calmRaceShare = 0.25
)

// raceCounts tells the dropped replies that churn explains from those of a driver that gives wrong sizes.
type raceCounts map[raceKey]*raceCount

type raceKey struct {
	vantageCall
	gpu string
}

type raceCount struct {
	calls, raced int
	// streak counts the latest calls on end that raced. It is kept once it reaches longestRace.
	streak int
	// calm counts the calls during which no worker was starting or ending, and no job ran.
	calm, racedCalm int
}

func (c *driverHealth) addRace(poll *state.Poll, function string, raced bool) {
	key := raceKey{vantageCall{vantage: poll.Vantage, function: function}, poll.GPU}
	count := c.races[key]
	if count == nil {
		count = &raceCount{}
		c.races[key] = count
	}
	count.add(raced, !poll.Changing() && !c.run.Stage().Job && !c.run.Stage().Churn)
}

func (r *raceCount) add(raced, calm bool) {
	r.calls++
	if calm {
		r.calm++
	}
	if !raced {
		if r.streak < longestRace {
			r.streak = 0
		}
		return
	}
	r.raced++
	r.streak++
	if calm {
		r.racedCalm++
	}
}

func (r *raceCount) beyondChurn() bool {
	oftenWhenCalm := r.racedCalm >= longestRace && float64(r.racedCalm) > calmRaceShare*float64(r.calm)
	return r.streak >= longestRace || oftenWhenCalm
}

// judgeRaces fails a call that was dropped more often than churn explains, and mentions one that was less often.
func (c *driverHealth) judgeRaces() {
	keys := slices.SortedFunc(maps.Keys(c.races), func(a, b raceKey) int {
		return cmp.Or(cmp.Compare(a.vantage, b.vantage), cmp.Compare(a.function, b.function), cmp.Compare(a.gpu, b.gpu))
	})
	for _, key := range keys {
		count := c.races[key]
		clause := fmt.Sprintf("%s, %s was dropped in %d of %d polls, as %s",
			atVantage(key.vantage), key.function, count.raced, count.calls, record.Raced)
		switch {
		case count.beyondChurn():
			c.fail("race "+key.function, clause+"; that is more than churn explains, and go-nvml panics on it.",
				"Run again on another driver version, and without any preloaded library.")
		case count.raced >= confirmingPolls:
			c.remark(clause + ", which churn makes happen.")
		}
	}
}
