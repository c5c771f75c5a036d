package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/cmd/internal/cli"
	"github.com/gpusoak/gpusoak/scenarios"
)

func (a *app) runCommand() *cobra.Command {
	var soak soakFlags
	var agents cli.Agents
	var grace time.Duration
	var ignore []string
	cmd := &cobra.Command{
		Use:   "run SCENARIO [-- COMMAND…]",
		Short: "Run a built-in scenario or a YAML file",
		Long: `Run a built-in scenario or a YAML file, and judge what it recorded.

COMMAND is the subject: the job of idle-holders, and otherwise an agent to launch.
A run never falls back to the simulated driver by itself.`,
		Example: `  gpusoak run agent-leak --scrape http://127.0.0.1:8000/metrics -- nvitop-exporter
  gpusoak run agent-leak --duration 12h --budget 5MiB/d --container dcgm-exporter
  gpusoak run agent-leak --tty -- nvitop
  gpusoak run driver-check --out before-upgrade
  gpusoak run driver-check --driver sim:560.35.03
  gpusoak run driver-check --driver sim:all
  gpusoak run idle-holders -- python train.py
  gpusoak run --resume gpusoak-runs/20260105-020000-nightly`,
		ValidArgsFunction: completeScenario,
	}
	soak.bind(cmd)
	soak.bindDurability(cmd)
	drivers := bindDriverList(cmd)
	agents.Bind(cmd)
	cli.Duration(cmd, &grace, "grace", "how long a process may idle while it holds GPU memory (default 10s)")
	cmd.Flags().StringArrayVar(&ignore, "ignore", nil, "excuse idle holders whose command line matches `REGEX`; may be repeated")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if soak.resume != "" && len(drivers.all) > 1 {
			return errors.New("--resume goes on with one run, on one driver")
		}
		if soak.resume != "" && len(args) == 0 {
			return a.resumeStored(cmd, &soak)
		}
		names, command := splitAtDash(cmd, args)
		if len(names) != 1 {
			return errors.New("run takes one scenario, and any command after --; gpusoak list names the built-ins")
		}
		s, err := scenarios.Load(names[0])
		if err != nil {
			return err
		}
		if s.Ignore = append(s.Ignore, ignore...); grace > 0 {
			s.Grace = grace
		}
		if err := agents.Apply(s, command); err != nil {
			return err
		}
		if err := soak.prepare(a, cmd, s); err != nil {
			return err
		}
		return drivers.soakAndPrint(a, &soak)
	}
	return cmd
}

func (a *app) watchCommand() *cobra.Command {
	const usualLength = 10 * time.Minute
	var soak soakFlags
	var agents cli.Agents
	cmd := &cobra.Command{
		Use:   "watch [-- COMMAND…]",
		Short: "Watch programs for leaks, with no workload and no GPU",
		Long: `Sample programs and all their children, and judge their memory, descriptors,
threads, children and metric series. It watches for 10 minutes unless --duration
says otherwise. A watch that is interrupted can fail, but cannot pass.`,
		Example: `  gpusoak watch --duration 30s --sample 200ms -- ./my-daemon
  gpusoak watch --duration 1d --match nv-hostengine --budget 5MiB/d
  gpusoak watch --container dcgm-exporter --scrape http://127.0.0.1:9400/metrics`,
	}
	soak.bind(cmd)
	soak.bindDurability(cmd)
	agents.Bind(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if soak.resume != "" && len(args) == 0 && !agents.Given() {
			return a.resumeStored(cmd, &soak)
		}
		stray, command := splitAtDash(cmd, args)
		if len(stray) > 0 {
			return fmt.Errorf("put -- before the command to launch: gpusoak watch -- %s", strings.Join(stray, " "))
		}
		length := cmp.Or(soak.duration, usualLength)
		soak.duration = 0 // there is nothing to fit
		s := &scenarios.Scenario{
			Version: 1, Name: "watch", Repeat: 1, Phases: []scenarios.Phase{{Name: "watch", Duration: length}},
			// A short watch still gets enough samples to be judged by.
			Sample: min(time.Second, max(100*time.Millisecond, length/100).Round(time.Millisecond)),
		}
		if err := agents.Apply(s, command); err != nil {
			return err
		}
		if err := soak.prepare(a, cmd, s); err != nil {
			return err
		}
		return a.soakAndPrint(&soak)
	}
	return cmd
}

func splitAtDash(cmd *cobra.Command, args []string) (before, after []string) {
	if at := cmd.ArgsLenAtDash(); at >= 0 {
		return args[:at], args[at:]
	}
	return args, nil
}
