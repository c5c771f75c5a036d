package harness

import (
	"github.com/gpusoak/gpusoak/harness/internal/logs"
	"github.com/gpusoak/gpusoak/harness/result"
)

// sourceOfLog says, for the result, what a log was taken for.
func sourceOfLog(name string, log *logs.Log) result.Source {
	return result.Source{
		Name:    name,
		Format:  log.Format,
		Columns: log.Columns,
		Unit:    log.Unit,
		Samples: log.Samples,
		Skipped: log.Skipped,
		LeftOut: log.LeftOut,
		Notes:   log.Notes,
	}
}
