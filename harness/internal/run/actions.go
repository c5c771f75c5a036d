package run

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/action"
	"github.com/gpusoak/gpusoak/harness/internal/run/keeper"
	"github.com/gpusoak/gpusoak/harness/internal/run/program"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/scenarios"
)

const (
	// An action gets half of the run's length to work for the first time, within these
	// bounds. Importing PyTorch can take the first, and loading a large model the second.
	leastStartWait = 15 * time.Second
	mostStartWait  = 10 * time.Minute
	// quietStartWait is how long that goes on before the user is told.
	quietStartWait = 5 * time.Second
	// longestDescription is in characters.
	longestDescription = 200
	// pidVariable gives a command the PID of its agent.
	pidVariable = "GPUSOAK_PID"
)

// actions are those of a run.
type actions struct {
	byPhase map[int]*action.Action
	// awaited has the names that have had their time to start working.
	awaited map[string]bool
	// checked has the URLs whose listener has been looked for.
	checked map[string]bool
	// runEnded is closed to stop what commands left running, which stopping then waits for.
	runEnded chan struct{}
	stopping sync.WaitGroup
}

func (a *actions) stop() {
	close(a.runEnded)
	a.stopping.Wait()
}

// prepareActions finds what would make an action fail every time, and describes each in the header.
func (r *runner) prepareActions() error {
	all := &actions{
		byPhase:  map[int]*action.Action{},
		awaited:  map[string]bool{},
		checked:  map[string]bool{},
		runEnded: make(chan struct{}),
	}
	r.actions = all
	for index, phase := range r.Scenario.Phases {
		if phase.Action == nil {
			continue
		}
		spec := *phase.Action
		deed, does, err := r.newDeed(spec, all)
		if err != nil {
			return fmt.Errorf("the action of phase %q: %w", phase.Name, err)
		}
		trigger := catalog.TriggerName(spec.Name)
		described := record.DescribedAction{Trigger: trigger, Does: words.Cut(r.secrets.Mask(does), longestDescription)}
		if !slices.Contains(r.header.Actions, described) {
			r.header.Actions = append(r.header.Actions, described)
		}
		all.byPhase[index] = &action.Action{
			Deed:        deed,
			Rate:        float64(spec.Rate),
			Parallel:    max(1, spec.Parallel),
			ReportEvery: r.Scenario.Sample,
			Report: func(counts record.Action) {
				counts.Trigger = trigger
				counts.Error = r.secrets.Mask(counts.Error)
				r.record.Append(record.Row{Action: &counts})
			},
		}
	}
	return nil
}

// newDeed also says in a few words what the action does.
func (r *runner) newDeed(spec scenarios.Action, all *actions) (deed action.Deed, does string, err error) {
	// With no name, the scenario has one agent or the action needs none.
	entry := max(0, slices.IndexFunc(r.Scenario.Agents, func(a scenarios.Agent) bool { return a.Name == spec.Agent }))
	switch {
	case spec.Request != "":
		deed, err = action.NewRequest(spec)
		return deed, describeRequest(spec), err
	case spec.Signal != 0:
		send := func(context.Context) error { return r.watcher.Signal(entry, syscall.Signal(spec.Signal)) }
		return action.Func(send), "SIG" + spec.Signal.String(), nil
	case spec.Keys != "":
		press := func(ctx context.Context) error { return r.watcher.Type(ctx, entry, spec.Keys) }
		return action.Func(press), "the keys " + strconv.Quote(spec.Keys), nil
	case len(spec.Resize) > 0:
		deed, does = r.newResize(entry, spec.Resize)
		return deed, does, nil
	}
	if _, err := exec.LookPath(spec.Command[0]); err != nil {
		return nil, "", err
	}
	launch := func(ctx context.Context) (*program.Running, error) {
		p := scenarios.Program{Command: spec.Command}
		if pid := r.watcher.PID(entry); pid != 0 && (spec.Agent != "" || len(r.header.Agents) == 1) {
			p.Env = map[string]string{pidVariable: strconv.Itoa(pid)}
		}
		return r.launcher.Launch(ctx, "action-"+spec.Name, p, 0)
	}
	deed = &action.Command{Launch: launch, Timeout: spec.Timeout, RunEnded: all.runEnded, Stopping: &all.stopping}
	return deed, words.Shell(spec.Command), nil
}

func describeRequest(spec scenarios.Action) string {
	does := spec.Method + " " + spec.Request
	switch {
	case spec.BodyFile != "":
		return does + " with the body in " + spec.BodyFile
	case spec.Body != "":
		return does + " with the body " + spec.Body
	}
	return does
}

// newResize goes through the sizes in turn.
func (r *runner) newResize(entry int, sizes []scenarios.TerminalSize) (deed action.Deed, does string) {
	if len(sizes) == 1 {
		other := scenarios.TerminalSize{Columns: keeper.Columns, Rows: keeper.Rows}
		if other == sizes[0] {
			other.Columns++
		}
		sizes = []scenarios.TerminalSize{sizes[0], other}
	}
	var names []string
	for _, size := range sizes {
		names = append(names, size.String())
	}
	next := 0
	resize := func(ctx context.Context) error {
		size := sizes[next]
		next = (next + 1) % len(sizes)
		return r.watcher.Resize(ctx, entry, size)
	}
	return action.Func(resize), "a resize to " + words.List(names, "or")
}

// awaitAction holds a phase back until its action works for the first time.
func (s *schedule) awaitAction(ctx context.Context, index int) {
	spec := s.Scenario.Phases[index].Action
	if spec == nil || s.actions.awaited[spec.Name] {
		return
	}
	s.actions.awaited[spec.Name] = true
	began := time.Now()
	limit := min(max(cmp.Or(s.planned.Duration()/2, mostStartWait), leastStartWait), mostStartWait)
	waiting, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	told := false
	err := s.actions.byPhase[index].Await(waiting, func(err error) {
		if !told && time.Since(began) >= quietStartWait {
			told = true
			s.Notice(s.secrets.Mask(fmt.Sprintf("waiting up to %s for the action %q to work: %v",
				words.Seconds(limit.Seconds()), spec.Name, err)))
		}
	})
	if err != nil && ctx.Err() == nil {
		s.Notice(s.secrets.Mask(fmt.Sprintf("the action %q fails (%v); the run cannot pass unless that changes",
			spec.Name, err)))
	}
}

// checkListener looks, after an action's first phase, whether an agent is what answers its requests.
func (s *schedule) checkListener(phase scenarios.Phase) {
	spec := phase.Action
	if spec == nil || spec.Request == "" || s.actions.checked[spec.Request] {
		return
	}
	s.actions.checked[spec.Request] = true
	address, _ := url.Parse(spec.Request) // the scenario is valid
	port, _ := net.LookupPort("tcp", cmp.Or(address.Port(), address.Scheme))
	if !s.watcher.MayListenOn(port) {
		s.event(record.AnsweredElsewhere, phase.Name, fmt.Sprintf("no agent listens on port %d", port))
	}
}
