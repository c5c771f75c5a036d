package main_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/gpusoak/gpusoak/harness/result"
)

func resultOf(b *testing.B, binary string, args ...string) (r result.Result) {
	output, err := exec.Command(binary, append(args, "--format", "json")...).Output()
	if json.Unmarshal(output, &r) != nil {
		b.Fatalf("%v: %v: %s", args, err, output)
	}
	return r
}

// BenchmarkSelfSoak has one gpusoak judge another, which churns through so many
// processes meanwhile. It fails unless every leak finding passes.
func BenchmarkSelfSoak(b *testing.B) {
	binary := buildBinary(b)
	for _, load := range []struct {
		runtime, churn string
		processes      int
	}{{"process", "parallel: 4", 50_000}, {"docker", "parallel: 3, containers: each", 500}} {
		b.Run(load.runtime, func(b *testing.B) {
			if load.runtime == "docker" && exec.Command("docker", "version").Run() != nil {
				b.Skip("there is no Docker engine")
			}
			// The rests show the first gpusoak's own level, with no worker beside it.
			run := func(repeats int) []string {
				file := filepath.Join(b.TempDir(), "churn.yaml")
				check(b, os.WriteFile(file, fmt.Appendf(nil, `{version: 1, repeat: %d, rest: 2s, agents: [{command: [sleep, 1d]}],
  phases: [{name: churn, duration: 12s, churn: {rate: max, lifetime: 0s, exits: [clean, sigterm, sigkill], %s}}]}`, repeats, load.churn), 0o644))
				return []string{"run", file, "--driver", "sim", "--runtime", load.runtime, "--out", b.TempDir()}
			}
			const spare, least = 1.15, 5 * time.Minute
			trial := resultOf(b, binary, run(2)...)
			length := max(least, time.Duration(spare*float64(load.processes)/float64(trial.Counts.Processes)*trial.Run.Seconds)*time.Second)
			for b.Loop() {
				args := run(1000)
				first := keep(b, append([]string{binary}, args...)...)
				time.Sleep(10 * time.Second) // until its helpers are up
				verdict := resultOf(b, binary, "watch", "--pid", strconv.Itoa(first.Process.Pid), "--duration", length.String(), "--sample", "500ms", "--out", b.TempDir())
				b.ReportMetric(mebibytesOf(b, first, "VmHWM"), "peak-MiB")
				check(b, first.Process.Signal(os.Interrupt))
				_ = first.Wait() // an interrupted run does not pass
				churned := resultOf(b, binary, "report", args[len(args)-1]).Counts.Processes
				if b.ReportMetric(float64(churned), "processes"); churned < load.processes {
					b.Errorf("only %d processes ran", churned)
				}
				for _, f := range verdict.Findings {
					if b.Log(f.Summary); f.Verdict != result.Pass {
						b.Errorf("%s %s: %s %v", f.Check, f.Metric, f.Verdict, f.Details)
					}
				}
			}
		})
	}
}
