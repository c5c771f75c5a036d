package checks_test

import (
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

const exporter = "exporter"

// fakeAgent is a made-up agent. A spec changes its fields as the run goes.
type fakeAgent struct {
	*run
	processes    []*record.Reading // the first is its root
	lastID       int
	page         *record.Scrape // nil if it is not scraped
	beforeSample func()         // may be nil
}

func (r *run) watch(described record.Agent) *fakeAgent {
	described.Name = exporter
	r.header.Agents = append(r.header.Agents, described)
	p := &fakeAgent{run: r}
	if described.Scrape != "" {
		p.page = &record.Scrape{Series: 40}
	}
	p.fork("exporter --port 8000", 50)
	r.everyStep = p.sample
	return p
}

// watchAlone builds a run as gpusoak watch makes it, with an agent and no GPU.
func watchAlone(check string, described record.Agent) *fakeAgent {
	r := newRun(check)
	r.header.Node.GPUs = nil
	r.header.Vantages = nil
	r.header.Sample = second
	return r.watch(described)
}

func (p *fakeAgent) fork(command string, mebibytes int64) *record.Reading {
	return p.spawn(record.Process{Command: command}, mebibytes)
}

func (p *fakeAgent) spawn(process record.Process, mebibytes int64) *record.Reading {
	p.lastID++
	process.ID = p.lastID
	process.PID = 900 + p.lastID
	p.add(record.Row{Process: &process})
	reading := &record.Reading{record.ProcessID: int64(p.lastID), record.Descriptors: 8, record.Threads: 4}
	grow(reading, mebibytes<<10)
	p.processes = append(p.processes, reading)
	return reading
}

func grow(reading *record.Reading, kibibytes int64) {
	reading[record.RSS] += kibibytes
	reading[record.Anonymous] += kibibytes
}

func (p *fakeAgent) endNewest() {
	last := len(p.processes) - 1
	p.add(record.Row{Tick: &record.Tick{Gone: []int{int(p.processes[last][record.ProcessID])}}})
	p.processes = p.processes[:last]
}

// exitNewest is endNewest for a kernel that says how.
func (p *fakeAgent) exitNewest(exit record.Exit) {
	exit.ID = int(p.processes[len(p.processes)-1][record.ProcessID])
	p.add(record.Row{Tick: &record.Tick{Exits: []record.Exit{exit}}})
	p.endNewest()
}

// becomeShell makes the root a wrapper of 1 MiB.
func (p *fakeAgent) becomeShell() {
	p.add(record.Row{Process: &record.Process{ID: 1, PID: 901, Command: "/bin/sh -c ./start"}})
	grow(p.root(), 1<<10-p.root()[record.RSS])
}

func (p *fakeAgent) hold(holding record.Holding) { p.add(record.Row{Holding: &holding}) }

func (p *fakeAgent) root() *record.Reading { return p.processes[0] }

func (p *fakeAgent) sample() {
	if p.beforeSample != nil {
		p.beforeSample()
	}
	var tick record.Tick
	for _, reading := range p.processes {
		tick.Changed = append(tick.Changed, *reading)
	}
	p.add(record.Row{Tick: &tick})
	if p.page != nil {
		page := *p.page
		p.add(record.Row{Scrape: &page})
	}
}
