package document

import (
	"cmp"

	"github.com/gpusoak/gpusoak/harness/result"
)

// comparedSites sets each site's old growth or size beside its new one.
func comparedSites(pairs []result.SitePair) Table {
	t := newTable("Allocation sites",
		textColumn("Agent"), textColumn("Site"), Column{Name: "Heap", Optional: true},
		textColumn("Old"), textColumn("New"), textColumn("Change"))
	t.Note = "Sites are matched by heap, function and file name. A dash is one that the run does not list."
	for _, p := range pairs {
		site := cmp.Or(p.New, p.Old)
		if site != nil {
			t.add(p.Subject, SiteName(*site), site.Heap, siteCell(p.Old), siteCell(p.New), directionLabel(p.Direction))
		}
	}
	return t
}

func siteCell(s *result.Site) string {
	switch {
	case s == nil:
		return missing
	case s.PerHour == nil:
		return "cache of " + size(s.Bytes)
	case s.Verdict == result.Fail:
		return siteGrowth(*s)
	case s.Verdict == result.Pass:
		return siteGrowth(*s) + " (within the budget)"
	}
	return siteGrowth(*s) + " (not settled)"
}

// directionLabel is empty for what did not change.
func directionLabel(direction result.Direction) string {
	for _, shown := range directions {
		if shown.direction == direction && direction != result.Same {
			return shown.label
		}
	}
	return ""
}
