package checks

import (
	"cmp"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

const (
	// A life's growth is no start-up if its baseline was taken at settledAge, or
	// at a part in settledAgeParts of the latest age at which any life's was.
	settledAge      = record.Millis(30_000)
	settledAgeParts = 3
)

// view is a way in which detail rows split an agent up.
type view int

const (
	byMapping view = iota
	byMemoryKind
	byDescriptorKind
	byFamily
	byLabel
	byFunction
	memoryByProcess
	descriptorsByProcess
	threadsByProcess
	byCommand
	views
)

// detailHistory keeps the detail rows of an agent's latest life, and of its longest earlier ones, to say where it grew.
type detailHistory struct {
	lives []*lifeDetails
}

// lifeKey tells lives apart.
type lifeKey struct{ resumptions, life int }

// lifeDetails are the detail rows of one life.
type lifeDetails struct {
	key      lifeKey
	from, to record.Millis
	views    [views]record.Baselines[[]record.Share]
}

func (h *detailHistory) add(run *state.Run, agent *state.Agent, detail *record.Detail) {
	// An older record does not number its lives.
	key := lifeKey{run.Resumptions(), cmp.Or(detail.Life, agent.Restarts())}
	if len(h.lives) == 0 || h.lives[len(h.lives)-1].key != key {
		h.dropShortest()
		h.lives = append(h.lives, &lifeDetails{key: key, from: run.Now()})
	}
	life := h.lives[len(h.lives)-1]
	life.to = run.Now()
	shares := splitProcesses(agent)
	shares[byMapping] = detail.Mappings
	shares[byDescriptorKind] = detail.Descriptors
	shares[byFamily] = detail.Families
	shares[byLabel] = detail.Labels
	shares[byFunction] = detail.Functions
	for v := range views {
		if shares[v] != nil {
			life.views[v].Add(detail, shares[v])
		}
	}
}

// dropShortest keeps as many earlier lives as the run keeps the profiles of.
func (h *detailHistory) dropShortest() {
	if len(h.lives) > record.EarlierProfiles {
		bySpan := func(a, b *lifeDetails) int { return cmp.Compare(a.to-a.from, b.to-b.from) }
		shortest := slices.MinFunc(h.lives, bySpan)
		h.lives = slices.DeleteFunc(h.lives, func(life *lifeDetails) bool { return life == shortest })
	}
}

// splitProcesses gives the views that come from the ticks.
func splitProcesses(agent *state.Agent) (shares [views][]record.Share) {
	add := func(v view, name string, amount int64) {
		shares[v] = append(shares[v], record.Share{Name: name, Amount: amount})
	}
	var anonymous, shared, swap int64
	for process := range agent.Processes() {
		name := nameProcess(process.PID, process.Command)
		add(memoryByProcess, name, process.OwnBytes())
		add(descriptorsByProcess, name, process.Reading[record.Descriptors])
		add(threadsByProcess, name, process.Reading[record.Threads])
		add(byCommand, shorten(process.Command), 1)
		anonymous += max(0, process.Reading[record.Anonymous])
		shared += max(0, process.Reading[record.Shared])
		swap += max(0, process.Reading[record.Swap])
	}
	add(byMemoryKind, anonymousKind, anonymous<<10)
	add(byMemoryKind, sharedKind, shared<<10)
	add(byMemoryKind, swapKind, swap<<10)
	return shares
}

// lifeThatGrew gives the life in which a view's total grew most, of those that had got over their start-up.
// It is empty if none has two details.
func (h *detailHistory) lifeThatGrew(total view) *lifeDetails {
	var latestBaseline record.Millis
	for _, life := range h.lives {
		first, _, _ := life.views[total].Pair()
		latestBaseline = max(latestBaseline, first.Age)
	}
	var found *lifeDetails
	var most int64
	for _, life := range h.lives {
		first, last, isPair := life.views[total].Pair()
		settled := first.Age >= min(settledAge, latestBaseline/settledAgeParts)
		growth := record.Sum(last.Value) - record.Sum(first.Value)
		if isPair && settled && (found == nil || growth > most) {
			found = life
			most = growth
		}
	}
	return cmp.Or(found, &lifeDetails{})
}

// breakdown is empty unless the life has two details with that view.
func (l *lifeDetails) breakdown(v view) *breakdown {
	first, last, _ := l.views[v].Pair()
	return &breakdown{first: first.Value, last: last.Value}
}
