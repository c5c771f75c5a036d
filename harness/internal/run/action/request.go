package action

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"

	"github.com/gpusoak/gpusoak/harness/internal/run/scrape"
	"github.com/gpusoak/gpusoak/scenarios"
)

// largestBody has room for a batch of images, or minutes of sound.
const largestBody = 64 << 20

// Request is an HTTP request, which is done once all of an answer with a 2xx status has come.
type Request struct {
	client *http.Client
	spec   scenarios.Action
	body   []byte
}

// NewRequest reads the body's file, if there is one.
func NewRequest(spec scenarios.Action) (*Request, error) {
	r := &Request{client: scrape.Direct(spec.Timeout, spec.Parallel), spec: spec, body: []byte(spec.Body)}
	if spec.BodyFile == "" {
		return r, nil
	}
	file, err := os.Open(spec.BodyFile)
	if err != nil {
		return nil, fmt.Errorf("read the body: %w", err)
	}
	defer file.Close()
	r.body, err = io.ReadAll(io.LimitReader(file, largestBody+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("read the body: %w", err)
	case len(r.body) > largestBody:
		return nil, fmt.Errorf("the body in %s is over %d MiB", spec.BodyFile, largestBody>>20)
	}
	return r, nil
}

// Do leaves the address out of its errors, as that may hold a secret.
func (r *Request) Do(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, r.spec.Method, r.spec.Request, bytes.NewReader(r.body))
	if err != nil {
		return r.cause(err)
	}
	request.Header.Set("User-Agent", "gpusoak")
	for name, value := range r.spec.Headers {
		request.Header.Set(name, value)
	}
	// net/http takes this header only from the field.
	request.Host = request.Header.Get("Host")

	response, err := r.client.Do(request)
	if err != nil {
		return r.cause(err)
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		return statusError(response.StatusCode)
	}
	return r.cause(err)
}

// Rest closes the connections.
func (r *Request) Rest() { r.client.CloseIdleConnections() }

func (r *Request) cause(err error) error { return scrape.Cause(err, r.spec.Timeout) }

type statusError int

func (s statusError) Error() string { return fmt.Sprintf("HTTP status %d", int(s)) }

// isRefusal reports an answer that says that the request itself is wrong. A server
// that is still starting gives a 5xx status, or 404 for a model that it has yet to load.
func isRefusal(err error) bool {
	status, answered := errors.AsType[statusError](err)
	return answered && status < http.StatusInternalServerError && status != http.StatusNotFound
}
