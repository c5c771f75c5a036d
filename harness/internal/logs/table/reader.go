// Package table is the general reader of logs that are text. It finds headers, rows and
// dates among prompts and prose. It knows no tool: what a tool's output implies comes
// to it as a Dialect.
package table

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/logs/column"
	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
	"github.com/gpusoak/gpusoak/harness/internal/logs/pattern"
	"github.com/gpusoak/gpusoak/harness/internal/logs/samples"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
	"github.com/gpusoak/gpusoak/harness/internal/logs/times"
)

const (
	maxColumns = 2 * samples.MaxSeries
	// Text that gives no sample is tried against every dialect, which is slow.
	maxLinesWithoutSample = 50_000
	maxBytesWithoutSample = 4 * catalog.MiB
	// Only a wide table or a command line makes a longer line, and the patterns that
	// find the other kinds of line would be slow on it.
	maxShortLine = 2000
)

// Config says which dialects a log may be in.
type Config struct {
	// Dialects are tried in order. The first is that of a table which no other matches.
	Dialects []*Dialect
	// Forced is the dialect that the user named, or nil.
	Forced *Dialect
	// ReadRecords is offered each line first, whichever dialect is forced. It returns true if it took the line.
	ReadRecords func(line Line) bool
	// Advice is shown the lines that are not read, and words the error about a log with no samples.
	Advice *pattern.Advice
}

// A reader goes line by line, since headers, dates, prompts and prose can each turn up anywhere.
type reader struct {
	*samples.Collector
	Config
	choices  []column.Choice
	timeUnit time.Duration // from --time-unit

	// line is the number of the current line, and text is that line.
	line int
	text string
	// mayBeCut is set when the current line has no line end.
	mayBeCut       bool
	lastSampleLine int

	// candidates are the ways to read the last header, until a row fits one of them.
	candidates []*header
	// current is the layout of the table that is being read, or nil.
	current *layout
	// layouts are those that gave samples.
	layouts []*layout
	// impliedLayouts serve rows that have no header line, and are keyed by the look of the row.
	impliedLayouts map[string]*layout
	trackLayouts   map[*samples.Track]*layout
	// lastHeader saves reading a header again each time that a loop prints it.
	lastHeader struct {
		text       string
		candidates []*header
	}
	sawHeader     bool
	sawDateLine   bool
	rows          int
	hasHeadedRows bool

	// moment is that of rows with no time of their own, or -1.
	moment     int
	iterations iterations

	// rowErr says why the current line is not a sample, though it looks like one.
	rowErr  error
	badRows struct {
		count int
		first error
	}
	// headerErr says why the last header gave no samples, and refusal why a dialect's rows did not.
	headerErr, refusal error
	refusedBy          *Dialect

	// rowTime is the cell that gave a row its time, and that cell as a number if it is one.
	rowTime struct {
		text   string
		number numbers.Number
	}
	// These are reused from row to row.
	cellBuffer  []string
	valueBuffer []value
	trackBuffer []*samples.Track
	keyBuffer   []byte
}

// Read adds the samples of a log to the collector.
func Read(in io.Reader, c *samples.Collector, config Config) error {
	r := &reader{
		Collector:      c,
		Config:         config,
		choices:        c.Options.Choices(),
		timeUnit:       c.Options.TimeUnitLength(),
		impliedLayouts: map[string]*layout{},
		trackLayouts:   map[*samples.Track]*layout{},
		moment:         -1,
		iterations:     iterations{lastMoments: map[string]int{}},
	}
	if err := r.readLines(text.NewScanner(in)); err != nil {
		return err
	}
	if c.Count() == 0 {
		return r.whyNoSamples()
	}
	if err := r.checkBadRows(); err != nil {
		return err
	}
	if err := r.dropAsides(); err != nil {
		return err
	}
	if r.refusal != nil && !slices.ContainsFunc(r.layouts, func(l *layout) bool { return l.dialect == r.refusedBy }) {
		r.Notes.Add("not read: %v", r.refusal)
	}
	r.reportHeaders()
	return nil
}

func (r *reader) readLines(lines *text.Scanner) error {
	bytesSinceSample := 0
	for lines.Scan() {
		r.text = lines.Line()
		r.line = lines.Number()
		r.mayBeCut = lines.Unterminated()
		r.rowErr = nil
		countBefore := r.Count() + r.Counted()
		r.readLine(r.text)

		bytesSinceSample += len(r.text)
		if r.Count()+r.Counted() > countBefore {
			r.lastSampleLine = r.line
			bytesSinceSample = 0
		}
		if err := r.CheckLimits(r.line); err != nil {
			return err
		}
		if r.line-r.lastSampleLine > maxLinesWithoutSample || bytesSinceSample > maxBytesWithoutSample {
			overLimit := text.LineError(r.line,
				"over the limit of %d lines or %d MiB without a sample: keep only the samples, as with grep",
				maxLinesWithoutSample, maxBytesWithoutSample/catalog.MiB)
			return cmp.Or(r.refusal, r.headerErr, r.badRows.first, r.Advice.Pattern(r.sawDateLine), overLimit)
		}
	}
	return lines.Err()
}

// readLine tries each way to read a line, from the surest to the least sure, until one takes it.
func (r *reader) readLine(line string) {
	for strings.HasPrefix(line, "> ") { // quoted in a mail or an issue
		line = line[2:]
	}
	if strings.Trim(line, " \t,;|\"") == "" {
		return
	}
	// A long delimited table is the one case where speed matters, and no tool's line fits it.
	if r.trustsCurrent() && r.current.separator != aligned && r.candidates == nil && r.readUnderCurrent(line) {
		return
	}
	stamp, afterTime, _ := times.CutLeading(line)
	offered := Line{Collector: r.Collector, Time: stamp, Text: strings.TrimSpace(afterTime), Whole: line, reader: r}
	short := len(line) <= maxShortLine
	readsTables := r.Forced == nil || r.Forced.ReadLine == nil || r.Forced.LabelledRows
	switch {
	case r.ReadRecords(offered), r.readByDialect(offered):
	case r.hasCertainCandidate() && r.readUnderCandidates(line):
	case r.readUnderCurrent(line):
	case short && r.readBanner(line):
	case short && r.readDateLine(line):
	case !readsTables:
		r.skip(line)
	case r.readUnitsRow(line):
	case r.readByPattern(line[:min(len(line), maxShortLine)]):
	case short && r.readLabelled(offered):
	case !r.hasCertainCandidate() && r.readUnderCandidates(line):
	case r.readHeader(line):
	case r.rowErr != nil:
		offered.Damaged()
	case short && r.readUnheaded(line):
	default:
		r.skip(line)
	}
}

// skip counts a line as prose, unless it is the start of one more row.
func (r *reader) skip(line string) {
	if r.mayBeCut && r.lastSampleLine == r.line-1 && r.rows > 0 && strings.ContainsAny(line, numbers.Digits) {
		r.LeaveOutCut(r.line)
		return
	}
	r.readTimeInProse(line)
	r.Skipped++
	r.Advice.See(r.line, line)
}

// allows reports whether the dialect may be recognised, given --input-format.
func (r *reader) allows(d *Dialect) bool {
	return r.Forced == nil || r.Forced == d
}

func (r *reader) readByDialect(line Line) bool {
	for _, d := range r.Dialects {
		line.dialect = d
		if d.ReadLine != nil && r.allows(d) && d.ReadLine(line) {
			return true
		}
	}
	return false
}

func (r *reader) trustsCurrent() bool {
	const enoughRows = 50
	return r.current != nil && r.current.rows >= enoughRows
}

func (r *reader) readUnderCurrent(line string) bool {
	l := r.current
	trusted := r.trustsCurrent()
	// A lone number may be prose, so rows with no header are tried first only when they are trusted.
	if l == nil || l.origin == fromPosition && !trusted {
		return false
	}
	w, ok := r.split(l.header, line)
	if !ok {
		return false
	}
	// The first rows of a hand-made table may have a word where the time belongs.
	if len(l.times) == 0 && !trusted && l.dialect.FreeForm {
		if timed := newLayout(l.header, w.cells, r.Options); len(timed.times) > 0 {
			l = timed
		}
	}
	return r.readRow(l, w)
}

func (r *reader) addBadRow(err error) {
	r.badRows.count++
	if r.badRows.first == nil {
		r.badRows.first = err
	}
}

// checkBadRows notes the rows that could not be read, and refuses a log with too many.
func (r *reader) checkBadRows() error {
	bad := r.badRows
	if text.TooManyLeftOut(bad.count, r.rows+bad.count) {
		return fmt.Errorf("%w (%d rows cannot be read, too many to judge the rest)", bad.first, bad.count)
	}
	if bad.count > 0 {
		r.Notes.Add("left out as unreadable: %d, the first on %v", bad.count, bad.first)
	}
	return nil
}

func (r *reader) whyNoSamples() error {
	if err := cmp.Or(r.refusal, r.headerErr, r.badRows.first); err != nil {
		return err
	}
	if r.hasCertainCandidate() && r.Advice.Candidates() == 0 {
		h := r.candidates[0]
		return text.LineError(h.line, "no row under the header %s holds a value", text.QuoteList(h.names()))
	}
	return r.Advice.NoSamples(r.sawDateLine)
}
