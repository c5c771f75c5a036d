package main_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gpusoak/gpusoak/harness/result"
)

// BenchmarkChurn measures flat-out churn on the simulated driver, through the
// whole of a run: workers, observer, record and verdict.
func BenchmarkChurn(b *testing.B) {
	binary := filepath.Join(b.TempDir(), "gpusoak")
	if output, err := exec.Command("go", "build", "-o", binary, ".").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, output)
	}
	for _, runtime := range []string{"process", "namespace"} {
		b.Run(runtime, func(b *testing.B) {
			var processes, seconds float64
			for b.Loop() {
				temp := b.TempDir()
				cmd := exec.Command(binary, "run", "churn-storm", "--driver", "sim", "--runtime", runtime, "--duration", "1m", "--format", "json", "--out", b.TempDir())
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
