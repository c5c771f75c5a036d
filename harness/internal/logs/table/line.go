package table

import (
	"strings"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
	"github.com/gpusoak/gpusoak/harness/internal/logs/times"
)

// Line is a line that is offered to a dialect, with the things that the dialect can do about it.
type Line struct {
	// Text is never empty. A banner's has no spaces around it.
	Text string

	reader  *reader
	dialect *Dialect
}

// ReadRow reads cells that the dialect took from the line, as a row under the given
// headers. It returns false if they are not a sample.
func (l Line) ReadRow(headers, cells []string) bool {
	key := l.dialect.Format + "\x00" + strings.Join(headers, "\x00")
	return l.reader.readUnderImpliedHeader(key, row{cells: cells, standalone: true}, func() *header {
		return l.reader.newHeader(l.dialect, headers)
	})
}

// SetTime gives a time to the rows below that have none of their own.
func (l Line) SetTime(s times.Stamp) {
	l.reader.setTime(s, times.FromDateLine)
}

// SetTimeAndUptime is SetTime for a line that also says how long the machine had been up.
func (l Line) SetTimeAndUptime(s times.Stamp, uptime time.Duration) {
	l.SetTime(s)
	l.reader.Timeline.SetUptime(l.reader.moment, uptime)
}

// ListsThreads says that the log's rows are threads, each with its whole process's memory.
func (l Line) ListsThreads() {
	l.reader.ListsThreads(l.dialect.Format)
}

// Refuse says that the line opens output which cannot be read, so that nothing in it is
// guessed. The advice becomes the error if the log gives no samples. It does nothing if
// the user forced a format, or if there are samples already.
func (l Line) Refuse(advice string) {
	r := l.reader
	if r.forced == nil && r.Count() == 0 {
		r.headerErr = text.LineError(r.line, "%s", advice)
		r.sawHeader = true
	}
}
