package document

import (
	"slices"
	"strconv"

	"github.com/gpusoak/gpusoak/harness/result"
)

// heapFindings are those that have sites or caches, the most urgent first.
func (r run) heapFindings() []result.Finding {
	return slices.DeleteFunc(byUrgency(r.Findings), func(f result.Finding) bool {
		return len(f.Sites)+len(f.Caches) == 0
	})
}

// heapID is the ID of a finding's card of sites, if it has one.
func (r run) heapID(f result.Finding) string {
	if len(f.Sites)+len(f.Caches) == 0 {
		return ""
	}
	at := slices.IndexFunc(r.heapFindings(), func(g result.Finding) bool { return findingKey(g) == findingKey(f) })
	return "heap-" + strconv.Itoa(at+1)
}

// heaps has a card for each traced agent.
func (r run) heaps() Block {
	var heaps Heaps
	for _, f := range r.heapFindings() {
		heap := Heap{ID: r.heapID(f), Title: f.Subject, Note: ownHoursNote(r.Result, f.Subject)}
		for i, s := range f.Sites {
			site := r.site(s, siteGrowth(s))
			site.Status = new(verdictStatus(s.Verdict))
			if s.Verdict != result.Pass && f.Accepted != "" {
				site.Status = new(Accepted)
			}
			site.Open = r.verbose || i < mostStacks && s.Verdict != result.Pass
			heap.Sites = append(heap.Sites, site)
		}
		for _, s := range f.Caches {
			heap.Caches = append(heap.Caches, r.site(s, size(s.Bytes)))
		}
		heaps = append(heaps, heap)
	}
	return heaps
}

func (r run) site(s result.Site, amount string) Site {
	return Site{
		Name:    SiteName(s),
		Amount:  amount,
		Summary: s.Summary,
		Open:    r.verbose,
		Figures: siteFigures(s),
		Frames:  framesOf(s, pageName),
		Charts:  r.charts.liveBytes(s),
	}
}

func siteFigures(s result.Site) Facts {
	var facts Facts
	if s.PerHour != nil {
		facts.add("95% interval", bounds(bytesUnit, *s.PerHour)+"/h")
	}
	facts.add("At the end", size(s.Bytes))
	if s.EarlyLive != nil {
		facts.add("Early blocks", number(100**s.EarlyLive)+"% still live")
	}
	facts.add("Heap", s.Heap)
	facts.add("Inside", s.Call)
	return facts
}

// SiteSeries is a site's live bytes, as a series with no subject.
func SiteSeries(s result.Site) result.Series {
	return Evened(result.Series{Metric: result.Heap, Unit: bytesUnit, Seconds: s.Seconds, Values: s.Values})
}

// liveBytes is the chart of a site, if it has samples.
func (c *charter) liveBytes(s result.Site) []Chart {
	series := SiteSeries(s)
	if len(series.Values) == 0 {
		return nil
	}
	chart := c.timeline(series)
	chart.Title = "Live bytes"
	chart.Traces[0].Label = "live"
	chart.Y.Include = Numbers{0}
	chart.Small = true
	return []Chart{chart}
}

// siteTable lists every site and cache when asked. Otherwise a finding's stacks and its note have the main ones.
func (r run) siteTable() Block {
	t := newTable("Allocation sites",
		verdictColumn("Verdict"), textColumn("Agent"), textColumn("Site"), textColumn("Heap"),
		numberColumn("At the end"), textColumn("Growth"))
	if !r.verbose {
		return t
	}
	for _, f := range r.heapFindings() {
		for _, s := range f.Sites {
			t.add(verdictStatus(s.Verdict).String(), f.Subject, SiteName(s), s.Heap, size(s.Bytes), siteGrowth(s))
		}
		for _, s := range f.Caches {
			t.add("cache", f.Subject, SiteName(s), s.Heap, size(s.Bytes), "")
		}
	}
	return t
}
