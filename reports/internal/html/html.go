// Package html draws a document as one self-contained page.
package html

import (
	"embed"
	"html/template"
	"io"
	"reflect"
	"strings"

	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports/internal/document"
	"github.com/gpusoak/gpusoak/reports/internal/page"
)

//go:embed *.html
var templates embed.FS

// frame is what frame.html is executed with.
type frame struct {
	document.Document
	page.Assets
	Spans     *spans
	SizeNames []string
}

// Write draws d.
func Write(w io.Writer, d document.Document) error {
	// Parsed for each page and not at start-up, which every worker process would pay for.
	t := template.New("frame.html")
	t.Funcs(template.FuncMap{
		"whole":  document.Whole,
		"status": document.StatusNamed,
		"href":   document.Href,
		"draw":   func(block document.Block) (template.HTML, error) { return draw(t, block) },
	})
	if _, err := t.ParseFS(templates, "*.html"); err != nil {
		return err
	}
	return t.Execute(w, frame{Document: d, Assets: page.Load(), Spans: spansOf(d.Phases), SizeNames: sizeNames()})
}

// draw executes the template that is named after the block's type. That escapes
// the block's text, so what it gives is safe to insert as it is.
func draw(t *template.Template, block document.Block) (template.HTML, error) {
	var out strings.Builder
	err := t.ExecuteTemplate(&out, reflect.TypeOf(block).Name(), block)
	return template.HTML(out.String()), err
}

// sizeNames lists "B", "KiB" and so on, for as many powers of 1024 as have a name of
// their own. The script labels its axes with them, so that charts and text agree.
func sizeNames() []string {
	var names []string
	for bytes := 1.0; ; bytes *= 1024 {
		name, isOne := strings.CutPrefix(result.Unit("bytes").Format(bytes), "1 ")
		if !isOne {
			return names
		}
		names = append(names, name)
	}
}
