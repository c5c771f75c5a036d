package observer

import (
	"encoding/json"
	"io"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// selfEvery is how often, at most, the observer reads its own memory.
const selfEvery = 500 * time.Millisecond

// child is the observer's own end of the connection.
type child struct {
	sending sync.Mutex
	output  *json.Encoder
	// current is the NVML call under way. Each call has a pointer of its own,
	// so that one slow call is not confused with many calls of one name.
	current atomic.Pointer[string]
}

// Main is the observer process. It ends when its connection does.
func Main(conn io.ReadWriter) error {
	runtime.LockOSThread() // NVML's memory for each calling thread would look like growth
	c := &child{output: json.NewEncoder(conn)}
	requests := make(chan Request, 1)
	go readRequests(conn, requests)
	go c.reportStuckCalls(time.Tick(time.Second))

	library, facts, err := c.open()
	if err != nil {
		return err
	}
	c.send(Message{Facts: &facts})
	request := <-requests
	sendRound := library.sendLists
	if !request.ListsOnly {
		for _, fault := range facts.Faults {
			c.send(Message{Event: &fault})
		}
		library.watch(request.GPUs)
		sendRound = library.sendAll
	}
	ticker := time.NewTicker(request.Interval)
	for {
		sendRound()
		select {
		case <-ticker.C:
		case request = <-requests:
			ticker.Reset(request.Interval)
		}
	}
}

// sendAll sends a whole poll of each device, their events, and now and then the observer's reading of itself.
func (l *library) sendAll() {
	for _, device := range l.devices {
		l.send(Message{Poll: device.poll()})
	}
	l.drainEvents()
	if time.Since(l.lastSelf) >= selfEvery {
		l.lastSelf = time.Now()
		l.checkOthers()
		l.send(Message{Self: readSelf()})
	}
}

func (l *library) sendLists() {
	for _, device := range l.devices {
		l.send(Message{Poll: device.pollLists()})
	}
}

// readRequests keeps the latest request in the channel. When the connection ends
// it ends the process, as the main goroutine may be stuck in NVML.
func readRequests(conn io.Reader, requests chan Request) {
	input := json.NewDecoder(conn)
	for {
		var next Request
		if input.Decode(&next) != nil {
			os.Exit(0)
		}
		select {
		case <-requests:
		default:
		}
		requests <- next
	}
}

func (c *child) send(m Message) {
	c.sending.Lock()
	defer c.sending.Unlock()
	_ = c.output.Encode(m) // readRequests ends the process when the connection breaks
}

// timed makes an NVML call in view of reportStuckCalls, and says how long it took.
func (c *child) timed(name string, call func()) time.Duration {
	c.current.Store(&name)
	defer c.current.Store(nil)
	began := time.Now()
	call()
	return time.Since(began)
}

// reportStuckCalls takes a tick each second. It counts those, not time, so that a
// process that was stopped for a while is not taken for one that hung.
func (c *child) reportStuckCalls(ticks <-chan time.Time) {
	var last *string
	seconds := 0
	for range ticks {
		call := c.current.Load()
		if call == nil || call != last {
			last = call
			seconds = 0
			continue
		}
		seconds++
		c.send(Message{Stuck: &StuckCall{Call: *call, Seconds: seconds}})
	}
}
