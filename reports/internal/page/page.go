// Package page is what every HTML report shares: a self-contained frame with a
// strict Content-Security-Policy, the styles, tables and charts. It knows
// nothing of what a page is about.
//
// The files in assets/uplot are those of the npm package uplot 1.6.32, unchanged.
package page

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"

	"github.com/gpusoak/gpusoak/reports/internal/digest"
	"github.com/gpusoak/gpusoak/reports/internal/table"
)

//go:embed assets
var assets embed.FS

// Frame is the part of a page that is the same for every kind of report.
type Frame struct {
	Name     string // what the report is of
	Context  string // where and when, in a few words
	Status   digest.Status
	Headline string
	Caveats  []table.Fact
	Links    []Link
	Spans    *Spans // shaded on the charts that ask for it
}

// Link leads from the top of the page to an element.
type Link struct{ ID, Label string }

// Write renders a page. The template source body is executed with content, and
// may use the templates of assets/parts.html: badge, facts, table and charts.
func Write[T any](w io.Writer, frame Frame, body string, content T) error {
	// Parsed for each page and not at start-up, which every worker process would pay for.
	t, err := template.New("frame.html").Funcs(template.FuncMap{"whole": digest.Whole, "status": digest.StatusNamed, "href": table.Href}).ParseFS(assets, "assets/*.html")
	if err != nil {
		return err
	}
	if _, err := t.New("body").Parse(body); err != nil {
		return err
	}
	style := concatenate("uplot/uPlot.min.css", "page.css", "charts.css")
	script := concatenate("uplot/uPlot.iife.min.js", "units.js", "overlays.js", "charts.js")
	return t.Execute(w, struct {
		Frame
		Policy  string
		Style   template.CSS
		Script  template.JS
		Licence string
		Content T
	}{frame, policy(style, script), template.CSS(style), template.JS(script), concatenate("uplot/LICENSE"), content})
}

// policy lets the page run its own style and script, and load nothing.
func policy(style, script string) string {
	return fmt.Sprintf("default-src 'none'; style-src '%s'; script-src '%s'; img-src data:; base-uri 'none'; form-action 'none'",
		hash(style), hash(script))
}

func hash(source string) string {
	sum := sha256.Sum256([]byte(source))
	return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}

func concatenate(names ...string) string {
	var all []byte
	for _, name := range names {
		content, err := assets.ReadFile("assets/" + name)
		if err != nil {
			panic(err) // the names are constants, and the files are in the binary
		}
		all = append(append(all, content...), '\n')
	}
	return string(all)
}
