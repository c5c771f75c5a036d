package harness

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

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
// so that both sides are held to the same rules. Beside a fleet, a run is a fleet of one.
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
		switch r := e.Result; {
		case r == nil:
		case r.Run == nil || r.Node == nil:
			return nil, fmt.Errorf("%s is an analysis of logs, which cannot be compared with a fleet", e.Path)
		default:
			e.Fleet = fleet.Of([]fleet.Member{{Name: cmp.Or(r.Node.Host, e.Path), Result: fleet.Brief(r)}})
		}
	}
	return fleet.Compare(before, after), nil
}

func loadEntry(path string) (e result.Entry, err error) {
	if e.Path = path; fleetdir.Is(path) {
		e.Fleet, err = JudgeFleet(path, JudgeOptions{})
		return e, err
	}
	e.Result, err = loadResult(path, func(data []byte) (*result.Result, error) {
		r, err := stored.Result(data)
		if errors.Is(err, stored.ErrFleet) {
			e.Fleet, err = stored.Fleet(data)
		}
		return r, err
	}, JudgeOptions{})
	return e, err
}

// History says whether the newest of the runs is worse than those before. Runs
// are named as for Compare, but a run that has ended is taken at its stored result. If
// only some can be read, there is both a history that cannot pass and an error.
func History(paths []string) (*result.History, error) {
	results, errs := make([]*result.Result, len(paths)), make([]error, len(paths))
	eachRun(len(paths), func(i int) { results[i], errs[i] = loadBrief(paths[i]) })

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

// Matrix tabulates one scenario's runs, which were on the first of the driver
// versions, in order. A version that was never reached is inconclusive.
func Matrix(scenario string, versions []string, runs []result.Entry) *result.Matrix {
	return compare.Matrix(scenario, versions, runs)
}

func storedResultPath(dir string) string { return filepath.Join(dir, "result.json") }

func loadBrief(path string) (*result.Result, error) {
	if run, err := record.Open(path); err == nil && !run.Live {
		// A stored result that is missing, damaged or from before the end only costs time.
		if r, err := loadResult(storedResultPath(path), stored.Brief, JudgeOptions{}); err == nil && !r.Provisional && history.Started(r).Equal(run.Header.Started) {
			return r, nil
		}
	}
	r, err := loadResult(path, stored.Brief, JudgeOptions{})
	switch {
	case err != nil:
		return nil, err
	case history.Started(r).IsZero():
		return nil, fmt.Errorf("%s has no date, so it has no place in a history: use gpusoak compare", path)
	case r.Run != nil:
		r.Series, r.Phases, r.Events = nil, nil, nil
	}
	return r, nil
}

func loadResult(path string, decode func([]byte) (*result.Result, error), options JudgeOptions) (*result.Result, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.IsDir() {
		// What analyze saves has a result and no record.
		_, noRecord := os.Stat(filepath.Join(path, record.HeaderFile))
		if _, noResult := os.Stat(storedResultPath(path)); noRecord != nil && noResult == nil {
			return loadResult(storedResultPath(path), decode, options)
		}
		return Judge(path, options)
	}
	content := bufio.NewReader(file)
	if start, _ := content.Peek(content.Size()); !bytes.HasPrefix(bytes.TrimSpace(start), []byte("{")) {
		r, err := Judge(path, options)
		if err != nil {
			return nil, fmt.Errorf("%w (nor is it a result.json)", err)
		}
		return r, nil
	}
	data, err := io.ReadAll(content)
	if err != nil {
		return nil, err
	}
	r, err := decode(data)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	return r, nil
}
