package observer

import (
	"encoding/json"
	"io"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
)

const (
	// selfEvery is how often, at most, the observer reads its own memory.
	selfEvery = 500 * time.Millisecond
	// heapReach is far more than the observer's Go heap grows to, and far less
	// than the distance from it to anything that malloc or a library maps.
	heapReach = 4 << 30
)

type child struct {
	sending sync.Mutex
	output  *json.Encoder
	// current is the NVML call under way. Each call has a pointer of its own,
	// so that a slow one is told from many of one name.
	current atomic.Pointer[string]
}

// Main is the observer process. It ends when its connection does.
func Main(conn io.ReadWriter) error {
	runtime.LockOSThread() // NVML's memory for each calling thread would look like growth
	c := &child{output: json.NewEncoder(conn)}
	orders := make(chan order, 1)
	go func() {
		for input := json.NewDecoder(conn); ; {
			var next order
			if input.Decode(&next) != nil {
				os.Exit(0) // the main goroutine may be stuck in NVML
			}
			select {
			case <-orders:
			default:
			}
			orders <- next
		}
	}()
	go c.watchCalls()

	library, facts, err := c.open()
	if err != nil {
		return err
	}
	c.send(message{Facts: &facts})
	current := <-orders
	devices := library.watch(current.GPUs)
	var lastSelf time.Time
	for ticker := time.NewTicker(current.Interval); ; {
		for _, device := range devices {
			c.send(message{Poll: device.poll()})
		}
		library.drainEvents()
		if time.Since(lastSelf) >= selfEvery {
			lastSelf = time.Now()
			c.send(message{Self: readSelf()})
		}
		select {
		case <-ticker.C:
		case current = <-orders:
			ticker.Reset(current.Interval)
		}
	}
}

func (c *child) send(m message) {
	c.sending.Lock()
	defer c.sending.Unlock()
	_ = c.output.Encode(m) // the reader of orders ends the process when the connection breaks
}

// timed makes a call under the watchdog.
func (c *child) timed(name string, call func()) time.Duration {
	c.current.Store(&name)
	defer c.current.Store(nil)
	began := time.Now()
	call()
	return time.Since(began)
}

// watchCalls counts ticks, not time, so that a process that was stopped for a
// while is not taken for one that hung.
func (c *child) watchCalls() {
	var last *string
	seconds := 0
	for range time.Tick(time.Second) {
		call := c.current.Load()
		if call == nil || call != last {
			last, seconds = call, 0
			continue
		}
		seconds++
		c.send(message{Stuck: &stuck{Call: *call, Seconds: seconds}})
	}
}

// heapProbe points into the Go heap, whose place differs from run to run.
var heapProbe *int

// readSelf leaves the Go heap out, which is ours and not NVML's. It is nil
// when /proc cannot be read.
func readSelf() *record.Observer {
	// Collecting each time brings the collector's own memory to its level at once.
	runtime.GC()
	heapProbe = new(int)
	heap := uint64(uintptr(unsafe.Pointer(heapProbe)))
	pid, deadline := os.Getpid(), time.Now().Add(time.Second)
	var self record.Observer
	err := proc.System.Mappings(pid, deadline, func(m proc.Mapping) {
		if max(m.Address, heap)-min(m.Address, heap) > heapReach {
			self.Native += m.Private
		}
	})
	stat, statErr := proc.System.Stat(pid)
	if err != nil || statErr != nil || proc.System.Descriptors(pid, deadline, func(string) { self.Descriptors++ }) != nil {
		return nil
	}
	self.Threads = int(stat.Threads)
	return &self
}
