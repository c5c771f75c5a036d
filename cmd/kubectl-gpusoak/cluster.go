package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/gpusoak/gpusoak/cmd/kubectl-gpusoak/internal/api"
	"github.com/gpusoak/gpusoak/cmd/kubectl-gpusoak/internal/plan"
	"github.com/gpusoak/gpusoak/cmd/kubectl-gpusoak/internal/rollout"
)

// outage is how long the API server may be out of reach, once it has answered.
const outage = 10 * time.Minute

// clusterFlags are the flags that kubectl itself has, for choosing a cluster and a namespace.
type clusterFlags struct {
	rules     *clientcmd.ClientConfigLoadingRules
	overrides clientcmd.ConfigOverrides
}

func (f *clusterFlags) bind(root *cobra.Command) {
	flags := root.PersistentFlags()
	f.rules = clientcmd.NewDefaultClientConfigLoadingRules()
	f.rules.MigrationRules = nil // reading a kubeconfig must not move it
	flags.StringVar(&f.rules.ExplicitPath, "kubeconfig", "", "the kubeconfig `FILE` (default: as kubectl, "+
		"which also has the flags --cluster, --user, --server, --token, --as and so on)")
	clientcmd.BindOverrideFlags(&f.overrides, flags, clientcmd.RecommendedConfigOverrideFlags(""))
	// Hide kubectl's two dozen seldom-used flags, which would bury a command's own flags in its help.
	flags.VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = !slices.Contains([]string{"kubeconfig", "context", "namespace"}, flag.Name)
	})
	flags.Lookup("context").Usage = "the kubeconfig's `CONTEXT`"
	flags.Lookup("namespace").Usage = "the `NAMESPACE` of the run's Jobs (default: the context's)"
	completeContext := func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		config, _ := f.config().RawConfig() // without one there is nothing to offer
		return slices.Sorted(maps.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
	}
	cobra.CheckErr(root.RegisterFlagCompletionFunc("context", completeContext))
}

func (f *clusterFlags) config() clientcmd.ClientConfig {
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(f.rules, &f.overrides)
}

// namespace gives the run's namespace. It works with no cluster and no kubeconfig.
func (f *clusterFlags) namespace() (string, error) {
	namespace, _, err := f.config().Namespace()
	if clientcmd.IsEmptyConfig(err) {
		namespace = cmp.Or(f.overrides.Context.Namespace, "default")
		err = nil
	}
	if err != nil {
		return "", fmt.Errorf("read the kubeconfig: %w", err)
	}
	return namespace, plan.CheckNamespace(namespace)
}

func (a *app) connect() (client *api.Client, namespace string, err error) {
	config, err := a.cluster.config().ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, "", errors.New("no cluster is configured: set KUBECONFIG, or give --kubeconfig")
	}
	if err != nil {
		return nil, "", fmt.Errorf("read the kubeconfig: %w", err)
	}
	namespace, err = a.cluster.namespace()
	if err != nil {
		return nil, "", err
	}
	client, err = api.New(config, a.say)
	return client, namespace, err
}

// open finds a run. It fails at once if the cluster cannot be reached; after that, requests are retried.
func (a *app) open(ctx context.Context, name string) (*rollout.Run, error) {
	client, namespace, err := a.connect()
	if err != nil {
		return nil, err
	}
	run, err := rollout.Open(ctx, client, namespace, name)
	client.Patience = outage
	return run, err
}

// commandFor writes a command for the user to type next, with the flags that find the run's cluster.
func (a *app) commandFor(verb string, p *plan.Plan, flags ...string) string {
	words := []string{"kubectl", "gpusoak", verb, p.Name, "-n", p.Namespace}
	flags = append(flags, "--context", a.cluster.overrides.CurrentContext)
	flags = append(flags, "--kubeconfig", a.cluster.rules.ExplicitPath)
	for pair := range slices.Chunk(flags, 2) {
		if pair[1] != "" {
			words = append(words, pair[0], quote(pair[1]))
		}
	}
	return strings.Join(words, " ")
}

// quote makes a word safe for a POSIX shell.
func quote(word string) string {
	if regexp.MustCompile(`^[\w@%+=:,./-]+$`).MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

func (a *app) completeRun(cmd *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	const brief = 5 * time.Second
	ctx, cancel := context.WithTimeout(cmd.Context(), brief)
	defer cancel()
	if client, namespace, err := a.connect(); err == nil && len(args) == 0 {
		runs, _ := rollout.List(ctx, client, namespace, func(string) {}) // an error has nowhere to go
		for _, run := range runs {
			names = append(names, run.Name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
