package fake

import (
	"context"
	"strings"
	"sync"

	"github.com/gpusoak/gpusoak/harness/internal/run/bubble"
	"github.com/gpusoak/gpusoak/harness/internal/run/program"
	"github.com/gpusoak/gpusoak/scenarios"
)

// Launcher puts each program into a Proc, under a keeper. The first program is
// PID 101 and its keeper 100, the second 201 and 200, and so on.
type Launcher struct {
	Proc *Proc
	// OnLaunch sees each program before it runs, and can refuse it. It may be nil.
	OnLaunch func(*Program) error

	mu       sync.Mutex
	programs []*Program
}

// Program is a launched program.
type Program struct {
	program.Running
	Name    string
	Limit   int64
	StopErr error
	// Stopped is when Stop was called, in the bubble's seconds; zero if it was not.
	Stopped float64

	proc  *Proc
	ended chan program.End
}

// Require accepts every program.
func (l *Launcher) Require(context.Context, scenarios.Program, bool) error { return nil }

// Launch starts a program that runs until a spec ends it.
func (l *Launcher) Launch(_ context.Context, name string, p scenarios.Program, limit int64) (*program.Running, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	keeper := 100 * (len(l.programs) + 1)
	launched := &Program{Name: name, Limit: limit, proc: l.Proc, ended: make(chan program.End, 2)}
	launched.Running = program.Running{PID: keeper + 1, Keeper: keeper, Ended: launched.ended, Stop: launched.stop}
	if l.OnLaunch != nil {
		if err := l.OnLaunch(launched); err != nil {
			return nil, err
		}
	}
	l.Proc.Spawn(keeper, SelfPID, "keeper")
	l.Proc.Spawn(launched.PID, keeper, strings.Join(p.Command, " "))
	l.programs = append(l.programs, launched)
	return &launched.Running, nil
}

// Program gives the program that was launched at that place in the order, from 0.
func (l *Launcher) Program(index int) *Program {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.programs[index]
}

// EndFirstProcess ends the first process and leaves any others running.
func (p *Program) EndFirstProcess(end program.End) {
	p.proc.Exit(p.PID)
	p.ended <- end
}

// End ends all of the program.
func (p *Program) End(end program.End) {
	p.removeProcesses()
	p.ended <- end
	close(p.ended)
}

func (p *Program) stop() error {
	p.Stopped = bubble.Now()
	p.removeProcesses()
	return p.StopErr
}

func (p *Program) removeProcesses() {
	for _, stat := range p.proc.Descendants(p.Keeper) {
		p.proc.Exit(stat.PID)
	}
}
