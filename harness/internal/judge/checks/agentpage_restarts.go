package checks

import (
	"fmt"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

// pageRestarts lets the page of an agent that allows restarts go away and start
// afresh with each. It must then become as whole as it was in earlier lives.
type pageRestarts struct {
	gap *restartGap
	// ends counts the agent's deliberate ends that have been taken in.
	ends int
	// allLives has the families that the page is to have.
	allLives pageLife
	// whenGood is what had been found when the page was last good.
	whenGood pageFaults
	// fault is that of the latest scrape.
	fault pageFault
}

// followEnds takes back what was found as the agent shut down, and reports whether it has ended since the last call.
func (r *pageRestarts) followEnds(faults *pageFaults) bool {
	recycling := r.gap.agent.Status().Recycling
	ends := recycling.Ends + recycling.Workers
	if ends == r.ends {
		return false
	}
	r.ends = ends
	if r.gap.isExcused() {
		r.takeBack(faults)
	}
	return true
}

func (r *pageRestarts) takeBack(faults *pageFaults) {
	faults.bad = r.whenGood.bad
	faults.broken = r.whenGood.broken
	faults.flapped = r.whenGood.flapped
	faults.silent = r.whenGood.silent
}

// add takes a scrape after faults has.
func (r *pageRestarts) add(scrape *record.Scrape, faults *pageFaults) {
	switch {
	case scrape.Error != "":
		r.fault = unanswered
	case scrape.Garbled:
		r.fault = garbled
	case scrape.Series != record.Unknown:
		fault := r.allLives.classifyContents(scrape)
		if fault == noFault && faults.hadMetrics {
			if !r.gap.isExcused() {
				r.noteNotBack(faults)
			}
			r.gap.close()
			r.whenGood = *faults
		}
		r.fault = fault
	}
}

// close is called after the last row, and after faults has been closed.
func (r *pageRestarts) close(faults *pageFaults) {
	switch {
	case !r.gap.isExcusedAtEnd():
		r.noteNotBack(faults)
	case r.fault == unanswered:
		r.takeBack(faults)
	}
}

func (r *pageRestarts) noteNotBack(faults *pageFaults) {
	switch {
	case !r.gap.everGood || !r.gap.hasRestart() || r.fault == noFault:
	case r.fault == unanswered:
		faults.silent = true
	case faults.broken == "":
		const format = "%s with a restart %s into the run, and was not whole again in time"
		faults.broken = fmt.Sprintf(format, r.fault.describe(), duration(r.gap.goodAt))
	}
}
