// Package table is the general reader of logs that are text. It finds headers, rows and
// dates among prompts and prose. It knows no tool: what a tool's output implies comes
// to it as a Dialect.
package table

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/logs/column"
	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
	"github.com/gpusoak/gpusoak/harness/internal/logs/samples"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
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
	// Dialects are tried in order.
	Dialects []*Dialect
	// Default is the dialect of a table that no other matches.
	Default *Dialect
	// Forced is the dialect that the user named, or nil.
	Forced *Dialect
	// Formats names every format, for the error about a log that is in none.
	Formats []string
}

// A reader goes line by line, since headers, dates, prompts and prose can each turn up anywhere.
type reader struct {
	*samples.Collector
	dialects       []*Dialect
	defaultDialect *Dialect
	forced         *Dialect
	formats        []string
	choices        []column.Choice
	timeUnit       time.Duration // from --time-unit

	line int
	// mayBeCut is set when the current line has no line end.
	mayBeCut  bool
	firstLine string // the first that is not blank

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
	sawHeader   bool
	sawDateLine bool
	rows        int
	guessedRows int

	// moment is that of rows with no time of their own, or -1.
	moment     int
	iterations iterations

	// rowErr says why the current line is not a sample, though it looks like one.
	rowErr  error
	badRows struct {
		count int
		first error
	}
	// headerErr says why the last header gave no samples.
	headerErr error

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
		dialects:       config.Dialects,
		defaultDialect: config.Default,
		forced:         config.Forced,
		formats:        config.Formats,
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
	if err := r.keepBestLayouts(); err != nil {
		return err
	}
	r.reportHeaders()
	return nil
}

func (r *reader) readLines(lines *text.Scanner) error {
	lastSampleLine := 0
	bytesSinceSample := 0
	for lines.Scan() {
		line := lines.Line()
		r.line = lines.Number()
		r.mayBeCut = lines.Unterminated()
		r.rowErr = nil
		countBefore := r.Count() + r.Counted()
		r.readLine(line)

		bytesSinceSample += len(line)
		if r.Count()+r.Counted() > countBefore {
			lastSampleLine = r.line
			bytesSinceSample = 0
		}
		if err := r.CheckLimits(r.line); err != nil {
			return err
		}
		if r.line-lastSampleLine > maxLinesWithoutSample || bytesSinceSample > maxBytesWithoutSample {
			overLimit := text.LineError(r.line,
				"over the limit of %d lines or %d MiB without a sample: keep only the samples, as with grep",
				maxLinesWithoutSample, maxBytesWithoutSample/catalog.MiB)
			return cmp.Or(r.headerErr, r.badRows.first, overLimit)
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
	if r.firstLine == "" {
		r.firstLine = line
	}
	short := len(line) <= maxShortLine
	switch {
	case r.readByDialect(line):
	case r.readUnderCandidates(line, certain):
	case r.readUnderCurrent(line):
	case short && r.readBanner(line):
	case short && r.readDateLine(line):
	case r.readUnitsRow(line):
	case r.readByPattern(line[:min(len(line), maxShortLine)]):
	case short && r.readLabelled(line):
	case r.readUnderCandidates(line, possible):
	case r.readHeader(line):
	case r.rowErr != nil:
		r.addBadRow(r.rowErr)
		r.Skipped++
	case short && r.readByGuess(line):
	default:
		r.readTimeInProse(line)
		r.Skipped++
	}
}

// allows reports whether the dialect may be recognised, given --input-format.
func (r *reader) allows(d *Dialect) bool {
	return r.forced == nil || r.forced == d
}

func (r *reader) readByDialect(line string) bool {
	for _, d := range r.dialects {
		if d.ReadLine != nil && r.allows(d) && d.ReadLine(Line{Text: line, reader: r, dialect: d}) {
			return true
		}
	}
	return false
}

func (r *reader) readUnderCurrent(line string) bool {
	const enoughRows = 50 // to trust a layout
	l := r.current
	if l == nil {
		return false
	}
	trusted := l.rows >= enoughRows
	// Prose can start a guess, so a guess is tried first only when it is trusted.
	if l.guessed && !trusted {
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
	const noRows = "no row under this header holds a value"
	switch {
	case r.firstLine == "":
		return errors.New("the log is empty")
	case r.headerErr != nil:
		return r.headerErr
	case r.badRows.first != nil:
		return r.badRows.first
	case r.hasCertainCandidate():
		return text.LineError(r.candidates[0].line, noRows)
	case r.current != nil:
		return text.LineError(r.current.line, noRows)
	case r.forced != nil:
		return text.LineError(1, "found no %s samples in text that starts %s: check --input-format",
			r.forced.Format, text.Quote(r.firstLine))
	}
	return text.LineError(1, "found no samples in text that starts %s: the formats are %s; "+
		"for a table, name the columns with --time-column and --column",
		text.Quote(r.firstLine), strings.Join(r.formats, ", "))
}
