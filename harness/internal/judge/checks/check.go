package checks

import (
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

// check is one of the catalog's checks, made for one run. It writes only to its own fields.
type check interface {
	// observe is called with each row, after the shared state has taken it in.
	// The poll is nil unless the row is one. The row is reused after the call.
	observe(row *record.Row, poll *state.Poll)
	// report is called once, after the last row.
	report() report
}

// report is all that a check adds to the result.
type report struct {
	findings []result.Finding
	// crashes are findings too, but a scenario cannot accept them.
	crashes []result.Finding
	charts  []result.Series
	// driver has its rows of the driver's tables, and is nil if it has none.
	driver *result.Driver
	// workers is merged with the other checks' tables, row by row.
	workers workerTable
}

type constructor func(*state.Run) check

// registered has each check's constructor, by its name in the catalog.
var registered = map[string]constructor{}

// register is called by the init function of each check's file.
func register(name string, newCheck constructor) { registered[name] = newCheck }
