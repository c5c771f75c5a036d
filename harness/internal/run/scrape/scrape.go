// Package scrape reads an agent's Prometheus page and heap profile over HTTP.
package scrape

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/httpauth"
)

const (
	// Timeout is Prometheus's default. It covers a whole request, so that a page that never ends is cut off too.
	Timeout = 10 * time.Second
	// profileTimeout is shorter, as a run that is interrupted may wait for a profile.
	profileTimeout = 5 * time.Second
	// largestBody has room for several hundred thousand series.
	largestBody = 64 << 20
	// mostRedirects is as many as Prometheus follows.
	mostRedirects = 10
	// formats is what Prometheus asks for, so that the agent does the same work as for it.
	formats = "application/openmetrics-text;version=1.0.0,application/openmetrics-text;version=0.0.1;q=0.75," +
		"text/plain;version=0.0.4;q=0.5,*/*;q=0.1"
)

// Client fetches from one agent.
type Client struct {
	http *http.Client
	auth httpauth.Config
}

// NewClient makes a client that keeps its connection open, as Prometheus does. Like [Direct],
// it goes to the address given and no other. It fails if a file of the target cannot be used.
func NewClient(target Target) (*Client, error) {
	target.Auth.NoProxy = true
	client, err := httpauth.NewClient(target.Auth)
	if err != nil {
		return nil, err
	}
	client.Timeout = cmp.Or(target.Timeout, Timeout)
	client.CheckRedirect = stayOnServer
	return &Client{http: client, auth: target.Auth}, nil
}

// Direct makes a client that keeps so many connections open, and that goes to the
// address given and no other: no proxy and no redirect to another host.
func Direct(timeout time.Duration, connections int) *http.Client {
	return &http.Client{
		Timeout:       timeout,
		Transport:     &http.Transport{MaxIdleConnsPerHost: connections},
		CheckRedirect: stayOnServer,
	}
}

func stayOnServer(next *http.Request, before []*http.Request) error {
	if next.URL.Host != before[0].URL.Host || len(before) >= mostRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}

// Close drops the connection.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Answer is what a server sent.
type Answer struct {
	Body        []byte
	ContentType string
}

// SettingError is a failure that a setting of the user's would mend.
type SettingError struct {
	Cause  error
	Advice string
}

func (e *SettingError) Error() string { return e.Cause.Error() + "; " + e.Advice }

func withAdvice(err error, advice string) error {
	if advice == "" {
		return err
	}
	return &SettingError{Cause: err, Advice: advice}
}

// Get fetches a page. Its errors leave the address out, as that may hold a secret.
func (c *Client) Get(ctx context.Context, address string) (Answer, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return Answer{}, c.cause(err)
	}
	request.Header.Set("Accept", formats)
	request.Header.Set("User-Agent", "gpusoak")
	request.Header.Set("X-Prometheus-Scrape-Timeout-Seconds", fmt.Sprint(c.http.Timeout.Seconds()))
	response, err := c.http.Do(request)
	if err != nil {
		return Answer{}, withAdvice(c.cause(err), c.auth.ErrorAdvice(err, settings))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return Answer{}, withAdvice(fmt.Errorf("HTTP status %d", response.StatusCode), c.statusAdvice(response))
	}
	var body bytes.Buffer
	if _, err := body.ReadFrom(io.LimitReader(response.Body, largestBody+1)); err != nil {
		return Answer{}, c.cause(err)
	}
	if body.Len() > largestBody {
		return Answer{}, fmt.Errorf("the page is over %d MiB", largestBody>>20)
	}
	return Answer{Body: body.Bytes(), ContentType: response.Header.Get("Content-Type")}, nil
}

func (c *Client) statusAdvice(response *http.Response) string {
	asked := response.Request.URL
	if next, err := response.Location(); err == nil && next.Host != asked.Host {
		return "it redirects to " + next.Host + ", and gpusoak asks no other server: give the page's address there"
	}
	if response.StatusCode == http.StatusBadRequest && asked.Scheme == "http" {
		return "if the server uses TLS, write https:// in the URL"
	}
	return c.auth.StatusAdvice(response.StatusCode, settings)
}

func (c *Client) cause(err error) error { return Cause(err, c.http.Timeout) }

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
