// Package cli is the flags, output and exit codes that gpusoak and its kubectl plugin share.
package cli

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/scenarios"
)

// quantity is a flag with a unit, which is parsed as it is in a scenario file.
type quantity[T any] struct {
	value *T
	kind  string // stands for the value in --help
	parse func(string) (T, error)
}

func (q quantity[T]) Set(text string) (err error) {
	*q.value, err = q.parse(text)
	return err
}

func (q quantity[T]) String() string { return "" }

func (q quantity[T]) Type() string { return q.kind }

// Value adds a flag that parse reads. Kind stands for its value in --help.
func Value[T any](cmd *cobra.Command, value *T, name, kind string, parse func(string) (T, error), usage string) {
	cmd.Flags().Var(quantity[T]{value, kind, parse}, name, usage)
}

var errZero = errors.New("it must be more than zero")

// Duration adds a flag for a length of time, which must be more than zero.
func Duration(cmd *cobra.Command, value *time.Duration, name, usage string) {
	Value(cmd, value, name, "D", parsePositiveDuration, usage)
}

func parsePositiveDuration(text string) (time.Duration, error) {
	d, err := scenarios.ParseDuration(text)
	if err == nil && d <= 0 {
		err = errZero
	}
	return d, err
}

// Margins adds --budget and --limit.
func Margins(cmd *cobra.Command, budget *scenarios.Budget, limit *scenarios.Size) {
	// --budget may be given once for each kind: by time, by process, by scrape and by each action.
	addBudget := func(text string) (scenarios.Budget, error) {
		added, err := scenarios.ParseBudget(text)
		return budget.With(added), err
	}
	Value(cmd, budget, "budget", "RATE", addBudget,
		"memory growth that is tolerated, as 5MiB/d, 1KiB/process, 100B/scrape or, for an action, 1KiB/request")
	Value(cmd, limit, "limit", "SIZE", scenarios.ParseSize, "memory limit to forecast against, as 512Mi")
}

// choice is a flag with a fixed list of legal values.
type choice struct {
	value *string
	legal []string
}

func (c choice) Set(text string) error {
	if !slices.Contains(c.legal, text) {
		return errors.New("use one of " + strings.Join(c.legal, ", "))
	}
	*c.value = text
	return nil
}

func (c choice) String() string { return *c.value }

func (c choice) Type() string { return strings.Join(c.legal, "|") }

// Choice adds a flag whose default is the first legal value.
func Choice(cmd *cobra.Command, value *string, name, usage string, legal ...string) {
	*value = legal[0]
	cmd.Flags().Var(choice{value, legal}, name, usage)
	Complete(cmd, name, legal)
}

// Complete offers a flag's values to the shell.
func Complete(cmd *cobra.Command, flag string, values []string) {
	completions := cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, completions))
}
