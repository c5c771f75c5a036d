package main_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/gpusoak/gpusoak/harness"
)

const (
	mostFleetMiB = 512
	// mostSlowdown is of the time for one node, from the smallest fleet to the
	// largest. Work that grew with the square of the nodes would give 8.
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
				var peakMiB, cpuMillis float64
				for b.Loop() {
					cmd := exec.Command(binary, slices.Concat([]string{"fleet", "--out", b.TempDir()}, runs)...)
					if output, _ := cmd.Output(); !strings.Contains(string(output), "follows the driver version: 560.35.03") {
						b.Fatalf("the driver was not blamed: %s", output)
					}
					peakMiB = max(peakMiB, float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024)
					cpuMillis = 1e3 * cmd.ProcessState.UserTime().Seconds() / float64(nodes)
				}
				if first == 0 {
					first = cpuMillis
				}
				if nodes <= 1000 && peakMiB > mostFleetMiB || cpuMillis > mostSlowdown*first {
					b.Errorf("it took %.0f MiB, and %.1f ms a node against %.1f in the smallest fleet", peakMiB, cpuMillis, first)
				}
				b.ReportMetric(peakMiB, "peak-MiB")
				b.ReportMetric(cpuMillis, "cpu-ms/node")
			})
		}
	}
}

// layOutRuns gives a tenth of the nodes the bad driver.
func layOutRuns(b *testing.B, source string, nodes int) []string {
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	root, runs := b.TempDir(), make([]string, nodes)
	for i := range runs {
		runs[i] = filepath.Join(root, fmt.Sprintf("node-%04d", i))
		original := filepath.Join(storedFleet, "nodes", fmt.Sprint("gpu-", 1+min(i%10, 1)))
		if source == "records" {
			check(os.CopyFS(runs[i], os.DirFS(original)))
			continue
		}
		long := filepath.Join(root, filepath.Base(original)+".json")
		if _, err := os.Stat(long); err != nil {
			check(writeLongResult(original, long))
		}
		check(os.Mkdir(runs[i], 0o755))
		check(os.Link(long, filepath.Join(runs[i], "result.json")))
		check(os.WriteFile(filepath.Join(runs[i], "report.html"), nil, 0o644))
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
		s.Seconds, s.Values = slices.Repeat(s.Seconds, points)[:points], slices.Repeat(s.Values, points)[:points]
	}
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o644)
}
