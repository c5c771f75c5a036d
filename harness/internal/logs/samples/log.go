package samples

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
	"github.com/gpusoak/gpusoak/harness/internal/logs/times"
	"github.com/gpusoak/gpusoak/harness/internal/series"
)

// Log is what one file held, and what it was taken for.
type Log struct {
	Format  string
	Columns []string // those that were read
	Unit    string
	Samples int      // over all series
	Skipped int      // lines that were not blank, a header or a sample
	LeftOut int      // those of them that look like samples
	Notes   []string // each assumption that the user should know of
	Series  []series.Series
}

// Finish decides what only the whole log can show, and builds the series.
func (c *Collector) Finish() (*Log, error) {
	c.dropEmptyTracks()
	slices.SortStableFunc(c.tracks, func(a, b *Track) int { return cmp.Compare(a.order, b.order) })
	if err := c.keepBestMeasures(); err != nil {
		return nil, err
	}
	thousands, err := c.Marks.Decide(c.Options.Decimal, &c.Notes)
	if err != nil {
		return nil, err
	}
	for _, t := range c.tracks {
		t.applyThousands(thousands)
	}
	if err := c.resolveTimes(thousands); err != nil {
		return nil, err
	}
	if err := c.dropUnusableSamples(); err != nil {
		return nil, err
	}
	c.spreadListings()
	if c.threadLister != "" {
		c.dropExtraThreads()
	}
	chains, err := c.chains()
	if err != nil {
		return nil, err
	}

	log := c.describe()
	for i, name := range nameChains(chains) {
		s := c.series(name, chains[i])
		log.Series = append(log.Series, s)
		log.Samples += len(s.Values)
	}
	if err := c.addTotals(log, chains); err != nil {
		return nil, err
	}
	log.Notes = c.Notes
	return log, nil
}

func (c *Collector) resolveTimes(thousands numbers.Thousands) (err error) {
	for _, t := range c.tracks {
		for _, s := range t.samples {
			c.moment(s).Used = true
		}
	}
	// Under --interval, a moment with no sample would push the later ones back.
	for _, counter := range c.counters {
		for _, s := range counter.samples {
			if m := c.moment(s); m.Known() {
				m.Used = true
			}
		}
	}
	c.axis, err = c.Timeline.Resolve(times.Settings{
		Interval:  c.Options.Interval,
		Unit:      c.Options.TimeUnitLength(),
		DateOrder: c.Options.DateOrder,
		Thousands: thousands,
	}, &c.Notes)
	if errors.Is(err, times.ErrNoTimes) {
		return c.adviseOnSteps(err)
	}
	return err
}

func (c *Collector) moment(s sample) *times.Moment {
	return c.Timeline.At(int(s.moment))
}

// nanos returns a sample's time. It is valid after resolveTimes.
func (c *Collector) nanos(s sample) int64 {
	return c.moment(s).Nanos()
}

// describe says what the file was taken for.
func (c *Collector) describe() *Log {
	var formats, units []string
	headers := slices.Clone(c.Headers.Supporting)
	for _, t := range c.tracks {
		formats = append(formats, t.Conventions.Format)
		headers = append(headers, t.Column.Header)
		if len(t.precisions) == 0 && t.Column.InBytes() { // its values are all zero
			units = append(units, c.unitOf(t, t.lastUnit).String())
		}
		for _, p := range t.precisions {
			if p.unit.Known() && t.Column.InBytes() {
				units = append(units, p.unit.String())
				c.noteUnit(t, p.unit)
			}
		}
	}
	return &Log{
		Format:  strings.Join(text.Distinct(formats), ", "),
		Columns: text.Distinct(headers),
		Unit:    cmp.Or(strings.Join(text.Distinct(units), ", "), string(catalog.Count)),
		Skipped: c.Skipped,
		LeftOut: c.LeftOut,
	}
}

// noteUnit adds a note if the unit that a track was read in may surprise the user.
func (c *Collector) noteUnit(t *Track, unit numbers.Unit) {
	written := cmp.Or(t.Column.Unit, t.Conventions.BareUnit)
	meant := t.Conventions.Units.Resolve(written)
	switch {
	case unit == c.unit && written.Known() && meant != unit:
		c.Notes.Add("--unit %s overrode the log's own unit, %s", unit, meant)
	case unit == c.unit, !t.Conventions.FreeForm:
	case unit.Spelling == numbers.Decimal && unit.Power > numbers.KiB.Power:
		binary := numbers.Unit{Power: unit.Power, Spelling: numbers.Binary}
		c.Notes.Add("%s was taken for %.0f bytes; if it means %s, pass --unit %[3]s", unit, unit.Bytes(), binary)
	case unit == numbers.KiB && written.Spelling == numbers.Decimal:
		c.Notes.Add("kB was taken for 1024 bytes, as the kernel means it; --unit kB makes it 1000")
	}
}
