package spawner

import (
	"encoding/json"
	"io"
	"sync"
	"syscall"
)

// Client asks one spawner for children.
type Client struct {
	conn   io.ReadWriteCloser
	output io.Writer

	sending  sync.Mutex
	requests *json.Encoder

	mu      sync.Mutex
	lastID  uint64
	waiting map[uint64]func(Exit) // by request ID; nil once the spawner is gone
}

// Connect takes over the connection on which a spawner called. Output gets the lines
// of the children that are relayed, a number of whole ones in each write.
func Connect(conn io.ReadWriteCloser, output io.Writer) *Client {
	c := &Client{conn: conn, output: output, requests: json.NewEncoder(conn), waiting: map[uint64]func(Exit){}}
	go c.listen()
	return c
}

// Lost is the exit code of a child that went down with its spawner.
const Lost = -2

var lostExit = Exit{Code: Lost, Stderr: "its container ended"}

// listen delivers output and exits until the connection ends, and then reports the remaining children as lost.
func (c *Client) listen() {
	messages := json.NewDecoder(c.conn)
	for {
		var next message
		if messages.Decode(&next) != nil {
			break
		}
		if len(next.Output) > 0 {
			_, _ = c.output.Write(next.Output) // the children go on without their log
		}
		c.deliver(next.Exit)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, onExit := range c.waiting {
		onExit(lostExit)
	}
	c.waiting = nil
}

func (c *Client) deliver(exit Exit) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if onExit, ok := c.waiting[exit.ID]; ok {
		delete(c.waiting, exit.ID)
		onExit(exit)
	}
}

// Alive reports whether the spawner is still there.
func (c *Client) Alive() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.waiting != nil
}

// Start runs the gpusoak binary as requested, and returns a function that signals
// the child. It chooses the ID. OnExit is called once, and must not block.
func (c *Client) Start(request Request, onExit func(Exit)) (signal func(syscall.Signal)) {
	c.mu.Lock()
	c.lastID++
	id := c.lastID
	if c.waiting == nil {
		onExit(lostExit)
	} else {
		c.waiting[id] = onExit
	}
	c.mu.Unlock()
	request.ID = id
	c.send(request)
	return func(signal syscall.Signal) { c.send(Request{ID: id, Signal: signal}) }
}

func (c *Client) send(r Request) {
	c.sending.Lock()
	defer c.sending.Unlock()
	_ = c.requests.Encode(r) // listen reports a broken connection to everyone waiting
}

// Close ends the spawner and its children.
func (c *Client) Close() { c.conn.Close() }
