package logs

import (
	"math"
	"slices"
	"strings"
	"time"
)

// A collector gathers samples as they are read, and makes series of them once
// the whole log has settled what was in doubt.
type collector struct {
	opts     Options
	unit     unit // from --unit
	timeline timeline
	tracks   []*track
	byKey    map[string]*track
	names    map[[2]string]bool // of tracks, with their columns
	layouts  []*layout
	tags     tags
	totals   [][2]float64 // by tick: processes and scrapes
	marks    markEvidence
	notes    notes
	// listsThreads is set by top -H, whose PIDs are those of threads.
	listsThreads     bool
	samples, skipped int
	repeats          int // rows that a track had a second time at one tick
	// err is the first limit that was passed.
	err error
}

// A track is the samples of one column under one name and PID. A series is one
// track, or several in turn when the process restarted.
type track struct {
	name, id, command string
	labels            []string
	col               *column
	layout            *layout // nil for Prometheus
	format            format
	samples           []sample
	limit             sample
	lastTick          int // of its last row, with or without a value; or -1
	// By power of the unit: the unit as it was settled, and the finest last digit.
	units  [powers]unit
	digits [powers]float64
	// bare is the first line with a value whose unit is unknown, or 0.
	bare     int
	bareText string
}

type sample struct {
	value float64
	tick  int32
	tag   uint16
	doubt mark
}

const noTotal = -1

func newCollector(opts Options) *collector {
	c := &collector{opts: opts, byKey: map[string]*track{}, names: map[[2]string]bool{}}
	if c.unit, _ = parseUnit(opts.Unit); c.unit.spelling == spelledLetter {
		c.unit.spelling = spelledBinary
	}
	c.timeline.uptimes = map[int]time.Duration{}
	c.marks.doubts = map[mark]doubtfulNumber{}
	return c
}

func (c *collector) open(key string, t *track, line int) {
	c.byKey[key], c.tracks, t.lastTick = t, append(c.tracks, t), -1
	c.names[[2]string{t.name + strings.Join(t.labels, "\x00"), t.col.key}] = true
	switch {
	case c.err != nil:
	case len(c.names) > maxSeries:
		c.err = errTooManySeries(line)
	case len(c.tracks) > maxTracks:
		c.err = lineError(line, "over the limit of %d PIDs in a log: keep only the processes of interest, as with grep", maxTracks)
	}
}

func errTooManySeries(line int) error {
	return lineError(line, "over the limit of %d series in a log: keep only those of interest, or check --name-column", maxSeries)
}

func errTooManySamples(line int) error {
	return lineError(line, "over the limit of %d samples in a log: thin it or split it", maxSamples)
}

// add converts a reading to bytes or a count, and appends it as s.
func (c *collector) add(t *track, s sample, v reading, line int) {
	if c.samples++; c.samples > maxSamples && c.err == nil {
		c.err = errTooManySamples(line)
	}
	u := plainBytes
	if inBytes(t.col.metric) {
		if u = c.settleUnit(t, v.used.unit); !u.known() && t.bare == 0 && v.used.value != 0 {
			t.bare, t.bareText = line, strings.Clone(v.text)
		}
	}
	s.value = v.used.value * u.bytes()
	if !t.format.printsFractions() {
		if c.marks.see(v.used.number); v.used.doubt != 0 {
			s.doubt = v.used.doubt
			whole := u.known() && (u.power == 0 || u.power == 1 && !v.used.unit.known()) || t.format == formatNvidiaSMI
			c.marks.doubt(s.doubt, doubtfulNumber{line, v.text, whole})
		}
	}
	if len(t.samples) == cap(t.samples) {
		// Doubling leaves a quarter of the garbage that append's own growth does.
		t.samples = append(make([]sample, 0, 2*len(t.samples)+1), t.samples...)
	}
	t.samples = append(t.samples, s)
	digit := v.used.digit
	if t.format == formatDocker && v.used.value >= 1 {
		// Docker prints four digits, less any zeros at the end.
		digit = min(digit, math.Pow10(int(math.Log10(v.used.value))-3))
	}
	if u.known() && v.used.value > 0 && (!t.units[u.power].known() || digit < t.digits[u.power]) {
		t.units[u.power], t.digits[u.power] = u, digit
	}
	if v.limit.value > 0 {
		c.setLimit(t, v.limit)
	}
}

func (c *collector) setLimit(t *track, limit size) {
	// A limit with no unit is not assumed to share the value's.
	if !limit.unit.known() && !c.unit.known() && !t.format.bareUnit().known() {
		return
	}
	if t.limit = (sample{value: limit.value * c.settleUnit(t, limit.unit).bytes()}); !t.format.printsFractions() {
		t.limit.doubt = limit.doubt
	}
}

// settleUnit takes the unit from the cell, the flag, the header or the format,
// in that order.
func (c *collector) settleUnit(t *track, inCell unit) unit {
	u := inCell
	switch {
	case c.unit.known() && (!u.known() || u.power == c.unit.power && u.spelling != spelledBinary):
		return c.unit
	case u.known():
	case t.col.unit.known():
		u = t.col.unit
	default:
		return t.format.bareUnit()
	}
	return u.as(t.format)
}

// dropIfCut drops a last value that has lost digits, as when a log is copied
// while it is being written.
func (c *collector) dropIfCut(t *track, line int) {
	if n := len(t.samples); n > 1 && inBytes(t.col.metric) && t.samples[n-1].value*5 < t.samples[n-2].value && t.samples[n-2].doubt == 0 && t.samples[n-1].doubt == 0 {
		if t.samples = t.samples[:n-1]; t.bare == line {
			t.bare = 0
		}
		c.skipped++
		c.notes.add("line %d was left out, since it has no line end and its value looks cut short", line)
	}
}

func (c *collector) setTotals(at int, processes, scrapes float64) {
	for len(c.totals) <= at {
		c.totals = append(c.totals, [2]float64{noTotal, noTotal})
	}
	c.totals[at] = [2]float64{processes, scrapes}
}

// tags numbers the texts of a column that may hold names. Tag 0 is none.
type tags struct {
	texts   []string
	numbers map[string]uint16
}

func (t *tags) number(text string) uint16 {
	n := t.numbers[text]
	if n == 0 && len(t.texts) < maxSeries && text != "" {
		if t.numbers == nil {
			t.numbers = map[string]uint16{}
		}
		t.texts = append(t.texts, strings.Clone(text))
		n = uint16(len(t.texts))
		t.numbers[t.texts[n-1]] = n
	}
	return n
}

func (c *collector) dropTracks(drop func(*track) bool) {
	c.tracks = slices.DeleteFunc(c.tracks, drop)
}
