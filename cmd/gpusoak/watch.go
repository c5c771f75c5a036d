package main

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/cmd/internal/cli"
	"github.com/gpusoak/gpusoak/scenarios"
)

// watchGCPercent lets the heap grow by half between collections, where Go would let it double.
// A watch runs beside production, and this saves it some MiB for about a tenth more CPU.
const watchGCPercent = 50

func (a *app) watchCommand() *cobra.Command {
	const defaultLength = 10 * time.Minute
	var soak soakFlags
	var agents cli.Agents
	cmd := &cobra.Command{
		Use:   "watch [-- COMMAND…]",
		Short: "Watch programs for leaks, with no workload",
		Long: `Sample programs and all their children, and judge their held memory, GPU memory,
descriptors, threads, children, mappings, metric series, CPU, scrape latency and
disk files. GPU memory is read where there is a driver; none is needed.

It watches for 10 minutes unless --duration says otherwise. A watch that is
interrupted can fail, but cannot pass.`,
		Example: `  gpusoak watch --duration 30s --sample 200ms -- ./my-daemon
  gpusoak watch --duration 1d --match nv-hostengine --budget 5MiB/d
  gpusoak watch --container dcgm-exporter --scrape http://127.0.0.1:9400/metrics`,
	}
	soak.bind(cmd)
	soak.bindLongRun(cmd)
	agents.Bind(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		debug.SetGCPercent(watchGCPercent)
		if soak.resume != "" && len(args) == 0 && !agents.Given() {
			return a.resumeStored(cmd, &soak)
		}
		stray, command := splitAtDash(cmd, args)
		if len(stray) > 0 {
			return fmt.Errorf("put -- before the command to launch: gpusoak watch -- %s", strings.Join(stray, " "))
		}
		s := watchScenario(cmp.Or(soak.duration, defaultLength))
		soak.duration = 0 // the scenario has that length already, and needs no fitting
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

// watchScenario is one phase with no load. It samples once a second, or up to
// ten times as often if a short watch needs that to get a hundred samples.
func watchScenario(length time.Duration) *scenarios.Scenario {
	sample := max(100*time.Millisecond, length/100).Round(time.Millisecond)
	return &scenarios.Scenario{
		Version: 1,
		Name:    "watch",
		Repeat:  1,
		Phases:  []scenarios.Phase{{Name: "watch", Duration: length}},
		Sample:  min(time.Second, sample),
	}
}
