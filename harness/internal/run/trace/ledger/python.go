package ledger

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
)

// PythonSuffix follows a ledger's name in that of the file to which native/src/snapshot.py adds a line of JSON.
const PythonSuffix = ".python"

// longestSnapshot has room for the most sites, all at once.
const longestSnapshot = 256 << 20

// Snapshot is what tracemalloc has seen since the snapshot before.
type Snapshot struct {
	Stacks []PythonStack `json:"stacks"`
	// Changed has a site, its bytes and its blocks.
	Changed [][3]int64 `json:"changed"`
	// Own has the program's own files, and its folders with a slash at the end. It comes with new stacks.
	Own []string `json:"own"`
	// Tracer is the bytes of tracemalloc's tables.
	Tracer int64 `json:"tracer"`
	Full   bool  `json:"full"`
}

// PythonStack has the innermost frame first.
type PythonStack struct {
	Site   int `json:"site"`
	Frames []struct {
		File string `json:"file"`
		Line int    `json:"line"`
	} `json:"frames"`
}

// HasPython reports whether the program is a Python interpreter that answers, or may yet.
func (l *Ledger) HasPython() bool { return l.header.Python == pythonReady }

// PythonFailed reports whether it is one that cannot be traced.
func (l *Ledger) PythonFailed() bool { return l.header.Python == pythonFailed }

// PythonAnswered reports whether the snapshot for a request has been written.
func (l *Ledger) PythonAnswered(request uint32) bool {
	return l.header.PythonAnswered >= uint64(request)
}

// Snapshots gives those that have been written whole since the last call.
func (l *Ledger) Snapshots() ([]Snapshot, error) {
	file, err := openRegular(l.file.Name() + PythonSuffix)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.NewSectionReader(file, l.pythonRead, longestSnapshot))
	if err != nil {
		return nil, err
	}
	var snapshots []Snapshot
	for line := range bytes.Lines(text[:bytes.LastIndexByte(text, '\n')+1]) {
		var snapshot Snapshot
		if err := json.Unmarshal(line, &snapshot); err != nil {
			return nil, fmt.Errorf("a snapshot is damaged: %w", err)
		}
		snapshots = append(snapshots, snapshot)
		l.pythonRead += int64(len(line))
	}
	return snapshots, nil
}
