package observer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/workloads"
)

const (
	// hangSeconds is over twenty times the slowest call seen under heavy churn.
	hangSeconds = 8
	// initSeconds allows for a node of many GPUs without persistence mode.
	initSeconds = 40
	// stallSeconds is a wait worth a mention when the run ends before it does.
	stallSeconds = 2
	// The pause before a restart doubles from firstPause to longestPause.
	firstPause, longestPause = time.Second, time.Minute
)

// Supervisor keeps an observer running at one vantage.
type Supervisor struct {
	Pool     *workloads.Pool
	Place    workloads.Process
	Vantage  string
	GPUs     []string
	Record   *record.Writer
	OnPoll   func(*record.Poll) // called before a poll is recorded; may be nil
	Interval atomic.Int64       // nanoseconds between polls; it may change at any time
}

// Ask starts an observer on the host just to learn the node's facts.
func Ask(ctx context.Context, pool *workloads.Pool) (Facts, error) {
	s, err := start(ctx, pool, workloads.Process{OnHost: true})
	if err != nil {
		return Facts{}, err
	}
	var facts Facts
	fault := s.follow(ctx, func(m message) bool {
		if m.Facts != nil {
			facts = *m.Facts
		}
		return m.Facts == nil
	})
	if fault != nil {
		return facts, errors.New(fault.Text)
	}
	return facts, ctx.Err()
}

// Run observes until ctx ends. Whatever befalls the child is an event, and
// another takes its place.
func (v *Supervisor) Run(ctx context.Context) {
	pause := firstPause
	for life := 1; ; life++ {
		began := time.Now()
		if fault := v.runOnce(ctx, life); fault != nil {
			fault.Subject = v.Vantage
			v.Record.Append(record.Row{Event: fault})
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

func (v *Supervisor) runOnce(ctx context.Context, life int) *record.Event {
	s, err := start(ctx, v.Pool, v.Place)
	if err != nil {
		return &record.Event{Kind: record.ObserverLost, Text: "the observer did not start: " + err.Error()}
	}
	var ordered time.Duration
	return s.follow(ctx, func(m message) bool {
		if interval := time.Duration(v.Interval.Load()); interval != ordered {
			ordered = interval
			_ = json.NewEncoder(s.child).Encode(order{GPUs: v.GPUs, Interval: interval}) // follow sees a dead child
		}
		switch {
		case m.Poll != nil:
			poll := &m.Poll.Poll
			poll.Vantage, poll.From, poll.To = v.Vantage, v.Record.At(m.Poll.Began), v.Record.At(m.Poll.Ended)
			if v.OnPoll != nil {
				v.OnPoll(poll)
			}
			v.Record.Append(record.Row{Poll: poll})
		case m.Self != nil:
			m.Self.Vantage, m.Self.Life = v.Vantage, life
			v.Record.Append(record.Row{Observer: m.Self})
		case m.Event != nil:
			m.Event.Subject = v.Vantage
			v.Record.Append(record.Row{Event: m.Event})
		}
		return true
	})
}

// session is one life of an observer.
type session struct {
	child    *workloads.Child
	messages chan message
}

func start(ctx context.Context, pool *workloads.Pool, place workloads.Process) (*session, error) {
	place.Role = Role
	child, err := pool.Start(ctx, place)
	if err != nil {
		return nil, err
	}
	s := &session{child: child, messages: make(chan message)}
	go func() {
		defer close(s.messages)
		for decoder := json.NewDecoder(child); ; {
			var m message
			if decoder.Decode(&m) != nil {
				return
			}
			s.messages <- m
		}
	}()
	return s, nil
}

// follow hands messages to take until that says stop, ctx ends or the child
// fails. It ends the child, and describes what went wrong, if anything.
func (s *session) follow(ctx context.Context, take func(message) bool) *record.Event {
	fault, died := s.listen(ctx, take)
	end := s.child.Close()
	for range s.messages { // lets the reader finish
	}
	switch {
	case errors.Is(end, workloads.ErrLost):
		return &record.Event{Kind: record.ObserverLost, Text: "the observer's container ended"}
	case died && end != nil:
		fault.Text += end.Error()
	case died:
		fault.Text += "it exited"
	case errors.Is(end, workloads.ErrUnkillable) && fault != nil:
		fault.Text += "; " + end.Error()
	case errors.Is(end, workloads.ErrUnkillable):
		return &record.Event{Kind: record.Unkillable, Text: "the observer, " + end.Error()}
	}
	return fault
}

// listen leaves the text of a death to be completed with its cause.
func (s *session) listen(ctx context.Context, take func(message) bool) (fault *record.Event, died bool) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	var waiting stuck
	// The seconds of a wait that passed while gpusoak was stopped, as the
	// simulated driver then is too, are not witnessed.
	started, silent, witnessed := false, 0, 0
	describe := func(kind record.EventKind) *record.Event {
		return &record.Event{Kind: kind, Text: fmt.Sprintf("%s had not returned after %d s", waiting.Call, waiting.Seconds)}
	}
	for {
		select {
		case m, open := <-s.messages:
			switch {
			case !open && !started:
				return &record.Event{Kind: record.NVMLFailed}, true
			case !open:
				return &record.Event{Kind: record.NVMLCrash, Text: "the observer died while polling NVML: "}, true
			case m.Stuck != nil:
				if waiting = *m.Stuck; witnessed >= hangSeconds/2 && (waiting.Seconds >= initSeconds || started && waiting.Seconds >= hangSeconds) {
					return describe(record.NVMLHang), false
				}
			case !take(m):
				return nil, false
			default:
				started, waiting, witnessed = true, stuck{}, 0
			}
			silent = 0
		case <-ticker.C:
			if waiting.Call != "" {
				witnessed++
			}
			if silent++; silent > initSeconds {
				return &record.Event{Kind: record.ObserverLost, Text: fmt.Sprintf("the observer said nothing for %d s", initSeconds)}, false
			}
		case <-ctx.Done():
			if waiting.Seconds >= stallSeconds {
				return describe(record.NVMLStall), false
			}
			return nil, false
		}
	}
}
