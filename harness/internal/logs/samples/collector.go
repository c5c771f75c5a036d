// Package samples gathers the samples that the reader of a format finds, and turns
// them into series when the whole log has been seen. Units, decimal marks, dates,
// order, restarts and names are decided here, in the same way for every format.
package samples

import (
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
	"github.com/gpusoak/gpusoak/harness/internal/logs/times"
)

// Limits on one log, so that a wrong or hostile file is refused before it takes the node's memory.
const (
	// MaxSeries also bounds whatever a reader keeps for each series.
	MaxSeries = 10_000
	// maxTracks is above MaxSeries, since each run of ps in a loop lists itself under a new PID.
	maxTracks  = 100_000
	maxSamples = 20_000_000
	maxMoments = 2 * maxSamples
)

// Collector gathers the samples of one log. A reader adds each time to the Timeline,
// opens a Track for each thing that is measured, and adds Readings to the tracks.
type Collector struct {
	Options  Options
	Timeline times.Timeline
	Marks    numbers.MarkEvidence
	Notes    text.Notes
	// Skipped counts the lines that were not blank, a header or a sample.
	Skipped int
	// LeftOut counts those of them that look like samples.
	LeftOut int
	Headers Headers

	// unit is from --unit.
	unit        numbers.Unit
	tracks      []*Track
	tracksByKey map[string]*Track
	// seriesKeys has a key for each series that the tracks will make.
	seriesKeys map[string]bool
	count      int
	tags       tagTable
	// counters are in the order of the file, and counted is the number of their values.
	counters      []*Counter
	countersByKey map[counterKey]*Counter
	counted       int
	// rowsSplitByTag has each Track.Row whose rows turned out to be of several subjects.
	rowsSplitByTag map[string]bool
	// threadLister is the format that listed threads as if they were processes, or empty.
	threadLister string
	// axis is set by Finish.
	axis times.Axis
	// err is the first limit that was passed.
	err error
}

// Headers lists columns that have no track, for the result to mention.
type Headers struct {
	// Supporting columns were read for times, names, limits and the like.
	Supporting []string
	// Outranked columns were left out for a better measure of memory.
	Outranked []string
	// Unrelated columns hold sizes, but not of memory in use.
	Unrelated []string
	// All has every header and metric, for the error about a --trigger that is none of them.
	All []string
}

// NewCollector returns an empty collector. The options must be valid.
func NewCollector(options Options) *Collector {
	unit, _ := numbers.ParseUnit(options.Unit)
	if unit.Spelling == numbers.Letter {
		unit.Spelling = numbers.Binary
	}
	return &Collector{
		Options:        options,
		unit:           unit,
		tracksByKey:    map[string]*Track{},
		seriesKeys:     map[string]bool{},
		countersByKey:  map[counterKey]*Counter{},
		rowsSplitByTag: map[string]bool{},
	}
}

// Count returns the number of readings that were added.
func (c *Collector) Count() int {
	return c.count
}

// LeaveOut counts rows that look like samples, and gave none.
func (c *Collector) LeaveOut(rows int) {
	c.Skipped += rows
	c.LeftOut += rows
}

// Err returns an error once the log has passed a limit. The reader must then stop.
func (c *Collector) Err() error {
	return c.err
}

// CheckLimits is Err for a reader that also adds moments without samples. The line is the current one.
func (c *Collector) CheckLimits(line int) error {
	if c.Timeline.Len() > maxMoments {
		return tooManySamples(line)
	}
	return c.err
}

func tooManySeries(line int) error {
	return text.LineError(line,
		"over the limit of %d series in a log: keep only those of interest, or check --name-column", MaxSeries)
}

func tooManySamples(line int) error {
	return text.LineError(line, "over the limit of %d samples in a log: thin it or split it", maxSamples)
}

// Track returns the track that was opened under a key, or nil.
func (c *Collector) Track(key []byte) *Track {
	return c.tracksByKey[string(key)]
}

// Open adds a track, first seen on the given line, under a key of the reader's choosing.
func (c *Collector) Open(key []byte, t *Track, line int) {
	t.LastMoment = -1
	c.tracks = append(c.tracks, t)
	c.tracksByKey[string(key)] = t
	c.seriesKeys[t.seriesKey()] = true
	switch {
	case c.err != nil:
	case len(c.seriesKeys) > MaxSeries:
		c.err = tooManySeries(line)
	case len(c.tracks) > maxTracks:
		c.err = text.LineError(line,
			"over the limit of %d PIDs in a log: keep only the processes of interest, as with grep", maxTracks)
	}
}

// DropTracks removes the tracks for which drop returns true.
func (c *Collector) DropTracks(drop func(*Track) bool) {
	c.tracks = slices.DeleteFunc(c.tracks, drop)
}

// ListsThreads says that a format's IDs are those of threads, each with its whole process's memory.
func (c *Collector) ListsThreads(format string) {
	c.threadLister = format
}

// tagTable numbers the texts of a Tag column, so that a sample need hold only the number. Zero is no text.
type tagTable struct {
	texts   []string
	numbers map[string]uint16
}

func (t *tagTable) number(tag string) uint16 {
	if tag == "" {
		return 0
	}
	number := t.numbers[tag]
	if number != 0 || len(t.texts) >= MaxSeries {
		return number
	}
	if t.numbers == nil {
		t.numbers = map[string]uint16{}
	}
	tag = strings.Clone(tag)
	t.texts = append(t.texts, tag)
	number = uint16(len(t.texts))
	t.numbers[tag] = number
	return number
}

func (t *tagTable) text(number uint16) string {
	return t.texts[number-1]
}
