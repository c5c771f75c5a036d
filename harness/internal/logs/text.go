package logs

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
)

// A textReader reads every format but Prometheus's. It goes line by line,
// since headers, dates, prompts and prose can each turn up anywhere.
type textReader struct {
	*collector
	forced  format
	choices []choice
	line    int

	// Reused from row to row.
	cells     []string
	readings  []reading
	rowTracks []*track
	key       []byte

	timeUnit          time.Duration // from --time-unit
	timeNumber        number        // the row's time, when it is a number
	timeText          string
	mayBeCut          bool // the line in hand has no line end
	rows, guessedRows int

	pending    []*heading // the last header, until a row fits it
	current    *layout
	known      map[string]*layout // of rows that need no header, by their shape
	lastHeader string
	lastRead   []*heading // what lastHeader was read as
	sawHeader  bool

	banner    format // the tool that announced itself
	program   string // from mprof's CMDLINE
	dateLines bool   // some line held a date and nothing else

	now       int // the tick of rows that have no time of their own, or -1
	round     round
	lastSeen  map[string]int // by name, the tick of its last row
	misfit    error          // why the line in hand is not a sample, though it looks like one
	misfits   tally
	problem   error // why the last header gave nothing
	firstText string
}

// A tally counts faults and keeps the first.
type tally struct {
	count int
	first error
}

func (t *tally) add(err error) {
	if t.count++; t.first == nil {
		t.first = err
	}
}

func newTextReader(c *collector) *textReader {
	return &textReader{
		collector: c, forced: format(c.opts.Format), choices: c.opts.choices(),
		timeUnit: timeUnits[strings.ToLower(c.opts.TimeUnit)], known: map[string]*layout{}, lastSeen: map[string]int{}, now: -1,
	}
}

func (r *textReader) read(in io.Reader) error {
	lines := newLineScanner(in)
	lastSample, barrenBytes := 0, 0
	for text, ok := lines.next(); ok; text, ok = lines.next() {
		r.line, r.mayBeCut, r.misfit = lines.number, lines.unterminated, nil
		before := r.samples
		r.readLine(text)
		if barrenBytes += len(text); r.samples > before {
			lastSample, barrenBytes = r.line, 0
		}
		if r.timeline.ticks.len() > 2*maxSamples {
			return errTooManySamples(r.line)
		}
		if r.err != nil {
			return r.err
		}
		if r.line-lastSample > maxBarrenLines || barrenBytes > maxBarrenBytes {
			return cmp.Or(r.problem, r.misfits.first, lineError(r.line,
				"over the limit of %d lines or %d MiB without a sample: keep only the samples, as with grep", maxBarrenLines, maxBarrenBytes>>20))
		}
	}
	if err := lines.err(); err != nil {
		return err
	}
	return r.verdict()
}

func (r *textReader) readLine(text string) {
	for strings.HasPrefix(text, "> ") { // quoted in a mail or an issue
		text = text[2:]
	}
	if strings.Trim(text, " \t,;|\"") == "" {
		return
	}
	if r.firstText == "" {
		r.firstText = text
	}
	// Only a wide table or a command line makes a long line, and the patterns
	// that find the other kinds would be slow on it.
	const longest = 2000
	short := len(text) <= longest
	switch {
	case r.readMprof(text), r.readUnderHeader(text, true), r.readUnderCurrent(text):
	case short && (r.readBanner(text) || r.readDateLine(text)), r.readUnitsRow(text):
	case r.readShape(text[:min(len(text), longest)]), short && r.readLabelled(text):
	case r.readUnderHeader(text, false), r.readHeader(text):
	case r.misfit != nil:
		r.misfits.add(r.misfit)
		r.skipped++
	case short && r.readGuess(text):
	default:
		r.readProseDate(text)
		r.skipped++
	}
}

func (r *textReader) readUnderCurrent(text string) bool {
	// Prose can set up a guess, so a guess goes first only once it is well proven.
	const proven = 50
	l := r.current
	if l == nil || l.guessed && l.rows < proven {
		return false
	}
	w, ok := r.split(l.heading, text)
	if !ok {
		return false
	}
	// The first rows of a hand-made table may have a word where the time belongs.
	if len(l.times) == 0 && l.rows < proven && l.format.freeForm() && !l.guessed {
		if again := l.bind(w.cells, r.choices); len(again.times) > 0 {
			l = again
		}
	}
	return r.readRow(l, w)
}

// verdict fails a log of which nothing, or too little, could be read.
func (r *textReader) verdict() error {
	switch {
	case r.firstText == "":
		return errors.New("the log is empty")
	case r.samples > 0 && tooMany(r.misfits.count, r.rows+r.misfits.count):
		return fmt.Errorf("%w (%d rows cannot be read, too many to judge the rest)", r.misfits.first, r.misfits.count)
	case r.samples > 0:
		if r.misfits.count > 0 {
			r.notes.add("left out as unreadable: %d, the first on %v", r.misfits.count, r.misfits.first)
		}
		return nil
	case r.problem != nil:
		return r.problem
	case r.misfits.first != nil:
		return r.misfits.first
	case len(r.pending) > 0 && r.pending[0].firm:
		return lineError(r.pending[0].line, "no row under this header holds a value")
	case r.current != nil:
		return lineError(r.current.line, "no row under this header holds a value")
	case r.forced != "":
		return lineError(1, "found no %s samples in text that starts %s: check --input-format", r.forced, excerpt(r.firstText))
	}
	return lineError(1, "found no samples in text that starts %s: the formats are %s; for a table, name the columns with --time-column and --column",
		excerpt(r.firstText), strings.Join(Formats(), ", "))
}
