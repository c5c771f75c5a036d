package checks

import (
	"fmt"

	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

const checkLimitSetting = "Check that inject loads the limiter and sets it to this limit; " + seeWorkersLog

// limitRepeat is one GPU's allocations in one repeat of a phase with a memory limit.
type limitRepeat struct {
	gpu     result.GPU
	limit   int64
	workers map[record.Trial]*state.Worker
	// tenantGrewAt is when another process was first seen to take memory, or zero.
	tenantGrewAt record.Millis
}

// These take a worker of a trial, which is nil if it never started.

func wasGranted(w *state.Worker) bool { return w != nil && w.ReadyAt() > 0 }

func wasRefused(w *state.Worker) bool { return w != nil && w.Row().Refused }

// failedEarly reports whether it ended before it was told to, and neither by a refusal nor with its container.
func failedEarly(w *state.Worker) bool {
	return w != nil && w.Failed() && w.StoppingAt() == 0 && !w.Lost()
}

func askedBytes(w *state.Worker) string { return words.Bytes(w.Row().Bytes) }

func limitFailed(text, next string) limitVerdict {
	return limitVerdict{verdict: result.Fail, text: text, next: next}
}

func limitUnjudged(r reason) limitVerdict {
	return limitVerdict{verdict: result.Inconclusive, text: "was not judged: " + r.why, next: r.next}
}

// notRefusedCleanly is for a worker that went over the limit and failed.
func notRefusedCleanly(w *state.Worker) limitVerdict {
	const format = "is not enforced cleanly: a process that went over it was not told out of memory, but failed (%s)"
	const next = "A program can recover only from CUDA_ERROR_OUT_OF_MEMORY; " + seeWorkersLog
	return limitFailed(fmt.Sprintf(format, w.Row().Error), next)
}

var trialIncomplete = reason{"not all of the allocations were made", seeRunValid}

// doubt gives a reason if the GPU itself may have refused one of the workers.
func (r *limitRepeat) doubt(last *state.Worker) reason {
	control := r.workers[record.Control]
	// A tenant is seen up to a poll after it took its memory.
	const pollLag = record.Millis(2000)
	tenantGrew := r.tenantGrewAt > 0 && last != nil && r.tenantGrewAt <= max(last.ReadyAt(), last.EndedAt())+pollLag
	switch {
	case wasRefused(control):
		return reason{
			"even without the limiter the GPU refused " + askedBytes(control) + ", so a refusal shows nothing",
			"Declare a limit that is 2 GiB or more under the GPU's free memory.",
		}
	case !wasGranted(control):
		return trialIncomplete
	case tenantGrew:
		return reason{"another process took memory meanwhile, so the GPU itself may have been full", useEmptyGPU}
	}
	return reason{}
}

// judgeAlone judges the allocations that a process makes by itself.
func (r *limitRepeat) judgeAlone() limitVerdict {
	over := r.workers[record.OverLimit]
	under := r.workers[record.UnderLimit]
	doubt := r.doubt(under)
	switch {
	case wasGranted(over):
		text := "does not hold: a process was given " + words.Bytes(over.Row().Bytes-r.limit) + " more than that"
		return limitFailed(text, checkLimitSetting)
	case doubt.given():
		return limitUnjudged(doubt)
	case failedEarly(under):
		const format = "does not work: a process that asked for %s failed under the limiter (%s)"
		return limitFailed(fmt.Sprintf(format, askedBytes(under), under.Row().Error), checkLimitSetting)
	case wasRefused(under) && r.limit-under.Row().Bytes < record.ContextAllowance:
		why := askedBytes(under) + " was refused, but with a CUDA context that may be over the limit"
		return limitUnjudged(reason{why, "Declare a limit of 2 GiB or more."})
	case wasRefused(under):
		const format = "is not reached: a process was refused %s, which leaves %s for its context"
		text := fmt.Sprintf(format, askedBytes(under), words.Bytes(r.limit-under.Row().Bytes))
		return limitFailed(text, checkLimitSetting)
	case failedEarly(over):
		return notRefusedCleanly(over)
	case !wasGranted(under) || !wasRefused(over):
		return limitUnjudged(trialIncomplete)
	}
	const format = "holds: a process was given %s, and one that asked for %s over the limit was refused"
	text := fmt.Sprintf(format, askedBytes(under), words.Bytes(over.Row().Bytes-r.limit))
	return limitVerdict{verdict: result.Pass, text: text}
}

// tooSmallToShare reports whether a second process would need more than the first to take them over the limit.
// Like judgeShared, it is for a repeat that judgeAlone passed.
func (r *limitRepeat) tooSmallToShare() bool {
	return r.workers[record.OverLimit].Row().Bytes > 2*r.workers[record.UnderLimit].Row().Bytes
}

// judgeShared judges the second process, which is under the limit alone and over it with the first.
func (r *limitRepeat) judgeShared() limitVerdict {
	first := r.workers[record.UnderLimit]
	second := r.workers[record.TogetherOver]
	doubt := r.doubt(second)
	switch {
	case first.Lost():
		return limitUnjudged(trialIncomplete)
	case wasGranted(second) && (first.StoppingAt() == 0 || first.StoppingAt() >= second.ReadyAt()):
		const format = "is not shared: two processes of one container were given %s and %s"
		const next = "If the limit is meant for each process, accept this finding. " +
			"If not, check that the processes can share the limiter's state; " + seeWorkersLog
		return limitFailed(fmt.Sprintf(format, askedBytes(first), askedBytes(second)), next)
	case doubt.given():
		return limitUnjudged(doubt)
	case failedEarly(second):
		return notRefusedCleanly(second)
	case !wasRefused(second):
		return limitUnjudged(trialIncomplete)
	}
	const format = "is shared: while one process held %s, another of its container was refused %s"
	return limitVerdict{verdict: result.Pass, text: fmt.Sprintf(format, askedBytes(first), askedBytes(second))}
}
