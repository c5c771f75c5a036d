package checks

import (
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/leak"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/series"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

// leakCheck judges every metric of every agent and observer.
type leakCheck struct {
	*knowledge
	sites     map[int]*site // by agent
	observers map[string]*observed
}

// observed is an observer's readings of itself.
type observed struct {
	life                         int
	restarts                     []float64
	native, descriptors, threads series.Buffer
}

func newLeak(k *knowledge) check {
	return &leakCheck{knowledge: k, sites: map[int]*site{}, observers: map[string]*observed{}}
}

func (c *leakCheck) observe(row *record.Row, _ *view) {
	switch {
	case row.Detail != nil && c.agent(row.Detail.Agent) != nil:
		if c.sites[row.Detail.Agent] == nil {
			c.sites[row.Detail.Agent] = &site{}
		}
		c.sites[row.Detail.Agent].take(row.T, len(c.cold), c.agent(row.Detail.Agent), row.Detail)
	case row.Observer != nil:
		self := row.Observer
		o := c.observers[self.Vantage]
		if o == nil {
			o = &observed{life: self.Life}
			if !c.AllSamples {
				o.native.Most, o.descriptors.Most, o.threads.Most = allSamples/4, allSamples/4, allSamples/4
			}
			c.observers[self.Vantage] = o
		}
		if self.Life != o.life {
			o.life, o.restarts = self.Life, append(o.restarts, row.T.Hours())
		}
		o.native.Add(row.T.Hours(), float64(self.Native))
		o.descriptors.Add(row.T.Hours(), float64(self.Descriptors))
		o.threads.Add(row.T.Hours(), float64(self.Threads))
	}
}

func (c *leakCheck) findings() []result.Finding {
	var findings []result.Finding
	for _, a := range c.watched {
		findings = append(findings,
			c.judgeAgent(a, result.Memory, &a.memory), c.judgeAgent(a, result.Descriptors, &a.descriptors),
			c.judgeAgent(a, result.Threads, &a.threads), c.judgeAgent(a, result.Children, &a.children))
		if a.Scrape != "" {
			findings = append(findings, c.judgeAgent(a, result.SeriesCount, &a.metricSeries))
		}
	}
	for _, vantage := range c.Header.Vantages {
		o := c.observers[vantage]
		if o == nil && vantage == record.Host && len(c.watched) == 0 {
			o = &observed{} // the check has no other subject, so it says that this one is unread
		}
		if o != nil {
			findings = append(findings,
				c.judgeObserver(vantage, o, result.Memory, &o.native), c.judgeObserver(vantage, o, result.Descriptors, &o.descriptors),
				c.judgeObserver(vantage, o, result.Threads, &o.threads))
		}
	}
	return findings
}

func (c *leakCheck) judgeAgent(a *agent, metric result.Metric, samples *series.Buffer) result.Finding {
	judged := leak.Case{Series: series.Series{Subject: a.Name, Metric: catalog.MetricName(metric), Restarts: a.restarts, Rests: c.restsOf(a.index)}}
	if metric == result.Memory {
		judged.Budget = a.Budget
		judged.Retains = c.retains(a)
		garbage := a.uncollected(c.warmed.Hours())
		judged.Excuse, judged.Remedy = garbage.what, garbage.next
		if judged.Series.Limit, judged.LimitFrom = float64(a.Limit), leak.Given; a.Limit == 0 {
			judged.Series.Limit, judged.LimitFrom = float64(a.cgroupLimit), leak.Cgroup
		}
	}
	f := c.judge(judged, samples, &a.scrapeTotals)
	f.Advisory = metric != result.Memory
	switch {
	case f.Verdict == result.Fail:
		f.Details = append(c.locate(a, metric), f.Details...)
	case f.Verdict == result.Pass && a.blind != "":
		f.Costs = nil
		withhold(&f, a.Name+" "+a.blind, "Run it where it can see the workers: a leak for each GPU process cannot show otherwise.")
	case f.Verdict == result.Pass && metric == result.Memory && len(c.untried(a.index)) > 0:
		f.Details = append(f.Details, "Not tried, as the run made none: growth with "+words.List(c.untried(a.index), "or")+".")
	case f.Verdict == result.Inconclusive && samples.Count() < a.ticks && a.unreadable != "":
		f.Details = append(f.Details, "Samples are missing: "+a.unreadable+".")
	}
	return f
}

// retains gives the trigger by which an agent's metric series leak, if any.
func (c *leakCheck) retains(a *agent) catalog.TriggerName {
	s := c.prepare(series.Series{Metric: catalog.SeriesCount, Restarts: a.restarts, Rests: c.restsOf(a.index)}, &a.metricSeries)
	if f, _ := leak.Judge(leak.Case{Series: s}); f.Trigger != nil {
		return catalog.TriggerName(f.Trigger.Name)
	}
	return ""
}

// prepare leaves the warm-ups out, and begins a life at each resumption.
func (c *leakCheck) prepare(s series.Series, samples *series.Buffer) series.Series {
	s.Hours, s.Values = c.warm(samples)
	s.Restarts = c.lives(s.Restarts)
	s.Resumed = len(c.cold) > 0 && c.cold[len(c.cold)-1].from > c.warmed.Hours()
	return s
}

func (c *leakCheck) judgeObserver(vantage string, o *observed, metric result.Metric, samples *series.Buffer) result.Finding {
	judged := leak.Case{Series: series.Series{Subject: "NVML (" + vantage + " observer)", Metric: catalog.MetricName(metric), Restarts: o.restarts, Rests: c.restsOf(-1)}}
	f := c.judge(judged, samples, &series.Buffer{})
	f.Advisory = true
	if f.Next = ""; f.Verdict == result.Fail {
		f.Details = append(f.Details, "The observer does nothing but call NVML, and its own Go heap is not counted.")
		f.Next = "Every monitor on this driver is likely to grow too: try another driver version."
	}
	return f
}

// judge leaves the warm-up out of the verdict, and keeps it in the chart.
func (c *leakCheck) judge(judged leak.Case, samples, scrapeTotals *series.Buffer) result.Finding {
	judged.Start = c.Header.Started.Add(c.away.Duration())
	judged.Series = c.prepare(judged.Series, samples)
	f, fit := leak.Judge(judged)
	c.sampledToTheEnd(record.Millis(samples.Latest()*float64(time.Hour/time.Millisecond)), &f)
	hours, values := samples.Since(0)
	if len(hours) == 0 {
		return f
	}
	// A long series was thinned, and stands for more samples than it holds.
	f.Samples = f.Samples * samples.Count() / len(hours)
	most := leak.ChartPoints(5*len(c.watched) + 3*len(c.observers))
	if c.AllSamples {
		most = 0
	} else if judged.Metric == catalog.Memory {
		from := startUp(hours, values)
		hours, values = hours[from:], values[from:]
	}
	chart, kept := leak.Chart(judged, hours, values, fit, most)
	if f.Trigger != nil {
		switch catalog.TriggerName(f.Trigger.Name) {
		case catalog.Process:
			chart.Events = totalsAt(&c.processTotals, series.Pick(hours, kept))
		case catalog.Scrape:
			chart.Events = totalsAt(scrapeTotals, series.Pick(hours, kept))
		}
	}
	c.out.Series = append(c.out.Series, chart)
	return f
}

// startUp counts the first samples of a program that was still loading. On a
// chart their climb would flatten all that follows.
func startUp(hours, values []float64) int {
	const longest, loaded = 5.0 / 3600, 0.95
	end, _ := slices.BinarySearch(hours, hours[0]+longest)
	end = min(end, len(values)/10)
	floor := slices.Min(values[end:])
	return slices.IndexFunc(values, func(v float64) bool { return v >= loaded*floor })
}

func totalsAt(totals *series.Buffer, hours []float64) []float64 {
	when, values := totals.Since(0)
	at := make([]float64, len(hours))
	for i, hour := range hours {
		if after, _ := slices.BinarySearch(when, hour); after > 0 {
			at[i] = values[after-1]
		}
	}
	return at
}
