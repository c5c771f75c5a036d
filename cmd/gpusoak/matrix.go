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

	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports"
	"github.com/gpusoak/gpusoak/workloads/sim"
)

const simPrefix = "sim:"

// driverList lets --driver name several drivers. The flag that it wraps gets
// the first, which is all that a plain run needs.
type driverList struct {
	pflag.Value
	all []string
}

func bindDriverList(cmd *cobra.Command) *driverList {
	flag := cmd.Flags().Lookup("driver")
	list := &driverList{Value: flag.Value}
	flag.Value, flag.Usage = list, flag.Usage+"; sim:all or sim:A,B runs on each in turn and prints a matrix"
	return list
}

func (l *driverList) Set(text string) error {
	for driver := range strings.SplitSeq(text, ",") {
		if driver = strings.TrimSpace(driver); strings.HasPrefix(text, simPrefix) && !strings.Contains(driver, ":") && driver != "nvidia" && driver != "sim" {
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

// soakAndPrint is the whole of a run on one driver, or of a matrix.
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
		// They stay only if a run began, as only empty directories can be removed.
		defer os.Remove(runsDir)
		defer os.Remove(dir)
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
	saveErr := save(dir, write)
	if saveErr == nil {
		a.say("the matrix's " + resultFile + " and " + htmlFile + " are in " + dir)
	}
	return errors.Join(err, saveErr, a.print(&f.output, m.Verdict, write))
}

// versions finds what is wrong with any of the runs before the first one starts.
func (l *driverList) versions(f *soakFlags) ([]string, error) {
	if !slices.Contains(reports.OverviewFormats(), f.Format) {
		return nil, fmt.Errorf("a matrix has no format %s: use one of %s", f.Format, strings.Join(reports.OverviewFormats(), ", "))
	}
	var versions []string
	for _, driver := range l.all {
		version, simulated := strings.CutPrefix(driver, simPrefix)
		if !simulated {
			return nil, fmt.Errorf("a matrix is of simulated drivers by version, and %q is not one: use sim:all, or sim:A,B with any of %s", driver, strings.Join(sim.Versions(), ", "))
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
	c.Driver, c.Dir = simPrefix+version, filepath.Join(dir, version)
	c.Rerun = withFlag(withoutFlags(c.Rerun, "--driver"), "--driver", c.Driver)
	return c
}

// soakEach stops at Ctrl-C, and at an error, which the other runs would meet too.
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
