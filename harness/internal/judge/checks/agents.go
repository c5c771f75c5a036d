package checks

import (
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/series"
	"github.com/gpusoak/gpusoak/harness/result"
)

const (
	// allSamples is shared among the agents' series of one metric. Beyond it
	// they keep each stretch's extremes, which leaves their floors as they are.
	allSamples   = 1 << 18
	leastSamples = 1 << 13
	// settledTicks is how long a process must have lived for its end to be a
	// restart, and not that of a passing helper.
	settledTicks = 6
	// mostReclaimedKiB covers an interpreter and its libraries. A larger fall in
	// file pages is taken for a mapping that the agent closed.
	mostReclaimedKiB = 32 << 10
)

// agents is what the record says of each agent.
type agents struct {
	watched []*agent
	members map[int]*member // by the record's ID
}

type agent struct {
	record.Agent
	index   int
	members map[int]*member

	memory, descriptors, threads, children, metricSeries series.Buffer
	anonymous, file, shared, swap, heap, runtime         series.Buffer
	scrapeTotals                                         series.Buffer

	restarts    []float64 // hours at which its memory began anew
	relaunches  int
	cgroupLimit int64
	blind       string
	unreadable  string

	ticks, stoppedTicks int
	first, last         record.Millis // of the ticks that saw it
	cpuMillis           int64
	counting            bool // it has been sampled in this segment
	zombies             int
	collector           collector
}

type member struct {
	record.Process
	agent   *agent
	reading record.Reading
	ticks   int
	peak    int64 // bytes
	// peakFile is the most KiB of file pages that its program has had resident.
	peakFile int64
}

// reclaimed is the KiB of file pages that it had and has no more. The kernel
// drops those of an idle program when it likes, which would hide a leak's growth,
// and their return would look like one. So they count as still there.
func (m *member) reclaimed() int64 {
	if m.reading[record.File] <= 0 {
		return 0
	}
	m.peakFile = max(m.peakFile, m.reading[record.File])
	return min(m.peakFile-m.reading[record.File], mostReclaimedKiB)
}

func (m *member) bytes() int64 {
	return (max(0, m.reading[record.RSS]) + max(0, m.reading[record.Swap])) << 10
}

func newAgents(h record.Header, keepAll bool) agents {
	all := agents{members: map[int]*member{}}
	most := max(leastSamples, allSamples/max(1, len(h.Agents)))
	for i, described := range h.Agents {
		a := &agent{Agent: described, index: i, members: map[int]*member{}}
		if !keepAll {
			for _, s := range []*series.Buffer{&a.memory, &a.descriptors, &a.threads, &a.children, &a.metricSeries} {
				s.Most = most
			}
		}
		for _, s := range []*series.Buffer{&a.anonymous, &a.file, &a.shared, &a.swap, &a.heap, &a.runtime, &a.scrapeTotals} {
			s.Most = mostTotals
		}
		all.watched = append(all.watched, a)
	}
	return all
}

// agent is nil for an index that only damage can explain.
func (all *agents) agent(index int) *agent {
	if index < 0 || index >= len(all.watched) {
		return nil
	}
	return all.watched[index]
}

func (all *agents) named(name string) *agent {
	for _, a := range all.watched {
		if a.Name == name {
			return a
		}
	}
	return nil
}

func (all *agents) take(row *record.Row) {
	switch {
	case row.Tick != nil:
		all.takeTick(row.T, row.Tick)
	case row.Process != nil && all.agent(row.Process.Agent) != nil:
		m := all.members[row.Process.ID]
		if m == nil {
			m = &member{agent: all.agent(row.Process.Agent)}
			all.members[row.Process.ID], m.agent.members[row.Process.ID] = m, m
		}
		m.Process, m.peakFile = *row.Process, 0
	case row.Cgroup != nil && all.agent(row.Cgroup.Agent) != nil:
		all.agent(row.Cgroup.Agent).cgroupLimit = row.Cgroup.Limit
	case row.Scrape != nil && all.agent(row.Scrape.Agent) != nil:
		all.agent(row.Scrape.Agent).takeScrape(row.T.Hours(), row.Scrape)
	case row.Is(record.Resumed):
		clear(all.members)
		for _, a := range all.watched {
			clear(a.members)
			a.collector, a.counting = collector{}, false
		}
	case row.Event != nil && all.named(row.Event.Subject) != nil:
		all.named(row.Event.Subject).takeEvent(row.T, row.Event)
	}
}

func (all *agents) takeTick(now record.Millis, tick *record.Tick) {
	for _, id := range tick.Gone {
		if m := all.members[id]; m != nil {
			m.agent.lose(m, now)
			delete(all.members, id)
		}
	}
	for _, reading := range tick.Changed {
		m := all.members[int(reading[record.ProcessID])]
		if m == nil {
			continue
		}
		// What a process had used before the run is not the run's.
		if cpu := reading[record.CPUMillis]; cpu >= 0 && m.agent.counting && m.reading[record.CPUMillis] >= 0 {
			m.agent.cpuMillis += max(0, cpu-m.reading[record.CPUMillis])
		}
		m.reading = reading
	}
	for _, a := range all.watched {
		a.sample(now)
	}
}

// lose takes the end of the process that held most of the memory for a restart.
// Under a supervisor, a leak that is killed again and again looks level otherwise.
func (a *agent) lose(m *member, now record.Millis) {
	delete(a.members, m.ID)
	var others int64
	for _, other := range a.members {
		others += other.bytes()
	}
	if m.ticks >= settledTicks && m.peak > others && len(a.members) > 0 {
		a.restart(now)
	}
}

func (a *agent) restart(now record.Millis) {
	if n := len(a.restarts); n == 0 || a.restarts[n-1] < a.last.Hours() {
		a.restarts = append(a.restarts, now.Hours())
	}
}

// sample sums the tree. A sum that lacks a process would read as memory that
// was freed, so it is left out.
func (a *agent) sample(now record.Millis) {
	var sum record.Reading
	var unknown [len(sum)]bool
	count, zombies, stopped, reclaimed := 0, 0, 0, int64(0)
	for _, m := range a.members {
		if m.reading[record.ProcessID] == 0 {
			continue // introduced, and not yet read
		}
		m.ticks++
		m.peak = max(m.peak, m.bytes())
		count++
		reclaimed += m.reclaimed()
		for place, value := range m.reading {
			sum[place] += max(0, value)
			unknown[place] = unknown[place] || value == record.Unknown
		}
		switch m.reading[record.State] {
		case record.Zombie:
			zombies++
		case record.Stopped:
			stopped++
		}
	}
	if count == 0 {
		return
	}
	if a.ticks, a.counting = a.ticks+1, true; a.ticks == 1 {
		a.first = now
	}
	if a.last, a.zombies = now, zombies; stopped > 0 && stopped+zombies == count {
		a.stoppedTicks++
	}
	add := func(s *series.Buffer, place int, value int64) {
		if !unknown[place] {
			s.Add(now.Hours(), float64(value))
		}
	}
	add(&a.memory, record.RSS, (sum[record.RSS]+sum[record.Swap]+reclaimed)<<10)
	add(&a.anonymous, record.Anonymous, sum[record.Anonymous]<<10)
	add(&a.file, record.File, (sum[record.File]+reclaimed)<<10)
	add(&a.shared, record.Shared, sum[record.Shared]<<10)
	add(&a.swap, record.Swap, sum[record.Swap]<<10)
	add(&a.descriptors, record.Descriptors, sum[record.Descriptors])
	add(&a.threads, record.Threads, sum[record.Threads])
	add(&a.children, record.ProcessID, int64(count-1))
}

func (a *agent) takeScrape(hour float64, s *record.Scrape) {
	if s.Error != "" {
		return
	}
	a.scrapeTotals.Add(hour, float64(a.scrapeTotals.Count()+1))
	if s.Series != record.Unknown {
		a.metricSeries.Add(hour, float64(s.Series))
	}
	if s.Heap > 0 {
		a.heap.Add(hour, float64(s.Heap))
		a.collector.take(s.Heap)
	}
	if s.Runtime > 0 {
		a.runtime.Add(hour, float64(s.Runtime))
	}
}

func (a *agent) takeEvent(now record.Millis, e *record.Event) {
	switch e.Kind {
	case record.AgentRestarted:
		a.relaunches++
		a.restart(now)
	case record.AgentBlind:
		a.blind = e.Text
	case record.ReadFailed:
		a.unreadable = e.Text
	}
}

func (all *agents) describeAgents() []result.Agent {
	var described []result.Agent
	for _, a := range all.watched {
		d := result.Agent{Name: a.Name, Command: a.Command, Version: a.Version, Restarts: a.relaunches}
		if a.last > a.first {
			d.CPUPercent = 100 * float64(a.cpuMillis) / float64(a.last-a.first)
		}
		described = append(described, d)
	}
	return described
}
