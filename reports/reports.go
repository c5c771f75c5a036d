// Package reports renders a result for people and for pipelines. It shows what
// judging found: it never decides a verdict and never fits a trend.
package reports

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports/internal/data"
	"github.com/gpusoak/gpusoak/reports/internal/markdown"
	"github.com/gpusoak/gpusoak/reports/internal/plain"
	"github.com/gpusoak/gpusoak/reports/internal/text"
	"github.com/gpusoak/gpusoak/reports/internal/web"
)

// Options choose a format and tune it. The zero value gives uncoloured text.
type Options struct {
	Format string // one of Formats; empty is text
	Color  bool   // text: use ANSI colours
	Width  int    // text: terminal columns; zero is 100
	// InconclusiveFails makes an inconclusive finding a JUnit failure, where it
	// would be skipped. Advisory and accepted findings stay skipped.
	InconclusiveFails bool
}

// Formats lists the legal values of Options.Format.
func Formats() []string {
	return []string{"text", "json", "junit", "markdown", "html", "csv"}
}

// Write renders r, which it leaves unchanged. Whatever the names in r hold, they
// come out as harmless text.
func Write(w io.Writer, r *result.Result, o Options) error {
	format := cmp.Or(o.Format, "text")
	// The buffer keeps the first failed write for Flush to return.
	out := bufio.NewWriter(w)
	var err error
	switch format {
	case "text":
		text.Result(text.NewPrinter(out, o.Width, o.Color), plain.Copy(r))
	case "json":
		err = data.JSON(out, r)
	case "junit":
		err = data.JUnit(out, plain.Copy(r), o.InconclusiveFails)
	case "markdown":
		_, err = out.WriteString(markdown.Result(plain.Copy(r)))
	case "html":
		err = web.Result(out, plain.Copy(r))
	case "csv":
		err = data.CSV(out, plain.Copy(r))
	default:
		return fmt.Errorf("write report: unknown format %q; use one of %s", o.Format, strings.Join(Formats(), ", "))
	}
	return finish(out, format, err)
}

func finish(out *bufio.Writer, format string, err error) error {
	if err = cmp.Or(err, out.Flush()); err != nil {
		return fmt.Errorf("write %s report: %w", format, err)
	}
	return nil
}

// Plain makes s one line that is harmless on a terminal. Control characters
// (newlines included), invisible formatting and invalid UTF-8 become visible
// escapes such as \n, \x1b and \u202e. Applying it twice changes nothing more.
func Plain(s string) string {
	return plain.Text(s)
}
