package checks

import (
	"fmt"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

func init() { register(catalog.PIDListedCheck, newPIDListed) }

const (
	// staleAfter is how long after its end a worker may still be listed: twenty
	// times what the driver was measured to need.
	staleAfter = record.Millis(2000)
	// failureNotice is how long the news of a worker's failure may take to come,
	// through a container engine, after the driver has dropped it.
	failureNotice = record.Millis(5000)

	impossiblePIDFault = "impossible"
)

// pidListed checks that NVML's process list has every live worker, and no dead or impossible PID.
type pidListed struct {
	run      *state.Run
	vantages lazyMap[listEvidence]
}

type listEvidence struct {
	evidence
	sawWorker, sawTenant bool
	absences             []*absence
	// endedUnlisted counts the workers that ended unlisted since one was last listed.
	// Short-lived ones are each polled too seldom to show a fault alone.
	endedUnlisted int
}

// absence is a run of polls that left a live worker out of the list.
type absence struct {
	worker   *state.Worker
	polls    int
	from, to record.Millis
}

func newPIDListed(run *state.Run) check {
	return &pidListed{run: run, vantages: lazyMap[listEvidence]{}}
}

func (c *pidListed) observe(_ *record.Row, poll *state.Poll) {
	if poll == nil {
		return
	}
	list := c.vantages.at(poll.Vantage)
	c.findImpossible(list, poll)
	if !list.hasProcessList(poll) {
		return
	}
	list.sawTenant = list.sawTenant || len(poll.Tenants()) > 0
	c.findStale(list, poll)

	// A neighbour need not list any worker, but could still have listed a dead one.
	neighbourOfWorkers := poll.Vantage == record.Neighbour && len(poll.Steady()) > 0
	if neighbourOfWorkers || slices.ContainsFunc(poll.Steady(), poll.MustShow) {
		list.judged++
	}
	for _, w := range poll.Steady() {
		c.findWorker(list, poll, w)
	}
	c.closeEndedAbsences(list, poll.Vantage)
}

func (c *pidListed) findImpossible(list *listEvidence, poll *state.Poll) {
	if len(poll.ImpossiblePIDs()) == 0 || poll.List.Error != "" {
		return
	}
	var pids []string
	for _, pid := range slices.Compact(slices.Sorted(slices.Values(poll.ImpossiblePIDs()))) {
		pids = append(pids, fmt.Sprint(pid))
	}
	const format = "%s, NVML's process list reports success but holds PIDs that no process can have: " +
		"%s, among %d entries."
	sentence := fmt.Sprintf(format, atVantage(poll.Vantage), words.Some(pids, mostNamed), len(poll.Processes))
	list.fail(impossiblePIDFault, sentence, wideRecords.advice(c.run))
}

func (c *pidListed) findStale(list *listEvidence, poll *state.Poll) {
	at := slices.IndexFunc(poll.Entries(), func(e state.Entry) bool {
		return e.Dead && e.Worker.EndedAt()+staleAfter <= poll.From
	})
	if !list.persists(poll.GPU, at >= 0, confirmingPolls) {
		return
	}
	stale := poll.Entries()[at]
	sentence := fmt.Sprintf("%s, NVML still lists PID %d, %s after that worker ended.",
		atVantage(poll.Vantage), stale.PID, duration(poll.From-stale.Worker.EndedAt()))
	list.fail("stale", sentence, unknownFaultAdvice(c.run))
}

// findWorker begins, extends or ends a steady worker's absence.
func (c *pidListed) findWorker(list *listEvidence, poll *state.Poll, w *state.Worker) {
	_, listed := poll.Entry(w)
	at := slices.IndexFunc(list.absences, func(a *absence) bool { return a.worker == w })
	switch {
	case listed:
		list.sawWorker = true
		list.endedUnlisted = 0
		if at >= 0 {
			c.judgeAbsence(list, poll.Vantage, list.absences[at])
			list.absences = slices.Delete(list.absences, at, at+1)
		}
	case !poll.MustShow(w):
		// It is in a container that this vantage cannot see into.
	case at < 0:
		list.absences = append(list.absences, &absence{worker: w, polls: 1, from: poll.From, to: poll.From})
	default:
		list.absences[at].polls++
		list.absences[at].to = poll.From
	}
}

func (c *pidListed) closeEndedAbsences(list *listEvidence, vantage string) {
	for _, a := range list.absences {
		if !a.worker.Ended() {
			continue
		}
		if !a.worker.Failed() {
			list.endedUnlisted++
		}
		c.judgeAbsence(list, vantage, a)
	}
	list.absences = slices.DeleteFunc(list.absences, func(a *absence) bool { return a.worker.Ended() })
}

// judgeAbsence is called once an absence is over, as only then is it known whether the worker had failed.
func (c *pidListed) judgeAbsence(list *listEvidence, vantage string, a *absence) {
	w := a.worker
	hadFailed := w.Failed() && w.EndedAt()-a.from <= failureNotice
	confirmed := a.polls >= confirmingPolls || list.endedUnlisted >= confirmingPolls
	if hadFailed || !confirmed {
		return
	}
	const format = "%s, NVML does not list the worker with PID %d (%d in its container), " +
		"%s after it took %s of GPU memory."
	row := w.Row()
	held := duration(a.to - w.ReadyAt())
	sentence := fmt.Sprintf(format, atVantage(vantage), row.PID, row.ContainerPID, held, words.Bytes(row.Bytes))
	list.fail("missing", sentence, unknownFaultAdvice(c.run))
}

func (c *pidListed) report() report {
	return report{findings: judgeVantages(c.run, catalog.PIDListedCheck, c.conclude)}
}

func (c *pidListed) conclude(vantage string) result.Finding {
	list := c.vantages.at(vantage)
	for _, a := range list.absences {
		c.judgeAbsence(list, vantage, a)
	}
	if !list.sawWorker && vantage != record.Neighbour {
		list.judged = 0
	}
	// An old driver answers in the machine's PIDs, which a nested gpusoak cannot
	// know. Its workers then look like tenants.
	onlyForeignPIDs := c.run.Header().Nested && !list.sawWorker && list.sawTenant
	if onlyForeignPIDs && len(list.faults) > 0 && !list.hasFault(impossiblePIDFault) {
		list.faults = nil
		list.blocker = reason{
			"NVML lists PIDs of a namespace above gpusoak's own, which it cannot join to its workers",
			useHostPIDs,
		}
	}
	passed := atVantage(vantage) + ", NVML listed every live worker, and no dead or impossible PID."
	if vantage == record.Neighbour {
		passed = atVantage(vantage) + ", NVML listed no dead or impossible PID."
	}
	return list.finding(catalog.PIDListedCheck, vantage, passed, tooFewPolls)
}
