package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gpusoak/gpusoak/cmd/internal/gate"
	"github.com/gpusoak/gpusoak/cmd/internal/saved"
	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports"
	"github.com/gpusoak/gpusoak/workloads/sim"
)

const simPrefix = "sim:"

// driverList wraps the value of --driver so that it can name several drivers, for
// a matrix. The wrapped value gets the first, which is all that a single run needs.
type driverList struct {
	pflag.Value
	all []string
}

func bindDriverList(cmd *cobra.Command) *driverList {
	flag := cmd.Flags().Lookup("driver")
	list := &driverList{Value: flag.Value}
	flag.Value = list
	flag.Usage += "; sim:all or sim:A,B runs on each in turn and prints a matrix"
	return list
}

func (l *driverList) Set(text string) error {
	for driver := range strings.SplitSeq(text, ",") {
		driver = strings.TrimSpace(driver)
		// In sim:A,B the prefix is B's too.
		bareVersion := !strings.Contains(driver, ":") && driver != "nvidia" && driver != "sim"
		if bareVersion && strings.HasPrefix(text, simPrefix) {
			driver = simPrefix + driver
		}
		switch driver {
		case "", simPrefix:
			return errors.New("a driver is missing: use nvidia, sim, sim:VERSION, sim:A,B or sim:all")
		case simPrefix + "all":
			for _, version := range sim.Versions() {
				l.add(simPrefix + version)
			}
		default:
			l.add(driver)
		}
	}
	return l.Value.Set(l.all[0])
}

func (l *driverList) add(driver string) {
	if !slices.Contains(l.all, driver) {
		l.all = append(l.all, driver)
	}
}

// soakAndPrint makes a run on each driver. It prints the report of a single run, or the matrix of several.
func (l *driverList) soakAndPrint(a *app, f *soakFlags) error {
	if len(l.all) < 2 {
		return a.soakAndPrint(f)
	}
	versions, err := l.versions(f)
	if err != nil {
		return err
	}
	dir := f.config.Dir
	if dir == "" {
		dir, err = newRunDir(f.config.Scenario.Name + "-matrix")
		defer removeUnusedRunDir(dir)
	} else {
		err = makeEmptyDir(dir)
	}
	if err != nil {
		return err
	}
	runs, err := a.soakEach(f, dir, versions)
	if len(runs) == 0 {
		return err
	}
	m := harness.Matrix(f.config.Scenario.Name, versions, runs)
	write := func(w io.Writer, o reports.Options) error { return reports.WriteMatrix(w, m, o) }
	saveErr := saved.Reports(dir, write)
	if saveErr == nil {
		a.say("the matrix's " + savedFiles + " are in " + dir)
	}
	outcome := f.Outcome(m.Verdict, gate.OfMatrix(m, runs, f.DecideRun))
	return errors.Join(err, saveErr, a.print(&f.Output, outcome, write))
}

// versions gives the simulated versions to run on. It validates every run, so that a
// mistake in the last is found before the first one starts.
func (l *driverList) versions(f *soakFlags) ([]string, error) {
	formats := reports.OverviewFormats()
	if !slices.Contains(formats, f.Format) {
		return nil, fmt.Errorf("a matrix has no format %s: use one of %s", f.Format, strings.Join(formats, ", "))
	}
	var versions []string
	for _, driver := range l.all {
		version, simulated := strings.CutPrefix(driver, simPrefix)
		if !simulated {
			return nil, fmt.Errorf("a matrix is of simulated drivers by version, and %q is not one: "+
				"use sim:all, or sim:A,B with any of %s", driver, strings.Join(sim.Versions(), ", "))
		}
		if err := onVersion(f.config, runsDir, version).Validate(); err != nil {
			return nil, err
		}
		versions = append(versions, version)
	}
	return versions, nil
}

// onVersion is the config of one run of a matrix. All share a seed, so that
// they differ in nothing but the driver.
func onVersion(c harness.Config, dir, version string) harness.Config {
	c.Driver = simPrefix + version
	c.Dir = filepath.Join(dir, version)
	c.Rerun = withFlag(withoutFlags(c.Rerun, "--driver"), "--driver", c.Driver)
	return c
}

// soakEach runs on each version in turn. It stops at Ctrl-C, and at the first error,
// since the remaining runs would meet that too.
func (a *app) soakEach(f *soakFlags, dir string, versions []string) ([]result.Entry, error) {
	ctx, stop := a.interruptible()
	defer stop()
	var runs []result.Entry
	for i, version := range versions {
		a.say(fmt.Sprintf("run %d of %d: %s%s", i+1, len(versions), simPrefix, version))
		config := onVersion(f.config, dir, version)
		r, err := a.soak(ctx, f, config)
		if r != nil {
			runs = append(runs, result.Entry{Path: config.Dir, Result: r})
		} else {
			os.Remove(config.Dir) // if it is empty, so that --out can name the same directory again
		}
		switch {
		case ctx.Err() != nil && r == nil && len(runs) > 0:
			return runs, nil // interrupted while this one was starting
		case err != nil:
			return runs, fmt.Errorf("run on %s: %w", config.Driver, err)
		case ctx.Err() != nil:
			return runs, nil
		}
	}
	return runs, nil
}
