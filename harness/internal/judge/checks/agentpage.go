package checks

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/polling"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

func init() { register(catalog.AgentPageCheck, newAgentPage) }

// agentPage fails a metrics page that empties, flaps, stops being metrics, or
// freezes after it had followed the load. One that stops answering is left to agent-alive.
// Counters, times and the agent's metrics of itself are ignored, and the series of ended processes may go.
type agentPage struct {
	run   *state.Run
	load  polling.Load
	pages map[*state.Agent]*watchedPage
}

type watchedPage struct {
	faults pageFaults
	freeze pageFreeze
	// restarts is nil unless the agent allows them.
	restarts *pageRestarts
}

func newAgentPage(run *state.Run) check {
	c := &agentPage{run: run, pages: map[*state.Agent]*watchedPage{}}
	sample := run.Header().Sample
	for _, agent := range run.Agents() {
		if agent.Described().Scrape != "" {
			c.pages[agent] = &watchedPage{
				faults: pageFaults{sample: sample},
				freeze: pageFreeze{load: &c.load, page: polling.NewPage(sample, &c.load)},
			}
			if gap := newRestartGap(run, agent); gap != nil {
				c.pages[agent].restarts = &pageRestarts{gap: gap}
			}
		}
	}
	return c
}

func (c *agentPage) observe(row *record.Row, _ *state.Poll) {
	if c.load.Add(row) {
		for _, page := range c.pages {
			page.freeze.page.LoadChanged()
		}
	}
	switch {
	case row.Scrape != nil:
		if page := c.pages[c.run.Agent(row.Scrape.Agent)]; page != nil {
			page.add(row.T, row.Scrape)
		}
	case row.Is(record.Resumed):
		for _, page := range c.pages {
			page.restart(c.run.Header().Sample)
			if page.restarts != nil {
				page.restarts.gap.resume()
			}
		}
	case row.Is(record.AgentExited), row.Is(record.AgentRestarted), row.Is(record.AgentLost):
		if page := c.pages[c.run.AgentNamed(row.Event.Subject)]; page != nil {
			page.restart(c.run.Header().Sample)
		}
	case row.Is(record.ReadFailed):
		if page := c.pages[c.run.AgentNamed(row.Event.Subject)]; page != nil {
			page.faults.addReadFailure(row.Event.Text)
		}
	}
}

func (p *watchedPage) add(now record.Millis, scrape *record.Scrape) {
	if p.restarts != nil && p.restarts.followEnds(&p.faults) {
		p.restart(p.faults.sample)
	}
	p.faults.add(now, scrape)
	p.freeze.add(now, scrape)
	if p.restarts != nil {
		p.restarts.add(scrape, &p.faults)
	}
}

// close is called after the last row.
func (p *watchedPage) close() {
	p.faults.close()
	p.freeze.close()
	if p.restarts != nil {
		p.restarts.close(&p.faults)
	}
}

// restart keeps what has been found, and lets a new life start as slowly as the first.
func (p *watchedPage) restart(sample record.Millis) {
	p.faults.life = pageLife{}
	load := p.freeze.load
	p.freeze = pageFreeze{load: load, page: polling.NewPage(sample, load), found: p.freeze.found}
}

func (c *agentPage) report() report {
	var findings []result.Finding
	for _, agent := range c.run.Agents() {
		page := c.pages[agent]
		if page == nil {
			continue
		}
		page.close()
		f := c.judge(agent, page)
		f.Check = catalog.AgentPageCheck
		f.Subject = agent.Name()
		f.Samples = page.faults.scrapes
		findings = append(findings, f)
	}
	return report{findings: findings}
}

func (c *agentPage) judge(agent *state.Agent, page *watchedPage) result.Finding {
	faults := &page.faults
	opening := "The page of " + agent.Name() + " "
	if fault := cmp.Or(faults.broken, faults.flapped, page.freeze.found); fault != "" {
		return result.Finding{Verdict: result.Fail, Summary: opening + fault + ".", Next: seeAgentLog}
	}
	if !faults.hadMetrics || faults.silent {
		why := "stopped answering, so it was not judged throughout."
		if !faults.hadMetrics {
			why = "never had a metric, so it was not judged."
		}
		return result.Finding{
			Verdict: result.Inconclusive,
			Summary: opening + why,
			Next:    "See whether the agent ran, and whether the scrape address is right.",
			// That check has the verdict on such a page, and a scenario may have accepted it.
			Advisory: slices.Contains(c.run.Header().Checks, catalog.AgentAliveCheck),
		}
	}
	summary := opening + "stayed whole over " + words.Count(faults.scrapes, "scrape")
	if faults.bad > 0 {
		summary += fmt.Sprintf(", apart from %d", faults.bad)
	}
	if c.run.ReadyWorkers() > 0 && page.freeze.page.Follows() {
		summary += ", and followed the load"
	}
	return result.Finding{Verdict: result.Pass, Summary: summary + "."}
}
