package formats

import (
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/logs/column"
	"github.com/gpusoak/gpusoak/harness/internal/logs/times"
)

// hasHeader reports whether any of the names is the header, which is spelled as column.Normalize does.
func hasHeader(names []string, header string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return column.Normalize(name) == header })
}

// describeProcessColumn reads the headers that the tools which list processes share.
// There, TIME is CPU time, and SIZE is not memory in use.
func describeProcessColumn(header string) column.Column {
	col := column.Named(header)
	switch col.Key {
	case "pid", "tgid":
		col.Role = column.ID
		col.Prefix = column.PIDPrefix
	case "lwp", "spid", "tid":
		col.Role = column.ThreadID
	case "rss", "rsz", "res":
		col.Measure(catalog.Memory, column.Resident)
	case "nlwp", "thcnt", "nth", "threads":
		col.Measure(catalog.Threads, column.Resident)
	case "fd-nr", "fds":
		col.Measure(catalog.Descriptors, column.Resident)
	case "command", "cmd", "comm", "args":
		col.Role = column.Command
	case "started":
		col.Role = column.StartTime
	case "elapsed":
		col.Role = column.Time
		col.Times = times.Hint{Unit: time.Second, Elapsed: true}
	}
	return col
}
