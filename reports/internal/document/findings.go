package document

import (
	"cmp"
	"slices"

	"github.com/gpusoak/gpusoak/harness/result"
)

// byUrgency returns the findings by status, and otherwise in the order given.
func byUrgency(findings []result.Finding) []result.Finding {
	return slices.SortedStableFunc(slices.Values(findings), func(a, b result.Finding) int {
		return cmp.Compare(findingStatus(a), findingStatus(b))
	})
}

// withStatus returns the findings that have one of the statuses, by urgency.
func withStatus(findings []result.Finding, statuses ...Status) []result.Finding {
	return slices.DeleteFunc(byUrgency(findings), func(f result.Finding) bool {
		return !slices.Contains(statuses, findingStatus(f))
	})
}

// open returns the findings that need the reader's attention.
func (r run) open() []result.Finding {
	return withStatus(r.Findings, Fail, Inconclusive, Accepted)
}

// findingTitle is as in "leak: exporter memory".
func findingTitle(f result.Finding) string {
	return join(": ", f.Check, subjectMetric(f.Subject, f.Metric))
}

// tally is as in "1 failed, 12 passed".
func tally(findings []result.Finding) string {
	var counts statusCounts
	for _, f := range findings {
		counts[findingStatus(f)]++
	}
	return cmp.Or(counts.String(), "no findings")
}

// newFinding is a finding's words, under a title.
func newFinding(f result.Finding, title string) Finding {
	status := findingStatus(f)
	return Finding{
		Status:   status,
		Label:    status.String(),
		Title:    title,
		Check:    f.Check,
		Summary:  f.Summary,
		Details:  f.Details,
		Accepted: f.Accepted,
		Next:     f.Next,
	}
}

// withEvidence gives each finding its figures, its rule and its chart.
func (r run) withEvidence(findings []result.Finding) []Finding {
	items := make([]Finding, len(findings))
	for i, f := range findings {
		item := newFinding(f, join(" in ", findingTitle(f), fileLabel(r.Result, f.Source)))
		item.Figures = figures(f)
		item.HasRate = f.PerHour != nil
		item.Rule = f.Rule
		item.ChartID = r.charts.ids[findingKey(f)]
		item.LikePrevious = i > 0 && items[i-1].Status == item.Status && items[i-1].Check == item.Check
		items[i] = item
	}
	return items
}

func (r run) openFindings() Block {
	open := r.open()
	if r.format == HTML {
		// A page has them all, since each may have a chart that refers to it.
		return Findings{Items: r.withEvidence(open), WithEvidence: true, Unread: unreadFiles(r.Result)}
	}
	return Findings{Items: r.withEvidence(open[:min(len(open), r.most.findings)]), WithEvidence: true}
}

// moreFindings gives a row to each open finding that was not written out in full.
func (r run) moreFindings() Block {
	open := r.open()
	return r.findingTable("More findings", open[min(len(open), r.most.findings):])
}

func (r run) findingTable(title string, findings []result.Finding) Table {
	t := newTable(title,
		textColumn("Status"), textColumn("Check"), textColumn("File"),
		textColumn("Summary"), textColumn("Accepted because"))
	for _, f := range findings {
		t.add(findingStatus(f).String(), f.Check, fileLabel(r.Result, f.Source), f.Summary, f.Accepted)
	}
	return t
}

func (r run) settledFindings() Block {
	findings := withStatus(r.Findings, Advisory, Pass)
	settled := Settled{Tally: tally(findings), Expanded: len(r.open()) == 0, Items: r.withEvidence(findings)}

	advisory := withStatus(findings, Advisory)
	for _, f := range advisory {
		settled.Advisory = append(settled.Advisory, join(" ", f.Check+":", f.Summary, f.Next))
	}
	passes := r.passes()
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

// passes lists the passing findings in brief. Leak findings come first, a row
// each, since their summaries say what growth is ruled out. Every other check
// gets one row for all its subjects.
func (r run) passes() Table {
	t := newTable("Passed", textColumn("Check"), textColumn("Summary"))
	summary := func(f result.Finding) string { return f.Summary + inParentheses(fileLabel(r.Result, f.Source)) }
	var others []result.Finding
	for _, f := range withStatus(r.Findings, Pass) {
		if f.Check == checkLeak {
			t.add(f.Check, summary(f))
		} else {
			others = append(others, f)
		}
	}
	slices.SortStableFunc(others, func(a, b result.Finding) int { return cmp.Compare(a.Check, b.Check) })
	for _, passed := range groupBy(others, func(f result.Finding) string { return f.Check }) {
		text := summary(passed[0])
		if len(passed) > 1 {
			text = "Holds for " + subjectList(passed) + "."
		}
		t.add(passed[0].Check, text+prefixed(" ", distinctDetails(passed)))
	}
	return t
}

func subjectList(findings []result.Finding) string {
	var subjects []string
	for _, f := range findings {
		subjects = append(subjects, subjectMetric(f.Subject, f.Metric))
	}
	return join(", ", subjects...)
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
