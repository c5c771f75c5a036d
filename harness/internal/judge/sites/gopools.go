package sites

import (
	"path"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

// poolPerCPU is about the most that Go keeps of ended goroutines for each CPU: 64 of under 512 bytes.
const poolPerCPU = 32 << 10

// WithoutGoPools leaves out the growth of the pools that Go's runtime keeps for each CPU. They fill as goroutines
// start on one CPU and end on another. Goroutines that leak outgrow them, or wait and so fill two at once.
func WithoutGoPools(all []Site, cpus int) []Site {
	goroutinesGrow := slices.ContainsFunc(all, func(s Site) bool { return s.Shape.IsLeak() && s.IsGoRuntimes() })
	return slices.DeleteFunc(all, func(s Site) bool {
		isPool := s.IsGoRuntimes() || s.isGoWaiter() && !goroutinesGrow
		return isPool && s.Bytes <= float64(cpus*poolPerCPU)
	})
}

// IsGoRuntimes reports a stack with no frame but the runtime's, as that of a new goroutine or thread is.
func (s Site) IsGoRuntimes() bool {
	isOthers := func(f record.Frame) bool { return !f.Library || path.Base(path.Dir(f.File)) != "runtime" }
	return s.Heap == string(record.Go) && !slices.ContainsFunc(s.Stack, isOthers)
}

// isGoWaiter reports the record of a goroutine that waits for a channel or a lock.
func (s Site) isGoWaiter() bool {
	return slices.ContainsFunc(s.Stack, func(f record.Frame) bool { return f.Function == "runtime.acquireSudog" })
}
