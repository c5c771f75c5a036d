package table

import (
	"cmp"
	"strings"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/logs/samples"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
	"github.com/gpusoak/gpusoak/harness/internal/logs/times"
)

// Line is a line that is offered to a dialect, with the things that the dialect can do about it.
type Line struct {
	*samples.Collector
	// Time is what the line starts with, if that is a time, and Text is the rest, with no spaces around it.
	Time times.Stamp
	Text string
	// Whole is the line as it is in the log.
	Whole string

	reader  *reader
	dialect *Dialect
}

// Number returns the line's number.
func (l Line) Number() int {
	return l.reader.line
}

// In returns the line as one of another dialect. It returns false if --input-format rules that out.
func (l Line) In(d *Dialect) (Line, bool) {
	l.dialect = d
	return l, l.reader.allows(d)
}

// ReadRow reads cells that the dialect took from the line, as a row under the given
// headers. It returns false if they are not a sample.
func (l Line) ReadRow(headers, cells []string) bool {
	key := l.dialect.Format + "\x00" + strings.Join(headers, "\x00")
	w := row{cells: cells, leadingTime: l.Time, standalone: true}
	return l.reader.readUnderImpliedHeader(key, w, func() *header {
		h := l.reader.newHeader(l.dialect, headers)
		h.origin = fromDialect
		return h
	})
}

// TakeRow is ReadRow for a line that is surely a row, so that it is left out if it is no sample. It returns true.
func (l Line) TakeRow(headers, cells []string) bool {
	return l.ReadRow(headers, cells) || l.Damaged()
}

// Damaged counts a row that cannot be read, and returns true.
func (l Line) Damaged() bool {
	r := l.reader
	r.addBadRow(cmp.Or(r.rowErr, text.LineError(r.line, "%s is cut short or damaged", text.QuoteLine(l.Whole))))
	r.LeaveOut(1)
	return true
}

// SetTime gives a time to the rows below that have none of their own.
func (l Line) SetTime(s times.Stamp) {
	l.reader.setTime(s, times.FromDateLine)
}

// SetTimeAndUptime is SetTime for a line that also says how long the machine had been up.
func (l Line) SetTimeAndUptime(s times.Stamp, uptime time.Duration) {
	l.SetTime(s)
	l.Timeline.SetUptime(l.reader.moment, uptime)
}

// Refuse says why the line cannot be read. That is the error if the log gives no samples, and otherwise a note.
func (l Line) Refuse(advice string) {
	r := l.reader
	if r.refusal == nil {
		r.refusal = text.LineError(r.line, "%s %s", text.QuoteLine(l.Whole), advice)
		r.refusedBy = l.dialect
	}
}
