// Package fake has stand-ins for the edges of a run: the record, /proc, the user's
// programs and the observer's child. Specs use them in a bubble, on virtual time.
package fake

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/bubble"
)

// Recorder keeps a record in memory. The run's time is the bubble's until Begin or Resume.
type Recorder struct {
	// These may be read once the run is over.
	Header   record.Header
	Scenario []byte
	End      *record.End

	failed chan struct{}

	mu     sync.Mutex
	origin time.Duration
	rows   []record.Row
	err    error
}

// NewRecorder makes an empty record.
func NewRecorder() *Recorder { return &Recorder{failed: make(chan struct{})} }

// monotonic stands for record.Monotonic, which a bubble does not make virtual.
func monotonic() time.Duration { return time.Since(bubble.Start) }

// Begin starts the run's clock.
func (r *Recorder) Begin(header record.Header, scenario []byte) error {
	r.Header = header
	r.Scenario = scenario
	r.origin = monotonic()
	return nil
}

// Resume sets the run's clock to last, and records the gap.
func (r *Recorder) Resume(last record.Millis, gap record.Event) error {
	r.origin = monotonic() - last.Duration()
	r.Append(record.Row{Event: &gap})
	return nil
}

// At converts a time since the bubble began to the run's time.
func (r *Recorder) At(monotonic time.Duration) record.Millis {
	return record.MillisOf(monotonic - r.origin)
}

// Now is the run's time.
func (r *Recorder) Now() record.Millis { return r.At(monotonic()) }

// Append stamps a row and keeps it, unless the recorder has failed.
func (r *Recorder) Append(row record.Row) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err == nil {
		row.T = r.Now()
		r.rows = append(r.rows, row)
	}
}

// Fail acts like a disk that is full.
func (r *Recorder) Fail(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.err = err
	close(r.failed)
}

// Failed is closed by Fail.
func (r *Recorder) Failed() <-chan struct{} { return r.failed }

// Finish sets End, and gives the error of Fail.
func (r *Recorder) Finish(cut string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.End = &record.End{At: r.Now(), Cut: cut}
	return r.err
}

// Rows gives the rows so far.
func (r *Recorder) Rows() []record.Row {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.rows)
}

// Events words each event as "2.5 kind subject: text", with its time in seconds.
func (r *Recorder) Events() (lines []string) {
	for _, row := range r.Rows() {
		if e := row.Event; e != nil {
			lines = append(lines, fmt.Sprintf("%g %s %s: %s", row.T.Seconds(), e.Kind, e.Subject, e.Text))
		}
	}
	return lines
}

// rowsOf gives the contents of the rows of type T, such as record.Tick, and their times in seconds.
func rowsOf[T any](r *Recorder) (contents []T, times []float64) {
	for _, row := range r.Rows() {
		fields := []any{
			row.Tick, row.Process, row.Cgroup, row.Scrape, row.Gauge, row.Detail, row.Figures,
			row.Phase, row.Worker, row.Poll, row.Observer, row.Tenant, row.Openers, row.Event,
		}
		for _, field := range fields {
			if content, _ := field.(*T); content != nil {
				contents = append(contents, *content)
				times = append(times, row.T.Seconds())
			}
		}
	}
	return contents, times
}

// All gives the contents of the rows of type T.
func All[T any](r *Recorder) []T {
	contents, _ := rowsOf[T](r)
	return contents
}

// Times gives the times of the rows of type T, in seconds.
func Times[T any](r *Recorder) []float64 {
	_, times := rowsOf[T](r)
	return times
}
