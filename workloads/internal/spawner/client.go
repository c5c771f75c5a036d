package spawner

import (
	"encoding/json"
	"io"
	"sync"
	"syscall"
)

// Client asks one spawner for children.
type Client struct {
	conn io.ReadWriteCloser

	sending  sync.Mutex
	requests *json.Encoder

	mu      sync.Mutex
	last    uint64
	waiting map[uint64]func(Exit) // nil once the spawner is gone
}

// Connect takes over the connection on which a spawner called.
func Connect(conn io.ReadWriteCloser) *Client {
	c := &Client{conn: conn, requests: json.NewEncoder(conn), waiting: map[uint64]func(Exit){}}
	go c.listen()
	return c
}

// Lost is the code of a child whose spawner went away, and took it along.
const Lost = -2

var lost = Exit{Code: Lost, Stderr: "its container ended"}

func (c *Client) listen() {
	for exits := json.NewDecoder(c.conn); ; {
		var exit Exit
		err := exits.Decode(&exit)
		c.mu.Lock()
		if err != nil {
			for _, ended := range c.waiting {
				ended(lost)
			}
			c.waiting = nil
			c.mu.Unlock()
			return
		}
		if ended, ok := c.waiting[exit.ID]; ok {
			delete(c.waiting, exit.ID)
			ended(exit)
		}
		c.mu.Unlock()
	}
}

// Alive reports whether the spawner is still there.
func (c *Client) Alive() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.waiting != nil
}

// Start runs the gpusoak binary with args. Ended is called once, and must not block.
func (c *Client) Start(args, env []string, ended func(Exit)) (signal func(syscall.Signal)) {
	c.mu.Lock()
	c.last++
	id := c.last
	if c.waiting == nil {
		ended(lost)
	} else {
		c.waiting[id] = ended
	}
	c.mu.Unlock()
	c.send(request{ID: id, Args: args, Env: env})
	return func(signal syscall.Signal) { c.send(request{ID: id, Signal: signal}) }
}

func (c *Client) send(r request) {
	c.sending.Lock()
	defer c.sending.Unlock()
	_ = c.requests.Encode(r) // listen reports a broken connection to everyone waiting
}

// Close ends the spawner and its children.
func (c *Client) Close() { c.conn.Close() }
