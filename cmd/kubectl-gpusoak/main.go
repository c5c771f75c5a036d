// Command kubectl-gpusoak is a kubectl plugin that soaks the GPU nodes of a cluster.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/cmd/internal/cli"
	"github.com/gpusoak/gpusoak/cmd/internal/version"
	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/reports"
)

func main() {
	a := &app{stdout: os.Stdout, stderr: os.Stderr}
	os.Exit(a.main(os.Args[1:]))
}

// app is one invocation.
type app struct {
	stdout, stderr io.Writer
	cluster        clusterFlags
	exit           int // set by a command that ends without an error
}

func (a *app) main(args []string) int {
	root := &cobra.Command{
		Use:         "kubectl-gpusoak",
		Annotations: map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl gpusoak"},
		Short:       "Soak the GPU nodes of a cluster",
		Long: `kubectl gpusoak runs a gpusoak scenario on many nodes, as one Job on each, and
judges them together: which findings follow the driver, and which nodes stand out.

Exit codes: 0 pass, 1 fail, 2 usage or harness error, 3 inconclusive.`,
		Example: `  kubectl gpusoak run driver-check --selector nvidia.com/gpu.present=true --image IMAGE --name upgrade
  kubectl gpusoak status upgrade
  kubectl gpusoak collect upgrade
  kubectl gpusoak clean upgrade`,
		Version:       version.String(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetArgs(args)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	a.cluster.bind(root)
	root.AddCommand(a.runCommand(), a.statusCommand(), a.collectCommand(), a.cleanCommand(), &cobra.Command{
		Use:   "version",
		Short: "Print the version and commit",
		Args:  cli.Takes("no arguments", 0, 0),
		Run:   func(*cobra.Command, []string) { fmt.Fprintln(a.stdout, "kubectl-gpusoak", version.String()) },
	})
	// Keep going when the terminal or a pipe closes, since only this process starts the queued nodes.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second Ctrl-C leaves at once
	if err := root.ExecuteContext(ctx); err != nil {
		for line := range strings.Lines(err.Error()) {
			a.say(strings.TrimSpace(line))
		}
		return cli.ExitError
	}
	return a.exit
}

// say writes a line to standard error, escaping any control characters from the user or the cluster.
func (a *app) say(line string) {
	fmt.Fprintln(a.stderr, "gpusoak: "+reports.Plain(harness.MaskURLs(line)))
}
