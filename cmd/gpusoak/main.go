// Command gpusoak is a soak and leak test harness for GPU nodes.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/cmd/internal/cli"
	"github.com/gpusoak/gpusoak/cmd/internal/version"
	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/reports"
)

func main() {
	// Workers, observers and keepers are this same binary, started with a hidden first argument.
	isChild, err := harness.Serve(os.Args[1:])
	if isChild {
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(cli.ExitError)
		}
		return
	}
	a := &app{args: os.Args[1:], stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	os.Exit(a.main())
}

// app is one invocation of gpusoak.
type app struct {
	args           []string
	stdin          io.Reader
	stdout, stderr io.Writer
	exitCode       int         // used unless the command returns an error
	interrupted    atomic.Bool // by Ctrl-C or SIGTERM
}

func (a *app) main() int {
	root := &cobra.Command{
		Use:   "gpusoak",
		Short: "Soak GPU nodes, and catch leaking monitors and drivers that misreport",
		Long: `gpusoak puts known load on a GPU, watches monitoring agents and NVML meanwhile,
and says whether they leak or misreport.

Exit codes: 0 pass, 1 fail, 2 usage or harness error, 3 inconclusive.
With --bisect: 0 good, 1 bad, 125 cannot tell, 128 or more to stop the bisection.`,
		Example: `  gpusoak demo
  gpusoak run agent-leak --scrape http://127.0.0.1:8000/metrics -- nvitop-exporter
  gpusoak run driver-check
  gpusoak analyze kubectl-top.txt`,
		Version:       version.String(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetArgs(a.args)
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.AddCommand(
		a.demoCommand(),
		a.runCommand(),
		a.watchCommand(),
		a.analyzeCommand(),
		a.reportCommand(),
		a.bundleCommand(),
		a.compareCommand(),
		a.historyCommand(),
		a.fleetCommand(),
		a.listCommand(),
		a.showCommand(),
		a.validateCommand(),
		a.schemaCommand(),
		a.doctorCommand(),
		a.cleanCommand(),
		a.simCommand(),
		a.simHostCommand(),
		a.simAgentCommand(),
		a.versionCommand(),
	)
	root.AddCommand(a.podCommands()...)
	err := root.Execute()
	if err != nil {
		a.printError(err)
	}
	switch {
	case meansBisect(a.args):
		return a.bisectExitCode(err)
	case err != nil:
		return cli.ExitError
	}
	return a.exitCode
}

// printError writes each line of an error to standard error.
func (a *app) printError(err error) {
	for line := range strings.Lines(err.Error()) {
		line = strings.TrimSpace(line)
		if line != "" {
			a.say(line)
		}
	}
}

// say writes a line to standard error. Control characters are escaped, as it may quote the user's text.
func (a *app) say(line string) {
	fmt.Fprintln(a.stderr, "gpusoak: "+reports.Plain(harness.MaskURLs(line)))
}

// interruptible gives a context that the first Ctrl-C or SIGTERM cancels. A second
// one exits at once, and leaves the cleaning up to the keeper processes. SIGHUP and
// SIGPIPE are ignored, so that a run outlives its terminal.
func (a *app) interruptible() (context.Context, func()) {
	ctx, cancel := context.WithCancel(context.Background())
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGPIPE)
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	go func() {
		if _, open := <-signals; !open {
			return
		}
		a.interrupted.Store(true)
		cancel()
		a.say("stopping, to write the report; Ctrl-C again leaves at once")
		if _, open := <-signals; !open {
			return
		}
		if meansBisect(a.args) {
			os.Exit(cli.ExitInterrupted)
		}
		os.Exit(cli.ExitInconclusive)
	}()
	return ctx, func() {
		signal.Stop(signals)
		close(signals)
		cancel()
	}
}
