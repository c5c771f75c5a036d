package main_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/zstd"
	. "github.com/onsi/gomega"
)

// row has the parts of a record's line that these specs look at. Only one is ever set.
type row struct {
	Phase    struct{ Stage, Name string }
	Worker   workerRow
	Scrape   struct{ Error string }
	Observer struct{ Life int }
	Figures  figuresRow
}

type workerRow struct {
	ID, PID          int
	State, GPU, Exit string
	Bytes            float64
	Elapsed, Spun    float64 // milliseconds
}

type figuresRow struct {
	Agent       int
	Utilization bool
	Values      []figure
}

type figure struct {
	PID   int
	Value float64
}

// readPlain reads a file of a run directory, and decompresses it if need be.
func readPlain(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil || filepath.Ext(path) != ".zst" {
		return data, err
	}
	decoder, err := zstd.NewReader(nil)
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	return decoder.DecodeAll(data, nil)
}

// readRows reads the first segment of a record, which is all of a short run. The run may still be going.
func readRows(dir string) ([]row, error) {
	segment := filepath.Join(dir, "rows-000001.jsonl")
	data, err := readPlain(segment)
	if errors.Is(err, fs.ErrNotExist) {
		data, err = readPlain(segment + ".zst")
	}
	if err != nil {
		return nil, err
	}
	var rows []row
	for line := range bytes.Lines(data) {
		if !bytes.HasSuffix(line, []byte("\n")) {
			break // it is being written
		}
		var r row
		if err := json.Unmarshal(line, &r); err != nil {
			return nil, err
		}
		rows = append(rows, r)
	}
	return rows, nil
}

// workersThat gives the rows of workers in one state: started, ready, running, stopping or ended.
func workersThat(state string, rows []row) []workerRow {
	var workers []workerRow
	for _, r := range rows {
		if r.Worker.State == state {
			workers = append(workers, r.Worker)
		}
	}
	return workers
}

// haveWorkers matches rows in which at least that many workers reach the state.
func haveWorkers(state string, count int) OmegaMatcher {
	counted := func(rows []row) int { return len(workersThat(state, rows)) }
	return WithTransform(counted, BeNumerically(">=", count))
}
