package run

import (
	"slices"
	"sync"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/polling"
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

// follower passes rows on to the record, and keeps what the run needs of them to fit its
// load to the agents, and to tell the user early what they have not seen.
type follower struct {
	recorder
	header *record.Header

	mu     sync.Mutex
	load   polling.Load
	agents []*followedAgent // nil until the first row
	// usedBytes is the memory in use on each GPU when it last had no workers.
	usedBytes map[string]uint64
}

type followedAgent struct {
	name    string
	scraped bool
	page    *polling.Page
	// wakes is the time between its bursts of CPU use, or zero.
	wakes      record.Millis
	usesDriver bool
	// blind says why it cannot see the workers, and is empty if it can.
	blind string
	// noticed is set once the user has been told that it has not seen the load.
	noticed bool
}

// Append may be called from any goroutine.
func (f *follower) Append(row record.Row) {
	f.recorder.Append(row)
	if row.Scrape == nil && row.Worker == nil && row.Phase == nil && row.Event == nil && row.Poll == nil {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.findAgents()
	row.T = f.Now()
	if f.load.Add(&row) {
		for _, agent := range f.agents {
			agent.page.LoadChanged()
		}
	}
	switch {
	case row.Scrape != nil:
		f.agents[row.Scrape.Agent].page.Add(row.T, row.Scrape)
	case row.Poll != nil && !f.load.On && row.Poll.Memory.Error == "":
		f.usedBytes[row.Poll.GPU] = row.Poll.Used
	case row.Event != nil:
		for _, agent := range f.agents {
			agent.addEvent(row.Event)
		}
	}
}

// findAgents waits for the first row, when the header is whole.
func (f *follower) findAgents() {
	if f.usedBytes != nil {
		return
	}
	f.usedBytes = map[string]uint64{}
	for _, described := range f.header.Agents {
		f.agents = append(f.agents, &followedAgent{
			name:    described.Name,
			scraped: described.Scrape != "",
			page:    polling.NewPage(f.header.Sample, &f.load),
		})
	}
}

func (a *followedAgent) addEvent(event *record.Event) {
	if event.Subject != a.name {
		return
	}
	switch event.Kind {
	case record.AgentWakes:
		a.wakes = event.Away
	case record.AgentUsesDriver:
		a.usesDriver = true
	case record.AgentBlind:
		a.blind = event.Text
	}
}

// slowPoller is an agent that polls too slowly for short-lived workers. The zero value is none.
type slowPoller struct {
	name   string
	period time.Duration
	// lastPoll is zero unless its page shows when that was.
	lastPoll record.Millis
}

// slowest gives the agent with the longest period so far.
func (f *follower) slowest() (found slowPoller) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, agent := range f.agents {
		period := agent.page.PeriodOr(agent.wakes)
		if period < polling.Slow || period.Duration() <= found.period {
			continue
		}
		found = slowPoller{name: agent.name, period: period.Duration()}
		if agent.page.Period() > 0 {
			found.lastPoll = agent.page.LastPoll()
		}
	}
	return found
}

// freeBytes is the least memory that any of the run's GPUs has free for workers.
func (f *follower) freeBytes() (least int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for i, gpu := range f.header.Node.GPUs {
		free := max(0, gpu.MemoryBytes-int64(f.usedBytes[gpu.UUID]))
		if i == 0 || free < least {
			least = free
		}
	}
	return least
}

func (f *follower) isBlind(name string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.ContainsFunc(f.agents, func(a *followedAgent) bool { return a.name == name && a.blind != "" })
}

// unproven gives an event for each agent that has not been seen to use the driver, when the search for that hangs.
func (f *follower) unproven() (events []record.Event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, agent := range f.agents {
		if !agent.usesDriver {
			const text = "was not seen with the driver's libraries before reading a process blocked"
			events = append(events, record.Event{Kind: record.AgentIgnoresDriver, Subject: agent.name, Text: text})
		}
	}
	return events
}

// describeAgents gives the lines that describe has for the agents, without the empty ones.
func (f *follower) describeAgents(describe func(*followedAgent) string) (lines []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, agent := range f.agents {
		if line := describe(agent); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}
