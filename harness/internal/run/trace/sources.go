package trace

import (
	"errors"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/trace/ledger"
	"github.com/gpusoak/gpusoak/harness/internal/run/trace/native"
	"github.com/gpusoak/gpusoak/harness/internal/run/trace/symbols"
)

// nativeSource reads a ledger.
type nativeSource struct {
	ledger *ledger.Ledger
	files  *symbols.Files
}

func (n *nativeSource) read() (reading, error) {
	sites, _, err := n.ledger.Sites()
	got := reading{held: map[int]ledger.Held{}, tracerBytes: n.ledger.Bytes()}
	for site, held := range sites {
		if held.Blocks > 0 {
			got.held[site] = held
		}
	}
	return got, err
}

func (n *nativeSource) describe(site int) record.Site {
	stack, mapped, _ := n.ledger.Stack(site) // a site without a stack is still counted
	described := record.Site{Mapped: mapped}
	for _, place := range stack {
		if !native.IsOurs(place.Module) {
			described.Stack = append(described.Stack, n.files.Module(place.Module).Frames(place.Offset)...)
		}
	}
	return described
}

func (*nativeSource) close() {}

// pythonSource reads tracemalloc's snapshots.
type pythonSource struct {
	ledger *ledger.Ledger
	files  *symbols.Files
	stacks map[int]ledger.PythonStack
	own    []string
	held   map[int]ledger.Held
}

func newPythonSource(from *ledger.Ledger, files *symbols.Files) *pythonSource {
	return &pythonSource{ledger: from, files: files, stacks: map[int]ledger.PythonStack{}, held: map[int]ledger.Held{}}
}

func (p *pythonSource) read() (reading, error) {
	snapshots, err := p.ledger.Snapshots()
	if err != nil {
		return reading{}, err
	}
	if len(snapshots) == 0 {
		return reading{}, errNoReading
	}
	for _, snapshot := range snapshots {
		p.apply(snapshot)
	}
	last := snapshots[len(snapshots)-1]
	if last.Full {
		return reading{}, errors.New("its table is full, with 65,535 sites")
	}
	return reading{held: p.held, tracerBytes: last.Tracer}, nil
}

func (p *pythonSource) apply(snapshot ledger.Snapshot) {
	if len(snapshot.Own) > 0 {
		p.own = snapshot.Own
	}
	for _, stack := range snapshot.Stacks {
		p.stacks[stack.Site] = stack
	}
	for _, change := range snapshot.Changed {
		site := int(change[0])
		p.held[site] = ledger.Held{Bytes: change[1], Blocks: change[2]}
		if change[2] == 0 {
			delete(p.held, site)
		}
	}
}

func (p *pythonSource) describe(site int) (described record.Site) {
	for _, frame := range p.stacks[site].Frames {
		described.Stack = append(described.Stack, record.Frame{
			Function: p.files.PythonFunction(frame.File, frame.Line),
			File:     frame.File,
			Line:     frame.Line,
			Library:  !p.isOwn(frame.File),
		})
	}
	return described
}

// isOwn leaves out a virtual environment that lies in the program's folder.
func (p *pythonSource) isOwn(file string) bool {
	return slices.ContainsFunc(p.own, func(own string) bool {
		rest, isBelow := strings.CutPrefix(file, own)
		return file == own || isBelow && strings.HasSuffix(own, "/") && !strings.Contains(rest, "lib/python")
	})
}

func (*pythonSource) close() {}
