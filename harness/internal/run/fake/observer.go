package fake

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/observer"
	"github.com/gpusoak/gpusoak/workloads"
)

// Observer is an observer's child process, played by a script.
type Observer struct {
	Process workloads.Process

	conn     net.Conn
	requests chan observer.Request
	closed   chan struct{} // closed when the connection has ended
}

// Observers starts a child that runs script. The child lives until script returns,
// and the error is how its process ended.
func Observers(script func(*Observer) error) observer.Starter {
	return func(_ context.Context, process workloads.Process) (io.ReadWriteCloser, error) {
		ours, theirs := net.Pipe()
		child := &Observer{
			Process:  process,
			conn:     theirs,
			requests: make(chan observer.Request, 16),
			closed:   make(chan struct{}),
		}
		ended := make(chan error, 1)
		go child.readRequests()
		go func() {
			ended <- script(child)
			theirs.Close()
		}()
		return connection{Conn: ours, ended: ended}, nil
	}
}

type connection struct {
	net.Conn
	ended <-chan error
}

func (c connection) Close() error {
	c.Conn.Close()
	return <-c.ended
}

func (o *Observer) readRequests() {
	defer close(o.closed)
	decoder := json.NewDecoder(o.conn)
	for {
		var request observer.Request
		if decoder.Decode(&request) != nil {
			return
		}
		o.requests <- request
	}
}

// Send sends a message, which is lost if the connection has ended.
func (o *Observer) Send(m observer.Message) { _ = json.NewEncoder(o.conn).Encode(m) }

// Sleep reports false if the connection ended first.
func (o *Observer) Sleep(d time.Duration) bool {
	select {
	case <-o.closed:
		return false
	case <-time.After(d):
		return true
	}
}

// Hang reports a call as stuck each second, until the connection ends.
func (o *Observer) Hang(call string) {
	for seconds := 1; o.Sleep(time.Second); seconds++ {
		o.Send(observer.Message{Stuck: &observer.StuckCall{Call: call, Seconds: seconds}})
	}
}

// Serve sends the facts, and then polls as it is asked to until the connection ends.
func (o *Observer) Serve(facts observer.Facts, answer func(gpu string) record.Poll) {
	o.Send(observer.Message{Facts: &facts})
	var request observer.Request
	var due <-chan time.Time
	for {
		select {
		case <-o.closed:
			return
		case request = <-o.requests:
		case <-due:
		}
		due = time.After(request.Interval)
		gpus := request.GPUs
		if request.ListsOnly {
			for _, gpu := range facts.GPUs {
				gpus = append(gpus, gpu.UUID)
			}
		}
		for _, gpu := range gpus {
			poll := observer.TimedPoll{Poll: answer(gpu), Began: monotonic(), Ended: monotonic()}
			poll.GPU = gpu
			o.Send(observer.Message{Poll: &poll})
		}
	}
}
