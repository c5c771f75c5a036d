package main_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpusoak/gpusoak/harness"
)

const (
	mostFleetMiB = 512
	// mostSlowdown is how much longer each node may take in a larger fleet than in the
	// smallest. Work that grew with the square of the nodes would give 8.
	mostSlowdown = 1.5
)

// BenchmarkFleet measures the whole command, and holds it to its targets. From
// records it judges and copies each run, and writes every node's reports too.
func BenchmarkFleet(b *testing.B) {
	binary := buildBinary(b)
	for _, source := range []string{"results", "records"} {
		var first float64
		for _, nodes := range []int{250, 1000, 2000} {
			b.Run(fmt.Sprintf("%s/nodes=%d", source, nodes), func(b *testing.B) {
				runs := layOutRuns(b, source, nodes)
				var peak, cpuMillis float64
				for b.Loop() {
					cmd := exec.Command(binary, slices.Concat([]string{"fleet", "--out", b.TempDir()}, runs)...)
					output, _ := cmd.Output() // a failing verdict is an error to exec
					if !strings.Contains(string(output), "follows the driver version: 560.35.03") {
						b.Fatalf("the driver was not blamed: %s", output)
					}
					peak = max(peak, peakMiB(cmd))
					cpuMillis = 1e3 * cmd.ProcessState.UserTime().Seconds() / float64(nodes)
				}
				if first == 0 {
					first = cpuMillis
				}
				if nodes <= 1000 && peak > mostFleetMiB {
					b.Errorf("it took %.0f MiB", peak)
				}
				if cpuMillis > mostSlowdown*first {
					b.Errorf("it took %.1f ms a node, against %.1f in the smallest fleet", cpuMillis, first)
				}
				b.ReportMetric(peak, "peak-MiB")
				b.ReportMetric(cpuMillis, "cpu-ms/node")
			})
		}
	}
}

// layOutRuns makes a run for each node, and gives a tenth of them the bad driver.
func layOutRuns(b *testing.B, source string, nodes int) []string {
	root := b.TempDir()
	runs := make([]string, nodes)
	for i := range runs {
		runs[i] = filepath.Join(root, fmt.Sprintf("node-%04d", i))
		original := filepath.Join(storedFleet, "nodes", "gpu-2")
		if i%10 == 0 {
			original = filepath.Join(storedFleet, "nodes", "gpu-1")
		}
		if source == "records" {
			check(b, os.CopyFS(runs[i], os.DirFS(original)))
			continue
		}
		long := filepath.Join(root, filepath.Base(original)+".json")
		if _, err := os.Stat(long); err != nil {
			check(b, writeLongResult(original, long))
		}
		check(b, os.Mkdir(runs[i], 0o755))
		check(b, os.Link(long, filepath.Join(runs[i], "result.json")))
		check(b, os.WriteFile(filepath.Join(runs[i], "report.html"), nil, 0o644))
	}
	return runs
}

// writeLongResult stretches a run's series to the most points that a result holds.
func writeLongResult(run, path string) error {
	r, err := harness.Judge(run, harness.JudgeOptions{})
	if err != nil {
		return err
	}
	points := 30_000 / len(r.Series)
	for i := range r.Series {
		s := &r.Series[i]
		s.Seconds = slices.Repeat(s.Seconds, points)[:points]
		s.Values = slices.Repeat(s.Values, points)[:points]
	}
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o644)
}
