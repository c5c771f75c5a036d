package main

import (
	"context"
	_ "embed" // for the demo's scenario
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/cmd/internal/checknames"
	"github.com/gpusoak/gpusoak/cmd/internal/cli"
	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/scenarios"
)

//go:embed demo.yaml
var demoYAML []byte

const (
	leakyAgent   = "leaky"
	healthyAgent = "healthy"
	tracedAgent  = "traced"
	// These are leaked for each GPU process.
	plantedKiB       = 400
	plantedTracedKiB = 4
	// plantedFunction is where the traced agent leaks.
	plantedFunction = "leakOnHeap"
)

func (a *app) demoCommand() *cobra.Command {
	var soak soakFlags
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Soak two leaking agents and a healthy one for a minute",
		Long: `Soak three small monitors for about a minute. One has a planted leak for each GPU
process. One has a hundredth of that leak, and is traced to name its line. The
third is healthy. It uses a GPU if there is one, and otherwise the simulated
driver. It exits 0 when it finds exactly what was planted.`,
		Example: "  gpusoak demo\n  gpusoak demo --driver sim --format html > demo.html",
		Args:    cli.Takes("no arguments", 0, 0),
	}
	soak.bindUngated(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		s, err := demoScenario()
		if err != nil {
			return err
		}
		if err := soak.prepare(a, cmd, s); err != nil {
			return err
		}
		ctx, stop := a.interruptible()
		defer stop()
		soak.config.OneGPU = true
		a.say(fmt.Sprintf("%q leaks %d KiB for each GPU process, and %q %d KiB; %q fills a cache and leaks nothing",
			leakyAgent, plantedKiB, tracedAgent, plantedTracedKiB, healthyAgent))
		r, err := a.soakDemo(ctx, &soak, cmd.Flags().Changed("driver"))
		if r == nil {
			return err
		}
		err = errors.Join(err, a.printRun(&soak.Output, r))
		a.exitCode = a.demoExitCode(r)
		return err
	}
	return cmd
}

// soakDemo does without a GPU, unless a driver was asked for, and without the tracer.
func (a *app) soakDemo(ctx context.Context, soak *soakFlags, hasDriverFlag bool) (*result.Result, error) {
	s := soak.config.Scenario
	isTraced := func(agent scenarios.Agent) bool { return agent.Trace }
	for {
		r, err := a.soak(ctx, soak, soak.config)
		switch {
		case errors.Is(err, harness.ErrNoDriver) && !hasDriverFlag && soak.config.Driver != "sim":
			a.say("there is no working NVIDIA driver here (gpusoak doctor says why), " +
				"so the demo uses the simulated one")
			soak.config.Driver = "sim"
		case errors.Is(err, harness.ErrNoTracer) && slices.ContainsFunc(s.Agents, isTraced):
			a.say("there is no tracer here (gpusoak doctor says why), so the demo leaves the traced agent out")
			s.Agents = slices.DeleteFunc(s.Agents, isTraced)
		default:
			return r, err
		}
	}
}

// demoScenario adds the agents, which are this binary's sim-agent, to demo.yaml.
func demoScenario() (*scenarios.Scenario, error) {
	s, err := scenarios.Parse("demo.yaml", demoYAML)
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	for _, name := range []string{leakyAgent, healthyAgent} {
		// Each port stays open until both are chosen, so that they differ.
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, fmt.Errorf("find a port for the demo's agent: %w", err)
		}
		defer listener.Close()
		address := listener.Addr().String()
		agent := scenarios.Agent{Name: name, Scrape: "http://" + address + "/metrics", Limit: 512 << 20}
		agent.Command = []string{self, "sim-agent", "--listen", address}
		if name == leakyAgent {
			agent.Command = append(agent.Command, "--leak", fmt.Sprintf("memory=%dKiB/process", plantedKiB))
		}
		s.Agents = append(s.Agents, agent)
	}
	leak := fmt.Sprintf("heap=%dKiB/process", plantedTracedKiB)
	traced := scenarios.Agent{Name: tracedAgent, Trace: true}
	traced.Command = []string{self, "sim-agent", "--leak", leak}
	s.Agents = append(s.Agents, traced)
	return s, nil
}

// demoExitCode is 0 when the run failed for the planted leaks and for nothing else.
func (a *app) demoExitCode(r *result.Result) int {
	var foundLeak, missedLine, clearedHealthy, falseAlarm bool
	for _, f := range r.Findings {
		isMemory := f.Check == checknames.Leak && f.Metric == result.Memory
		switch {
		case isMemory && f.Subject == leakyAgent:
			foundLeak = f.Verdict == result.Fail && f.Trigger != nil && f.Trigger.Name == "process"
		case f.Metric == result.Heap && f.Subject == tracedAgent:
			missedLine = f.Verdict != result.Fail || !strings.HasSuffix(f.Sites[0].Function, plantedFunction)
		case isMemory && f.Subject == healthyAgent && f.Verdict == result.Pass:
			clearedHealthy = true
		case f.Verdict == result.Fail:
			a.say("the demo found what it did not plant: " + f.Summary)
			falseAlarm = true
		}
	}
	where := "on a real GPU"
	if r.Simulated {
		where = "on the simulated driver"
	}
	switch {
	case falseAlarm:
		return cli.ExitFail
	case !r.Complete:
		return cli.ExitInconclusive
	case !foundLeak:
		a.say("the demo did not find the planted leak and its trigger, " + where)
		return cli.ExitFail
	case missedLine:
		a.say("the demo did not name the line at which the traced agent leaks, " + where)
		return cli.ExitFail
	case !clearedHealthy:
		a.say("the demo found the planted leak but could not clear the healthy agent, " + where)
		return cli.ExitInconclusive
	}
	a.say("the demo worked " + where + ": what failed above was planted, and nothing else failed")
	return cli.ExitPass
}
