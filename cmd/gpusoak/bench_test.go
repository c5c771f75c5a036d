package main_test

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/gpusoak/gpusoak/harness/result"
)

func buildBinary(b *testing.B) string {
	binary := filepath.Join(b.TempDir(), "gpusoak")
	if output, err := exec.Command("go", "build", "-o", binary, ".").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, output)
	}
	return binary
}

// BenchmarkAnalyze measures the whole command on a CSV of a slow leak.
func BenchmarkAnalyze(b *testing.B) {
	binary := buildBinary(b)
	for _, rows := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprintf("rows=%d", rows), func(b *testing.B) {
			file, err := os.Create(filepath.Join(b.TempDir(), "rss.csv"))
			check(b, err)
			// Written as it is made, since a child's peak memory starts from its parent's.
			log, random := bufio.NewWriter(file), rand.New(rand.NewPCG(1, 2))
			fmt.Fprintln(log, "timestamp,rss_bytes")
			for i := range rows {
				fmt.Fprintf(log, "%s,%d\n", time.Unix(1.7e9+int64(i), 0).UTC().Format(time.RFC3339), 4096*(25_000+i/20+random.IntN(500)))
			}
			check(b, errors.Join(log.Flush(), file.Close()))
			var peakKiB int64
			for b.Loop() {
				cmd := exec.Command(binary, "analyze", file.Name())
				if output, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 1 {
					b.Fatalf("the leak was not found: %s", output)
				}
				peakKiB = max(peakKiB, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
			}
			b.ReportMetric(float64(peakKiB)/1024, "peak-MiB")
		})
	}
}

// BenchmarkChurn measures flat-out churn on the simulated driver, through the
// whole of a run: workers, observer, record and verdict.
func BenchmarkChurn(b *testing.B) {
	binary := buildBinary(b)
	for _, runtime := range []string{"process", "namespace"} {
		b.Run(runtime, func(b *testing.B) {
			var processes, seconds float64
			for b.Loop() {
				temp := b.TempDir()
				cmd := exec.Command(binary, "run", "churn-storm", "--driver", "sim", "--runtime", runtime, "--duration", "2m", "--format", "json", "--out", b.TempDir())
				cmd.Env = append(os.Environ(), "TMPDIR="+temp)
				output, err := cmd.Output()
				var r result.Result
				if err != nil || json.Unmarshal(output, &r) != nil {
					b.Fatalf("%v: %s", err, output)
				}
				if left := (marked{temp: temp}).leftovers(); len(left) > 0 {
					b.Fatalf("left behind: %v", left)
				}
				processes, seconds = processes+float64(r.Counts.Processes), seconds+r.Run.Seconds
			}
			b.ReportMetric(processes/seconds, "processes/s")
			b.ReportMetric(10_000*seconds/processes, "s/10000-processes")
		})
	}
}
