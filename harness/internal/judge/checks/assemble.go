package checks

import (
	"cmp"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

// describeHeader fills in the parts of a result that need no rows.
func describeHeader(out *result.Result, in Input) {
	header := in.Header
	out.Simulated = header.Simulated
	out.Provisional = in.Live
	out.Node = &header.Node
	out.Run = &result.Run{
		Scenario: header.Scenario,
		Started:  header.Started,
		Seed:     header.Seed,
		Runtime:  header.Runtime,
		Gpusoak:  header.Gpusoak,
		Rerun:    words.Shell(header.Rerun),
	}
}

// describeRun fills in the tables and charts, from the shared state and the checks' reports.
func describeRun(out *result.Result, run *state.Run, reports []report) {
	out.Run.Seconds = run.Now().Seconds()
	out.Counts = result.Counts{Processes: run.ReadyWorkers(), Scrapes: run.Scrapes()}
	for _, agent := range run.Agents() {
		described := describeAgent(agent)
		described.Trace = describeTrace(agent)
		described.Speed = describeSpeed(run, agent)
		out.Agents = append(out.Agents, described)
	}
	adviseTracing(out, run)
	for _, phase := range run.Phases() {
		out.Phases = append(out.Phases, describePhase(phase))
	}
	out.Actions = describeActions(run)
	for _, event := range run.Events() {
		out.Events = append(out.Events, describeEvent(event))
	}
	for _, r := range reports {
		out.Series = append(out.Series, r.charts...)
	}
	out.Driver = describeDriver(run, reports)
}

func describeAgent(agent *state.Agent) result.Agent {
	described := agent.Described()
	status := agent.Status()
	out := result.Agent{
		Name:     described.Name,
		Command:  described.Command,
		Version:  described.Version,
		Restarts: status.Relaunches,
	}
	if status.LastTick > status.FirstTick {
		out.CPUPercent = 100 * float64(status.CPUMillis) / float64(status.LastTick-status.FirstTick)
	}
	return out
}

func describePhase(phase state.Phase) result.Phase {
	out := result.Phase{
		Name:      phase.Title(),
		Repeat:    phase.Repeat,
		Warmup:    phase.Warmup,
		From:      phase.From.Seconds(),
		To:        phase.To.Seconds(),
		Processes: phase.Processes,
		Scrapes:   phase.Scrapes,
		Action:    string(phase.Action),
		Actions:   phase.Actions,
	}
	if phase.Churn && out.To > out.From {
		churned := max(0, phase.Processes-phase.Workers)
		out.ChurnRate = float64(churned) / (out.To - out.From)
	}
	return out
}

func describeActions(run *state.Run) (all []result.Action) {
	for _, action := range run.Actions() {
		if action.Trigger != catalog.Job {
			name := string(action.Trigger)
			does := whatItDoes(run, action.Trigger)
			all = append(all, result.Action{Name: name, Does: does, Done: action.Done, Failed: action.Failed})
		}
	}
	return all
}

// whatItDoes describes the actions that count as a trigger. It is empty for any other trigger.
func whatItDoes(run *state.Run, trigger catalog.TriggerName) string {
	var deeds []string
	for _, described := range run.Header().Actions {
		if described.Trigger == trigger {
			deeds = append(deeds, described.Does)
		}
	}
	return words.Some(deeds, mostNamed)
}

func describeEvent(event state.Event) result.Event {
	out := result.Event{At: event.At.Seconds(), Kind: string(event.Kind), Subject: event.Subject, Text: event.Text}
	if event.Count > 1 {
		out.Count = event.Count
	}
	return out
}

// describeDriver is nil for a run that had no GPU, unless a check has something to say of one.
func describeDriver(run *state.Run, reports []report) *result.Driver {
	driver := &result.Driver{Workers: mergeWorkerTables(reports)}
	observed := len(run.Header().Node.GPUs) > 0 || len(driver.Workers) > 0
	for _, r := range reports {
		if r.driver == nil {
			continue
		}
		observed = true
		driver.ContextBytes = cmp.Or(driver.ContextBytes, r.driver.ContextBytes)
		driver.Latency = append(driver.Latency, r.driver.Latency...)
		driver.Behaviour = append(driver.Behaviour, r.driver.Behaviour...)
		driver.Holders = append(driver.Holders, r.driver.Holders...)
		driver.Idle = cmp.Or(driver.Idle, r.driver.Idle)
		driver.Survey = cmp.Or(driver.Survey, r.driver.Survey)
	}
	if !observed {
		return nil
	}
	return driver
}
