package main

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/cmd/internal/cli"
)

// watchGCPercent lets the heap grow by half between collections, where Go would let it double.
// A watch runs beside production, and this saves it some MiB for about a tenth more CPU.
const watchGCPercent = 50

func (a *app) watchCommand() *cobra.Command {
	const defaultLength = 10 * time.Minute
	var soak soakFlags
	var agents cli.Agents
	var actions cli.Actions
	var warmUp time.Duration
	cmd := &cobra.Command{
		Use:   "watch [-- COMMAND…]",
		Short: "Watch programs for leaks, at rest or under your own requests and signals",
		Long: `Sample programs and all their children, and judge their held memory, GPU memory,
descriptors, threads, children, mappings, metric series, CPU, scrape latency and
disk files. GPU memory is read where there is a driver; none is needed.

With --request, --signal, --action, --keys or --resize, it warms the program up,
repeats each action and an idle phase in turn, and says what each event costs.

It watches for 10 minutes unless --duration says otherwise. A watch that is
interrupted can fail, but cannot pass.`,
		Example: `  gpusoak watch --duration 30s --sample 200ms -- ./my-daemon
  gpusoak watch --duration 90s --request http://127.0.0.1:8000/infer -- ./server
  gpusoak watch --duration 90s --signal HUP --budget 1KiB/signal -- ./exporter
  gpusoak watch --duration 150s --trace --speed 100 -- ./exporter
  gpusoak watch --duration 1d --match nv-hostengine --budget 5MiB/d
  gpusoak watch --duration 7d --warmup 1h --service nvidia-dcgm --continue --out dcgm
  gpusoak watch --container dcgm-exporter --scrape http://127.0.0.1:9400/metrics`,
	}
	soak.bind(cmd)
	soak.bindLongRun(cmd)
	agents.Bind(cmd)
	actions.Bind(cmd)
	cli.Duration(cmd, &warmUp, "warmup",
		"do not judge this much of the start (default: none; a tenth with --trace, or a fifth with actions, up to 2m)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		debug.SetGCPercent(watchGCPercent)
		if soak.resume != "" && len(args) == 0 && !agents.Given() {
			return a.resumeStored(cmd, &soak)
		}
		stray, command := splitAtDash(cmd, args)
		if len(stray) > 0 {
			return fmt.Errorf("put -- before the command to launch: gpusoak watch -- %s", strings.Join(stray, " "))
		}
		listed, err := actions.List()
		if err != nil {
			return err
		}
		length := cmp.Or(soak.duration, warmUp+defaultLength)
		if warmUp == 0 && len(listed) == 0 && agents.Traces() {
			warmUp = min(length/tracedWarmUpParts, longestWarmUp).Truncate(time.Millisecond)
		}
		s, err := watchScenario(length, warmUp, listed)
		if err != nil {
			return err
		}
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
