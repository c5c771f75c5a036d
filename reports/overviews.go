package reports

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports/internal/data"
	"github.com/gpusoak/gpusoak/reports/internal/digest"
	"github.com/gpusoak/gpusoak/reports/internal/markdown"
	"github.com/gpusoak/gpusoak/reports/internal/plain"
	"github.com/gpusoak/gpusoak/reports/internal/text"
	"github.com/gpusoak/gpusoak/reports/internal/web"
)

// recentRuns is how many runs a history lists outside HTML and JSON: the newest,
// and two weeks of nights before it.
const recentRuns = 15

// listedNodes is how many rows a fleet's tables have outside HTML and JSON.
const listedNodes = 20

// OverviewFormats lists the formats of a comparison, a history, a matrix and a
// fleet: all but csv, which holds the samples of one run.
func OverviewFormats() []string {
	return slices.DeleteFunc(Formats(), func(format string) bool { return format == "csv" })
}

// WriteComparison is Write for a comparison.
func WriteComparison(w io.Writer, c *result.Comparison, o Options) error {
	return writeOverview(w, c, o, digest.Comparison, web.Comparison)
}

// WriteHistory is Write for a history.
func WriteHistory(w io.Writer, h *result.History, o Options) error {
	return writeOverview(w, h, o, func(h *result.History) digest.Overview { return digest.History(h, recentRuns) }, web.History)
}

// WriteMatrix is Write for a matrix.
func WriteMatrix(w io.Writer, m *result.Matrix, o Options) error {
	return writeOverview(w, m, o, digest.Matrix, web.Matrix)
}

// WriteFleet is Write for a fleet. Its links to the nodes' reports hold where
// the nodes' paths do: for a fleet directory, in that directory.
func WriteFleet(w io.Writer, f *result.Fleet, o Options) error {
	return writeOverview(w, f, o, func(f *result.Fleet) digest.Overview { return digest.Fleet(f, listedNodes) }, web.Fleet)
}

func writeOverview[T any](w io.Writer, v *T, o Options, word func(*T) digest.Overview, page func(io.Writer, *T) error) error {
	format, out := cmp.Or(o.Format, "text"), bufio.NewWriter(w)
	var err error
	switch format {
	case "text":
		text.Overview(text.NewPrinter(out, o.Width, o.Color), word(plain.Copy(v)))
	case "json":
		err = data.JSON(out, v)
	case "junit":
		err = data.OverviewJUnit(out, word(plain.Copy(v)), o.InconclusiveFails)
	case "markdown":
		_, err = out.WriteString(markdown.Overview(word(plain.Copy(v))))
	case "html":
		err = page(out, plain.Copy(v))
	default:
		return fmt.Errorf("write report: several runs have no format %q; use one of %s", o.Format, strings.Join(OverviewFormats(), ", "))
	}
	return finish(out, format, err)
}
