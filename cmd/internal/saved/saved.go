// Package saved writes reports into run and fleet directories, for both commands.
package saved

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports"
)

// The files that users are pointed to.
const (
	ResultFile = "result.json"
	HTMLFile   = "report.html"
)

// Formats gives the format of each report that a run has, by its file's name.
var Formats = map[string]string{ResultFile: "json", "report.txt": "text", HTMLFile: "html"}

// PartialSuffix ends the name of a file that is still being written.
const PartialSuffix = ".partial"

// Fleet stores a fleet as harness.StoreFleet does, and writes its reports and any
// that a node lacks. The fleet is nil only if nothing could be judged.
func Fleet(dir string, nodes []harness.FleetNode) (*result.Fleet, error) {
	f, err := harness.StoreFleet(dir, nodes, func(dir string, r *result.Result) error {
		return Reports(dir, func(w io.Writer, o reports.Options) error { return reports.Write(w, r, o) })
	})
	if f == nil {
		return nil, err
	}
	saveErr := Reports(dir, func(w io.Writer, o reports.Options) error { return reports.WriteFleet(w, f, o) })
	return f, errors.Join(err, saveErr)
}

// Reports writes a report in each of the Formats into a directory.
func Reports(dir string, write func(io.Writer, reports.Options) error) error {
	var all error
	for name, format := range Formats {
		err := replaceFile(filepath.Join(dir, name), func(w io.Writer) error {
			return write(w, reports.Options{Format: format})
		})
		if err != nil {
			all = errors.Join(all, fmt.Errorf("save %s: %w", name, err))
		}
	}
	return all
}

// replaceFile writes under another name and then renames, so that a file that
// was cut short is never taken for a whole one.
func replaceFile(path string, write func(io.Writer) error) error {
	partial := path + PartialSuffix
	os.Remove(partial) // in a run directory from someone else, it could be a link to any file
	file, err := os.Create(partial)
	if err != nil {
		return err
	}
	buffer := bufio.NewWriter(file)
	err = errors.Join(write(buffer), buffer.Flush(), file.Sync(), file.Close())
	if err == nil {
		err = os.Rename(partial, path)
	}
	if err != nil {
		os.Remove(partial)
	}
	return err
}
