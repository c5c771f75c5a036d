package run

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/workloads/sim"
)

// gatherCalls is how long unmodelled calls are gathered, so that those of an agent's start make one event.
const gatherCalls = 2 * time.Second

// onSimulator also knows a simulated driver that the run did not start, as under gpusoak sim.
func (r *runner) onSimulator() bool {
	isSimulated := func(gpu result.GPU) bool { return gpu.Name == sim.DeviceName }
	return r.Sim != nil || (r.DriverRoot == "" && sim.OnLibraryPath()) ||
		slices.ContainsFunc(r.header.Node.GPUs, isSimulated)
}

// unmodelledCalls records what agents call that the simulated driver does not model,
// each function once for an agent. It ignores every other process.
type unmodelledCalls struct {
	// lineage lists a process and its ancestors, and owners the agents that any of them belong to.
	lineage func(pid int) []int
	owners  func(pids []int) []string
	event   func(kind record.EventKind, subject, text string)

	mu       sync.Mutex
	started  bool
	pending  []unmodelledCall
	timer    *time.Timer // runs while there are pending calls
	recorded map[agentFunction]bool
}

type agentFunction struct{ agent, function string }

type unmodelledCall struct {
	agentFunction // the agent is empty while it is not known
	lineage       []int
}

// followUnmodelledCalls has the run's simulator, if it has one, report to the run.
func (r *runner) followUnmodelledCalls() {
	r.unmodelled.lineage = r.lineage
	r.unmodelled.owners = func(pids []int) []string { return r.watcher.Owners(pids) }
	r.unmodelled.event = r.event
	if r.Sim != nil {
		config := *r.Sim
		config.Unmodelled = r.unmodelled.add
		r.Sim = &config
	}
}

// lineage stops short of this process, which may itself descend from an agent that it watches.
func (r *runner) lineage(pid int) []int {
	pids := append([]int{pid}, r.proc.Ancestors(pid)...)
	if self := slices.Index(pids, r.proc.Self()); self >= 0 {
		return pids[:self]
	}
	return pids
}

func (u *unmodelledCalls) start() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.started = true
	u.recorded = map[agentFunction]bool{}
}

// stop records the calls that are pending, and ignores any later ones.
func (u *unmodelledCalls) stop() {
	u.mu.Lock()
	u.started = false
	u.mu.Unlock()
	u.flush()
}

// add is called while the process waits, so that even one that ends at once can be placed.
func (u *unmodelledCalls) add(pid int, function string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if !u.started {
		return
	}
	call := unmodelledCall{agentFunction{function: function}, u.lineage(pid)}
	u.place(&call)
	u.pending = append(u.pending, call)
	if u.timer == nil {
		u.timer = time.AfterFunc(gatherCalls, u.flush)
	}
}

// place finds the agent of the nearest ancestor that has one.
func (u *unmodelledCalls) place(call *unmodelledCall) {
	if owners := u.owners(call.lineage); call.agent == "" && len(owners) > 0 {
		call.agent = owners[0]
	}
}

func (u *unmodelledCalls) flush() {
	u.mu.Lock()
	defer u.mu.Unlock()
	byAgent := map[string][]string{}
	for _, call := range u.pending {
		// An agent may make its first calls before the watcher has heard of its start.
		u.place(&call)
		if call.agent != "" && !u.recorded[call.agentFunction] {
			u.recorded[call.agentFunction] = true
			byAgent[call.agent] = append(byAgent[call.agent], call.function)
		}
	}
	for _, agent := range slices.Sorted(maps.Keys(byAgent)) {
		functions := slices.Sorted(slices.Values(byAgent[agent]))
		u.event(record.NotModelled, agent, "called "+words.List(functions, "and")+
			", which the simulator does not model and declined")
	}
	if u.timer != nil {
		u.timer.Stop()
	}
	u.timer = nil
	u.pending = nil
}
