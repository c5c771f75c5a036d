package observer

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/workloads"
)

// The pause before a restart doubles from firstPause to longestPause.
const (
	firstPause   = time.Second
	longestPause = time.Minute
)

// Starter starts an observer's process and gives the connection to it. Closing
// that ends the process, and the error says how it ended unless that was cleanly.
type Starter func(context.Context, workloads.Process) (io.ReadWriteCloser, error)

// InPool starts observers as children of a pool.
func InPool(pool *workloads.Pool) Starter {
	return func(ctx context.Context, process workloads.Process) (io.ReadWriteCloser, error) {
		return pool.Start(ctx, process)
	}
}

// Recorder takes the rows of the record, and knows the run's time.
type Recorder interface {
	Append(record.Row)
	// At converts a reading of record.Monotonic to the run's time.
	At(monotonic time.Duration) record.Millis
}

// Supervisor keeps an observer running at one vantage.
type Supervisor struct {
	Start   Starter
	Process workloads.Process // where the observer runs
	Vantage string
	GPUs    []string
	Record  Recorder
	OnPoll  func(*record.Poll) // called before a poll is recorded; may be nil
	// ListsOnly is for a run that does not test the driver, and wants only its process lists, of
	// every GPU. No failure is recorded then, and a driver that never gives a poll is left alone.
	ListsOnly bool

	polled   bool // some child has given a poll
	interval atomic.Int64
}

// ReadFacts starts an observer on the host just to learn the node's facts.
func ReadFacts(ctx context.Context, start Starter) (Facts, error) {
	conn, err := connect(ctx, start, workloads.Process{OnHost: true})
	if err != nil {
		return Facts{}, err
	}
	var facts Facts
	fault := conn.follow(ctx, func(m Message) bool {
		if m.Facts != nil {
			facts = *m.Facts
		}
		return m.Facts == nil
	})
	if fault != nil && record.SaysLost(fault.Text) {
		// With a lost GPU, some drivers will not even start or count.
		facts.Faults = []record.Event{{Kind: record.GPULost, Text: record.SomeGPU + " is lost: " + fault.Text}}
		return facts, nil
	}
	if fault != nil {
		return facts, errors.New(fault.Text)
	}
	return facts, ctx.Err()
}

// SetInterval sets the time between polls. It must be called before Run, and may be
// called again at any time. The child learns of it in reply to its next message.
func (s *Supervisor) SetInterval(interval time.Duration) { s.interval.Store(int64(interval)) }

// Run observes until ctx ends. Any failure of the child is recorded as an event,
// and a new child is started.
func (s *Supervisor) Run(ctx context.Context) {
	pause := firstPause
	for life := 1; ; life++ {
		began := time.Now()
		fault := s.runLife(ctx, life)
		if s.ListsOnly && !s.polled {
			return
		}
		if fault != nil && !s.ListsOnly {
			fault.Subject = s.Vantage
			s.Record.Append(record.Row{Event: fault})
		}
		if time.Since(began) > longestPause {
			pause = firstPause
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
			pause = min(2*pause, longestPause)
		}
	}
}

// runLife records what one child reports, and gives its failure or nil.
func (s *Supervisor) runLife(ctx context.Context, life int) *record.Event {
	conn, err := connect(ctx, s.Start, s.Process)
	if err != nil {
		return &record.Event{Kind: record.ObserverLost, Text: "the observer did not start: " + err.Error()}
	}
	var requested time.Duration
	return conn.follow(ctx, func(m Message) bool {
		if s.ListsOnly && m.Facts != nil && len(m.Facts.GPUs) == 0 {
			return false
		}
		if interval := time.Duration(s.interval.Load()); interval != requested {
			requested = interval
			conn.send(Request{GPUs: s.GPUs, Interval: interval, ListsOnly: s.ListsOnly})
		}
		s.recordMessage(m, life)
		return true
	})
}

func (s *Supervisor) recordMessage(m Message, life int) {
	switch {
	case m.Poll != nil:
		s.polled = true
		poll := &m.Poll.Poll
		poll.Vantage = s.Vantage
		poll.From = s.Record.At(m.Poll.Began)
		poll.To = s.Record.At(m.Poll.Ended)
		if s.OnPoll != nil {
			s.OnPoll(poll)
		}
		s.Record.Append(record.Row{Poll: poll})
	case m.Self != nil:
		m.Self.Vantage = s.Vantage
		m.Self.Life = life
		s.Record.Append(record.Row{Observer: m.Self})
	case m.Event != nil:
		m.Event.Subject = s.Vantage
		s.Record.Append(record.Row{Event: m.Event})
	}
}
