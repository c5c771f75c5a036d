package survey

import (
	"cmp"
	"context"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/observer"
	"github.com/gpusoak/gpusoak/workloads"
)

const (
	// No call is begun after callingTime, which the vantages share, and none is waited for after
	// waitingTime. Each function's first call comes early enough to be seen to hang.
	callingTime = 26 * time.Second
	waitingTime = 28500 * time.Millisecond
	// longLook is how many times longer a call is repeated if it seemed to keep something, or starts NVML.
	longLook = 100
	// leastRepeats is how many calls a measurement makes, however slow they are.
	leastRepeats = 1 << keptRounds
	// spareTime is kept before the deadline, and lookTime as well once a call needs a longer look.
	spareTime = 100 * time.Millisecond
	lookTime  = time.Second

	outOfTime = "the time for the calls ran out"
)

// Config says where to make the calls.
type Config struct {
	Start    observer.Starter
	Vantages []Vantage
	GPUs     []string // UUIDs
	// Repeat is for how long each function is called again and again.
	Repeat time.Duration
	Append func(record.Row)
}

// Vantage is a place to make the calls from.
type Vantage struct {
	Name    string
	Process workloads.Process
}

// Run surveys the vantages one after another, so that neither slows the other's calls.
// A survey that is interrupted gets no end.
func Run(whole context.Context, config Config) {
	ctx, cancel := context.WithTimeout(whole, waitingTime)
	defer cancel()
	lastCall := time.Now().Add(callingTime)
	var ending sync.WaitGroup
	for i, vantage := range config.Vantages {
		share := time.Until(lastCall) / time.Duration(len(config.Vantages)-i)
		s := &surveyor{Config: config, vantage: vantage, deadline: time.Now().Add(share), troubled: map[int]bool{}}
		s.record(record.Survey{Start: &record.SurveyStart{Root: os.Geteuid() == 0}})
		onFirst, onOthers := s.callAll(ctx)
		s.repeatAll(ctx, onFirst, s.Repeat)
		s.repeatAll(ctx, onOthers, s.Repeat/time.Duration(max(1, len(s.GPUs)-1)))
		s.dropChild()
		ending.Go(func() {
			s.stuck.Wait()
			if whole.Err() == nil {
				s.record(record.Survey{End: &record.SurveyEnd{Cut: s.whyCut()}})
			}
		})
	}
	ending.Wait()
}

// surveyor makes the calls from one vantage.
type surveyor struct {
	Config
	vantage  Vantage
	deadline time.Time
	conn     *connection // nil until a child is needed
	// troubled has the functions that got stuck or killed a child, and so are not called again.
	troubled map[int]bool
	// stuck waits for the children that were left in a slow call.
	stuck sync.WaitGroup

	cutting sync.Mutex
	cut     string // why no more calls are made
}

// answered is a task, with how long its call took.
type answered struct {
	task
	took time.Duration
}

func (s *surveyor) record(row record.Survey) {
	row.Vantage = s.vantage.Name
	s.Append(record.Row{Survey: &row})
}

// callAll calls each function once on each GPU. It gives the calls that were made on the first GPU, and on the others.
func (s *surveyor) callAll(ctx context.Context) (onFirst, onOthers []answered) {
	functions := loadTable().Functions
	for g, gpu := range s.GPUs {
		for i := range functions {
			t := task{Function: i}
			if functions[i].perGPU() {
				t.GPU = gpu
			} else if g > 0 {
				continue
			}
			if slices.ContainsFunc(functions[i].Args, func(arg argument) bool { return arg.Given == givenPeer }) {
				t.Peer = s.GPUs[(g+1)%len(s.GPUs)]
			}
			answer := s.do(ctx, t).Answer
			if answer == nil || answer.Micros == 0 {
				continue // a call that was never made, for want of its symbol or an input, took no time
			}
			made := answered{t, time.Duration(answer.Micros * float64(time.Microsecond))}
			if g == 0 {
				onFirst = append(onFirst, made)
			} else {
				onOthers = append(onOthers, made)
			}
		}
	}
	return onFirst, onOthers
}

// repeatAll measures the quick calls first, so that very slow ones cannot take their time.
// It then looks longer at those that seemed to keep something. The judge sees which calls had no turn.
func (s *surveyor) repeatAll(ctx context.Context, calls []answered, each time.Duration) {
	slices.SortStableFunc(calls, func(a, b answered) int { return cmp.Compare(a.rank(), b.rank()) })
	var suspects []answered
	var reserve time.Duration
	for i, call := range calls {
		// Half of the time is left for the slow calls and the longer looks.
		call.Repeat = s.fit(each, 2*(len(calls)-i))
		if call.startsNVML() {
			call.Repeat = s.fit(longLook*each, 4)
		}
		if !s.hasTimeFor(call, reserve) {
			continue
		}
		r := s.do(ctx, call.task)
		if r.Cost != nil && !r.Spent && slices.ContainsFunc(r.Cost.Rounds, gainedAnything) {
			suspects = append(suspects, call)
			reserve = lookTime
		}
	}
	for i, suspect := range suspects {
		longer := s.fit(longLook*s.Repeat, len(suspects)-i+1)
		if longer > suspect.Repeat && s.hasTimeFor(suspect, 0) {
			suspect.Repeat = longer
			s.do(ctx, suspect.task)
		}
	}
}

func (s *surveyor) hasTimeFor(call answered, reserve time.Duration) bool {
	return time.Until(s.deadline) > leastRepeats*call.took+reserve+spareTime
}

func (a answered) startsNVML() bool {
	return loadTable().Functions[a.Function].Release == shutdownFunction
}

// rank puts the start of NVML, which many monitors repeat, before the other slow calls.
func (a answered) rank() time.Duration {
	if a.startsNVML() {
		return min(a.took, time.Millisecond)
	}
	return a.took
}

func gainedAnything(round record.CallRound) bool { return round.Heap > 0 || round.Descriptors > 0 }

// fit shortens a time to one of so many shares of what is left.
func (s *surveyor) fit(wanted time.Duration, shares int) time.Duration {
	return max(time.Microsecond, min(wanted, time.Until(s.deadline)/time.Duration(shares)))
}

// do has a task done and recorded. The reply is empty if the task gave none in good time.
func (s *surveyor) do(ctx context.Context, t task) reply {
	if s.troubled[t.Function] || s.whyCut() != "" {
		return reply{}
	}
	if ctx.Err() != nil || time.Now().After(s.deadline) {
		s.stop(outOfTime)
		return reply{}
	}
	if s.conn == nil {
		process := s.vantage.Process
		process.Role = Role
		child, err := s.Start(ctx, process)
		if err != nil {
			s.stop("the process that makes the calls did not start: " + err.Error())
			return reply{}
		}
		s.conn = newConnection(child)
	}

	o := s.conn.ask(ctx, t)
	if o.stuck && s.conn.current == initFunction {
		o = s.conn.awaitStuck(ctx) // another child would only wait in the same place
	}
	s.recordOutcome(o)
	if o.reply != nil {
		if o.reply.Spent {
			s.dropChild()
		}
		return *o.reply
	}
	s.troubled[t.Function] = true
	if o.stuck {
		s.leaveStuck(ctx)
	}
	s.dropChild()
	return reply{}
}

// leaveStuck waits for the child's call in the background, so that another child can go on with the rest.
func (s *surveyor) leaveStuck(ctx context.Context) {
	conn := s.conn
	s.conn = nil
	s.stuck.Go(func() {
		s.recordOutcome(conn.awaitStuck(ctx))
		go conn.close()
	})
}

// dropChild does not wait for it: one that is stuck in the kernel outlives SIGKILL. The pool waits at its end.
func (s *surveyor) dropChild() {
	if s.conn != nil {
		go s.conn.close()
		s.conn = nil
	}
}

func (s *surveyor) recordOutcome(o outcome) {
	switch {
	case o.reply != nil:
		s.record(record.Survey{Answer: o.reply.Answer, Cost: o.reply.Cost})
	case o.fault != nil:
		s.record(record.Survey{Fault: o.fault})
		if slices.Contains(neededFunctions, o.fault.Call) {
			s.stop(o.fault.Call + ", which the other calls need, did not return")
		}
	case o.lost != "":
		s.stop(o.lost)
	}
}

func (s *surveyor) stop(why string) {
	s.cutting.Lock()
	defer s.cutting.Unlock()
	s.cut = cmp.Or(s.cut, why)
}

func (s *surveyor) whyCut() string {
	s.cutting.Lock()
	defer s.cutting.Unlock()
	return s.cut
}
