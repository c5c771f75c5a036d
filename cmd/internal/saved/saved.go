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

// Fleet is harness.StoreFleet with every report written: those that a node
// lacks, and the fleet's own. The fleet is nil only if nothing could be judged.
func Fleet(dir string, nodes []harness.FleetNode) (*result.Fleet, error) {
	f, err := harness.StoreFleet(dir, nodes, func(dir string, r *result.Result) error {
		return Reports(dir, func(w io.Writer, o reports.Options) error { return reports.Write(w, r, o) })
	})
	if f == nil {
		return nil, err
	}
	return f, errors.Join(err, Reports(dir, func(w io.Writer, o reports.Options) error { return reports.WriteFleet(w, f, o) }))
}

// Reports puts the reports that every run has into a directory.
func Reports(dir string, write func(io.Writer, reports.Options) error) error {
	var all error
	for name, format := range map[string]string{ResultFile: "json", "report.txt": "text", HTMLFile: "html"} {
		// A report that is cut short must not pass for a whole one.
		partial := filepath.Join(dir, name+".partial")
		os.Remove(partial) // in a run from elsewhere, it could be a link to any file
		file, err := os.Create(partial)
		if err == nil {
			buffer := bufio.NewWriter(file)
			err = errors.Join(write(buffer, reports.Options{Format: format}), buffer.Flush(), file.Sync(), file.Close())
		}
		if err == nil {
			err = os.Rename(partial, filepath.Join(dir, name))
		}
		if err != nil {
			os.Remove(partial)
			all = errors.Join(all, fmt.Errorf("save %s: %w", name, err))
		}
	}
	return all
}
