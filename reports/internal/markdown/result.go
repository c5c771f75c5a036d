package markdown

import (
	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports/internal/digest"
	"github.com/gpusoak/gpusoak/reports/internal/table"
)

// These keep one long section from using the room of the others.
const (
	mostFindings = 30 // written out in full; later ones get a row of a table
	mostRows     = 60
	mostEvents   = 20
	mostCommand  = 4000 // bytes; a command that was cut short could do harm
	sparkCells   = 16
)

// Result is the report of a run or an analysis.
func Result(r *result.Result) string {
	var d Document
	d.Block("## gpusoak " + digest.OfVerdict(r.Verdict).Label() + ": " + Escape(digest.Name(r)))
	d.Block("**" + Escape(digest.Headline(r)) + "**")
	d.Facts("> - ", digest.Caveats(r))
	d.Facts("- ", digest.Facts(r))

	open := digest.With(r.Findings, digest.Fail, digest.Inconclusive, digest.Accepted)
	full := min(len(open), mostFindings)
	for _, f := range open[:full] {
		d.Block(finding(r, f))
	}
	d.Table(findingTable("More findings", r, open[full:]), mostRows)
	if r.Run != nil && r.Run.Rerun != "" && len(r.Run.Rerun) <= mostCommand {
		d.Block("### Run it again\n\n" + Command(r.Run.Rerun))
	}
	d.Table(digest.Sources(r), mostRows)
	d.Table(digest.Namespaces(r), mostRows)
	d.Table(digest.Holders(r), mostRows)
	d.Table(findingTable("Inconclusive, with no effect on the verdict", r, digest.With(r.Findings, digest.Advisory)), mostRows)
	d.Table(passes(r), mostRows)
	d.Table(digest.Sparklines(r, sparkCells), mostRows)
	d.Table(digest.Events(r, mostEvents), mostEvents)
	return d.String()
}

func finding(r *result.Result, f result.Finding) string {
	return "### " + digest.Of(f).Label() + " " + Escape(digest.Join(" in ", digest.Title(f), digest.Origin(r, f.Source))) + explain(f)
}

// explain is what follows a finding's heading.
func explain(f result.Finding) string {
	markup := "\n\n" + Escape(f.Summary) + "\n\n"
	for _, detail := range f.Details {
		markup += "- " + Escape(detail) + "\n"
	}
	if f.Accepted != "" {
		markup += "- **Accepted:** " + Escape(f.Accepted) + "\n"
	}
	if f.Next != "" {
		markup += "- **Next:** " + Escape(f.Next) + "\n"
	}
	return markup
}

func findingTable(title string, r *result.Result, findings []result.Finding) table.Table {
	t := table.Table{Title: title, Columns: []table.Column{
		table.Words("Status"), table.Words("Check"), table.Words("File"), table.Words("Summary"), table.Words("Accepted because"),
	}}
	for _, f := range findings {
		t.Add(digest.Of(f).String(), f.Check, digest.Origin(r, f.Source), f.Summary, f.Accepted)
	}
	return t
}

func passes(r *result.Result) table.Table {
	t := table.Table{Title: "Passed", Columns: []table.Column{table.Words("Check"), table.Words("Summary")}}
	for _, pass := range digest.Passes(r) {
		t.Add(pass.Check, pass.Text)
	}
	return t
}
