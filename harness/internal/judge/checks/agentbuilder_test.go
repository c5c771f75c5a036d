package checks_test

import (
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

const exporter = "exporter"

// program is a made-up agent. A spec changes its fields as the run goes.
type program struct {
	*run
	processes []*record.Reading // the first is its root
	lastID    int
	page      *record.Scrape // nil if it is not scraped
	act       func()         // before each sample
}

func (r *run) watch(described record.Agent) *program {
	described.Name = exporter
	r.header.Agents = append(r.header.Agents, described)
	p := &program{run: r}
	if described.Scrape != "" {
		p.page = &record.Scrape{Series: 40}
	}
	p.fork("exporter --port 8000", 50)
	r.everyStep = p.sample
	return p
}

// watchAlone is gpusoak watch: an agent and no GPU.
func watchAlone(check string, described record.Agent) *program {
	r := newRun(check)
	r.header.Node.GPUs, r.header.Vantages, r.header.Sample = nil, nil, second
	return r.watch(described)
}

func (p *program) fork(command string, mebibytes int64) *record.Reading {
	p.lastID++
	p.add(record.Row{Process: &record.Process{ID: p.lastID, PID: 900 + p.lastID, Command: command}})
	reading := &record.Reading{record.ProcessID: int64(p.lastID), record.Descriptors: 8, record.Threads: 4}
	grow(reading, mebibytes<<10)
	p.processes = append(p.processes, reading)
	return reading
}

func grow(reading *record.Reading, kibibytes int64) {
	reading[record.RSS] += kibibytes
	reading[record.Anonymous] += kibibytes
}

func (p *program) endNewest() {
	last := len(p.processes) - 1
	p.add(record.Row{Tick: &record.Tick{Gone: []int{int(p.processes[last][record.ProcessID])}}})
	p.processes = p.processes[:last]
}

func (p *program) root() *record.Reading { return p.processes[0] }

func (p *program) sample() {
	if p.act != nil {
		p.act()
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
