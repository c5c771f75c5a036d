package checks

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

func init() { register(catalog.UtilizationCheck, newUtilization) }

// These are in points of percent. A lone worker was measured within 3 of its duty, and
// the workers' sum within 1 of the device's, over longer windows than these may be.
const (
	dutySlack = 8
	sumSlack  = 10
	idleSlack = 3
)

// clockStepSettle is how long a step of the wall clock spoils the samples. They
// are stamped by that clock, and the driver keeps about a hundred of them.
const clockStepSettle = record.Millis(30_000)

// utilization compares NVML's figure for a worker with its duty, but only while it
// alone is busy. On a shared GPU a healthy driver gives each sample to one process, so
// the means are biased, and only their sum and the idle processes' zeros can be judged.
type utilization struct {
	run      *state.Run
	vantages lazyMap[utilizationEvidence]
	caps     *capTrials
	workers  workerTable
	// spoiledUntil is when the samples can be trusted again after a step of the wall clock.
	spoiledUntil record.Millis
}

type utilizationEvidence struct {
	evidence
	// open has each GPU's window that is still being extended.
	open map[string]*window
	// These count the windows that were judged with one busy worker, and with several.
	loneWindows, sharedWindows int
	// disturbedWindows could not be judged, for the reason in disturbance.
	disturbedWindows int
	disturbance      string
	// widestError is the most points by which a lone worker's figure was off its duty.
	widestError float64
	judgedIdle  bool
	tallies     []*windowTally
}

// windowTally counts the windows of one kind on one GPU, so that many good ones
// of another kind or GPU do not outvote a fault.
type windowTally struct {
	gpu            string
	shared         bool
	windows, wrong int
	firstFault     string // a sentence
}

func (e *utilizationEvidence) tally(gpu string, shared bool) *windowTally {
	for _, t := range e.tallies {
		if t.gpu == gpu && t.shared == shared {
			return t
		}
	}
	t := &windowTally{gpu: gpu, shared: shared}
	e.tallies = append(e.tallies, t)
	return t
}

func newUtilization(run *state.Run) check {
	return &utilization{run: run, vantages: lazyMap[utilizationEvidence]{}, caps: newCapTrials(run)}
}

func (c *utilization) observe(row *record.Row, poll *state.Poll) {
	c.caps.observe(row, poll)
	if row.Is(record.ClockStepped) {
		c.spoiledUntil = row.T + clockStepSettle
		for _, e := range c.vantages {
			clear(e.open)
		}
	}
	if poll == nil || poll.Vantage == record.Neighbour {
		return
	}
	e := c.vantages.at(poll.Vantage)
	if !e.supported(poll) || !e.answered(record.UtilizationCall, poll.Utilization) {
		return
	}
	if fault := outOfRange(poll); fault != "" {
		e.fail("range", fault, unknownFaultAdvice(c.run))
		return
	}
	c.extendWindow(e, poll)
}

// outOfRange gives a sentence if the poll has a figure that cannot be true.
func outOfRange(poll *state.Poll) string {
	for _, s := range poll.Samples {
		if s.SM > 100 || s.Memory > 100 || !state.PossiblePID(s.PID) {
			return fmt.Sprintf("%s, NVML's utilization samples are garbage: a reply of %d samples has %d%% for PID %d.",
				atVantage(poll.Vantage), len(poll.Samples), max(s.SM, s.Memory), s.PID)
		}
	}
	if poll.Rates.Error == "" && poll.Busy > 100 {
		return fmt.Sprintf("%s, NVML gives the device a utilization of %d%%.", atVantage(poll.Vantage), poll.Busy)
	}
	return ""
}

// extendWindow adds a poll to the GPU's window, or closes that if the load has changed.
func (c *utilization) extendWindow(e *utilizationEvidence, poll *state.Poll) {
	stage := c.run.Stage()
	onlySteadyLoad := stage.Stage == record.Active && !stage.Churn && !stage.Job && stage.Cap == 0
	measurable := onlySteadyLoad && workersSettled(poll) && poll.From >= c.spoiledUntil

	open := e.open[poll.GPU]
	if open != nil && measurable && open.hasWorkers(poll.Steady()) {
		open.add(poll)
		return
	}
	if open != nil {
		c.closeWindow(e, poll.Vantage, poll.GPU)
	}
	if measurable {
		if e.open == nil {
			e.open = map[string]*window{}
		}
		// This reply reaches back to before the window, so it only opens it.
		e.open[poll.GPU] = newWindow(poll, stage)
	}
}

func (c *utilization) closeWindow(e *utilizationEvidence, vantage, gpu string) {
	w := e.open[gpu]
	delete(e.open, gpu)
	busy := w.busyWorkers()
	// An observer's first reply is always empty, so one or two empty replies show nothing.
	tooFewReplies := w.replies == 0 && w.polls < confirmingPolls
	if w.to-w.from < shortestWindow || len(busy) == 0 || tooFewReplies {
		return
	}
	shared := len(busy) > 1
	for _, load := range w.workers {
		if load.mustShow {
			c.workers.setUtilization(workerKey{load.worker, vantage}, c.run.Now(), w.reported(load), shared)
		}
	}
	if disturbance := c.disturbance(w, gpu); disturbance != "" {
		e.disturbedWindows++
		e.disturbance = disturbance
		return
	}

	tally := e.tally(gpu, shared)
	tally.windows++
	fault := e.judgeWindow(w, busy)
	if fault == "" {
		return
	}
	tally.wrong++
	if tally.firstFault == "" {
		tally.firstFault = fmt.Sprintf("%s, in phase %s, NVML %s.", atVantage(vantage), w.stage.Name, fault)
	}
}

// disturbance gives a clause if a tenant was, or may have been, busy during the window.
func (c *utilization) disturbance(w *window, gpu string) string {
	if c.run.TenantBusySince(gpu, w.from) {
		return "another process was using " + gpu + ", and the driver then gives each sample to one process"
	}
	var ourDuty float64
	for _, load := range w.workers {
		_, most := load.duty()
		ourDuty += most
	}
	if c.run.Header().Nested && w.device.mean() > ourDuty+dutySlack {
		return gpu + " was busier than the workers made it, and from gpusoak's container other tenants are hidden"
	}
	return ""
}

// judgeWindow counts the window. If something in it is wrong, it gives words that complete "NVML ...".
func (e *utilizationEvidence) judgeWindow(w *window, busy []*workerLoad) string {
	allShown := !slices.ContainsFunc(busy, func(load *workerLoad) bool { return !load.mustShow })
	lone := allShown && len(busy) == 1
	summable := allShown && w.summable()
	if lone {
		e.loneWindows++
	} else if summable {
		e.sharedWindows++
	}
	if lone || summable {
		e.judged += max(w.replies, confirmingPolls)
	}

	if fault := e.judgeIdleWorkers(w); fault != "" {
		return fault
	}
	if lone {
		if fault := e.judgeLoneWorker(w, busy[0]); fault != "" {
			return fault
		}
	}
	const unequal = "gave the workers utilizations that add up to %.0f%%, and the device %.0f%%"
	switch {
	case summable && math.Abs(w.pairedWorkers.mean()-w.pairedDevice.mean()) > sumSlack:
		return fmt.Sprintf(unequal, w.pairedWorkers.mean(), w.pairedDevice.mean())
	case !summable && lone && w.deviceNeverAgrees(busy[0]):
		return fmt.Sprintf(unequal, w.reported(busy[0]), w.device.mean())
	}
	return ""
}

func (e *utilizationEvidence) judgeIdleWorkers(w *window) string {
	for _, load := range w.workers {
		row := load.worker.Row()
		if row.Duty != 0 {
			continue
		}
		e.judgedIdle = e.judgedIdle || load.mustShow
		if w.reported(load) > idleSlack {
			return fmt.Sprintf("gave the idle worker with PID %d a utilization of %.0f%%", row.PID, w.reported(load))
		}
	}
	return ""
}

func (e *utilizationEvidence) judgeLoneWorker(w *window, load *workerLoad) string {
	least, most := load.duty()
	reported := w.reported(load)
	e.widestError = max(e.widestError, math.Abs(reported-least))
	pid := load.worker.Row().PID
	switch {
	case reported == 0 && least > idleSlack:
		const format = "gave zero utilization to the only busy worker (PID %d), " +
			"which kept the GPU busy %.0f%% of the time"
		return fmt.Sprintf(format, pid, least)
	case reported < least-dutySlack || reported > most+dutySlack:
		const format = "gave the only busy worker (PID %d) a utilization of %.0f%%, " +
			"while it kept the GPU busy %.0f%% of the time"
		return fmt.Sprintf(format, pid, reported, least)
	}
	return ""
}

func (c *utilization) report() report {
	capped, charts := c.caps.conclude()
	findings := judgeVantages(c.run, catalog.UtilizationCheck, c.conclude, record.Neighbour)
	// If all load was capped, report only the caps and any failure.
	if len(capped) > 0 && !c.caps.otherLoad {
		findings = slices.DeleteFunc(findings, func(f result.Finding) bool { return f.Verdict != result.Fail })
	}
	return report{findings: append(findings, capped...), charts: charts, workers: c.workers}
}

func (c *utilization) conclude(vantage string) result.Finding {
	e := c.vantages.at(vantage)
	for _, gpu := range slices.Sorted(maps.Keys(e.open)) {
		c.closeWindow(e, vantage, gpu)
	}
	var stalls []string
	for _, t := range e.tallies {
		if float64(t.wrong) >= wrongShare*float64(t.windows) {
			e.fail("wrong", t.firstFault, unknownFaultAdvice(c.run))
		} else if t.wrong > 0 {
			const format = "In %d of %d windows the figures were off, too few to blame the driver. %s"
			stalls = append(stalls, fmt.Sprintf(format, t.wrong, t.windows, t.firstFault))
		}
	}
	mostlyDisturbed := e.disturbedWindows > 0 && e.disturbedWindows >= e.loneWindows+e.sharedWindows
	if mostlyDisturbed && !e.blocker.given() {
		e.blocker = reason{e.disturbance, useEmptyGPU}
	}
	f := e.finding(catalog.UtilizationCheck, vantage, e.describePass(vantage), reason{
		"no busy worker held still for long enough",
		"Give a phase a worker with a duty, no churn, and at least 5 seconds.",
	})
	f.Details = append(f.Details, stalls...)
	return f
}

func (e *utilizationEvidence) describePass(vantage string) string {
	text := fmt.Sprintf("a lone worker's utilization was within %.1f points of its duty in %s",
		e.widestError, words.Count(e.loneWindows, "turn"))
	switch {
	case e.loneWindows == 0:
		text = "no worker was busy alone, but the workers' utilizations added up to the device's"
	case e.sharedWindows > 0:
		text += "; while sharing, the workers' figures added up to the device's"
	}
	if e.judgedIdle {
		text += "; idle workers got 0"
	}
	return atVantage(vantage) + ", " + text + "."
}
