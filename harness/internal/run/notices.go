package run

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/scenarios"
)

const (
	// signTime is how long an agent gets, from the first load, to start and to use the driver.
	signTime = 8 * time.Second
	// pageSignTime is how long its page gets to show the load: dcgm-exporter collects every 30 s.
	pageSignTime = 33 * time.Second
)

// subjects describes the evidence without which a check has nothing to judge.
var subjects = []struct {
	evidence catalog.Evidence
	text     string
}{
	{catalog.AgentFigures, "an agent with accuracy figures"},
	{catalog.Workers, "a phase with workers"},
	{catalog.ListedWorkers, "workers that live for " + listedLife.String() + ", in a phase of " + steadyLife.String()},
	{catalog.SteadyWorkers, "steady workers in a phase of " + steadyLife.String()},
	{catalog.SizedWorkers, "steady workers of different sizes in a phase of " + steadyLife.String()},
	{catalog.BusyWorkers, "a worker with a duty, and no churn or job, in a phase of " + utilizationLife.String()},
}

// oneAtATime lets several goroutines share the user's function for notices.
func oneAtATime(notice func(string)) func(string) {
	var turn sync.Mutex
	return func(line string) {
		turn.Lock()
		defer turn.Unlock()
		notice(line)
	}
}

// noticePlan says what the scenario alone shows that the run will not be able to pass.
func (r *runner) noticePlan() {
	for _, line := range slices.Concat(r.checksWithoutSubject(), r.leakObstacles(), r.slowCollectors()) {
		r.Notice(line)
	}
}

func (r *runner) checksWithoutSubject() (lines []string) {
	given := evidenceOf(r.Scenario)
	noInside := r.header.Runtime == "process" || given&catalog.InsideVantage == 0
	for _, check := range catalog.Checks {
		if !slices.Contains(r.header.Checks, check.Name) {
			continue
		}
		lacks := check.Needs &^ given
		var needed string
		for _, subject := range subjects {
			if lacks&subject.evidence != 0 {
				needed = subject.text
			}
		}
		if needed == "" && check.Needs&catalog.InsideVantage != 0 && noInside {
			needed = "the inside vantage, under a runtime that has containers"
		}
		if needed != "" {
			lines = append(lines, fmt.Sprintf("%s is unlikely to pass: it needs %s", check.Name, needed))
		}
	}
	return lines
}

// slowCollectors names the exporters of GPUs' figures that may collect in no phase with steady workers.
func (r *runner) slowCollectors() (lines []string) {
	if !slices.Contains(r.header.Checks, catalog.AgentAccuracyCheck) {
		return nil
	}
	for _, agent := range r.header.Agents {
		interval := agent.Interval.Duration()
		longEnough := func(p scenarios.Phase) bool {
			return hasSteadyWorkers(p) && p.Churn == nil && p.Duration > interval || p.Job != nil
		}
		if agent.OnlyGPUs && !anyPhase(r.Scenario, longEnough) {
			const format = "agent-accuracy is unlikely to pass for %s: it needs steady workers, and no churn, " +
				"in a phase of over %s"
			lines = append(lines, fmt.Sprintf(format, agent.Name, max(interval, steadyLife)))
		}
	}
	return lines
}

func (r *runner) leakObstacles() (lines []string) {
	s := r.Scenario
	if len(s.Agents) == 0 || !slices.Contains(r.header.Checks, catalog.LeakCheck) {
		return nil
	}
	// A job may decide the length, and a resumed run has samples already.
	samples := int(judgedLength(s) / s.Sample)
	if r.planned > 0 && !r.Resume && samples < trend.FewestSamples {
		const format = "leak cannot pass: the run gives %s to judge, and it takes %d; run for longer or sample faster"
		lines = append(lines, fmt.Sprintf(format, words.Count(samples, "sample"), trend.FewestSamples))
	}
	judgedLoad := anyPhase(s, func(p scenarios.Phase) bool { return !p.Warmup && hasLoad(p) })
	for _, agent := range r.header.Agents {
		if agent.Budget.PerEvent[catalog.Process] > 0 && !judgedLoad {
			lines = append(lines, agent.Name+" cannot pass its budget for each process: the run starts none")
		}
		if agent.Budget.PerEvent[catalog.Scrape] > 0 && agent.Scrape == "" {
			lines = append(lines, agent.Name+" cannot pass its budget for each scrape: give its page with --scrape")
		}
	}
	return lines
}

// noticeAgents says what the agents, once started, show that the run will not be able to pass.
func (s *schedule) noticeAgents() {
	lines := s.follower.describeAgents(func(a *followedAgent) string {
		if a.blind == "" {
			return ""
		}
		return "this run cannot pass, because " + a.name + " " + a.blind
	})
	if unreadable := s.watcher.Unreadable(); len(unreadable) > 0 {
		const mostNamed = 4
		lines = append(lines, "what can be judged of "+words.Some(unreadable, mostNamed)+
			" is limited, as /proc does not show its mappings and files; run gpusoak as its user or as root")
	}
	for _, line := range lines {
		s.Notice(line)
	}
}

// noticeNoSign names, once each, the agents that have had the time to show that they see the GPU, and have not.
func (s *schedule) noticeNoSign(sinceLoad time.Duration) {
	if !slices.Contains(s.header.Checks, catalog.LeakCheck) {
		return
	}
	const ending = " so far; it cannot pass unless that changes"
	listed := s.watcher.Owners(s.tenants.pids())
	lines := s.follower.describeAgents(func(a *followedAgent) string {
		seesLoad := slices.Contains(listed, a.name) || a.page.Follows() ||
			a.usesDriver && (!a.scraped || a.page.MayFollow())
		hasPage := a.page.AboutGPU() || a.usesDriver && a.scraped
		tooSoon := sinceLoad < signTime || hasPage && sinceLoad < pageSignTime
		if a.noticed || a.blind != "" || seesLoad || tooSoon {
			return ""
		}
		a.noticed = true
		if hasPage {
			return "the page of " + a.name + " has not followed the load" + ending
		}
		return a.name + " has given no sign of having seen the GPU" + ending
	})
	for _, line := range lines {
		s.Notice(line)
	}
}
