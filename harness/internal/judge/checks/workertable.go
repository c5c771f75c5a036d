package checks

import (
	"cmp"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

// mostWorkerRows bounds the result's table of workers. The earliest rows are kept.
const mostWorkerRows = 400

// workerTable has what vantages and agents reported about workers, for the
// result to set beside what the workers really did. The zero value is empty.
type workerTable struct {
	rows  []*workerRow // in the order that they were added
	byKey map[workerKey]*workerRow
}

type workerKey struct {
	worker *state.Worker
	// reporter is a vantage or an agent.
	reporter string
}

type workerRow struct {
	workerKey
	addedAt record.Millis
	// bytes and utilization are nil if they were not reported.
	bytes, utilization *float64
	// shared is set if other workers were busy while the utilization was measured.
	shared bool
}

// row gives the row to fill in. It is nil once the table is full, and for churn
// and later repeats, which would add nothing to it.
func (t *workerTable) row(key workerKey, now record.Millis) *workerRow {
	if known := t.byKey[key]; known != nil {
		return known
	}
	if key.worker.Phase().Repeat > 1 || key.worker.Row().Churn || len(t.rows) >= mostWorkerRows {
		return nil
	}
	if t.byKey == nil {
		t.byKey = map[workerKey]*workerRow{}
	}
	row := &workerRow{workerKey: key, addedAt: now}
	t.byKey[key] = row
	t.rows = append(t.rows, row)
	return row
}

func (t *workerTable) setMemory(key workerKey, now record.Millis, bytes float64) {
	if row := t.row(key, now); row != nil {
		row.bytes = &bytes
	}
}

func (t *workerTable) setUtilization(key workerKey, now record.Millis, percent float64, shared bool) {
	if row := t.row(key, now); row != nil {
		row.utilization = &percent
		row.shared = shared
	}
}

// mergeWorkerTables joins the checks' rows on the same worker and reporter, and sorts them by worker.
func mergeWorkerTables(reports []report) []result.Worker {
	var rows []*workerRow
	for _, r := range reports {
		rows = append(rows, r.workers.rows...)
	}
	slices.SortStableFunc(rows, func(a, b *workerRow) int { return cmp.Compare(a.addedAt, b.addedAt) })

	var merged workerTable
	for _, row := range rows {
		if row.bytes != nil {
			merged.setMemory(row.workerKey, row.addedAt, *row.bytes)
		}
		if row.utilization != nil {
			merged.setUtilization(row.workerKey, row.addedAt, *row.utilization, row.shared)
		}
	}
	slices.SortStableFunc(merged.rows, func(a, b *workerRow) int {
		return cmp.Or(cmp.Compare(a.worker.Row().ID, b.worker.Row().ID), cmp.Compare(a.reporter, b.reporter))
	})

	var table []result.Worker
	for _, row := range merged.rows {
		table = append(table, row.describe())
	}
	return table
}

func (row *workerRow) describe() result.Worker {
	worker := row.worker.Row()
	out := result.Worker{
		Phase:          row.worker.Phase().Name,
		GPU:            worker.GPU,
		PID:            worker.PID,
		Reporter:       row.reporter,
		AllocatedBytes: float64(worker.Bytes),
		ReportedBytes:  row.bytes,
		Utilization:    row.utilization,
		Shared:         row.shared,
	}
	if worker.Elapsed > 0 {
		out.Duty = 100 * float64(worker.Spun) / float64(worker.Elapsed)
	}
	return out
}
