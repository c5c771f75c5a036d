package checks

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

const (
	// confirmingPolls is how many polls must show something for it to count. NVML's
	// calls are not made at one instant, so a single poll can catch a change half-way.
	confirmingPolls = 3
	// wrongShare of the polls or windows must be wrong for a failure that comes and
	// goes, so that one stall in a whole night is none.
	wrongShare = 0.1
)

var (
	tooFewPolls = reason{
		"no worker held still for enough polls of NVML",
		"Give a phase workers, and at least 3 seconds.",
	}
	hardlyPolled    = reason{"NVML was hardly polled", "See the run's events."}
	noProcessMemory = reason{"NVML says that the memory of each process is not available", leaveCheckOut}
)

// evidence is what one check has gathered on one subject. The zero value has nothing.
type evidence struct {
	// judged counts the polls that could have shown a fault.
	judged int
	// faults has the first fault of each kind.
	faults []fault
	// blocker forbids a pass, however many polls were judged.
	blocker reason
	// lastSkip is why a poll was last skipped. It is given only if too few were judged.
	lastSkip reason

	streaks map[string]int
	calls   map[string]*callCount // by NVML function
}

type fault struct {
	kind, sentence, next string
}

type callCount struct {
	made, failed int
	lastFailure  reason
}

// fail notes a fault, unless one of its kind is known.
func (e *evidence) fail(kind, sentence, next string) {
	if !e.hasFault(kind) {
		e.faults = append(e.faults, fault{kind: kind, sentence: sentence, next: next})
	}
}

func (e *evidence) hasFault(kind string) bool {
	return slices.ContainsFunc(e.faults, func(f fault) bool { return f.kind == kind })
}

// persists extends a streak of polls that show something, or ends it. It reports
// whether the streak has reached that many polls.
func (e *evidence) persists(streak string, shown bool, polls int) bool {
	if !shown {
		delete(e.streaks, streak)
		return false
	}
	if e.streaks == nil {
		e.streaks = map[string]int{}
	}
	e.streaks[streak]++
	return e.streaks[streak] >= polls
}

// answered counts a call, and reports whether it has an answer.
func (e *evidence) answered(name string, call record.Call) bool {
	count := e.calls[name]
	if count == nil {
		if e.calls == nil {
			e.calls = map[string]*callCount{}
		}
		count = &callCount{}
		e.calls[name] = count
	}
	count.made++
	if call.Error == "" {
		return true
	}
	e.lastSkip = callFailure(name, call)
	if call.Error != record.Raced {
		count.failed++
		count.lastFailure = e.lastSkip
	}
	return false
}

func callFailure(name string, call record.Call) reason {
	next := seeDriverHealth
	switch call.Error {
	case record.NotSupported, record.NoSymbol:
		next = leaveCheckOut
	case record.NoPermission:
		next = "Run as root."
	}
	return reason{fmt.Sprintf("%s gave no answer (%s)", name, call.Error), next}
}

// oftenUnanswered gives a reason if a call failed so often that its answers show too little.
func (e *evidence) oftenUnanswered() reason {
	for _, name := range slices.Sorted(maps.Keys(e.calls)) {
		count := e.calls[name]
		if count.failed < confirmingPolls || float64(count.failed) <= state.SeriousShare*float64(count.made) {
			continue
		}
		failure := count.lastFailure
		if count.failed < count.made {
			failure.why += fmt.Sprintf(" in %d of %d polls", count.failed, count.made)
		}
		return failure
	}
	return reason{}
}

// supported reports whether the GPU's mode lets its processes be judged. If not, it blocks a pass.
func (e *evidence) supported(poll *state.Poll) bool {
	switch {
	case poll.UnderMIG():
		e.blocker = reason{
			"MIG is enabled on " + poll.GPU + ", so its processes and utilization are an instance's and not the GPU's",
			"Name a GPU without MIG with --gpu, if gpusoak doctor lists one, and leave CUDA_VISIBLE_DEVICES unset; " +
				"or turn MIG off with nvidia-smi -mig 0.",
		}
	case poll.UnderMPS():
		e.blocker = reason{
			"the workers run as MPS clients, which the driver accounts to the MPS server",
			"Stop MPS on this GPU, or choose another with --gpu.",
		}
	default:
		return true
	}
	return false
}

// hasProcessList reports whether the poll has a process list that can be believed, and notes why if not.
func (e *evidence) hasProcessList(poll *state.Poll) bool {
	if !e.supported(poll) || !e.answered(record.ListCall, poll.List) {
		return false
	}
	if len(poll.ImpossiblePIDs()) > 0 {
		e.lastSkip = reason{"the process list holds PIDs that cannot exist", "See the pid-listed finding."}
		return false
	}
	return true
}

// hasDeviceMemory reports whether there is a poll from the host that has the
// device's memory, and a process list to compare it with.
func (e *evidence) hasDeviceMemory(poll *state.Poll) bool {
	if !fromHost(poll) || !e.hasProcessList(poll) || !e.answered(record.MemoryCall, poll.Memory) {
		return false
	}
	_, available := poll.TenantBytes()
	if !available {
		e.blocker = noProcessMemory
	}
	return available
}

// finding fails on any fault, and passes only if nothing blocks that and enough
// polls were judged. It takes the summary of a pass, and the reason to give for too few polls.
func (e *evidence) finding(check, subject, passed string, tooFew reason) result.Finding {
	unjudged := cmp.Or(e.blocker, e.oftenUnanswered())
	if !unjudged.given() && e.judged < confirmingPolls {
		unjudged = cmp.Or(e.lastSkip, tooFew)
	}
	f := result.Finding{Check: check, Subject: subject, Verdict: result.Pass, Summary: passed}
	switch {
	case len(e.faults) > 0:
		f.Verdict = result.Fail
		f.Summary = e.faults[0].sentence
		f.Next = e.faults[0].next
		for _, later := range e.faults[1:] {
			f.Details = append(f.Details, later.sentence)
		}
	case unjudged.given():
		f = notJudged(check, subject, unjudged)
	}
	f.Samples = e.judged
	return f
}
