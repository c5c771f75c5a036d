package scrape

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/google/pprof/profile"
)

// Heap is a Go heap profile.
type Heap struct {
	Raw       []byte           // for go tool pprof
	Functions map[string]int64 // bytes in use, by the function that allocated them
}

// Heap fetches a heap profile. The address may be the agent's, that of its /debug/pprof
// or the profile's own. It asks for a garbage collection first, since a profile
// shows the heap as of the last one.
func (c *Client) Heap(ctx context.Context, address string) (Heap, error) {
	target, err := url.Parse(address)
	if err != nil {
		return Heap{}, c.cause(err)
	}
	target.Path = strings.TrimSuffix(strings.TrimRight(target.Path, "/"), "/heap")
	if target.Path == "" {
		target.Path = "/debug/pprof"
	}
	target.Path += "/heap"
	query := target.Query()
	query.Set("gc", "1")
	target.RawQuery = query.Encode()
	answer, err := c.Get(ctx, target.String())
	if err != nil {
		return Heap{}, err
	}
	parsed, err := profile.ParseData(answer.Body)
	if err != nil {
		return Heap{}, fmt.Errorf("not a heap profile: %w", err)
	}
	column := slices.IndexFunc(parsed.SampleType, func(t *profile.ValueType) bool { return t.Type == "inuse_space" })
	if column < 0 {
		return Heap{}, errors.New("not a heap profile: it has no inuse_space")
	}
	heap := Heap{Raw: answer.Body, Functions: map[string]int64{}}
	for _, sample := range parsed.Sample {
		heap.Functions[allocator(sample)] += sample.Value[column]
	}
	return heap, nil
}

// allocator names the innermost function that is not the runtime's own.
func allocator(sample *profile.Sample) string {
	for _, location := range sample.Location {
		for _, line := range location.Line {
			if line.Function == nil {
				continue
			}
			name := line.Function.Name
			if !strings.HasPrefix(name, "runtime.") && !strings.HasPrefix(name, "internal/") {
				return name
			}
		}
	}
	return "the Go runtime"
}
