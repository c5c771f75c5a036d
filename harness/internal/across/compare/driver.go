package compare

import (
	"fmt"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

const (
	// A call's median must slow by both of these. A busy host alone makes it
	// several times slower, and two runs say nothing of how busy it usually is.
	slowerFactor  = 10
	slowerSeconds = 0.010
	// leastCalls keeps the first, cold calls from being the median.
	leastCalls = 10
	// A context must grow by both of these. Healthy drivers differ by tens of MiB.
	contextFactor = 2
	contextBytes  = 256 * catalog.MiB
)

// ContextSubject is the subject of a change in the size of a CUDA context.
const ContextSubject = "driver"

// MedianLatency is how long a call usually took in a run, if it was timed often enough.
func MedianLatency(r *result.Result, call string) (seconds float64, timed bool) {
	if r.Driver == nil {
		return 0, false
	}
	for _, l := range r.Driver.Latency {
		if l.Call == call {
			return l.MedianSeconds, l.Calls >= leastCalls
		}
	}
	return 0, false
}

// LatencyChange words a call's old and new median, which are in seconds.
func LatencyChange(direction result.Direction, call string, before, after float64, oldName string) result.Change {
	summary := fmt.Sprintf("%s takes %.3f ms at the median, against %.3f ms in %s.",
		call, after*1e3, before*1e3, oldName)
	c := NewChange(direction, LatencyCheck, &result.Finding{Subject: call}, summary)
	if direction == result.Worse {
		c.Next = rerunQuietly
	}
	return c
}

// driverChanges compares NVML's latency and the size of a CUDA context.
func driverChanges(before, after *result.Result, oldName string) []result.Change {
	if before.Driver == nil || after.Driver == nil {
		return nil
	}
	var changes []result.Change
	// Calls are slower with more processes, so only the same scenario is a fair match.
	sameScenario := Scenario(before) == Scenario(after)
	for _, l := range after.Driver.Latency {
		oldSeconds, timedBefore := MedianLatency(before, l.Call)
		newSeconds, timedAfter := MedianLatency(after, l.Call)
		if !timedBefore || !timedAfter {
			continue
		}
		slower := newSeconds > slowerFactor*oldSeconds && newSeconds-oldSeconds > slowerSeconds
		direction := riseDirection(slower, sameScenario)
		changes = append(changes, LatencyChange(direction, l.Call, oldSeconds, newSeconds, oldName))
	}

	oldBytes := before.Driver.ContextBytes
	newBytes := after.Driver.ContextBytes
	if oldBytes > 0 && newBytes > 0 {
		larger := newBytes > contextFactor*oldBytes && newBytes-oldBytes > contextBytes
		// The size of a context depends on the GPU.
		direction := riseDirection(larger, gpuModels(before) == gpuModels(after))
		summary := fmt.Sprintf("A CUDA context costs each process %s of GPU memory, against %s in %s.",
			words.Bytes(newBytes), words.Bytes(oldBytes), oldName)
		changes = append(changes, NewChange(direction, ContextCheck, &result.Finding{Subject: ContextSubject}, summary))
	}
	return changes
}

// riseDirection calls a large rise worse only when the runs are a fair match.
func riseDirection(rose, fairMatch bool) result.Direction {
	switch {
	case rose && fairMatch:
		return result.Worse
	case rose:
		return result.Noted
	}
	return result.Same
}
