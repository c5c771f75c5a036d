package main_test

import (
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

// mostOfHeaptrack is the target: tracing adds at most this share of the CPU time that heaptrack adds.
const mostOfHeaptrack = 0.3

// cpuOfRun gives the CPU time of a command and all that it started.
func cpuOfRun(b *testing.B, wantCode int, command ...string) time.Duration {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = b.TempDir()
	output, _ := cmd.CombinedOutput() // the exit code is looked at
	if cmd.ProcessState == nil || cmd.ProcessState.ExitCode() != wantCode {
		b.Fatalf("%v: %v\n%s", command, cmd.ProcessState, output)
	}
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
}

// BenchmarkTrace has a program allocate 16 million times: alone, under heaptrack, and in a watch with and without
// --trace. The times have the tools' own processes in them, and are the medians of runs that take turns.
func BenchmarkTrace(b *testing.B) {
	const (
		turns = 5
		// A watch fails an agent that ends.
		watchCode = 1
	)
	needsPrograms(b, "heaptrack")
	binary := buildBinary(b)
	churn := filepath.Join(b.TempDir(), "churn")
	check(b, exec.Command("cc", "-O2", "-g", "-pthread", "-o", churn, tracedSources+"churn.c").Run())
	// The first run compiles the tracer.
	cpuOfRun(b, watchCode, binary, "watch", "--trace", "--", churn, "16", "1")

	for _, threads := range []string{"1", "2"} {
		b.Run("threads="+threads, func(b *testing.B) {
			var plain, heaptrack, watched, traced []time.Duration
			for b.Loop() {
				for range turns {
					plain = append(plain, cpuOfRun(b, 0, churn, "16", threads))
					heaptrack = append(heaptrack, cpuOfRun(b, 0, "heaptrack", churn, "16", threads))
					watched = append(watched, cpuOfRun(b, watchCode, binary, "watch", "--", churn, "16", threads))
					traced = append(traced,
						cpuOfRun(b, watchCode, binary, "watch", "--trace", "--", churn, "16", threads))
				}
			}
			median := func(times []time.Duration) float64 {
				return slices.Sorted(slices.Values(times))[len(times)/2].Seconds()
			}
			if median(watched) < 0.8*median(plain) {
				b.Fatal("a watch's CPU time does not have its agent's in it")
			}
			added := median(traced) - median(watched)
			share := added / (median(heaptrack) - median(plain))
			b.ReportMetric(median(plain), "s-plain")
			b.ReportMetric(median(heaptrack)-median(plain), "s-added-by-heaptrack")
			b.ReportMetric(added, "s-added-by-trace")
			b.ReportMetric(share, "of-heaptrack")
			if share > mostOfHeaptrack {
				b.Errorf("tracing adds %.2f of what heaptrack adds", share)
			}
		})
	}
}
