package logs

import (
	"errors"
	"io"
	"slices"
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
	lastSample := 0
	for text, ok := lines.next(); ok; text, ok = lines.next() {
		r.line, r.mayBeCut, r.misfit = lines.number, lines.unterminated, nil
		before := r.samples
		r.readLine(text)
		if r.samples > before {
			lastSample = r.line
		}
		if r.err != nil {
			return r.err
		}
		if r.line-lastSample > maxBarren {
			return errors.Join(lineError(r.line, "over the limit of %d lines in a row without a sample", maxBarren), r.problem, r.misfits.first)
		}
	}
	if err := lines.err(); err != nil {
		return err
	}
	return r.verdict()
}

func (r *textReader) readLine(text string) {
	if strings.Trim(text, " \t,;|\"") == "" {
		return
	}
	if r.firstText == "" {
		r.firstText = text
	}
	if r.readMprof(text) || r.readUnderHeader(text, true) || r.readUnderCurrent(text) || r.readBanner(text) ||
		r.readDateLine(text) || r.readUnitsRow(text) || r.readShape(text) || r.readLabelled(text) ||
		r.readUnderHeader(text, false) || r.readHeader(text) {
		return
	}
	if r.misfit != nil {
		r.misfits.add(r.misfit)
	} else if r.readGuess(text) {
		return
	} else {
		r.readProseDate(text)
	}
	r.skipped++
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

func (r *textReader) readUnderHeader(text string, firm bool) bool {
	for _, h := range r.pending {
		if h.firm != firm {
			continue
		}
		w, ok := r.split(h, text)
		if !ok {
			continue
		}
		l := h.bind(w.cells, r.choices)
		if !firm && len(l.times) == 0 && l.find(func(c column) bool { return c.role == roleValue && (c.rank != rankUnnamed || c.unit.known()) }) < 0 {
			continue
		}
		if l.problem != nil && (firm || len(l.times) > 0 && h.separator != aligned) {
			r.problem, r.sawHeader = l.problem, true
		}
		if r.readRow(l, w) {
			if r.pending = nil; !firm {
				r.skipped-- // the header had passed for prose
			}
			return true
		}
	}
	return false
}

func (r *textReader) readHeader(text string) bool {
	_, afterStamp, stamped := cutLeadingStamp(text)
	if r.lastRead == nil || afterStamp != r.lastHeader || stamped && r.lastRead[0].separator != aligned {
		found := r.readHeadings(text)
		if len(found) == 0 {
			return r.readHeaderWithRow(text)
		}
		if !found[0].firm {
			if len(r.pending) == 0 || !r.pending[0].firm {
				r.pending = found
			}
			// A header of unknown words is known by its return.
			if r.current != nil && slices.Equal(found[0].headers(), r.current.headers()) {
				r.pending = nil
				return true
			}
			return false
		}
		r.lastHeader, r.lastRead = afterStamp, found
	}
	r.startTable(r.lastRead, text)
	return true
}

func (r *textReader) startTable(found []*heading, text string) {
	h := found[0]
	if r.pending = found; r.current != nil && slices.Contains(found, r.current.heading) {
		r.pending = nil
	} else if !h.format.freeForm() || h.separator != aligned {
		r.current, r.sawHeader = nil, true
	}
	// pidstat's header has the time of the sample before.
	if s, _, stamped := cutLeadingStamp(text); stamped && h.format != formatPidstat {
		r.setNow(s, fromDateLine)
	} else if r.now >= 0 && r.timeline.ticks.at(r.now).kind == untimed {
		r.now = -1
	}
}

// readHeaderWithRow serves echo $(date) $(ps -o pid,rss -p 1), which puts the
// header and the row on one line.
func (r *textReader) readHeaderWithRow(text string) bool {
	_, rest, stamped := cutLeadingStamp(text)
	fields := strings.Fields(rest)
	end := slices.IndexFunc(fields, func(s string) bool { return s != strings.ToUpper(s) || psHeaders[strings.ToLower(s)] == 0 })
	if end < 1 {
		return false
	}
	h := r.processHeading(fields[:end], stamped)
	return h != nil && r.readAs(strings.Join(fields[:end], " "), text[:len(text)-len(rest)]+strings.Join(fields[end:], " "), func() *heading { return h })
}

// readUnitsRow reads a second header line that gives each column's unit.
func (r *textReader) readUnitsRow(text string) bool {
	if len(r.pending) == 0 || r.pending[0].separator == aligned {
		return false
	}
	h := r.pending[0]
	cells := splitCells(nil, text, h.separator)
	columns, found := slices.Clone(h.columns), false
	for i, cell := range cells[:min(len(cells), len(columns))] {
		name := strings.ToLower(strings.Trim(cell, "()[]"))
		if of, ok := timeUnits[name]; ok && columns[i].role == roleTime {
			columns[i].timeUnit, found = of, true
		} else if u, ok := unitsByName[name]; ok {
			columns[i].unit, found = u, true
		} else if strings.ContainsAny(cell, digits) {
			return false
		}
	}
	if found {
		h.columns = columns
	}
	return found
}

// verdict fails a log of which nothing, or too little, could be read.
func (r *textReader) verdict() error {
	switch {
	case r.firstText == "":
		return errors.New("the log is empty")
	case r.samples > 0 && tooMany(r.misfits.count, r.rows+r.misfits.count):
		return errors.Join(r.misfits.first, errors.New("too many rows are like it for the rest to be judged"))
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
