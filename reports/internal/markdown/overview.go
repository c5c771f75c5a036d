package markdown

import (
	"strings"

	"github.com/gpusoak/gpusoak/reports/internal/digest"
	"github.com/gpusoak/gpusoak/reports/internal/table"
)

// Overview is a report about several runs.
func Overview(o digest.Overview) string {
	var d Document
	d.Block("## gpusoak " + o.Status.Label() + ": " + Escape(o.Name))
	d.Block("**" + Escape(o.Headline()) + "**")
	d.Facts("> - ", o.Caveats)
	d.Facts("- ", o.Facts)
	for _, t := range o.Lead {
		d.Table(t, mostRows)
	}
	more := table.Table{Title: "More findings", Columns: []table.Column{table.Words("Status"), table.Words("Finding"), table.Words("Summary")}}
	for i, item := range o.Shown() {
		if i < mostFindings {
			d.Block("### " + strings.ToUpper(item.Label) + " " + Escape(item.Title) + explain(item.Finding))
		} else {
			more.Add(item.Label, item.Title, item.Summary)
		}
	}
	for _, t := range append([]table.Table{more}, o.Tables...) {
		d.Table(t, mostRows)
	}
	return d.String()
}
