// Package cli is the flags, output and exit codes that gpusoak and its kubectl plugin share.
package cli

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/scenarios"
)

// quantity is a flag that is read as the scenario file reads it.
type quantity[T any] struct {
	value *T
	kind  string
	parse func(string) (T, error)
}

func (q quantity[T]) Set(text string) (err error) {
	*q.value, err = q.parse(text)
	return err
}

func (q quantity[T]) String() string { return "" }

func (q quantity[T]) Type() string { return q.kind }

var errZero = errors.New("it must be more than zero")

// Duration adds a flag for a time above zero.
func Duration(cmd *cobra.Command, value *time.Duration, name, usage string) {
	cmd.Flags().Var(quantity[time.Duration]{value, "D", func(text string) (time.Duration, error) {
		d, err := scenarios.ParseDuration(text)
		if err == nil && d <= 0 {
			err = errZero
		}
		return d, err
	}}, name, usage)
}

// Margins adds --budget and --limit.
func Margins(cmd *cobra.Command, budget *scenarios.Budget, limit *scenarios.Size) {
	cmd.Flags().Var(quantity[scenarios.Budget]{budget, "RATE", func(text string) (scenarios.Budget, error) {
		// Given again, it adds a budget of another kind.
		next, err := scenarios.ParseBudget(text)
		return scenarios.Budget{
			PerHour: cmp.Or(next.PerHour, budget.PerHour), PerProcess: cmp.Or(next.PerProcess, budget.PerProcess), PerScrape: cmp.Or(next.PerScrape, budget.PerScrape),
		}, err
	}}, "budget", "memory growth that is tolerated, as 5MiB/d, 1KiB/process or 100B/scrape")
	cmd.Flags().Var(quantity[scenarios.Size]{limit, "SIZE", scenarios.ParseSize}, "limit", "memory limit to forecast against, as 512Mi")
}

// choice is a flag with a few legal values, which also complete.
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
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
}
