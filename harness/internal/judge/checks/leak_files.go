package checks

import (
	"fmt"
	"math"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/polling"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

// slowestNamedFile, is in bytes an hour. A log that grew ten times as fast has been mistaken for a leak.
const slowestNamedFile = 50 * catalog.KiB

// diskFiles judges the files that an agent writes. Logs and databases grow by
// design, so they fail only against a budget, and are otherwise named with their rates.
type diskFiles struct {
	run         *state.Run
	collections map[*state.Agent]*polling.Collections
}

func newDiskFiles(run *state.Run) diskFiles {
	d := diskFiles{run: run, collections: map[*state.Agent]*polling.Collections{}}
	for _, agent := range run.Agents() {
		d.collections[agent] = &polling.Collections{}
	}
	return d
}

func (d diskFiles) observe(row *record.Row, _ *state.Poll) {
	switch {
	case row.Scrape != nil:
		if agent := d.run.Agent(row.Scrape.Agent); agent != nil {
			d.collections[agent].Add(row.T, row.Scrape)
		}
	case row.Phase != nil || row.Worker != nil && row.Worker.State != record.Running:
		for _, collections := range d.collections {
			collections.Break()
		}
	}
}

func (d diskFiles) report(c *leakCheck, agent *state.Agent) {
	if agent.Samples(catalog.Files).Count() > 0 {
		c.addFinding(agent.Name(), catalog.Files, func() result.Finding {
			return c.judgeFiles(agent, d.cadenceOf(agent))
		})
	}
}

// cadence is how often an exporter collects, and how that is known. The zero value is unknown.
type cadence struct {
	period record.Millis
	source string
	// scrapesPerHour is how often its page was fetched.
	scrapesPerHour float64
}

// cadenceOf prefers what the page shows to what the scenario says.
func (d diskFiles) cadenceOf(agent *state.Agent) cadence {
	collections := d.collections[agent]
	scrapesPerHour := float64(collections.Scrapes()) / d.run.Now().Hours()
	if period := collections.Period(d.run.Header().Sample); period > 0 {
		return cadence{period, "as its page shows", scrapesPerHour}
	}
	if stated := agent.Described().Interval; stated > 0 && agent.Described().Speed <= 1 {
		return cadence{stated, "as it was set to", scrapesPerHour}
	}
	return cadence{}
}

func (c *leakCheck) judgeFiles(agent *state.Agent, collects cadence) result.Finding {
	judged := c.newAgentCase(agent, catalog.Files)
	judged.Budget = agent.Described().Budget
	// Files outlast the process that wrote them.
	judged.Restarts = nil
	judged.Quantum = 1
	f, chart := c.judgeAndChart(judged, &agent.Subject)
	splitChart(&chart, agent.DiskFiles())
	c.addChart(chart)
	f.Advisory = true

	growth := c.describeFileGrowth(agent, &f, collects)
	if judged.Budget.IsZero() {
		f.Verdict = result.Pass
		f.Summary = fmt.Sprintf("%s has %s in the disk files that it writes; only a budget can fail those.",
			agent.Name(), words.Bytes(record.Sum(agent.DiskFiles().At(c.run.Now().Hours()))))
		f.Details = nil
		f.Notes = nil
		f.Next = ""
		f.Rule = ""
		f.NeedHours = 0
	}
	switch {
	case growth == "":
	case f.Verdict == result.Fail:
		f.Details = append([]string{growth}, f.Details...)
		f.Next = "Rotate those files, or write less to them."
	default:
		f.Notes = []string{growth}
	}
	return f
}

// describeFileGrowth is empty if no file grows. The finding is the detector's, on all of them.
func (c *leakCheck) describeFileGrowth(agent *state.Agent, f *result.Finding, collects cadence) string {
	growing := c.growingFiles(agent)
	if len(growing) == 0 {
		return ""
	}
	// A log of requests, say, does not grow with the collections.
	byCollection := collects.period > 0 && (f.Trigger == nil || f.Trigger.Name == string(catalog.Time))
	var names []string
	for _, file := range growing {
		name := fmt.Sprintf("%s/h to %s", words.Bytes(file.Amount), file.Name)
		perCollection := words.Bytes(float64(file.Amount) * collects.period.Hours())
		perScrape := float64(file.Amount) / collects.scrapesPerHour
		switch {
		case !byCollection:
		case mayFollowScrapes(f, perScrape):
			name += fmt.Sprintf(" (%s for each collection, or else %s for each scrape)",
				perCollection, words.Bytes(perScrape))
		default:
			name += fmt.Sprintf(" (%s for each collection)", perCollection)
		}
		names = append(names, name)
	}
	text := "It writes " + words.Some(names, mostNamed) + "."
	if !byCollection {
		return text
	}
	text += fmt.Sprintf(" It collects every %s, %s.", collects.period.Duration(), collects.source)
	if bound := c.memoryBound(agent); bound > 0 {
		text += fmt.Sprintf(" Its own memory does not grow by more than %s for each.",
			words.Bytes(bound*collects.period.Hours()))
	}
	return text + " A file is not its heap, but kubectl top can count the file's page cache."
}

// mayFollowScrapes reports whether the run leaves open that each scrape writes so many bytes,
// which are infinite if there was none.
func mayFollowScrapes(f *result.Finding, perScrape float64) bool {
	rulesItOut := func(cost result.Trigger) bool {
		return cost.Name == string(catalog.Scrape) && cost.PerEvent.High < perScrape/2
	}
	return !math.IsInf(perScrape, 1) && !slices.ContainsFunc(f.Costs, rulesItOut)
}

// memoryBound is the growth in an hour that a pass of the agent's memory rules out, or zero.
func (c *leakCheck) memoryBound(agent *state.Agent) float64 {
	for _, f := range c.out.findings {
		if f.Subject == agent.Name() && f.Metric == result.Memory && f.Verdict == result.Pass {
			return f.RulesOut
		}
	}
	return 0
}

// growingFiles gives, with its bytes an hour, each file that grew in the last two thirds of the run,
// and in the last third alone. One that was written at start-up, or only once, is left out.
func (c *leakCheck) growingFiles(agent *state.Agent) []record.Share {
	history := agent.DiskFiles()
	end := c.run.Now().Hours()
	third := (end - c.run.WarmUpEnd().Hours()) / 3
	grewIn := func(from, to float64) map[string]int64 {
		return (&breakdown{first: history.At(from), last: history.At(to)}).changes()
	}
	earlier := grewIn(end-2*third, end-third)
	later := grewIn(end-third, end)
	var growing []record.Share
	for name, amount := range later {
		// A file that was rotated or emptied shrank in one part, and its rate is that of the other.
		perHour := float64(max(amount, earlier[name])) / third
		if amount > 0 && earlier[name] > 0 {
			perHour = float64(amount+earlier[name]) / (2 * third)
		}
		if amount != 0 && earlier[name] != 0 && perHour >= slowestNamedFile {
			growing = append(growing, record.Share{Name: name, Amount: int64(perHour)})
		}
	}
	return largestShares(growing)
}
