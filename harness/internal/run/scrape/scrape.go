// Package scrape reads an agent's Prometheus page and heap profile over HTTP.
package scrape

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
)

const (
	// Timeout covers a whole request, so that a page that never ends is cut off too.
	Timeout = 5 * time.Second
	// largestBody has room for several hundred thousand series.
	largestBody = 64 << 20
)

// Client fetches from one agent.
type Client struct{ http *http.Client }

// NewClient makes a client that keeps its connection open, as Prometheus does.
func NewClient() *Client { return &Client{http: Direct(Timeout, 1)} }

// Direct makes a client that keeps so many connections open, and that goes to the
// address given and no other: no proxy and no redirect to another host.
func Direct(timeout time.Duration, connections int) *http.Client {
	return &http.Client{
		Timeout:   timeout,
		Transport: &http.Transport{MaxIdleConnsPerHost: connections},
		CheckRedirect: func(next *http.Request, before []*http.Request) error {
			if next.URL.Host != before[0].URL.Host || len(before) > 3 {
				return http.ErrUseLastResponse
			}
			return nil
		},
	}
}

// Close drops the connection.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Get fetches a page. Its errors leave the address out, as that may hold a secret.
func (c *Client) Get(ctx context.Context, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, cause(err)
	}
	request.Header.Set("Accept", "text/plain;version=0.0.4")
	request.Header.Set("User-Agent", "gpusoak")
	response, err := c.http.Do(request)
	if err != nil {
		return nil, cause(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("HTTP status %d", response.StatusCode)
	}
	var body bytes.Buffer
	if _, err := body.ReadFrom(io.LimitReader(response.Body, largestBody+1)); err != nil {
		return nil, cause(err)
	}
	if body.Len() > largestBody {
		return nil, fmt.Errorf("the page is over %d MiB", largestBody>>20)
	}
	return body.Bytes(), nil
}

func cause(err error) error { return Cause(err, Timeout) }

// Cause strips the address from an error of a client that has this timeout.
func Cause(err error, timeout time.Duration) error {
	var slow interface{ Timeout() bool }
	if errors.As(err, &slow) && slow.Timeout() {
		return fmt.Errorf("no whole answer in %s", timeout)
	}
	var wrapped *url.Error
	if errors.As(err, &wrapped) {
		return wrapped.Err
	}
	return err
}
