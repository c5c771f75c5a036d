package checks

import (
	"fmt"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/leak"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/series"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

func init() { register(catalog.LeakCheck, newLeakCheck) }

// leakCheck judges every metric of every agent and observer.
type leakCheck struct {
	run *state.Run
	// detect is leak.Judge, unless a spec has made it crash.
	detect  func(leak.Case) (result.Finding, *result.Fit)
	details map[*state.Agent]*detailHistory
	sight   *sight
	heaps   *tracedHeaps
	// derived judge the metrics that an agent has no samples of in the shared state.
	derived []derivedMetric
	// chartPoints is the most points that one chart may have. Zero is no bound.
	chartPoints int
	out         report
}

// derivedMetric works a metric out from rows, and judges it.
type derivedMetric interface {
	observe(row *record.Row, poll *state.Poll)
	// report adds an agent's finding and chart to the check, if the agent has the metric.
	report(c *leakCheck, agent *state.Agent)
}

func newLeakCheck(run *state.Run) check {
	c := &leakCheck{run: run, detect: leak.Judge, details: map[*state.Agent]*detailHistory{}}
	c.sight = newSight(run)
	c.heaps = newTracedHeaps(run)
	c.derived = slices.Concat(newGPUMetrics(run), []derivedMetric{newDiskFiles(run)}, newWorkMetrics(run))
	for _, agent := range run.Agents() {
		c.details[agent] = &detailHistory{}
	}
	return c
}

func (c *leakCheck) observe(row *record.Row, poll *state.Poll) {
	c.sight.observe(row, poll)
	c.heaps.observe(row)
	for _, metric := range c.derived {
		metric.observe(row, poll)
	}
	if row.Detail == nil {
		return
	}
	if agent := c.run.Agent(row.Detail.Agent); agent != nil {
		c.details[agent].add(c.run, agent, row.Detail)
	}
}

func (c *leakCheck) report() report {
	c.chartPoints = c.countChartPoints()
	agents := c.run.Agents()
	for _, agent := range agents {
		for _, metric := range agent.Metrics() {
			if metric.Source == catalog.FromScrapes && agent.Described().Scrape == "" {
				continue
			}
			if metric.Name == catalog.Memory && agent.Described().Trace {
				c.addFinding(agent.Name(), catalog.Heap, func() result.Finding { return c.judgeHeap(agent) })
				continue
			}
			c.addFinding(agent.Name(), metric.Name, func() result.Finding { return c.judgeAgent(agent, metric) })
		}
		for _, metric := range c.derived {
			metric.report(c, agent)
		}
	}
	for _, vantage := range c.run.Header().Vantages {
		observer, read := c.run.Observer(vantage)
		// With no other subject, the check says that the host's observer was never read.
		onlySubject := vantage == record.Host && len(agents) == 0
		if !read && !onlySubject {
			continue
		}
		name := "NVML (" + vantage + " observer)"
		for _, metric := range observer.Metrics() {
			c.addFinding(name, metric.Name, func() result.Finding { return c.judgeObserver(name, observer, metric) })
		}
	}
	return c.out
}

// addFinding guards each series by itself, so that a crash on one does not hide a leak in another.
func (c *leakCheck) addFinding(subject string, metric catalog.MetricName, judge func() result.Finding) {
	crash, crashed := GuardSeries(subject, metric, func() { c.out.findings = append(c.out.findings, judge()) })
	if crashed {
		c.out.crashes = append(c.out.crashes, crash)
	}
}

func (c *leakCheck) newCase(name string, subject *state.Subject, metric catalog.MetricName) leak.Case {
	judged := leak.Case{Series: c.run.Series(subject, metric)}
	judged.Subject = name
	if agent := c.run.AgentNamed(name); agent != nil && agent.Described().Speed > 1 {
		judged.Speed = c.run.Speed(agent).Reached
	}
	return judged
}

func (c *leakCheck) newAgentCase(agent *state.Agent, metric catalog.MetricName) leak.Case {
	judged := c.newCase(agent.Name(), &agent.Subject, metric)
	c.sight.countSeenEvents(agent, &judged)
	return judged
}

func (c *leakCheck) judgeAgent(agent *state.Agent, metric catalog.Metric) result.Finding {
	var f result.Finding
	if metric.Name == catalog.Memory {
		f = c.judgeMemory(agent)
	} else {
		f = c.judge(c.newAgentCase(agent, metric.Name), &agent.Subject)
	}
	f.Advisory = metric.Advisory
	withholdPass(&f, treeUnseen(agent))
	c.sight.review(agent, &f)

	whyMissing := agent.WhyMissing(metric.Name)
	switch {
	case metric.Source == catalog.FromGauges && whyMissing != "" && agent.Samples(metric.Name).Count() == 0:
		// The detector would advise a longer run, which cannot help.
		f.Summary = agent.Name() + ": " + whyMissing + "."
		f.Next = "If it belongs to another user, run gpusoak as that user or as root."
	case metric.Name == catalog.Memory && f.Rule == string(trend.TooFewSamples) && stoppedInWarmUp(c.run):
		rise := words.Bytes(max(0, agent.Samples(record.HeldMemory).Rise(0)))
		const format = "Not judged: the run stopped in its warm-up, in which %s gained %s."
		f.Summary = fmt.Sprintf(format, agent.Name(), rise)
		f.Next = "Let the run go on, or give it a shorter warm-up."
	case f.Verdict == result.Fail:
		f.Details = append(c.locateGrowth(agent, metric), f.Details...)
	case f.Verdict == result.Inconclusive:
		if c.grewSoFar(agent, &f) {
			f.Details = append(c.locateGrowth(agent, metric), f.Details...)
		}
		if whyMissing != "" {
			f.Details = append(f.Details, "Samples are missing: "+whyMissing+".")
		}
	case metric.Name == catalog.Memory:
		f.Details = append(f.Details, c.describeUntried(agent)...)
	}
	return f
}

// describeUntried gives a sentence on the triggers that a pass says nothing about, if there are any.
func (c *leakCheck) describeUntried(agent *state.Agent) []string {
	var causes []string
	for _, trigger := range c.run.Untried(&agent.Subject) {
		causes = append(causes, trigger.Cause)
	}
	if len(causes) == 0 {
		return nil
	}
	return []string{"Not tried, as the run made none: growth with " + words.List(causes, "or") + "."}
}

func (c *leakCheck) judgeObserver(name string, observer *state.Observer, metric catalog.Metric) result.Finding {
	f := c.judge(c.newCase(name, &observer.Subject, metric.Name), &observer.Subject)
	f.Advisory = true
	f.Next = ""
	f.Notes = nil
	if f.Verdict == result.Fail {
		f.Details = append(f.Details, "The observer does nothing but call NVML, and its own Go heap is not counted.")
		f.Next = "Every monitor on this driver is likely to grow too: try another driver version."
	}
	return f
}

// judge gives the finding on a series, and adds its chart to the report.
func (c *leakCheck) judge(judged leak.Case, subject *state.Subject) result.Finding {
	f, chart := c.judgeAndChart(judged, subject)
	c.addChart(chart)
	return f
}

// addChart passes over one that has no points.
func (c *leakCheck) addChart(chart result.Series) {
	if len(chart.Seconds) > 0 {
		c.out.charts = append(c.out.charts, chart)
	}
}

func (c *leakCheck) judgeAndChart(judged leak.Case, subject *state.Subject) (result.Finding, result.Series) {
	excuseCutOff(c.run, &judged)
	f, fit := c.detect(judged)
	if f.Trigger != nil {
		if does := whatItDoes(c.run, catalog.TriggerName(f.Trigger.Name)); does != "" {
			f.Details = append(f.Details, fmt.Sprintf("The action %q is %s.", f.Trigger.Name, does))
		}
	}
	samples := subject.Samples(judged.Metric)
	withholdPass(&f, samplesEndEarly(c.run, record.MillisOfHours(samples.Latest())))
	kept := samples.Kept()
	if kept == 0 {
		return f, result.Series{}
	}
	// A long series was thinned, and stands for more samples than it holds.
	f.Samples = f.Samples * samples.Count() / kept

	// Unlike the verdict, the chart includes the warm-up.
	hours, values := samples.ForChart()
	if judged.Metric == catalog.Memory && !c.run.AllSamples() {
		loading := loadingSamples(hours, values)
		hours = hours[loading:]
		values = values[loading:]
	}
	chart, charted := leak.Chart(judged, hours, values, fit, c.chartPoints)
	if f.Trigger != nil {
		chart.Events = subject.EventsBefore(catalog.TriggerName(f.Trigger.Name), series.Pick(hours, charted))
	}
	return f, chart
}

func (c *leakCheck) countChartPoints() int {
	if c.run.AllSamples() {
		return 0
	}
	charts := 0
	for _, agent := range c.run.Agents() {
		// Every agent has a chart of its CPU too. The other derived metrics are rare.
		charts += len(agent.Metrics()) + 1
	}
	for _, vantage := range c.run.Header().Vantages {
		observer, read := c.run.Observer(vantage)
		if read {
			charts += len(observer.Metrics())
		}
	}
	return leak.ChartPoints(charts)
}

// loadingSamples counts the first samples of a program that was still loading.
// On a chart their climb would flatten all that follows.
func loadingSamples(hours, values []float64) int {
	const (
		longestHours = 5.0 / 3600
		// A program has loaded once it has this share of the least memory that it has later.
		loadedShare = 0.95
	)
	end, _ := slices.BinarySearch(hours, hours[0]+longestHours)
	end = min(end, len(values)/10)
	floor := slices.Min(values[end:])
	return max(0, slices.IndexFunc(values, func(value float64) bool { return value >= loadedShare*floor }))
}
