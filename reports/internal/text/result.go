package text

import (
	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports/internal/digest"
)

// Enough rows to see a pattern, and few enough to paste.
const (
	mostEvents  = 12
	mostHolders = 40
)

// findingIndent lines a finding's text up after the label "FAIL".
const findingIndent = 6

// Result writes the summary of a run or an analysis. The verdict comes first,
// and again last because a long report scrolls.
func Result(p *Printer, r *result.Result) {
	status := digest.OfVerdict(r.Verdict)
	p.Hang(0, StyleOf(status), status.Label()+"  ", digest.Headline(r))
	p.Facts(StyleOf(digest.Inconclusive), digest.Caveats(r))
	if facts := digest.Facts(r); len(facts) > 0 {
		p.Line("")
		p.Facts(Faint, facts)
	}
	sources(p, r)
	for _, f := range digest.With(r.Findings, digest.Fail, digest.Inconclusive, digest.Accepted) {
		finding(p, r, f)
	}
	briefs(p, r)
	p.Table(digest.Sparklines(r, min(max(p.width/5, 8), 20)))
	p.Table(digest.Namespaces(r))
	p.Table(digest.Holders(r).Head(mostHolders))
	p.Table(digest.Events(r, mostEvents))
	if r.Run != nil && r.Run.Rerun != "" {
		p.Heading("Run it again")
		p.Line("  " + r.Run.Rerun) // a wrapped command would not paste
	}
	p.Line("")
	// Never wrapped, so that tail -1 gives all of it.
	p.Line(p.Paint(StyleOf(status), status.Label()) + "  " + digest.Headline(r))
}

func sources(p *Printer, r *result.Result) {
	if len(r.Sources) > 0 {
		p.Heading("Files")
	}
	for _, s := range r.Sources {
		p.Hang(2, Normal, "", s.Name+": "+digest.Reading(s))
		for _, note := range s.Notes {
			p.Hang(4, Normal, "- ", note)
		}
	}
}

func finding(p *Printer, r *result.Result, f result.Finding) {
	status := digest.Of(f)
	p.Line("")
	p.Hang(0, StyleOf(status), status.Label()+"  ", digest.Join(" in ", digest.Title(f), digest.Origin(r, f.Source)))
	explain(p, f)
}

func explain(p *Printer, f result.Finding) {
	p.Hang(findingIndent, Normal, "", f.Summary)
	for _, detail := range f.Details {
		p.Hang(findingIndent, Normal, "- ", detail)
	}
	if f.Accepted != "" {
		p.Hang(findingIndent, Bold, "Accepted: ", f.Accepted)
	}
	if f.Next != "" {
		p.Hang(findingIndent, Bold, "Next: ", f.Next)
	}
}

// briefs lists the findings that need no action.
func briefs(p *Printer, r *result.Result) {
	if advisory := digest.With(r.Findings, digest.Advisory); len(advisory) > 0 {
		p.Line("")
		p.Hang(0, StyleOf(digest.Advisory), digest.Advisory.Label()+"  ", "inconclusive, with no effect on the verdict")
		for _, f := range advisory {
			p.Hang(findingIndent-2, Normal, "- ", digest.Join(" ", f.Check+":", f.Summary, f.Next))
		}
	}
	for i, pass := range digest.Passes(r) {
		if i == 0 {
			p.Line("")
		}
		p.Hang(0, StyleOf(digest.Pass), digest.Pass.Label()+"  ", pass.Check+": "+pass.Text)
	}
}
