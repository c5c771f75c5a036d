package run

import (
	"bytes"
	"cmp"
	"fmt"
	"iter"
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

// storedRun is what was recorded of a run before it was resumed.
type storedRun struct {
	header record.Header
	end    *record.End // nil when it was killed
	rows   iter.Seq[record.Row]

	// These are set by scan.
	reached       turn          // the last turn, with the time that was spent in it
	lastTime      record.Millis // of the last row
	away          record.Millis // the sum of the earlier gaps
	lastProcessID int
	lastWorkerID  int
	readyWorkers  int
}

// scan reads the rows to find how far the run had come.
func (s *storedRun) scan() {
	var stage record.Phase
	for row := range s.rows {
		if stage.Stage == record.Active && !stage.Again {
			s.reached.length += (row.T - s.lastTime).Duration()
		}
		s.lastTime = row.T
		switch {
		case row.Phase != nil:
			stage = *row.Phase
			isNewTurn := stage.Index != s.reached.index || stage.Repeat != s.reached.repeat
			if isNewTurn && stage.Stage != record.Settle && !stage.Again {
				s.reached = turn{index: stage.Index, repeat: stage.Repeat}
			}
		case row.Process != nil:
			s.lastProcessID = max(s.lastProcessID, row.Process.ID)
		case row.Worker != nil:
			s.lastWorkerID = max(s.lastWorkerID, row.Worker.ID)
			if row.Worker.State == record.Ready {
				s.readyWorkers++
			}
		case row.Is(record.Resumed):
			stage = record.Phase{}
			s.away += row.Event.Away
		}
	}
}

// StoredScenario reads the scenario of a run directory. The record holds no
// secret, so the values of its env come from this process's environment.
func StoredScenario(dir string) (*scenarios.Scenario, error) {
	s, path, err := readScenario(dir)
	if err != nil {
		return nil, err
	}
	missing := restoreEnv(s.Inject.Env)
	for _, p := range programs(s) {
		missing = append(missing, restoreEnv(p.Env)...)
	}
	if len(missing) > 0 {
		slices.Sort(missing)
		return nil, fmt.Errorf("the run's env had values that are not recorded: set %s in the environment, or %s",
			words.List(slices.Compact(missing), "and"), repeatCommand)
	}
	if bytes.Contains(s.YAML(), []byte(redact.Hidden)) {
		return nil, fmt.Errorf("a command, an address or a login in %s has a secret masked as %s: %s",
			path, redact.Hidden, repeatCommand)
	}
	return s, nil
}

func readScenario(dir string) (s *scenarios.Scenario, path string, err error) {
	path = filepath.Join(dir, record.ScenarioFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, path, err
	}
	s, err = scenarios.Parse(path, text)
	return s, path, err
}

// restoreEnv replaces masked values with those of our environment, and names those that it lacks.
func restoreEnv(env map[string]string) (missing []string) {
	for name, value := range env {
		if value != redact.Hidden {
			continue
		}
		if own, isSet := os.LookupEnv(name); isSet {
			env[name] = own
		} else {
			missing = append(missing, name)
		}
	}
	return missing
}

// prepareResume plans what is left of the stored run, and numbers workers on from its last.
func (r *runner) prepareResume() error {
	if err := requireSameScenario(r.Config, r.secrets); err != nil {
		return err
	}
	r.stored.scan()
	r.Seed = r.stored.header.Seed
	r.turns = planResumed(r.Scenario, r.stored.reached)
	r.lastWorkerID.Store(int64(r.stored.lastWorkerID))
	r.readyWorkers.Store(int64(r.stored.readyWorkers))
	return nil
}

func requireSameScenario(config Config, secrets redact.Set) error {
	stored, path, err := readScenario(config.Dir)
	if err != nil {
		return err
	}
	// Both are written out by this release, as another may spell a scenario differently.
	was := string(redacted(stored, secrets).YAML())
	is := string(redacted(config.Scenario, secrets).YAML())
	if was == is {
		return nil
	}
	advice := "--resume alone"
	if config.Continue {
		advice = "begin a new run in another directory"
	}
	return fmt.Errorf("the scenario and its flags differ from the run's, which are in %s%s: give the same, or %s",
		path, describeDifference(was, is), advice)
}

// describeDifference quotes, in brackets, the first line that each scenario has and the other lacks.
func describeDifference(was, is string) string {
	var parts []string
	addFirstOwn := func(label, text, other string) {
		for line := range strings.Lines(text) {
			if !strings.Contains(other, line) {
				parts = append(parts, fmt.Sprintf("%s %q", label, strings.Trim(line, " -\n")))
				return
			}
		}
	}
	addFirstOwn("then", was, is)
	addFirstOwn("now", is, was)
	if len(parts) == 0 {
		return ""
	}
	return " (" + strings.Join(parts, ", ") + ")"
}

// requireSameNode refuses to mix the evidence of two drivers, sets of GPUs or runtimes.
func requireSameNode(was, is record.Header) error {
	switch {
	case driverOf(was) != driverOf(is):
		return fmt.Errorf("the driver changed from %s to %s, and one record cannot be of both: "+
			"judge this run with gpusoak report, begin a new one, and compare the two", driverOf(was), driverOf(is))
	case !slices.Equal(uuids(was.Node.GPUs), uuids(is.Node.GPUs)):
		return fmt.Errorf("the run was on %s, and this would be on %s: begin a new run",
			words.List(uuids(was.Node.GPUs), "and"), words.List(uuids(is.Node.GPUs), "and"))
	case was.Runtime != is.Runtime:
		return fmt.Errorf("the run's workers were under the %s runtime, and would now be under %s: "+
			"give --runtime %[1]s", was.Runtime, is.Runtime)
	}
	return nil
}

func driverOf(h record.Header) string {
	name := cmp.Or(h.Node.Driver, h.Setup.SimVersion, h.Setup.Module, "none")
	if !h.Simulated {
		return name
	}
	return strings.Join(append([]string{"simulated " + name}, h.Setup.SimFaults...), " with ")
}

func uuids(gpus []result.GPU) (all []string) {
	for _, gpu := range gpus {
		all = append(all, gpu.UUID)
	}
	return all
}

// resumeRecord goes on under the stored header, and records the gap. Only the wall
// clock knows how long that was, and it may have been set back.
func (r *runner) resumeRecord() error {
	if err := requireSameNode(r.stored.header, r.header); err != nil {
		return err
	}
	r.header = r.stored.header
	now := time.Now()
	away := max(0, record.MillisOf(now.Sub(r.header.Started))-r.stored.lastTime-r.stored.away)
	why := "gpusoak was killed or the machine went down"
	if r.stored.end != nil {
		why = r.stored.end.Cut
	}
	gap := words.Seconds(away.Seconds())
	r.Notice(fmt.Sprintf("resuming %s into the run, after a gap of %s",
		words.Seconds(r.stored.lastTime.Seconds()), gap))
	text := fmt.Sprintf("the run went on at %s, %s after it stopped as %s",
		now.UTC().Format("2006-01-02 15:04:05 MST"), gap, why)
	return r.record.Resume(r.stored.lastTime, record.Event{Kind: record.Resumed, Text: text, Away: away})
}
