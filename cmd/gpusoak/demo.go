package main

import (
	_ "embed" // for the demo's scenario
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/cmd/internal/cli"
	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/scenarios"
)

//go:embed demo.yaml
var demoScenario []byte

const (
	leakyAgent, healthyAgent = "leaky", "healthy"
	plantedKiB               = 400 // for each GPU process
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
	soak.bind(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		s, err := demo()
		if err != nil {
			return err
		}
		if err := soak.prepare(a, cmd, s); err != nil {
			return err
		}
		ctx, stop := a.interruptible()
		defer stop()
		soak.config.OneGPU = true
		a.say(fmt.Sprintf("%q leaks %d KiB for each GPU process; %q warms up, fills a cache and leaks nothing", leakyAgent, plantedKiB, healthyAgent))
		r, err := a.soak(ctx, &soak, soak.config)
		if errors.Is(err, harness.ErrNoDriver) && !cmd.Flags().Changed("driver") {
			a.say("there is no working NVIDIA driver here (gpusoak doctor says why), so the demo uses the simulated one")
			soak.config.Driver = "sim"
			r, err = a.soak(ctx, &soak, soak.config)
		}
		if r == nil {
			return err
		}
		err = errors.Join(err, a.print(&soak.output, r.Verdict, rendererOf(r)))
		a.exit = a.gradeDemo(r)
		return err
	}
	return cmd
}

func demo() (*scenarios.Scenario, error) {
	s, err := scenarios.Parse("demo.yaml", demoScenario)
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	for _, name := range []string{leakyAgent, healthyAgent} {
		// Each port is held until both are chosen.
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, fmt.Errorf("find a port for the demo's agent: %w", err)
		}
		defer listener.Close()
		agent := scenarios.Agent{Name: name, Scrape: fmt.Sprintf("http://%s/metrics", listener.Addr()), Limit: 512 << 20}
		if agent.Command = []string{self, "sim-agent", "--listen", listener.Addr().String()}; name == leakyAgent {
			agent.Command = append(agent.Command, "--leak", fmt.Sprintf("memory=%dKiB/process", plantedKiB))
		}
		s.Agents = append(s.Agents, agent)
	}
	return s, nil
}

// gradeDemo gives the exit code: the demo passes when the run fails as planned.
func (a *app) gradeDemo(r *result.Result) int {
	found, cleared, code := false, false, exitPass
	for _, f := range r.Findings {
		memory := f.Check == "leak" && f.Metric == result.Memory
		switch {
		case memory && f.Subject == leakyAgent:
			found = f.Verdict == result.Fail && f.Trigger != nil && f.Trigger.Name == "process"
		case memory && f.Subject == healthyAgent && f.Verdict == result.Pass:
			cleared = true
		case f.Verdict == result.Fail:
			a.say("the demo found what it did not plant: " + f.Summary)
			code = exitFail
		}
	}
	where := "on a real GPU"
	if r.Simulated {
		where = "on the simulated driver"
	}
	switch {
	case code != exitPass:
	case !r.Complete:
		code = exitInconclusive
	case !found:
		a.say("the demo did not find the planted leak and its trigger, " + where)
		code = exitFail
	case !cleared:
		a.say("the demo found the planted leak but could not clear the healthy agent, " + where)
		code = exitInconclusive
	default:
		a.say("the demo worked " + where + ": the failure above is the planted leak, and nothing else failed")
	}
	return code
}
