package main

import (
	"cmp"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/cmd/internal/cli"
	"github.com/gpusoak/gpusoak/scenarios"
)

func (a *app) runCommand() *cobra.Command {
	var soak soakFlags
	var agents cli.Agents
	var actions cli.Actions
	var grace time.Duration
	var idleBudget scenarios.ByteHours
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
  gpusoak run agent-leak --trace --duration 5m -- ./exporter
  gpusoak run agent-leak --signal HUP -- ./exporter
  gpusoak run driver-check --out before-upgrade
  gpusoak run driver-check --driver sim:560.35.03
  gpusoak run driver-check --driver sim:all
  gpusoak run idle-holders -- python train.py
  gpusoak run --resume gpusoak-runs/20260105-020000-nightly`,
		ValidArgsFunction: completeScenario,
	}
	soak.bind(cmd)
	soak.bindLongRun(cmd)
	drivers := bindDriverList(cmd)
	agents.Bind(cmd)
	actions.Bind(cmd)
	cli.Duration(cmd, &grace, "grace", "how long a process may idle while it holds GPU memory (default 10s)")
	cli.Value(cmd, &idleBudget, "idle-budget", "AMOUNT", scenarios.ParseByteHours,
		"fail if the stretches of idling that outlast the grace add up to more than this, as 2GiB-h")
	cmd.Flags().StringArrayVar(&ignore, "ignore", nil,
		"excuse idle holders whose command line matches `REGEX`; may be repeated")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if (soak.resume != "" || soak.config.Continue) && len(drivers.all) > 1 {
			return errors.New("--resume or --continue goes on with one run, on one driver")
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
		s.Ignore = append(s.Ignore, ignore...)
		s.IdleBudget = cmp.Or(idleBudget, s.IdleBudget)
		if grace > 0 {
			s.Grace = grace
		}
		listed, err := actions.List()
		if err != nil {
			return err
		}
		if err := addActions(s, listed); err != nil {
			return err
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

// splitAtDash gives the arguments before "--" and those after it.
func splitAtDash(cmd *cobra.Command, args []string) (before, after []string) {
	at := cmd.ArgsLenAtDash()
	if at < 0 {
		return args, nil
	}
	return args[:at], args[at:]
}
