package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"github.com/gpusoak/gpusoak/cmd/internal/saved"
	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/workloads/sim"
)

// runsDir holds the run directories that --out did not name.
const runsDir = "gpusoak-runs"

// soak runs a config and saves its reports. It can return both a result and an
// error, as when the disk fills during the run.
func (a *app) soak(ctx context.Context, f *soakFlags, config harness.Config) (*result.Result, error) {
	if config.Dir == "" {
		dir, err := newRunDir(config.Scenario.Name)
		if err != nil {
			return nil, err
		}
		defer removeUnusedRunDir(dir)
		config.Dir = dir
	}
	if err := config.Validate(); err != nil {
		return nil, err
	}
	simulated := strings.HasPrefix(config.Driver, "sim") || (config.DriverRoot == "" && sim.OnLibraryPath())
	line := &progressLine{to: a.stderr, simulated: simulated}
	server := &liveServer{dir: config.Dir, scenario: config.Scenario.Name, simulated: simulated}
	if f.listen != "" {
		address, stop, err := server.start(f.listen)
		if err != nil {
			return nil, err
		}
		defer stop()
		a.say(fmt.Sprintf("the report so far is at http://%s/ and metrics at http://%[1]s/metrics", address))
	}
	config.Progress = func(state harness.Progress) {
		server.state.Store(&state)
		line.show(state)
	}

	r, err := harness.Run(ctx, config)
	line.clear()
	if r == nil {
		return nil, markCommitError(config, err)
	}
	if saveErr := saved.Reports(config.Dir, rendererOf(r)); saveErr != nil {
		return r, errors.Join(err, saveErr)
	}
	a.say("the record, " + savedFiles + " are in " + config.Dir)
	if f.AllSamples() && err == nil {
		return withAllSamples(r, config.Dir)
	}
	return r, err
}

// withAllSamples reads a run's record again for its unthinned series. Nothing else
// is taken from that reading, so the verdict stays the one that was saved.
func withAllSamples(r *result.Result, dir string) (*result.Result, error) {
	unthinned, err := harness.Judge(dir, harness.JudgeOptions{AllSamples: true})
	if err != nil {
		return nil, err
	}
	r.Series = unthinned.Series
	return r, nil
}

// soakAndPrint makes one run, which Ctrl-C can stop, and prints its report.
func (a *app) soakAndPrint(f *soakFlags) error {
	ctx, stop := a.interruptible()
	defer stop()
	r, err := a.soak(ctx, f, f.config)
	if r == nil {
		return err
	}
	return errors.Join(err, a.printRun(&f.Output, r))
}

// newRunDir makes a directory under runsDir, named for the time and the scenario.
func newRunDir(scenario string) (string, error) {
	const longestName = 40
	if err := os.MkdirAll(runsDir, 0o755); err != nil {
		return "", fmt.Errorf("make a run directory (--out names another place): %w", err)
	}
	name := strings.Map(func(r rune) rune {
		if r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
			return r
		}
		return '-'
	}, scenario)
	name = name[:min(len(name), longestName)]
	first := filepath.Join(runsDir, time.Now().UTC().Format("20060102-150405-")+name)

	// Runs that start in the same second are numbered from 2.
	dir := first
	for n := 2; ; n++ {
		err := os.Mkdir(dir, 0o755)
		if !errors.Is(err, fs.ErrExist) {
			return dir, err
		}
		dir = fmt.Sprintf("%s-%d", first, n)
	}
}

// removeUnusedRunDir undoes newRunDir if no run began. Once one has, the
// directories are not empty, and removing them fails harmlessly.
func removeUnusedRunDir(dir string) {
	os.Remove(dir)
	os.Remove(runsDir)
}
