package checks

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

const (
	// A page is broken after brokenScrapes bad ones in a row that last brokenTime, or
	// brokenAtEnd up to the run's end. Some exporters clear their page for a moment as they collect.
	brokenScrapes = 3
	brokenTime    = record.Millis(10_000)
	brokenAtEnd   = record.Millis(3000)
	// A page flaps if it goes bad flapSpells separate times within flapScrapes. A starved node causes one or two.
	flapSpells  = 5
	flapScrapes = 100
	// settledPages of the last recentPages must have had some families before those are
	// missed. They need not be in a row, as a page may flap from the start.
	settledPages = 3
	recentPages  = 12
)

// pageFault is what is wrong with one scrape.
type pageFault int

const (
	noFault pageFault = iota
	unanswered
	garbled
	emptied
	lostGPU
)

// pageFaults finds a page that empties, flaps or stops being metrics.
type pageFaults struct {
	sample record.Millis
	life   pageLife

	scrapes, bad int
	hadMetrics   bool
	// unparsed is set once an answer could not be parsed. Older records do not say which others were like it.
	unparsed bool

	// broken and flapped complete "the page ...", and are empty unless it did.
	broken, flapped string
	// silent is set if it did not answer for as long as it takes to be broken.
	silent bool
}

// pageLife is what starts anew with the agent.
type pageLife struct {
	// started is set by the first page with a metric. Until then the agent may still be starting.
	started  bool
	parsedAt record.Millis
	// families and gpu count lasting families. own is 1 for a page that has had only the agent's own metrics.
	families, gpu, own settledCount

	spell pageSpell
	// spellStarts has the latest spells, by the number of their first scrape.
	spellStarts []int
}

// pageSpell is a run of bad scrapes. It is zero while the page is good.
type pageSpell struct {
	from, to record.Millis
	scrapes  int
	// answered counts those that had an answer, and fault is the latest answer's.
	answered  int
	fault     pageFault
	lastError string
}

// settledCount is the most that a count has been in settledPages of the recent ones.
type settledCount struct {
	recent [recentPages]int
	most   int
}

func (c *settledCount) add(count int) {
	copy(c.recent[:], c.recent[1:])
	c.recent[recentPages-1] = count
	if count > c.most {
		sorted := c.recent
		slices.Sort(sorted[:])
		c.most = max(c.most, sorted[recentPages-settledPages])
	}
}

// mostlyLost reports whether fewer than half are left. Families of processes that ended were never among them.
func (c *settledCount) mostlyLost(left int) bool { return 2*left < c.most }

func (p *pageFaults) addReadFailure(text string) {
	p.unparsed = p.unparsed || strings.Contains(text, "not Prometheus text")
}

func (p *pageFaults) add(now record.Millis, scrape *record.Scrape) {
	p.scrapes++
	fault, known := p.classify(now, scrape)
	life := &p.life
	switch {
	case !life.started:
	case fault != noFault:
		p.addBad(now, fault, scrape.Error)
	case known || life.spell.answered == 0:
		life.spell = pageSpell{}
	}
}

// classify gives false for an answer that was not parsed, as scrapes came faster than samples.
func (p *pageFaults) classify(now record.Millis, scrape *record.Scrape) (fault pageFault, known bool) {
	life := &p.life
	switch {
	case scrape.Error != "":
		return unanswered, true
	case scrape.Garbled:
		return garbled, true
	case scrape.Series == record.Unknown && p.unparsed && now-life.parsedAt > 2*p.sample+scrape.Took:
		return garbled, true
	case scrape.Series == record.Unknown:
		return noFault, false
	}
	life.parsedAt = now
	if scrape.Series > 0 {
		life.started = true
		p.hadMetrics = true
	}
	return life.classifyContents(scrape), true
}

func (l *pageLife) classifyContents(scrape *record.Scrape) pageFault {
	// An older record has only the number of series.
	var page record.Page
	if scrape.Page != nil {
		page = *scrape.Page
	}
	// A page that has nothing but the series of processes is empty when they have ended.
	hasOwn := page.Families.All == 0 && scrape.Series > page.PIDSeries
	if hasOwn {
		l.own.add(1)
	}
	l.families.add(page.Families.Lasting)
	l.gpu.add(page.GPU.Lasting)
	switch {
	case scrape.Series == 0 && l.own.most > 0:
		return emptied
	case scrape.Series > 0 && l.gpu.mostlyLost(page.GPU.All):
		return lostGPU
	case l.families.mostlyLost(page.Families.All):
		return emptied
	}
	return noFault
}

func (p *pageFaults) addBad(now record.Millis, fault pageFault, failure string) {
	p.bad++
	spell := &p.life.spell
	isNew := spell.scrapes == 0
	if isNew {
		spell.from = now
	}
	spell.to = now
	spell.scrapes++
	if fault == unanswered {
		spell.lastError = failure
	} else {
		spell.answered++
		spell.fault = fault
	}
	if isNew {
		p.noteFlap()
	}
	p.noteBroken(brokenTime)
}

func (p *pageFaults) noteFlap() {
	life := &p.life
	life.spellStarts = append(life.spellStarts, p.scrapes)
	if len(life.spellStarts) < flapSpells {
		return
	}
	span := p.scrapes - life.spellStarts[0] + 1
	life.spellStarts = life.spellStarts[1:]
	if span > flapScrapes || p.flapped != "" {
		return
	}
	latest := life.spell.lastError
	if life.spell.answered > 0 {
		latest = "it " + life.spell.fault.describe()
	}
	const format = "flaps: it failed %d separate times within %d scrapes, %s into the run (%s)"
	p.flapped = fmt.Sprintf(format, flapSpells, span, duration(life.spell.from), latest)
}

func (p *pageFaults) noteBroken(least record.Millis) {
	spell := &p.life.spell
	switch {
	case spell.scrapes < brokenScrapes || spell.to-spell.from < least:
	case spell.answered < brokenScrapes:
		p.silent = true
	case p.broken == "":
		p.broken = fmt.Sprintf("%s %s into the run", spell.fault.describe(), duration(spell.from))
	}
}

// close is called after the last row.
func (p *pageFaults) close() { p.noteBroken(brokenAtEnd) }

// describe completes "the page ...", for a scrape that was answered.
func (f pageFault) describe() string {
	switch f {
	case garbled:
		return "stopped being Prometheus text"
	case lostGPU:
		return "lost its GPU metrics"
	}
	return "emptied"
}
