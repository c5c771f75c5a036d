package text

import (
	"strings"

	"github.com/gpusoak/gpusoak/reports/internal/digest"
)

// Overview writes a report about several runs, with the verdict first and last.
func Overview(p *Printer, o digest.Overview) {
	p.Hang(0, StyleOf(o.Status), o.Status.Label()+"  ", o.Headline())
	p.Facts(StyleOf(digest.Inconclusive), o.Caveats)
	if len(o.Facts) > 0 {
		p.Line("")
		p.Facts(Faint, o.Facts)
	}
	for _, t := range o.Lead {
		p.Table(t)
	}
	for _, item := range o.Shown() {
		p.Line("")
		p.Hang(0, StyleOf(item.Status), strings.ToUpper(item.Label)+"  ", item.Title)
		explain(p, item.Finding)
	}
	for _, t := range o.Tables {
		p.Table(t)
	}
	p.Line("")
	p.Line(p.Paint(StyleOf(o.Status), o.Status.Label()) + "  " + o.Headline())
}
