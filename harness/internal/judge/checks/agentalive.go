package checks

import (
	"fmt"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

// An agent has stopped answering after this many failed scrapes in a row, if
// they last this long or until the run's end. Prometheus's own alerts wait longer.
const (
	silentScrapes = 3
	silentTime    = record.Millis(10_000)
)

type agentAlive struct {
	*knowledge
	lives map[*agent]*vitals
}

type vitals struct {
	deaths, ooms int
	outgrew      bool // its enforced limit
	firstDeath   string
	diedAt       record.Millis
	lost         string // how it went with the Docker engine

	answered    bool
	hadSeries   bool
	failures    int // in a row
	failingFrom record.Millis
	lastError   string
	silence     string // the first that counted
}

func newAgentAlive(k *knowledge) check {
	c := &agentAlive{knowledge: k, lives: map[*agent]*vitals{}}
	for _, a := range k.watched {
		c.lives[a] = &vitals{}
	}
	return c
}

func (c *agentAlive) observe(row *record.Row, _ *view) {
	switch {
	case row.Scrape != nil && c.agent(row.Scrape.Agent) != nil:
		c.lives[c.agent(row.Scrape.Agent)].takeScrape(row.T, row.Scrape)
	case row.Is(record.Resumed):
		for _, v := range c.lives {
			v.answered, v.failures, v.lost = false, 0, ""
		}
	case row.Event != nil && c.named(row.Event.Subject) != nil:
		v := c.lives[c.named(row.Event.Subject)]
		switch row.Event.Kind {
		case record.AgentOOM:
			v.ooms++
		case record.AgentLost:
			v.lost = row.Event.Text
		case record.AgentOverLimit:
			v.outgrew = true
			fallthrough
		case record.AgentExited:
			if v.deaths++; v.deaths == 1 {
				v.firstDeath, v.diedAt = row.Event.Text, row.T
			}
		}
	}
}

func (v *vitals) takeScrape(now record.Millis, s *record.Scrape) {
	if s.Error == "" {
		v.answered, v.failures, v.hadSeries = true, 0, v.hadSeries || s.Series > 0
		return
	}
	if v.failures++; v.failures == 1 {
		v.failingFrom = now - s.Took
	}
	if v.lastError = s.Error; now-v.failingFrom >= silentTime {
		v.noteSilence()
	}
}

func (v *vitals) noteSilence() {
	if v.answered && v.failures >= silentScrapes && v.silence == "" {
		v.silence = fmt.Sprintf("stopped answering scrapes %s into the run (%s)", words.Seconds(v.failingFrom.Seconds()), v.lastError)
	}
}

func (c *agentAlive) findings() []result.Finding {
	var findings []result.Finding
	for _, a := range c.watched {
		f := result.Finding{Check: catalog.AgentAliveCheck, Subject: a.Name, Verdict: result.Fail, Samples: a.ticks, Next: "Look at its log; for an agent that gpusoak launched, that is under " + record.LogDir + "/ in the run directory."}
		v := c.lives[a]
		if c.complete() {
			v.noteSilence()
		}
		switch {
		case v.deaths > 0:
			f.Summary = fmt.Sprintf("After %s, %s %s.", words.Seconds(v.diedAt.Seconds()), a.Name, v.firstDeath)
			if v.ooms > 0 {
				f.Summary = fmt.Sprintf("%s was OOM-killed: after %s it %s.", a.Name, words.Seconds(v.diedAt.Seconds()), v.firstDeath)
			}
			if v.ooms > 0 || v.outgrew {
				f.Next = "See whether its memory leaks, or whether its limit is too low."
			}
			if a.relaunches > 0 {
				f.Details = []string{fmt.Sprintf("It ended %s and came back %s.", words.Count(v.deaths, "time"), words.Count(a.relaunches, "time"))}
			}
		case v.ooms > 0:
			f.Summary = fmt.Sprintf("A process in the container of %s was OOM-killed, %s.", a.Name, words.Count(v.ooms, "time"))
		case v.lost != "":
			f.Verdict, f.Summary, f.Next = result.Inconclusive, fmt.Sprintf("%s %s, which says nothing about it.", a.Name, v.lost), "Run it again, or turn on the engine's live-restore."
		case v.silence != "":
			f.Summary = fmt.Sprintf("%s %s.", a.Name, v.silence)
		case a.ticks > 0 && 2*a.stoppedTicks > a.ticks:
			f.Summary = fmt.Sprintf("%s was stopped by a signal for most of the run.", a.Name)
		case a.ticks == 0:
			f.Verdict, f.Summary, f.Next = result.Inconclusive, fmt.Sprintf("%s was never sampled.", a.Name), "Run as root, or as the agent's user."
		case a.Scrape != "" && !v.answered:
			f.Verdict, f.Summary = result.Inconclusive, fmt.Sprintf("%s ran, but %s never answered: %s.", a.Name, a.Scrape, v.lastError)
			f.Next = "Check the scrape address against the one that the agent listens on."
		case a.Scrape != "" && !v.hadSeries:
			f.Verdict, f.Summary = result.Inconclusive, fmt.Sprintf("%s ran, but %s never had a metric in Prometheus's text format.", a.Name, a.Scrape)
			f.Next = "Check the path of the scrape address: it is usually /metrics."
		default:
			f.Verdict, f.Next, f.Summary = result.Pass, "", fmt.Sprintf("%s ran for all %s", a.Name, words.Seconds(c.now.Seconds()))
			if a.Scrape != "" {
				f.Summary += " and answered " + words.Count(a.scrapeTotals.Count(), "scrape")
			}
			f.Summary += "."
			if len(a.restarts) > 0 {
				f.Details = []string{fmt.Sprintf("The process that held most of its memory ended %s, while the rest of it ran on.", words.Count(len(a.restarts), "time"))}
			}
			c.sampledToTheEnd(a.last, &f)
		}
		findings = append(findings, f)
	}
	if len(findings) == 0 {
		return []result.Finding{{Check: catalog.AgentAliveCheck, Subject: "run", Verdict: result.Inconclusive, Summary: "The run had no agent.", Next: "Name one."}}
	}
	return findings
}
