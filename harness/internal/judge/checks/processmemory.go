package checks

import (
	"fmt"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

func init() { register(catalog.ProcessMemoryCheck, newProcessMemory) }

// leastWrongPolls is how many polls must be wrong when they are not all in a row.
const leastWrongPolls = 2 * confirmingPolls

// processMemory checks that NVML gives each worker its allocation plus the same overhead.
type processMemory struct {
	run      *state.Run
	vantages lazyMap[memoryEvidence]
	workers  workerTable
}

type memoryEvidence struct {
	evidence
	// contextBytes is the overhead in the last poll that was right.
	contextBytes float64
	// Figures that a driver joins by index are wrong only while two orders differ, which
	// need not be for several polls in a row. So the wrong polls are counted too.
	polls, wrongPolls int
}

func newProcessMemory(run *state.Run) check {
	return &processMemory{run: run, vantages: lazyMap[memoryEvidence]{}}
}

func (c *processMemory) observe(_ *record.Row, poll *state.Poll) {
	if poll == nil || poll.Vantage == record.Neighbour {
		return
	}
	e := c.vantages.at(poll.Vantage)
	if !e.hasProcessList(poll) {
		return
	}
	figures, available := listedMemory(poll)
	if !available {
		e.blocker = noProcessMemory
	}
	// While workers come or go, a sum or a swap can involve one that is not
	// among the figures, and the fault would be given the wrong name.
	if len(figures) == 0 || poll.Changing() {
		return
	}
	for _, f := range figures {
		c.workers.setMemory(workerKey{f.worker, poll.Vantage}, c.run.Now(), f.reported)
	}
	c.judge(e, poll, figures)
}

func (c *processMemory) judge(e *memoryEvidence, poll *state.Poll, figures memoryFigures) {
	fault := figures.fault()
	wrong := fault != noMemoryFault
	if figures.sizesDiffer() {
		e.judged++
		if !wrong {
			e.contextBytes = figures[0].overhead()
		}
	}
	e.polls++
	if wrong {
		e.wrongPolls++
	}
	inARow := e.persists(poll.GPU, wrong, confirmingPolls)
	often := e.wrongPolls >= leastWrongPolls && float64(e.wrongPolls) >= wrongShare*float64(e.polls)
	if !wrong || (!inARow && !often) {
		return
	}
	next := unknownFaultAdvice(c.run)
	if fault == zeroFigures && poll.Vantage == record.Inside {
		next = zeroMemory.advice(c.run)
	}
	e.fail("wrong", fmt.Sprintf("%s, NVML %s.", atVantage(poll.Vantage), figures.describe(fault)), next)
}

func (c *processMemory) report() report {
	out := report{
		findings: judgeVantages(c.run, catalog.ProcessMemoryCheck, c.conclude, record.Neighbour),
		workers:  c.workers,
	}
	if host := c.vantages.at(record.Host); len(host.faults) == 0 {
		out.driver = &result.Driver{ContextBytes: host.contextBytes}
	}
	return out
}

func (c *processMemory) conclude(vantage string) result.Finding {
	e := c.vantages.at(vantage)
	passed := fmt.Sprintf("%s, NVML gave each worker its allocation plus the same %s of context.",
		atVantage(vantage), words.Bytes(e.contextBytes))
	return e.finding(catalog.ProcessMemoryCheck, vantage, passed, reason{
		"no two workers of different sizes held still together for long enough",
		"Give a phase workers whose sizes differ by 64 MiB or more, and at least 3 seconds.",
	})
}
