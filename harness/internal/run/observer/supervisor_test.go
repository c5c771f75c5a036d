package observer_test

import (
	"context"
	"errors"
	"io"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/bubble"
	"github.com/gpusoak/gpusoak/harness/internal/run/fake"
	"github.com/gpusoak/gpusoak/harness/internal/run/observer"
	"github.com/gpusoak/gpusoak/workloads"
)

func TestObserver(t *testing.T) { bubble.RunSpecs(t, "observer") }

var facts = observer.Facts{Driver: "580.1"}

type script = func(*fake.Observer) error

func healthy(child *fake.Observer) error {
	child.Serve(facts, func(string) record.Poll { return record.Poll{Used: 5} })
	return nil
}

// initialised starts NVML, and goes on as next.
func initialised(next script) script {
	return func(child *fake.Observer) error {
		child.Send(observer.Message{Facts: &facts})
		return next(child)
	}
}

// hangs is stuck in a call until it is closed, and then ends so.
func hangs(call string, end error) script {
	return func(child *fake.Observer) error {
		child.Hang(call)
		return end
	}
}

// endsAfter is silent for that many seconds, or until it is closed.
func endsAfter(seconds float64, end error) script {
	return func(child *fake.Observer) error {
		child.Sleep(bubble.Seconds(seconds))
		return end
	}
}

// lives plays one script for each start, and is healthy after the last.
func lives(scripts ...script) observer.Starter {
	return fake.Observers(func(child *fake.Observer) error {
		if len(scripts) == 0 {
			return healthy(child)
		}
		next := scripts[0]
		scripts = scripts[1:]
		return next(child)
	})
}

// supervise runs a supervisor that polls each second, until that many seconds.
func supervise(start observer.Starter, seconds float64, changes ...func(*observer.Supervisor)) *fake.Recorder {
	recorder := fake.NewRecorder()
	supervisor := &observer.Supervisor{Start: start, Vantage: record.Host, GPUs: []string{"GPU-a"}, Record: recorder}
	supervisor.SetInterval(time.Second)
	for _, change := range changes {
		change(supervisor)
	}
	ctx, cancel := context.WithTimeout(context.Background(), bubble.Seconds(seconds))
	defer cancel()
	supervisor.Run(ctx)
	ExpectWithOffset(1, bubble.Now()).To(Equal(seconds), "it must stop at once")
	return recorder
}

var _ = Describe("a supervisor", func() {
	bubble.It("records each poll with its vantage and the run's time, and shows it to OnPoll", func() {
		var shown []record.Poll
		recorder := supervise(lives(), 1.5, func(s *observer.Supervisor) {
			s.OnPoll = func(poll *record.Poll) { shown = append(shown, *poll) }
		})
		Expect(fake.All[record.Poll](recorder)).To(And(Equal(shown), Equal([]record.Poll{
			{Vantage: record.Host, GPU: "GPU-a", Used: 5},
			{Vantage: record.Host, GPU: "GPU-a", Used: 5, From: 1000, To: 1000},
		})))
		Expect(recorder.Events()).To(BeEmpty())
	})

	bubble.It("passes a new interval on at the child's next message", func() {
		recorder := supervise(lives(), 2.6, func(s *observer.Supervisor) {
			bubble.At(1.5, func() { s.SetInterval(250 * time.Millisecond) })
		})
		Expect(fake.Times[record.Poll](recorder)).To(Equal([]float64{0, 1, 2, 2, 2.25, 2.5}))
	})

	bubble.It("records the child's readings of itself by life, and its events by vantage", func() {
		reports := initialised(func(child *fake.Observer) error {
			child.Send(observer.Message{Self: &record.Observer{Native: 9}})
			child.Send(observer.Message{Event: &record.Event{Kind: record.Xid, Text: "Xid 79"}})
			return nil
		})
		recorder := supervise(lives(reports, reports), 1.5)
		Expect(fake.All[record.Observer](recorder)).To(Equal([]record.Observer{
			{Vantage: record.Host, Life: 1, Native: 9}, {Vantage: record.Host, Life: 2, Native: 9},
		}))
		Expect(recorder.Events()).To(ContainElements("0 xid host: Xid 79", "1 xid host: Xid 79"))
	})

	DescribeTable("records the failure, and starts another a second later, of a child that",
		func(first script, event string) {
			bubble.Run(func() {
				recorder := supervise(lives(first), 50.25)
				Expect(recorder.Events()).To(HaveExactElements(event))
				failed := fake.Times[record.Event](recorder)[0]
				Expect(fake.Times[record.Poll](recorder)[0]).To(Equal(failed + 1))
			})
		},
		Entry("hangs in a poll", initialised(hangs("list", nil)), "8 nvml-hang host: list had not returned after 8 s"),
		Entry("hangs as it starts", hangs("init", nil), "40 nvml-hang host: init had not returned after 40 s"),
		Entry("hangs and cannot be killed", initialised(hangs("list", workloads.ErrUnkillable)),
			"8 nvml-hang host: list had not returned after 8 s; it is still there after SIGKILL"),
		Entry("crashes", initialised(endsAfter(2.5, errors.New("SIGSEGV"))),
			"2.5 nvml-crash host: the observer died while polling NVML: SIGSEGV"),
		Entry("exits", initialised(endsAfter(2.5, nil)),
			"2.5 nvml-crash host: the observer died while polling NVML: it exited"),
		Entry("cannot start NVML", endsAfter(0.5, errors.New("no driver")), "0.5 nvml-failed host: no driver"),
		Entry("loses its container", initialised(endsAfter(2.5, workloads.ErrLost)),
			"2.5 observer-lost host: the observer's container ended"),
		Entry("falls silent", initialised(endsAfter(100, nil)),
			"41 observer-lost host: the observer said nothing for 40 s"),
	)

	bubble.It("lets a call take seven seconds", func() {
		slow := initialised(func(child *fake.Observer) error {
			for seconds := 1; seconds <= 7 && child.Sleep(time.Second); seconds++ {
				child.Send(observer.Message{Stuck: &observer.StuckCall{Call: "list", Seconds: seconds}})
			}
			return healthy(child)
		})
		Expect(supervise(lives(slow), 20.5).Events()).To(BeEmpty())
	})

	bubble.It("does not blame the driver for a wait that passed while gpusoak was stopped", func() {
		// After SIGCONT, all that the child said meanwhile arrives at once.
		backlog := initialised(func(child *fake.Observer) error {
			for seconds := 1; seconds <= 60; seconds++ {
				child.Send(observer.Message{Stuck: &observer.StuckCall{Call: "list", Seconds: seconds}})
			}
			return healthy(child)
		})
		Expect(supervise(lives(backlog), 20.5).Events()).To(BeEmpty())
	})

	DescribeTable("at the end of the run", func(first script, seconds float64, events ...string) {
		bubble.Run(func() {
			Expect(supervise(lives(first), seconds).Events()).To(HaveExactElements(events))
		})
	},
		Entry("passes over a call of one second", initialised(hangs("list", nil)), 1.5),
		Entry("records a call of two", initialised(hangs("list", nil)), 2.5,
			"2.5 nvml-stall host: list had not returned after 2 s"),
		Entry("records a child that cannot be killed", initialised(endsAfter(9, workloads.ErrUnkillable)), 2.5,
			"2.5 unkillable host: the observer, it is still there after SIGKILL"),
	)

	bubble.It("doubles the pause between starts that fail, up to a minute", func() {
		refuse := func(context.Context, workloads.Process) (io.ReadWriteCloser, error) {
			return nil, errors.New("no room")
		}
		recorder := supervise(refuse, 200)
		Expect(fake.Times[record.Event](recorder)).To(Equal([]float64{0, 1, 3, 7, 15, 31, 63, 123, 183}))
		Expect(recorder.Events()[0]).To(Equal("0 observer-lost host: the observer did not start: no room"))
	})

	bubble.It("goes back to the shortest pause after a child has lived for over a minute", func() {
		brief := endsAfter(0, nil)
		long := func(child *fake.Observer) error {
			for range 7 {
				child.Send(observer.Message{Facts: &facts})
				child.Sleep(10 * time.Second)
			}
			return nil
		}
		recorder := supervise(lives(brief, brief, long, brief), 80.5)
		Expect(fake.Times[record.Event](recorder)).To(Equal([]float64{0, 1, 73, 74}))
	})
})

var _ = Describe("reading the node's facts", func() {
	bubble.It("takes one observer on the host", func() {
		var process workloads.Process
		start := lives(func(child *fake.Observer) error {
			process = child.Process
			return healthy(child)
		})
		Expect(observer.ReadFacts(context.Background(), start)).To(Equal(facts))
		Expect(process).To(Equal(workloads.Process{Role: observer.Role, OnHost: true}))
	})

	bubble.It("gives up on a driver that hangs", func() {
		Expect(observer.ReadFacts(context.Background(), lives(hangs("nvmlInit", nil)))).Error().
			To(MatchError("nvmlInit had not returned after 40 s"))
	})
})
