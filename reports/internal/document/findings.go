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
		Notes:    f.Notes,
		Accepted: f.Accepted,
		Next:     f.Next,
		Stacks:   shortStacks(f),
	}
}

// withEvidence gives each finding its figures, its rule and its chart.
func (r run) withEvidence(findings []result.Finding) []Finding {
	items := make([]Finding, len(findings))
	for i, f := range findings {
		item := newFinding(f, join(" in ", findingTitle(f), fileLabel(r.Result, f.Source)))
		item.Figures = figures(f, speedOf(r.Result, f.Subject))
		item.HasRate = f.PerHour != nil
		item.Rule = f.Rule
		item.ChartID = r.charts.ids[findingKey(f)]
		item.HeapID = r.heapID(f)
		item.LikePrevious = i > 0 && items[i-1].Status == item.Status && items[i-1].Check == item.Check
		items[i] = item
	}
	return items
}

// writtenInFull is how many of the open findings are. A page has them all, since
// each may have a chart that refers to it.
func (r run) writtenInFull() int {
	if r.format == HTML {
		return len(r.open())
	}
	return min(len(r.open()), r.most.findings)
}

func (r run) openFindings() Block {
	findings := Findings{Items: r.withEvidence(r.open()[:r.writtenInFull()]), WithEvidence: true}
	if r.format == HTML {
		findings.Unread = unreadFiles(r.Result)
	}
	return findings
}

// moreFindings gives a row to each open finding that was not written out in full.
func (r run) moreFindings() Block {
	return r.findingTable("More findings", r.open()[r.writtenInFull():])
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
