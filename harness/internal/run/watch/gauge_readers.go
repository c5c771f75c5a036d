package watch

import (
	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
)

// GaugeReader reads one metric of one process, in the metric's unit. The number must
// be one that changes only when the process runs, and that adds up over a tree. The
// error is proc.ErrGone for a process that has ended or is ending.
type GaugeReader func(files proc.Files, pid int) (int64, error)

// gaugeReaders has a line for each metric whose source in the catalog is FromGauges.
var gaugeReaders = map[catalog.MetricName]GaugeReader{
	"mappings": proc.CountMappings,
}
