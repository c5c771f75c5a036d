package harness

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/gpusoak/gpusoak/harness/internal/across/compare"
	"github.com/gpusoak/gpusoak/harness/internal/across/fleet"
	"github.com/gpusoak/gpusoak/harness/internal/across/history"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/record/fleetdir"
	"github.com/gpusoak/gpusoak/harness/internal/record/stored"
	"github.com/gpusoak/gpusoak/harness/result"
)

// Compare says what got worse from one run or fleet to another. Each path is
// whatever Judge or JudgeFleet opens, or a result.json. Records are judged afresh,
// so that the same rules apply to both sides. Beside a fleet, a run is a fleet of one.
func Compare(oldPath, newPath string) (*result.Comparison, error) {
	before, oldErr := loadEntry(oldPath)
	after, newErr := loadEntry(newPath)
	if err := errors.Join(oldErr, newErr); err != nil {
		return nil, err
	}
	if before.Fleet == nil && after.Fleet == nil {
		return compare.Runs(before, after), nil
	}
	for _, e := range []*result.Entry{&before, &after} {
		if e.Fleet != nil {
			continue
		}
		if e.Result.Run == nil || e.Result.Node == nil {
			return nil, fmt.Errorf("%s is an analysis of logs, which cannot be compared with a fleet", e.Path)
		}
		only := fleet.Member{Name: cmp.Or(e.Result.Node.Host, e.Path), Result: fleet.Brief(e.Result)}
		e.Fleet = fleet.Of([]fleet.Member{only})
	}
	return fleet.Compare(before, after), nil
}

// CompareFixed is Compare for two runs, with a stricter verdict. It passes only if something failed in
// the old run, the new run would have shown all of that and does not, and nothing got worse.
// Only the findings that chosen takes count, with the new run's validity. A nil chosen takes all.
func CompareFixed(oldPath, newPath string, chosen func(result.Finding) bool) (*result.Comparison, error) {
	before, oldErr := loadEntry(oldPath)
	after, newErr := loadEntry(newPath)
	if err := errors.Join(oldErr, newErr); err != nil {
		return nil, err
	}
	for _, e := range []result.Entry{before, after} {
		if e.Fleet != nil {
			return nil, fmt.Errorf("%s is a fleet, and a fix is shown between two runs: "+
				"name the run of a node that failed, and that node's new run", e.Path)
		}
	}
	return compare.Fixed(before, after, chosen), nil
}

// loadEntry gives an entry with either a result or a fleet.
func loadEntry(path string) (e result.Entry, err error) {
	e.Path = path
	if fleetdir.Is(path) {
		e.Fleet, err = JudgeFleet(path, JudgeOptions{})
		return e, err
	}
	decodeEither := func(data []byte) (*result.Result, error) {
		r, err := stored.Result(data)
		if errors.Is(err, stored.ErrFleet) {
			e.Fleet, err = stored.Fleet(data)
		}
		return r, err
	}
	e.Result, err = loadResult(path, decodeEither, JudgeOptions{})
	return e, err
}

// History says whether the newest of the runs is worse than those before. Runs
// are named as for Compare, but the stored result of a run that has ended is used as it is.
// If only some can be read, there is both a history that cannot pass and an error.
func History(paths []string) (*result.History, error) {
	results := make([]*result.Result, len(paths))
	errs := make([]error, len(paths))
	forEachRun(len(paths), func(i int) { results[i], errs[i] = loadForHistory(paths[i]) })

	var entries []result.Entry
	var unread []history.Unread
	for i, path := range paths {
		if errs[i] != nil {
			unread = append(unread, history.Unread{Path: path, Err: errs[i]})
		} else {
			entries = append(entries, result.Entry{Path: path, Result: results[i]})
		}
	}
	if len(entries) == 0 {
		return nil, errors.Join(append(errs, errors.New("there is no run to make a history of"))...)
	}
	return history.Of(entries, unread), errors.Join(errs...)
}

// loadForHistory leaves out a run's series, phases and events, so that years of runs fit in memory.
func loadForHistory(path string) (*result.Result, error) {
	if r := finalStoredResult(path); r != nil {
		return r, nil
	}
	r, err := loadResult(path, stored.Brief, JudgeOptions{})
	if err != nil {
		return nil, err
	}
	if history.Started(r).IsZero() {
		return nil, fmt.Errorf("%s has no date, so it has no place in a history: use gpusoak compare", path)
	}
	if r.Run != nil {
		r.Series = nil
		r.Phases = nil
		r.Events = nil
	}
	return r, nil
}

// finalStoredResult is the result that was saved when the run in dir ended. It is nil if that
// is missing, damaged or from before the end, which only costs the time to judge the record.
func finalStoredResult(dir string) *result.Result {
	recorded, err := record.Open(dir)
	if err != nil || recorded.Live {
		return nil
	}
	r, err := loadResult(storedResultPath(dir), stored.Brief, JudgeOptions{})
	if err != nil || r.Provisional || !history.Started(r).Equal(recorded.Header.Started) {
		return nil
	}
	return r
}

// Matrix tabulates one scenario's runs on several driver versions. The runs are in the order
// of the versions, and may be fewer: a version that was never reached is inconclusive.
func Matrix(scenario string, versions []string, runs []result.Entry) *result.Matrix {
	return compare.Matrix(scenario, versions, runs)
}
