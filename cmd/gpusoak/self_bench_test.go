package main_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/gpusoak/gpusoak/harness/result"
)

// churnLoad is what the gpusoak under watch does.
type churnLoad struct {
	runtime   string
	churn     string // more keys of the scenario's churn
	processes int    // the fewest that it must get through
}

// command makes the gpusoak under watch. Its rests show its own memory, with no worker beside it.
func (l churnLoad) command(b *testing.B, binary, dir string, repeats int) []string {
	file := filepath.Join(b.TempDir(), "churn.yaml")
	check(b, os.WriteFile(file, fmt.Appendf(nil, `version: 1
repeat: %d
rest: 2s
agents: [{command: [sleep, 1d]}]
phases: [{name: churn, duration: 12s, churn: {rate: max, lifetime: 0s, exits: [clean, sigterm, sigkill], %s}}]`,
		repeats, l.churn), 0o644))
	return []string{binary, "run", file, "--driver", "sim", "--runtime", l.runtime, "--out", dir}
}

// length is how long the load needs for its processes, going by a short trial.
func (l churnLoad) length(b *testing.B, binary string) time.Duration {
	const (
		margin   = 1.15
		shortest = 5 * time.Minute
	)
	command := l.command(b, binary, b.TempDir(), 2)
	trial := resultOf(b, exec.Command(command[0], command[1:]...))
	secondsEach := trial.Run.Seconds / float64(trial.Counts.Processes)
	return max(shortest, time.Duration(margin*secondsEach*float64(l.processes))*time.Second)
}

// BenchmarkSelfSoak has one gpusoak watch another, which churns through many
// processes meanwhile. It fails unless every finding passes.
func BenchmarkSelfSoak(b *testing.B) {
	binary := buildBinary(b)
	for _, load := range []churnLoad{
		{runtime: "process", churn: "parallel: 4", processes: 50_000},
		{runtime: "docker", churn: "parallel: 3, containers: each", processes: 500},
	} {
		b.Run(load.runtime, func(b *testing.B) {
			if load.runtime == "docker" && !hasDocker() {
				b.Skip("there is no Docker engine")
			}
			length := load.length(b, binary)
			for b.Loop() {
				dir := b.TempDir()
				watched := startProgram(b, load.command(b, binary, dir, 1000)...)
				time.Sleep(10 * time.Second) // until its child processes are up
				r := resultOf(b, exec.Command(binary, "watch", "--pid", strconv.Itoa(watched.Process.Pid),
					"--duration", length.String(), "--sample", "500ms", "--out", b.TempDir()))
				b.ReportMetric(mebibytesOf(b, watched, "VmHWM"), "peak-MiB")
				check(b, watched.Process.Signal(os.Interrupt))
				_ = watched.Wait() // an interrupted run does not pass

				churned := resultOf(b, exec.Command(binary, "report", dir)).Counts.Processes
				b.ReportMetric(float64(churned), "processes")
				if churned < load.processes {
					b.Errorf("only %d processes ran", churned)
				}
				for _, f := range r.Findings {
					b.Log(f.Summary)
					if f.Verdict != result.Pass {
						b.Errorf("%s %s: %s %v", f.Check, f.Metric, f.Verdict, f.Details)
					}
				}
			}
		})
	}
}
