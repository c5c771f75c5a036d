package times

import (
	"iter"
	"time"
)

// Moment is one time in a log, which all the samples taken then share.
type Moment struct {
	Stamp
	line   int32
	Source Source
	// Used is set when a sample has this moment. Resolve clears it when the moment has no place on the axis.
	Used bool
	// Gap is set when a row with no values had this moment, which then takes up an --interval.
	Gap bool
	// StartsListing is set when the log printed this time for a new listing, such as a screen of nvidia-smi.
	StartsListing bool
}

// Source is where in the log a time was found.
type Source uint8

// The sources of times.
const (
	FromRow      Source = iota
	FromDateLine        // a line that holds a time and no sample
	FromProse           // a line with other words in it
)

// Line returns the number of the line that the moment was found on.
func (m *Moment) Line() int {
	return int(m.line)
}

// Nanos returns the moment's place on the axis. It is valid after Resolve.
func (m *Moment) Nanos() int64 {
	return m.nanos
}

// MayEndDaylightSaving reports whether a local clock could have just been set back
// at this moment: it has no zone, and it is in the small hours of what may be a Sunday.
func (m *Moment) MayEndDaylightSaving() bool {
	when := time.Unix(0, m.nanos).UTC()
	maybeSunday := m.Kind == TimeOfDay || when.Weekday() == time.Sunday
	return !m.has(zoned) && when.Hour() <= 3 && maybeSunday
}

const chunkLength = 1 << 12

// Timeline holds a log's moments in the order of the file. The zero value is empty.
type Timeline struct {
	// HasRepeats is set by the reader when a series had a second row under one time.
	HasRepeats bool

	// The moments are kept in chunks, since one slice of a million would hold its
	// old and its new array at once as it grew.
	chunks [][]Moment
	count  int
	// uptimes is keyed by the moment's index.
	uptimes map[int]time.Duration
}

// Reserve makes room in an empty timeline, for a reader that knows how many moments are to come.
func (t *Timeline) Reserve(moments int) {
	if len(t.chunks) == 0 {
		t.chunks = append(t.chunks, make([]Moment, 0, min(moments, chunkLength)))
	}
}

// Add appends a moment, and returns its index.
func (t *Timeline) Add(s Stamp, line int, source Source) int {
	if t.count == 0 {
		t.Reserve(0) // most logs are short, so the first chunk grows as needed
	} else if t.count%chunkLength == 0 {
		t.chunks = append(t.chunks, make([]Moment, 0, chunkLength))
	}
	last := &t.chunks[len(t.chunks)-1]
	*last = append(*last, Moment{Stamp: s, line: int32(line), Source: source})
	t.count++
	return t.count - 1
}

// SetUptime records how long the machine had been up at a moment, which tells how
// many days lie between two times of day.
func (t *Timeline) SetUptime(index int, uptime time.Duration) {
	if t.uptimes == nil {
		t.uptimes = map[int]time.Duration{}
	}
	t.uptimes[index] = uptime
}

// Len returns the number of moments.
func (t *Timeline) Len() int {
	return t.count
}

// At returns the moment with an index.
func (t *Timeline) At(index int) *Moment {
	return &t.chunks[index/chunkLength][index%chunkLength]
}

func (t *Timeline) all() iter.Seq2[int, *Moment] {
	return func(yield func(int, *Moment) bool) {
		for i := range t.count {
			if !yield(i, t.At(i)) {
				return
			}
		}
	}
}
