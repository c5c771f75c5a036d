package compare

import (
	"fmt"
	"strconv"

	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

const (
	// A call's median must slow by both of these. A busy host alone makes it
	// several times slower, and two runs say nothing of how busy it usually is.
	grossFactor  = 10
	grossSeconds = 0.010
	// leastCalls keeps the first, cold calls from being the median.
	leastCalls = 10
	// A context must grow by both of these. Healthy drivers differ by tens of MiB.
	contextFactor = 2
	contextBytes  = 256 << 20
)

// Median is how long a call usually took in a run, if it was timed often enough.
func Median(r *result.Result, call string) (float64, bool) {
	if r.Driver != nil {
		for _, l := range r.Driver.Latency {
			if l.Call == call {
				return l.MedianSeconds, l.Calls >= leastCalls
			}
		}
	}
	return 0, false
}

// Latency words a call's median beside that in where.
func Latency(direction result.Direction, call string, then, now float64, where string) result.Change {
	millis := func(seconds float64) string { return strconv.FormatFloat(seconds*1e3, 'f', 3, 64) + " ms" }
	c := Say(direction, LatencyCheck, &result.Finding{Subject: call}, fmt.Sprintf("%s takes %s at the median, against %s in %s.", call, millis(now), millis(then), where))
	if direction == result.Worse {
		c.Next = "Run it again on a quiet node; if the call is still slow, suspect the driver."
	}
	return c
}

// driverChanges holds only gross changes against a run, and only like against
// like: calls are slower with more processes, and a context's size is the GPU's.
func driverChanges(before, after *result.Result, where string) []result.Change {
	if before.Driver == nil || after.Driver == nil {
		return nil
	}
	gross := func(is, alike bool) result.Direction {
		switch {
		case is && alike:
			return result.Worse
		case is:
			return result.Noted
		}
		return result.Same
	}
	var changes []result.Change
	for _, l := range after.Driver.Latency {
		then, timedThen := Median(before, l.Call)
		if now, timed := Median(after, l.Call); timed && timedThen {
			slow := now > grossFactor*then && now-then > grossSeconds
			changes = append(changes, Latency(gross(slow, Scenario(before) == Scenario(after)), l.Call, then, now, where))
		}
	}
	if then, now := before.Driver.ContextBytes, after.Driver.ContextBytes; then > 0 && now > 0 {
		large := now > contextFactor*then && now-then > contextBytes
		changes = append(changes, Say(gross(large, models(before) == models(after)), ContextCheck, &result.Finding{Subject: "driver"},
			fmt.Sprintf("A CUDA context costs each process %s of GPU memory, against %s in %s.", words.Bytes(now), words.Bytes(then), where)))
	}
	return changes
}
