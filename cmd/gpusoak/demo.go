package main

import (
	_ "embed" // for the demo's scenario
	"errors"
	"fmt"
	"net"
	"os"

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
	plantedKiB   = 400 // for each GPU process
)

func (a *app) demoCommand() *cobra.Command {
	var soak soakFlags
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Soak one leaking and one healthy agent for a minute",
		Long: `Soak two small monitors for about a minute. One has a planted leak for each GPU
process, and the other is healthy. It uses a GPU if there is one, and otherwise
the simulated driver. It exits 0 when it finds exactly what was planted.`,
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
		a.say(fmt.Sprintf("%q leaks %d KiB for each GPU process; %q warms up, fills a cache and leaks nothing",
			leakyAgent, plantedKiB, healthyAgent))
		r, err := a.soak(ctx, &soak, soak.config)
		if errors.Is(err, harness.ErrNoDriver) && !cmd.Flags().Changed("driver") {
			a.say("there is no working NVIDIA driver here (gpusoak doctor says why), " +
				"so the demo uses the simulated one")
			soak.config.Driver = "sim"
			r, err = a.soak(ctx, &soak, soak.config)
		}
		if r == nil {
			return err
		}
		err = errors.Join(err, a.printRun(&soak.Output, r))
		a.exitCode = a.demoExitCode(r)
		return err
	}
	return cmd
}

// demoScenario adds the two agents, which are this binary's sim-agent, to demo.yaml.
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
	return s, nil
}

// demoExitCode is 0 when the run failed for the planted leak and for nothing else.
func (a *app) demoExitCode(r *result.Result) int {
	var foundLeak, clearedHealthy, falseAlarm bool
	for _, f := range r.Findings {
		isMemory := f.Check == checknames.Leak && f.Metric == result.Memory
		switch {
		case isMemory && f.Subject == leakyAgent:
			foundLeak = f.Verdict == result.Fail && f.Trigger != nil && f.Trigger.Name == "process"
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
	case !clearedHealthy:
		a.say("the demo found the planted leak but could not clear the healthy agent, " + where)
		return cli.ExitInconclusive
	}
	a.say("the demo worked " + where + ": the failure above is the planted leak, and nothing else failed")
	return cli.ExitPass
}
