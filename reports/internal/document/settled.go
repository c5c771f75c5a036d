package document

import (
	"slices"

	"github.com/gpusoak/gpusoak/harness/result"
)

// settledFindings is the advisory findings and the passes. Those that are not routine
// get a line, and the rest are counted. A page also holds them all, behind a click.
func (r run) settledFindings() Block {
	findings := withStatus(r.Findings, Advisory, Pass)
	settled := Settled{Tally: tally(findings), Expanded: r.verbose, Items: r.withEvidence(findings)}

	passes := newTable("Passed", textColumn("Check"), textColumn("Summary"))
	var advisory []result.Finding
	if r.verbose {
		advisory = withStatus(findings, Advisory)
		for _, f := range withStatus(findings, Pass) {
			passes.add(f.Check, r.inFull(f))
		}
	} else {
		settled.Folded = "--verbose shows the routine results in full" + inParentheses(settled.Tally) + "."
		for _, same := range r.passesWorthALine() {
			passes.add(same[0].Check, passLine(same))
		}
	}

	for _, f := range advisory {
		settled.Advisory = append(settled.Advisory, f.Check+": "+r.inFull(f))
	}
	for _, row := range passes.Rows {
		settled.Passes = append(settled.Passes, row[0]+": "+row[1])
	}
	for _, t := range []Table{r.findingTable("Inconclusive, with no effect on the verdict", advisory), passes} {
		if !t.empty() {
			settled.Tables = append(settled.Tables, t.head(r.most.rows))
		}
	}
	return settled
}

// inFull is a finding's sentences in one paragraph, but for its notes, which have their own place.
func (r run) inFull(f result.Finding) string {
	summary := f.Summary + inParentheses(fileLabel(r.Result, f.Source))
	return join(" ", summary, join(" ", f.Details...), f.Next)
}

// passesWorthALine groups by check the passes that answer what the run was made to ask. Beside
// an open finding only those with more to say are left, so that they do not bury it.
func (r run) passesWorthALine() [][]result.Finding {
	routineChecks := []string{checkLeak, checkAgentAlive, checkAgentLimit, checkAgentPage, checkRunValid}
	if len(r.byAgent) > 0 {
		routineChecks = append(routineChecks, checkDriverHealth)
	}
	anyOpen := len(r.open()) > 0
	passes := slices.DeleteFunc(withStatus(r.Findings, Pass), func(f result.Finding) bool {
		return slices.Contains(routineChecks, f.Check) || anyOpen && len(f.Details) == 0
	})
	return groupBy(passes, func(f result.Finding) string { return f.Check })
}

// passLine quotes one pass of a check, the first with details if any has them, and names the other subjects.
func passLine(same []result.Finding) string {
	quoted := max(0, slices.IndexFunc(same, func(f result.Finding) bool { return len(f.Details) > 0 }))
	var others []string
	for i, f := range same {
		if i != quoted {
			others = append(others, f.Subject)
		}
	}
	likewise := textIf(len(others) > 0, "It also passes for "+some(others)+".")
	return join(" ", same[quoted].Summary, distinctDetails(same), likewise)
}

// distinctDetails runs the findings' details together, each once.
func distinctDetails(findings []result.Finding) string {
	var details []string
	for _, f := range findings {
		for _, detail := range f.Details {
			if !slices.Contains(details, detail) {
				details = append(details, detail)
			}
		}
	}
	return join(" ", details...)
}
