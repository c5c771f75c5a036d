package main

import (
	"net"
	"net/http"
	"slices"
	"sync"
	"time"
)

const (
	// mostClients leaves nearly all of the usual limit of 1024 descriptors to the sampler.
	mostClients = 64
	// shortestTurn is the time that a client has to be served, however many others are waiting.
	shortestTurn = 50 * time.Millisecond
)

// clients bounds the connections to --listen. A new one takes the place of the one that has been quiet
// longest. Were it made to wait instead, idle or slow clients could keep a real scrape out.
type clients struct {
	mu   sync.Mutex
	open []client // the one that changed its state last is at the end
}

type client struct {
	conn  net.Conn
	since time.Time // of its state
}

// track is an http.Server's ConnState. The server accepts nothing more until it has returned for a new connection.
func (c *clients) track(conn net.Conn, state http.ConnState) {
	if state == http.StateNew {
		c.makeRoom()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	before := len(c.open)
	c.open = slices.DeleteFunc(c.open, func(other client) bool { return other.conn == conn })
	wasOpen := len(c.open) < before
	if state == http.StateNew || wasOpen && state != http.StateClosed {
		c.open = append(c.open, client{conn: conn, since: time.Now()})
	}
}

func (c *clients) makeRoom() {
	if quietest, full := c.quietest(); full {
		time.Sleep(shortestTurn - time.Since(quietest.since))
	}
	// Meanwhile that client may have been served, or have gone.
	if quietest, full := c.quietest(); full {
		c.track(quietest.conn, http.StateClosed)
		quietest.conn.Close()
	}
}

// quietest gives the client to close, and false while there is room for another.
func (c *clients) quietest() (client, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.open) < mostClients {
		return client{}, false
	}
	return c.open[0], true
}
