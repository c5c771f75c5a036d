package main

import (
	"fmt"
	"io"
	"os"

	"github.com/gpusoak/gpusoak/cmd/internal/cli"
	"github.com/gpusoak/gpusoak/cmd/internal/saved"
	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports"
)

const (
	resultFile = saved.ResultFile
	htmlFile   = saved.HTMLFile
)

type output = cli.Output

// renderer writes a report of any kind.
type renderer func(io.Writer, reports.Options) error

func rendererOf(r *result.Result) renderer {
	return func(w io.Writer, o reports.Options) error { return reports.Write(w, r, o) }
}

// print writes a report to standard output and sets the exit code.
func (a *app) print(o *output, verdict result.Verdict, write renderer) error {
	a.exit = o.Code(verdict)
	return o.Print(a.stdout, write)
}

// save puts the reports that every run has into a directory.
func save(dir string, write renderer) error { return saved.Reports(dir, write) }

// makeEmptyDir readies the directory of --out.
func makeEmptyDir(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err == nil && len(entries) > 0 {
		err = fmt.Errorf("directory %s is not empty: name a new or empty one with --out", dir)
	}
	return err
}
