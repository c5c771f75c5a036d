package checks

import (
	"fmt"

	"github.com/gpusoak/gpusoak/harness/internal/polling"
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

const (
	// leastPatience allows for a page that is fresh at every scrape, on a node that is slow to start workers.
	leastPatience = record.Millis(1500)
	// A page is frozen once it has stood still for frozenPatiences times what it took before, and
	// for frozenAtEnd up to the run's end. If it moves again, it must have stood for frozenMidway,
	// which is over two of dcgm-exporter's collections.
	frozenPatiences = 4
	frozenAtEnd     = record.Millis(20_000)
	frozenMidway    = record.Millis(75_000)
)

// pageFreeze finds a page that followed the load and then stopped. A slow agent can
// happen to poll at the same point of each repeat, so the page must have stood still
// through a load and through a rest that each lasted long enough for a poll.
type pageFreeze struct {
	load *polling.Load
	page *polling.Page

	// These are of the time since the page last moved.
	stillFor               record.Millis
	missedLoad, missedRest bool

	// found completes "the page ...", and is empty unless it froze.
	found string
}

func (f *pageFreeze) add(now record.Millis, scrape *record.Scrape) {
	// The number of series, which is all that an older record has, says nothing of their values.
	if scrape.Page == nil {
		return
	}
	if f.page.Add(now, scrape) {
		f.stillFor = 0
		f.missedLoad = false
		f.missedRest = false
		return
	}
	asked := now - scrape.Took
	f.stillFor = asked - f.page.MovedAt()
	lasted := min(f.stillFor, asked-f.load.Since)
	if lasted < leastPatience || !f.page.Follows() || lasted < f.page.Patience() {
		return
	}
	f.missedLoad = f.missedLoad || f.load.On && !f.load.Light
	f.missedRest = f.missedRest || !f.load.On
	f.note(frozenMidway)
}

func (f *pageFreeze) note(least record.Millis) {
	if f.found != "" || !f.missedLoad || !f.missedRest {
		return
	}
	if f.stillFor >= max(least, frozenPatiences*f.page.Patience()) {
		const format = "froze %s into the run: it had followed the load, and then stood still as workers came and went"
		f.found = fmt.Sprintf(format, duration(f.page.MovedAt()))
	}
}

// close is called after the last row.
func (f *pageFreeze) close() { f.note(frozenAtEnd) }
