package compare

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

// longestFunction, in characters, keeps a C++ template from filling a sentence.
const longestFunction = 120

// siteKey is what stays the same of a site from one build to the next.
type siteKey struct{ heap, function, file string }

func siteKeyOf(s result.Site) siteKey { return siteKey{s.Heap, s.Function, path.Base(s.File)} }

func siteName(s *result.Site) string {
	function := words.Cut(s.Function, longestFunction)
	if s.File == "" {
		return function
	}
	return function + " in " + path.Base(s.File)
}

// siteRank orders the sites of one key: a leak, growth that may stop, growth within the budget, and a cache.
func siteRank(s result.Site) int {
	if s.PerHour == nil {
		return 0
	}
	return 1 + slices.Index([]result.Verdict{result.Pass, result.Inconclusive, result.Fail}, s.Verdict)
}

// mergedSites has one site for each key, which is the sum of those of its highest rank.
func mergedSites(f *result.Finding) []result.Site {
	var merged []result.Site
	for _, s := range slices.Concat(f.Sites, f.Caches) {
		s.Seconds = []float64{}
		s.Values = []float64{}
		same := findSite(merged, s)
		switch {
		case same == nil:
			merged = append(merged, s)
		case siteRank(s) > siteRank(*same):
			*same = s
		case siteRank(s) == siteRank(*same):
			addSite(same, s)
		}
	}
	return merged
}

// findSite is nil if no site has the key of like.
func findSite(sites []result.Site, like result.Site) *result.Site {
	at := slices.IndexFunc(sites, func(s result.Site) bool { return siteKeyOf(s) == siteKeyOf(like) })
	if at < 0 {
		return nil
	}
	return &sites[at]
}

// addSite keeps the trigger only if the two share it.
func addSite(sum *result.Site, s result.Site) {
	add := func(a, b result.Interval) result.Interval {
		return result.Interval{Value: a.Value + b.Value, Low: a.Low + b.Low, High: a.High + b.High}
	}
	sum.Bytes += s.Bytes
	if sum.PerHour != nil && s.PerHour != nil {
		sum.PerHour = new(add(*sum.PerHour, *s.PerHour))
	}
	if sum.Trigger == nil || s.Trigger == nil || sum.Trigger.Name != s.Trigger.Name {
		sum.Trigger = nil
		return
	}
	sum.Trigger = &result.Trigger{Name: s.Trigger.Name, PerEvent: add(sum.Trigger.PerEvent, s.Trigger.PerEvent)}
}

func leaks(s *result.Site) bool { return s != nil && s.Verdict == result.Fail && s.PerHour != nil }

// atSite is a heap finding with the figures of one of its sites.
func (f RunFinding) atSite(s *result.Site) RunFinding {
	own := *f.Finding
	own.PerHour = s.PerHour
	own.Trigger = s.Trigger
	own.Sites = nil
	return RunFinding{&own, f.In}
}

// overAllSites gives a heap the trigger that all its sites share, if any. Its own is only the fastest site's.
func (f RunFinding) overAllSites() RunFinding {
	if len(f.Sites) == 0 {
		return f
	}
	sum := f.Sites[0]
	for _, s := range f.Sites[1:] {
		addSite(&sum, s)
	}
	whole := *f.Finding
	whole.Trigger = sum.Trigger
	return RunFinding{&whole, f.In}
}

// sitePairs sets the sites of two findings side by side, with what matters most first. Either finding may be nil.
func sitePairs(before, after RunFinding) []result.SitePair {
	if before.Finding == nil || after.Finding == nil {
		return nil
	}
	oldSites := mergedSites(before.Finding)
	newSites := mergedSites(after.Finding)
	var pairs []result.SitePair
	add := func(was, is *result.Site) {
		direction := siteDirection(was, is, before, after)
		if direction == result.Worse && after.Accepted != "" {
			direction = result.Noted
		}
		pairs = append(pairs, result.SitePair{Subject: after.Subject, Direction: direction, Old: was, New: is})
	}
	for i, s := range newSites {
		add(findSite(oldSites, s), &newSites[i])
	}
	for i, s := range oldSites {
		if findSite(newSites, s) == nil {
			add(&oldSites[i], nil)
		}
	}
	order := []result.Direction{result.Worse, result.Failing, result.Noted, result.Better, result.Same}
	slices.SortStableFunc(pairs, func(a, b result.SitePair) int {
		return cmp.Compare(slices.Index(order, a.Direction), slices.Index(order, b.Direction))
	})
	return pairs
}

func siteDirection(was, is *result.Site, before, after RunFinding) result.Direction {
	switch {
	case leaks(was) && leaks(is):
		if faster, _ := Faster(before.atSite(was), after.atSite(is), oldRun); faster {
			return result.Worse
		}
		return result.Failing
	case leaks(is) && mayBeUnlisted(is, before.Finding):
		return result.Noted
	case leaks(is):
		return result.Worse
	case leaks(was) && isGone(was, is, before, after):
		return result.Better
	case leaks(was):
		return result.Noted
	}
	return result.Same
}

// mayBeUnlisted reports whether a site may leak as fast in another run, whose list had no room for it.
func mayBeUnlisted(s *result.Site, other *result.Finding) bool {
	if len(other.Sites) < catalog.ListedSites || findSite(other.Sites, *s) != nil {
		return false
	}
	slowest := other.Sites[len(other.Sites)-1]
	return slowest.PerHour != nil && !clearlyRose(*slowest.PerHour, *s.PerHour)
}

// SiteChange is for a heap that leaks in both runs, and now at a site where it did not. Either finding may be nil.
func SiteChange(before, after RunFinding, oldName string) []result.Change {
	if verdictOf(before.Finding) != result.Fail || verdictOf(after.Finding) != result.Fail {
		return nil
	}
	oldSites := mergedSites(before.Finding)
	var sites []result.Site
	var names []string
	for _, s := range mergedSites(after.Finding) {
		if leaks(&s) && !leaks(findSite(oldSites, s)) && !mayBeUnlisted(&s, before.Finding) {
			sites = append(sites, s)
			names = append(names, siteName(&s))
		}
	}
	if len(sites) == 0 {
		return nil
	}
	const mostNamed = 3
	summary := fmt.Sprintf("%s leaks at %s that did not leak in %s: %s.",
		after.Subject, words.Count(len(sites), "site"), oldName, words.Some(names, mostNamed))
	c := NewChange(result.Worse, SiteCheck, after.Finding, summary)
	c.Sites = sites
	c.Next = "Look at what changed there. A function that was renamed or moved to another file counts as a new site."
	return []result.Change{c}
}

// fasterSite is Faster for the first site that leaks faster than it did, which the sum of all can hide.
func fasterSite(before, after RunFinding, oldName string) (faster bool, summary string) {
	for _, p := range sitePairs(before, after) {
		if !leaks(p.Old) || !leaks(p.New) {
			continue
		}
		if faster, summary := Faster(before.atSite(p.Old), after.atSite(p.New), oldName); faster {
			return true, "At " + siteName(p.New) + ", " + summary
		}
	}
	return false, ""
}
