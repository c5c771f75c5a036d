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
	output, err := exec.Command("go", "build", "-o", binary, ".").CombinedOutput()
	if err != nil {
		b.Fatalf("%v: %s", err, output)
	}
	return binary
}

// check ends the benchmark at an error.
func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// peakMiB is the most resident memory of a command that has ended.
func peakMiB(cmd *exec.Cmd) float64 {
	return float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
}

// resultOf runs gpusoak, and gives the result that it prints.
func resultOf(b *testing.B, cmd *exec.Cmd) result.Result {
	cmd.Args = append(cmd.Args, "--format", "json")
	output, err := cmd.Output()
	var r result.Result
	if json.Unmarshal(output, &r) != nil {
		b.Fatalf("%v: %v: %s", cmd.Args, err, output)
	}
	return r
}

// writeLeakLog writes a CSV of a slow leak, and gives its path. It holds little of
// the file in memory, since a child's peak memory starts from its parent's.
func writeLeakLog(b *testing.B, rows int) string {
	file, err := os.Create(filepath.Join(b.TempDir(), "rss.csv"))
	check(b, err)
	out := bufio.NewWriter(file)
	random := rand.New(rand.NewPCG(1, 2))
	fmt.Fprintln(out, "timestamp,rss_bytes")
	for i := range rows {
		at := time.Unix(1.7e9+int64(i), 0).UTC()
		pages := 25_000 + i/20 + random.IntN(500)
		fmt.Fprintf(out, "%s,%d\n", at.Format(time.RFC3339), 4096*pages)
	}
	check(b, errors.Join(out.Flush(), file.Close()))
	return file.Name()
}

// BenchmarkAnalyze measures the whole command on a CSV of a slow leak.
func BenchmarkAnalyze(b *testing.B) {
	binary := buildBinary(b)
	for _, rows := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprintf("rows=%d", rows), func(b *testing.B) {
			path := writeLeakLog(b, rows)
			var peak float64
			for b.Loop() {
				cmd := exec.Command(binary, "analyze", path)
				output, _ := cmd.CombinedOutput() // a failing verdict is an error to exec
				if cmd.ProcessState.ExitCode() != 1 {
					b.Fatalf("the leak was not found: %s", output)
				}
				peak = max(peak, peakMiB(cmd))
			}
			b.ReportMetric(peak, "peak-MiB")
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
				cmd := exec.Command(binary, "run", "churn-storm",
					"--driver", "sim", "--runtime", runtime, "--duration", "2m", "--out", b.TempDir())
				cmd.Env = append(os.Environ(), "TMPDIR="+temp)
				r := resultOf(b, cmd)
				if !cmd.ProcessState.Success() {
					b.Fatalf("the run did not pass: %s", judged{r}.GomegaString())
				}
				leftovers := tagged{temp: temp}.leftovers()
				if len(leftovers) > 0 {
					b.Fatalf("left behind: %v", leftovers)
				}
				processes += float64(r.Counts.Processes)
				seconds += r.Run.Seconds
			}
			b.ReportMetric(processes/seconds, "processes/s")
			b.ReportMetric(10_000*seconds/processes, "s/10000-processes")
		})
	}
}
