package checks

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

// gpuPage is the unit in which NVIDIA's driver gives memory to a process.
const gpuPage = 2 * catalog.MiB

// gpuRounds turns the host's polls, which are of one GPU each, into samples of
// what each agent holds on all GPUs. A round ends when a GPU is polled again.
type gpuRounds struct {
	run *state.Run
	// These have the agents' live processes, by the record's ID and by PID.
	byID  map[int]*agentProcess
	byPID map[uint32]*agentProcess
	// usage has the agents that NVML has listed.
	usage map[*state.Agent]*gpuUsage

	// polled has the GPUs of the round under way, and polledAt the time of its latest poll.
	polled   []string
	polledAt record.Millis
	// roundFailed is set if a process list of that round failed.
	roundFailed bool
	// listError is the latest failure of a process list, and is empty if there was none.
	listError string
}

// agentProcess is a process of an agent.
type agentProcess struct {
	agent   *state.Agent
	pid     uint32
	command string
}

// gpuHolding is what one process has on one GPU.
type gpuHolding struct {
	process *agentProcess
	gpu     string
	bytes   uint64
}

// gpuUsage is what one agent has had on the GPUs.
type gpuUsage struct {
	total   state.Derived
	history gpuHistory
	// latest has its holdings on each GPU that it was on at that GPU's last answer.
	latest map[string]gpuAnswer
	// missed counts the rounds that gave no sample, and whyMissing has the latest cause, as a clause.
	missed     int
	whyMissing string
	// busy is set once it has run work on a GPU, and partPages once a total was not of whole pages.
	busy, partPages bool
}

type gpuAnswer struct {
	holdings []gpuHolding
	// fresh is set if the answer is of the round under way.
	fresh bool
}

func newGPURounds(run *state.Run) gpuRounds {
	return gpuRounds{
		run:   run,
		byID:  map[int]*agentProcess{},
		byPID: map[uint32]*agentProcess{},
		usage: map[*state.Agent]*gpuUsage{},
	}
}

func (g *gpuRounds) observe(row *record.Row, poll *state.Poll) {
	switch {
	case fromHost(poll):
		g.addPoll(poll)
	case row.Process != nil:
		g.addProcess(row.Process)
	case row.Tick != nil:
		for _, id := range row.Tick.Gone {
			g.removeProcess(id)
		}
	case row.Is(record.Resumed):
		g.endRound()
		clear(g.byID)
		clear(g.byPID)
		for _, usage := range g.usage {
			clear(usage.latest)
		}
	}
}

func (g *gpuRounds) addProcess(row *record.Process) {
	agent := g.run.Agent(row.Agent)
	if agent == nil {
		return
	}
	if g.byID[row.ID] == nil {
		g.byID[row.ID] = &agentProcess{agent: agent, pid: uint32(row.PID)}
	}
	process := g.byID[row.ID]
	process.command = row.Command
	g.byPID[process.pid] = process
}

func (g *gpuRounds) removeProcess(id int) {
	process := g.byID[id]
	delete(g.byID, id)
	if process != nil && g.byPID[process.pid] == process {
		delete(g.byPID, process.pid)
	}
}

func (g *gpuRounds) addPoll(poll *state.Poll) {
	if slices.Contains(g.polled, poll.GPU) {
		g.endRound()
	}
	g.polled = append(g.polled, poll.GPU)
	g.polledAt = g.run.Now()
	if poll.List.Error != "" {
		g.listError = poll.List.Error
		g.roundFailed = true
		return
	}
	for _, usage := range g.usage {
		delete(usage.latest, poll.GPU)
	}
	for _, listed := range poll.Tenants() {
		if process := g.byPID[listed.PID]; process != nil {
			g.addHolding(gpuHolding{process: process, gpu: poll.GPU, bytes: listed.Bytes}, poll)
		}
	}
}

func (g *gpuRounds) addHolding(holding gpuHolding, poll *state.Poll) {
	agent := holding.process.agent
	if g.usage[agent] == nil {
		g.usage[agent] = &gpuUsage{total: g.run.NewDerived(catalog.GPUMemory), latest: map[string]gpuAnswer{}}
	}
	usage := g.usage[agent]
	usage.latest[poll.GPU] = gpuAnswer{holdings: append(usage.latest[poll.GPU].holdings, holding), fresh: true}
	for _, sample := range poll.Samples {
		if sample.PID == holding.process.pid && sample.SM > 0 {
			usage.busy = true
		}
	}
}

// endRound gives a sample to each agent that has been on a GPU and is alive.
func (g *gpuRounds) endRound() {
	if len(g.polled) == 0 {
		return
	}
	for agent, usage := range g.usage {
		holdings, whyMissing := usage.takeRound(g.listError)
		switch {
		case whyMissing != "":
			usage.missed++
			usage.whyMissing = whyMissing
		case len(holdings) > 0 || g.shownEmpty(agent):
			usage.addSample(g.polledAt.Hours(), holdings)
		}
	}
	g.polled = g.polled[:0]
	g.roundFailed = false
}

// shownEmpty reports whether an agent that is in no list lives and holds nothing.
// If a list failed, the agent may be on the GPU that could not be read.
func (g *gpuRounds) shownEmpty(agent *state.Agent) bool {
	for range agent.Processes() {
		return !g.roundFailed
	}
	return false
}

// takeRound gives all of the agent's holdings, or else why some are unknown.
// A sum that lacks one would read as memory that was freed.
func (u *gpuUsage) takeRound(listError string) (holdings []gpuHolding, whyMissing string) {
	for _, gpu := range slices.Sorted(maps.Keys(u.latest)) {
		answer := u.latest[gpu]
		if !answer.fresh {
			whyMissing = "NVML's list of processes failed (" + cmp.Or(listError, "no answer") + ")"
		}
		holdings = append(holdings, answer.holdings...)
		u.latest[gpu] = gpuAnswer{}
	}
	// No context is empty: some drivers give zero to a caller in a container.
	unknown := func(h gpuHolding) bool { return h.bytes == record.Unavailable || h.bytes == 0 }
	if slices.ContainsFunc(holdings, unknown) {
		whyMissing = "NVML lists it without a figure for its memory"
	}
	return holdings, whyMissing
}

func (u *gpuUsage) addSample(hour float64, holdings []gpuHolding) {
	var total float64
	for _, holding := range holdings {
		total += float64(holding.bytes)
		if holding.bytes%gpuPage != 0 {
			u.partPages = true
		}
	}
	u.total.Add(hour, total)
	u.history.add(hour, holdings)
}
