package run

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/redact"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/scenarios"
)

const repeatCommand = "repeat the command that began the run, with --resume in place of --out"

// StoredScenario reads the scenario of a run directory. The record holds no
// secret, so the values of its env come from this process's environment.
func StoredScenario(dir string) (*scenarios.Scenario, error) {
	path := filepath.Join(dir, record.ScenarioFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	s, err := scenarios.Parse(path, text)
	if err != nil {
		return nil, err
	}
	envs := []map[string]string{s.Inject.Env}
	for _, p := range programs(s) {
		envs = append(envs, p.Env)
	}
	var missing []string
	for _, env := range envs {
		for name, value := range env {
			if own, set := os.LookupEnv(name); value == redact.Hidden && set {
				env[name] = own
			} else if value == redact.Hidden {
				missing = append(missing, name)
			}
		}
	}
	switch {
	case len(missing) > 0:
		return nil, fmt.Errorf("the run's env had values that are not recorded: set %s in the environment, or %s", words.List(slices.Compact(slices.Sorted(slices.Values(missing))), "and"), repeatCommand)
	case bytes.Contains(s.YAML(), []byte(redact.Hidden)):
		return nil, fmt.Errorf("a command or an address in %s has a secret masked as %s: %s", path, redact.Hidden, repeatCommand)
	}
	return s, nil
}

// recall finds how far the stored run had come, and numbers on from there.
func (r *run) recall() {
	var reached pass
	var stage record.Phase
	for row := range r.stored.Rows {
		if stage.Stage == record.Active && !stage.Again {
			reached.length += (row.T - r.from).Duration()
		}
		switch r.from = row.T; {
		case row.Phase != nil:
			stage = *row.Phase
			if stage.Stage != record.Settle && !stage.Again && (stage.Index != reached.index || stage.Repeat != reached.repeat) {
				reached = pass{index: stage.Index, repeat: stage.Repeat}
			}
		case row.Process != nil:
			r.lastProcess = max(r.lastProcess, row.Process.ID)
		case row.Worker != nil:
			r.lastWorker.Store(max(r.lastWorker.Load(), int64(row.Worker.ID)))
			if row.Worker.State == record.Ready {
				r.processes.Add(1)
			}
		case row.Is(record.Resumed):
			stage, r.away = record.Phase{}, r.away+row.Event.Away
		}
	}
	r.passes = planRest(r.Scenario, reached)
}

// sameScenario refuses any other than the one that the record is of.
func (r *run) sameScenario() error {
	path := filepath.Join(r.Dir, record.ScenarioFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	// Read and written again, as another release may spell it differently.
	stored, err := scenarios.Parse(path, text)
	if err == nil && !bytes.Equal(stored.YAML(), redacted(r.Scenario, r.launcher.Secrets).YAML()) {
		err = fmt.Errorf("the scenario and its flags differ from the run's, which are in %s: give the same, or --resume alone", path)
	}
	return err
}

// sameNode refuses to mix the evidence of two drivers, or of other GPUs.
func (r *run) sameNode() error {
	was, is := r.stored.Header, r.header
	driver := func(h record.Header) string {
		name := cmp.Or(h.Node.Driver, h.Setup.SimVersion, h.Setup.Module, "none")
		if h.Simulated {
			name = strings.Join(append([]string{"simulated " + name}, h.Setup.SimFaults...), " with ")
		}
		return name
	}
	switch {
	case driver(was) != driver(is):
		return fmt.Errorf("the driver changed from %s to %s, and one record cannot be of both: judge this run with gpusoak report, begin a new one, and compare the two", driver(was), driver(is))
	case !slices.Equal(uuids(was.Node.GPUs), uuids(is.Node.GPUs)):
		return fmt.Errorf("the run was on %s, and this would be on %s: begin a new run", words.List(uuids(was.Node.GPUs), "and"), words.List(uuids(is.Node.GPUs), "and"))
	case was.Runtime != is.Runtime:
		return fmt.Errorf("the run's workers were under the %s runtime, and would now be under %s: give --runtime %[1]s", was.Runtime, is.Runtime)
	}
	return nil
}

func uuids(gpus []result.GPU) (all []string) {
	for _, gpu := range gpus {
		all = append(all, gpu.UUID)
	}
	return all
}

// resume marks the gap, whose length only the wall clock knows.
func (r *run) resume() error {
	if err := r.sameNode(); err != nil {
		return err
	}
	r.header = r.stored.Header
	away := max(0, record.MillisOf(time.Since(r.header.Started))-r.from-r.away)
	why := "gpusoak was killed or the machine went down"
	if r.stored.End != nil {
		why = r.stored.End.Cut
	}
	text := fmt.Sprintf("the run went on at %s, %s after it stopped as %s", time.Now().UTC().Format("2006-01-02 15:04:05 MST"), words.Seconds(away.Seconds()), why)
	r.Notice(fmt.Sprintf("resuming %s into the run, after a gap of %s", words.Seconds(r.from.Seconds()), words.Seconds(away.Seconds())))
	return r.record.Resume(r.from, record.Event{Kind: record.Resumed, Text: text, Away: away})
}
