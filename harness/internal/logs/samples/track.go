package samples

import (
	"math"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/logs/column"
	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
)

// Track is the samples of one column under one name and ID. A series is one track,
// or several in a row when its process restarted.
type Track struct {
	Name string
	// ID is the PID or container ID, as a name shows it. It is empty when the log has none.
	ID string
	// Command is the command line, which helps to match a restarted process with its earlier life.
	Command string
	// Labels tell the track from others of its name.
	Labels []string
	// Row is the same for the tracks and counters that come from the rows of one subject.
	Row string
	// Legend describes the Name, where that is a dashboard's legend and the totals have rows of their own.
	Legend      *column.Column
	Column      *column.Column
	Conventions *Conventions
	// Table is set when the samples come from rows, which may mix several processes.
	Table *TableOrigin
	// LastMoment is the reader's to use: the moment of the track's last row, or -1.
	LastMoment int

	samples []sample
	limit   sample
	gaps    gapCounts
	// order places the track by its first value, since a gap may have opened it earlier.
	order int
	// precisions is indexed by the power of the unit.
	precisions []precision
	// unitlessLine is the first line with a value whose unit is unknown, or 0.
	unitlessLine int
	unitlessText string
	// lastUnit is the one in the cell of the last sample.
	lastUnit numbers.Unit
}

// TableOrigin describes the table that a track came from.
type TableOrigin struct {
	// Headerless is set when nothing names the columns.
	Headerless bool
	// TagHeader is the header of the column that gives Reading.Tag.
	TagHeader string
	// CountsRows is set on one track of each row, so that a row that is dropped is counted once.
	CountsRows bool
}

type sample struct {
	value     float64
	moment    int32
	tag       uint16
	ambiguous numbers.Mark
}

// precision is the finest last digit that was printed in a unit.
type precision struct {
	unit      numbers.Unit
	lastDigit float64
}

// Reading is one value as the log printed it.
type Reading struct {
	// Moment is an index in the timeline.
	Moment int
	// Line and Text are for messages.
	Line int
	Text string
	// Tag is unexplained text beside the value, which may turn out to name the series.
	Tag  string
	Used numbers.Size
	// Limit is zero when there is none.
	Limit numbers.Size
}

// seriesKey is the same for the tracks that can be lives of one series.
func (t *Track) seriesKey() string {
	parts := slices.Concat([]string{t.Name, t.Column.Key}, t.Labels)
	if t.Conventions.EachPID {
		parts = append(parts, t.ID)
	}
	return strings.Join(parts, "\x00")
}

// Len returns the number of the track's samples.
func (t *Track) Len() int {
	return len(t.samples)
}

// Reserve makes room for more samples.
func (t *Track) Reserve(more int) {
	t.samples = slices.Grow(t.samples, more)
}

// SetLimit gives the track a limit in bytes.
func (t *Track) SetLimit(bytes float64) {
	t.limit = sample{value: bytes}
}

// Add converts a reading to bytes or a count, and appends it to a track.
func (c *Collector) Add(t *Track, r *Reading) {
	c.count++
	if c.count > maxSamples && c.err == nil {
		c.err = tooManySamples(r.Line)
	}
	unit := numbers.Bytes // which leaves a count as it is
	if t.Column.InBytes() {
		unit = c.unitOf(t, r.Used.Unit)
	}
	isBare := !r.Used.Unit.Known() && !t.Column.Unit.Known() && !c.unit.Known()
	if isBare && t.Column.InBytes() && r.Used.Value < t.Conventions.SmallestBare {
		unit = numbers.Unit{}
	}
	t.lastUnit = r.Used.Unit
	if !unit.Known() && t.unitlessLine == 0 && r.Used.Value != 0 {
		t.unitlessLine = r.Line
		t.unitlessText = strings.Clone(r.Text)
	}

	s := sample{value: r.Used.Value * unit.Bytes(), moment: int32(r.Moment), tag: c.tags.number(r.Tag)}
	if !t.Conventions.NeverGroups {
		s.ambiguous = r.Used.Ambiguous
		c.observeMark(t, r, unit)
	}
	if len(t.samples) == cap(t.samples) {
		// Doubling leaves a quarter of the garbage that append's own growth does.
		t.samples = append(make([]sample, 0, 2*len(t.samples)+1), t.samples...)
	}
	if len(t.samples) == 0 {
		t.order = c.count
	}
	t.samples = append(t.samples, s)

	if unit.Known() && r.Used.Value > 0 {
		t.observePrecision(r.Used.Number, unit)
	}
	if r.Limit.Value > 0 {
		c.addLimit(t, r.Limit)
	}
}

func (c *Collector) observeMark(t *Track, r *Reading, unit numbers.Unit) {
	c.Marks.Observe(r.Used.Number)
	if r.Used.Ambiguous == 0 {
		return
	}
	// Nobody prints fractions of a byte, or of a KiB in a column that is all KiB.
	bareKiB := unit.Power == numbers.KiB.Power && !r.Used.Unit.Known()
	smallUnit := unit.Known() && (unit.Power == 0 || bareKiB)
	c.Marks.AddAmbiguity(r.Used.Ambiguous, numbers.Ambiguity{
		Line:  r.Line,
		Text:  r.Text,
		Whole: smallUnit || t.Conventions.WholeNumbers,
	})
}

func (t *Track) observePrecision(n numbers.Number, unit numbers.Unit) {
	lastDigit := n.LastDigit
	if digits := t.Conventions.SignificantDigits; digits > 0 && n.Value >= 1 {
		wholeDigits := int(math.Log10(n.Value)) + 1
		lastDigit = min(lastDigit, math.Pow10(wholeDigits-digits))
	}
	for len(t.precisions) <= unit.Power {
		t.precisions = append(t.precisions, precision{})
	}
	if finest := &t.precisions[unit.Power]; !finest.unit.Known() || lastDigit < finest.lastDigit {
		*finest = precision{unit, lastDigit}
	}
}

func (c *Collector) addLimit(t *Track, limit numbers.Size) {
	// A limit with no unit is not assumed to have the value's.
	if !limit.Unit.Known() && !c.unit.Known() && !t.Conventions.BareUnit.Known() {
		return
	}
	t.SetLimit(limit.Value * c.unitOf(t, limit.Unit).Bytes())
	if !t.Conventions.NeverGroups {
		t.limit.ambiguous = limit.Ambiguous
	}
}

// unitOf takes the unit from the cell, --unit, the header or the format, in that
// order. --unit also says what a loose spelling in a cell means, such as MB.
func (c *Collector) unitOf(t *Track, inCell numbers.Unit) numbers.Unit {
	flagRefinesCell := inCell.Power == c.unit.Power && inCell.Spelling != numbers.Binary
	switch {
	case c.unit.Known() && (!inCell.Known() || flagRefinesCell):
		return c.unit
	case inCell.Known():
		return t.Conventions.Units.Resolve(inCell)
	case t.Column.Unit.Known():
		return t.Conventions.Units.Resolve(t.Column.Unit)
	}
	return t.Conventions.BareUnit
}

// applyThousands corrects the values whose ambiguous mark turned out to separate thousands.
func (t *Track) applyThousands(thousands numbers.Thousands) {
	if thousands[t.limit.ambiguous] {
		t.limit.value = numbers.AsThousands(t.limit.value)
	}
	corrected := false
	for i := range t.samples {
		if s := &t.samples[i]; s.ambiguous != 0 && thousands[s.ambiguous] {
			s.value = numbers.AsThousands(s.value)
			corrected = true
		}
	}
	for i := range t.precisions {
		if p := &t.precisions[i]; corrected && p.lastDigit == 0.001 {
			p.lastDigit = 1
		}
	}
}
