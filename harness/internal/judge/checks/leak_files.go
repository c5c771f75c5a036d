package checks

import (
	"fmt"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

// slowestNamedFile, is in bytes an hour. A log that grew ten times as fast has been mistaken for a leak.
const slowestNamedFile = 50 * catalog.KiB

// diskFiles judges the files that an agent writes. Logs and databases grow by
// design, so they fail only against a budget, and are otherwise named with their rates.
type diskFiles struct{}

func (diskFiles) observe(*record.Row, *state.Poll) {}

func (diskFiles) report(c *leakCheck, agent *state.Agent) {
	if agent.Samples(catalog.Files).Count() > 0 {
		c.addFinding(agent.Name(), catalog.Files, func() result.Finding { return c.judgeFiles(agent) })
	}
}

func (c *leakCheck) judgeFiles(agent *state.Agent) result.Finding {
	judged := c.newAgentCase(agent, catalog.Files)
	judged.Budget = agent.Described().Budget
	// Files outlast the process that wrote them.
	judged.Restarts = nil
	judged.Quantum = 1
	f, chart := c.judgeAndChart(judged, &agent.Subject)
	splitChart(&chart, agent.DiskFiles())
	c.addChart(chart)
	f.Advisory = true

	var growth string
	if growing := c.growingFiles(agent); growing != nil {
		growth = "It writes " + words.Some(growing, mostNamed) + "."
	}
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

// growingFiles names, with its rate, each file that grew in the last two thirds of the run,
// and in the last third alone. One that was written at start-up, or only once, is left out.
func (c *leakCheck) growingFiles(agent *state.Agent) (names []string) {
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
	for _, file := range largestShares(growing) {
		names = append(names, fmt.Sprintf("%s/h to %s", words.Bytes(file.Amount), file.Name))
	}
	return names
}
