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

func (r *limitRepeat) passed(format string, args ...any) limitVerdict {
	return limitVerdict{verdict: result.Pass, sentence: limitSentence(r.limit, format, args...)}
}

func (r *limitRepeat) failed(next, format string, args ...any) limitVerdict {
	return limitVerdict{verdict: result.Fail, sentence: limitSentence(r.limit, format, args...), next: next}
}

func (r *limitRepeat) unjudged(why reason) limitVerdict {
	sentence := fmt.Sprintf("Not judged on %s: %s.", nameGPU(r.gpu), why.why)
	return limitVerdict{verdict: result.Inconclusive, sentence: sentence, next: why.next}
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
		const format = "even without the limiter it refused %s, so a refusal says nothing of a limit of %s"
		return reason{
			fmt.Sprintf(format, askedBytes(control), words.Bytes(r.limit)),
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
	gpu := nameGPU(r.gpu)
	over := r.workers[record.OverLimit]
	under := r.workers[record.UnderLimit]
	doubt := r.doubt(under)
	switch {
	case wasGranted(over):
		return r.failed(checkLimitSetting, "does not hold: on %s a process was given %s more than that.",
			gpu, words.Bytes(over.Row().Bytes-r.limit))
	case doubt.given():
		return r.unjudged(doubt)
	case failedEarly(under):
		return r.failed(checkLimitSetting, "does not work: on %s a process that asked for %s failed under the limiter (%s).",
			gpu, askedBytes(under), under.Row().Error)
	case wasRefused(under) && r.limit-under.Row().Bytes < record.ContextAllowance:
		why := fmt.Sprintf("%s was refused, but with a CUDA context that may be over the limit", askedBytes(under))
		return r.unjudged(reason{why, "Declare a limit of 2 GiB or more."})
	case wasRefused(under):
		return r.failed(checkLimitSetting, "is not reached: on %s a process was refused %s, which leaves %s for its context.",
			gpu, askedBytes(under), words.Bytes(r.limit-under.Row().Bytes))
	case failedEarly(over):
		return r.failed("A program can recover only from CUDA_ERROR_OUT_OF_MEMORY; "+seeWorkersLog,
			"is not enforced cleanly: on %s a process that asked for more was not told out of memory, but failed (%s).",
			gpu, over.Row().Error)
	case !wasGranted(under) || !wasRefused(over):
		return r.unjudged(trialIncomplete)
	}
	return r.passed("holds: on %s a process was given %s, and one that asked for %s over the limit was refused.",
		gpu, askedBytes(under), words.Bytes(over.Row().Bytes-r.limit))
}

// tooSmallToShare reports whether a second process would need more than the first to take them over the limit.
// Like judgeShared, it is for a repeat that judgeAlone passed.
func (r *limitRepeat) tooSmallToShare() bool {
	return r.workers[record.OverLimit].Row().Bytes > 2*r.workers[record.UnderLimit].Row().Bytes
}

// judgeShared judges the second process, which is under the limit alone and over it with the first.
func (r *limitRepeat) judgeShared() limitVerdict {
	gpu := nameGPU(r.gpu)
	first := r.workers[record.UnderLimit]
	second := r.workers[record.TogetherOver]
	doubt := r.doubt(second)
	switch {
	case wasGranted(second) && (first.StoppingAt() == 0 || first.StoppingAt() >= second.ReadyAt()) && !first.Lost():
		const next = "If the limit is meant for each process, accept this finding. " +
			"If not, check that the processes can share the limiter's state; " + seeWorkersLog
		return r.failed(next, "is not shared: on %s two processes of one container were given %s and %s.",
			gpu, askedBytes(first), askedBytes(second))
	case doubt.given():
		return r.unjudged(doubt)
	case failedEarly(second):
		return r.failed("A program can recover only from CUDA_ERROR_OUT_OF_MEMORY; "+seeWorkersLog,
			"is not enforced cleanly: on %s a second process that went over it was not told out of memory, but failed (%s).",
			gpu, second.Row().Error)
	case !wasRefused(second):
		return r.unjudged(trialIncomplete)
	}
	return r.passed("is shared: on %s, while one process held %s, another of its container was refused %s.",
		gpu, askedBytes(first), askedBytes(second))
}
