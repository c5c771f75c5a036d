package survey

import (
	"encoding/json"
	"io"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

const (
	// A call that is seen under way at stuckLooks looks in a row is reported as stuck.
	lookEvery  = 250 * time.Millisecond
	stuckLooks = 4
)

// child is the calling process's end of the connection.
type child struct {
	sending sync.Mutex
	output  *json.Encoder
	// steps counts the starts and the ends of calls, so it is odd during one.
	steps atomic.Uint64
}

// Main is the process that makes the calls. It ends when its connection does.
func Main(conn io.ReadWriter) error {
	runtime.LockOSThread() // NVML's memory for each calling thread would look like a leak
	startSpareThreads()
	c := &child{output: json.NewEncoder(conn)}
	tasks := make(chan task, 1)
	go readTasks(conn, tasks)
	go c.reportStuckCalls()

	library, err := openLibrary(c)
	for t := range tasks {
		if err != nil {
			c.send(reply{Error: err.Error()})
			continue
		}
		c.send(library.do(t))
	}
	return nil
}

// readTasks ends the process when the connection ends, as the main goroutine may be stuck in NVML.
func readTasks(conn io.Reader, tasks chan<- task) {
	decoder := json.NewDecoder(conn)
	for {
		var next task
		if decoder.Decode(&next) != nil {
			os.Exit(0)
		}
		tasks <- next
	}
}

func (c *child) send(r reply) {
	c.sending.Lock()
	defer c.sending.Unlock()
	_ = c.output.Encode(r) // readTasks ends the process when the connection breaks
}

func (c *child) reportStuckCalls() {
	var last uint64
	looks := 0
	for range time.Tick(lookEvery) {
		steps := c.steps.Load()
		if steps != last || steps%2 == 0 {
			last = steps
			looks = 0
			continue
		}
		looks++
		if looks == stuckLooks {
			c.send(reply{Stuck: true})
		}
	}
}

// do carries a task out.
func (l *library) do(t task) reply {
	f := &loadTable().Functions[t.Function]
	if f.Release == shutdownFunction {
		l.shutDown() // or the calls would only count references
	} else if err := l.start(); err != nil {
		return reply{Error: err.Error()}
	}

	answer := &record.CallAnswer{Call: f.Name, GPU: t.GPU, Peer: t.Peer, Lookup: f.Lookup}
	c, status := l.prepare(f, t)
	if c == nil {
		answer.Status = status
		return reply{Answer: answer}
	}
	defer c.free()
	l.send(reply{Calling: true})
	code, took := c.make()
	if t.Repeat > 0 {
		cost, spent := measure(c.make, code, t.Repeat)
		cost.Call = f.Name
		cost.GPU = t.GPU
		if code == success && cost.Changed == 0 {
			cost.Values, _ = c.outputs()
		}
		return reply{Cost: cost, Spent: spent}
	}
	answer.Status = statusOf(code)
	answer.Micros = micros(took)
	if code == success {
		answer.Values, answer.Fields = c.outputs()
	}
	return reply{Answer: answer}
}

func micros(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }
