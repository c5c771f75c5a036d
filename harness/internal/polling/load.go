package polling

import "github.com/gpusoak/gpusoak/harness/internal/record"

// Load follows whether a run's workers are on the GPU. The moments between one
// churned worker and the next do not count as being off.
type Load struct {
	// On is set from a phase's first worker to the next stage that has none.
	On bool
	// Since is when On last changed.
	Since record.Millis
	// Light is set while no worker of this stretch has kept the GPU busy, though earlier ones did.
	// A page that has only utilization need not show such load.
	Light bool

	everBusy, busy bool
}

// Add takes any row, and reports whether the load came on or went off with it.
func (l *Load) Add(row *record.Row) (changed bool) {
	was := l.On
	switch {
	case row.Worker != nil && row.Worker.State == record.Started && row.Worker.Duty > 0:
		l.busy = true
		l.everBusy = true
	case row.Worker != nil && row.Worker.State == record.Ready:
		l.On = true
	case row.Phase != nil && row.Phase.Workers == 0 && !row.Phase.Churn, row.Is(record.Resumed):
		l.On = false
		l.busy = false
	default:
		return false
	}
	l.Light = l.everBusy && !l.busy
	if l.On != was {
		l.Since = row.T
	}
	return l.On != was
}
