package trace

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/scrape"
	"github.com/gpusoak/gpusoak/harness/internal/run/trace/goheap"
	"github.com/gpusoak/gpusoak/harness/internal/run/trace/ledger"
	"github.com/gpusoak/gpusoak/harness/internal/run/trace/symbols"
	"github.com/gpusoak/gpusoak/scenarios"
)

const (
	// gcPeriod keeps a Go profile, which is up to two collections old, fresh enough for a short rest.
	gcPeriod = 250 * time.Millisecond
	// The runtime keeps about so many bytes for each bucket of the profile, and for each live block.
	bucketBytes, blockBytes = 400, 48
)

// goSource reads a Go heap from the process's memory.
type goSource struct {
	heap    *goheap.Heap
	module  *symbols.Module
	speed   int
	buckets []goheap.Bucket
}

func (g *goSource) read() (got reading, err error) {
	if err := g.heap.Profile(gcPeriod * time.Duration(g.speed)); err != nil {
		return got, err
	}
	g.buckets, got.allocations, err = g.heap.Read()
	// It allocates, and has not collected since. With GOGC=off it never will.
	if err == nil && len(g.buckets) > 0 && got.allocations == 0 {
		return got, errNoReading
	}
	got.held = map[int]ledger.Held{}
	for site, bucket := range g.buckets {
		got.tracerBytes += bucketBytes + blockBytes*bucket.Blocks
		if bucket.Blocks > 0 {
			got.held[site] = ledger.Held{Bytes: bucket.Size * bucket.Blocks, Blocks: bucket.Blocks}
		}
	}
	return got, err
}

func (g *goSource) describe(site int) record.Site {
	var stack []record.Frame
	// The profile has an address for each inlined call, so only the innermost function of each is taken.
	for _, address := range g.buckets[site].Stack {
		stack = append(stack, g.module.Frames(address)[0])
	}
	// Without DWARF, an inlined call has its caller's name. One from another folder is a library's.
	for i := len(stack) - 2; i >= 0; i-- {
		caller := stack[i+1]
		sameFunction := caller.Function == stack[i].Function || caller.Function == ""
		if sameFunction && path.Dir(caller.File) != path.Dir(stack[i].File) && !g.module.HasDWARF() {
			stack[i].Function = ""
			stack[i].Library = true
		}
	}
	return goSite(stack)
}

// goSite leaves out the allocator's own frames, which differ with the size of a block.
func goSite(stack []record.Frame) record.Site {
	isAllocator := func(f record.Frame) bool {
		return strings.HasPrefix(f.Function, "runtime.malloc") || strings.HasPrefix(f.Function, "runtime.profilealloc")
	}
	return record.Site{Stack: slices.DeleteFunc(stack, isAllocator)}
}

func (g *goSource) close() { g.heap.Close() }

// pprofSource reads a Go heap from the program's own page, where its memory cannot be read.
type pprofSource struct {
	address string
	target  scrape.Target
	client  *scrape.Client // nil until the first reading
	numbers map[string]int // by stack
	sites   []record.Site
}

func newPprofSource(agent scenarios.Agent) *pprofSource {
	return &pprofSource{address: agent.Pprof, target: scrape.ProfileTarget(agent), numbers: map[string]int{}}
}

func (p *pprofSource) read() (got reading, err error) {
	if p.client == nil {
		p.client, err = scrape.NewClient(p.target)
		if err != nil {
			return got, err
		}
	}
	heap, err := p.client.Heap(context.Background(), p.address)
	if err != nil {
		return got, err
	}
	parsed, err := profile.ParseData(heap.Raw)
	if err != nil {
		return got, err
	}
	// The columns are allocated objects and bytes, and those in use.
	const allocated, blocks, bytes, columns = 0, 2, 3, 4
	if parsed.Period != 1 || len(parsed.SampleType) != columns {
		return got, fmt.Errorf("its profile is not exact: it has one sample in %d bytes", parsed.Period)
	}
	got.held = map[int]ledger.Held{}
	for _, sample := range parsed.Sample {
		got.allocations += sample.Value[allocated]
		got.tracerBytes += bucketBytes + blockBytes*sample.Value[blocks]
		if sample.Value[blocks] <= 0 {
			continue
		}
		if site, isAgents := p.numberOf(sample); isAgents {
			sum := got.held[site]
			sum.Bytes += sample.Value[bytes]
			sum.Blocks += sample.Value[blocks]
			got.held[site] = sum
		}
	}
	return got, nil
}

// numberOf reports false for what the program allocates to serve the profile.
func (p *pprofSource) numberOf(sample *profile.Sample) (site int, isAgents bool) {
	var stack []record.Frame
	for _, location := range sample.Location {
		for _, line := range location.Line {
			if line.Function == nil {
				continue
			}
			name := line.Function.Name
			if strings.HasPrefix(name, "runtime/pprof.") || strings.HasPrefix(name, "net/http/pprof.") {
				return 0, false
			}
			frame := record.Frame{Function: name, File: line.Function.Filename, Line: int(line.Line)}
			frame.Library = !strings.HasPrefix(name, "main.")
			stack = append(stack, frame)
		}
	}
	key := fmt.Sprint(stack)
	site, known := p.numbers[key]
	if !known {
		site = len(p.sites)
		p.numbers[key] = site
		p.sites = append(p.sites, goSite(stack))
	}
	return site, true
}

func (p *pprofSource) describe(site int) record.Site { return p.sites[site] }

func (p *pprofSource) close() {
	if p.client != nil {
		p.client.Close()
	}
}
