package main_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
)

// writeDays makes the record of four agents at 1 Hz, of which one leaks. Every reading changes.
func writeDays(b *testing.B, days int) string {
	const segmentBytes = 8 << 20
	dir, seconds, random := b.TempDir(), days*86_400, rand.New(rand.NewPCG(1, 2))
	put := func(name string, data []byte) { check(b, os.WriteFile(filepath.Join(dir, name), data, 0o644)) }
	put("header.json", []byte(`{"version":1,"scenario":"watch","started":"2026-01-01T00:00:00Z","sample":1000,
		"agents":[{"name":"a"},{"name":"b"},{"name":"c"},{"name":"leaky"}],"checks":["leak","agent-alive","run-valid"]}`))
	put("end.json", fmt.Appendf(nil, `{"at":%d}`, seconds*1000))
	packer, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(256<<10))
	check(b, err)
	var rows bytes.Buffer
	for agent := range 4 {
		fmt.Fprintf(&rows, `{"t":0,"process":{"id":%d,"agent":%d,"pid":%[1]d,"start":1,"command":"agent"}}`+"\n", agent+1, agent)
	}
	for second, segment := 0, 1; second <= seconds; second++ {
		fmt.Fprintf(&rows, `{"t":%d,"tick":{"changed":[`, second*1000)
		for agent := range 4 {
			anonymous := 60_000 + 4*random.IntN(300) + agent/3*second/40*4
			fmt.Fprintf(&rows, "[%d,%d,%d,20000,0,0,18,9,%d,0]%s", agent+1, anonymous+20_000, anonymous, second*20, []string{",", "]}}\n"}[agent/3])
		}
		if rows.Len() >= segmentBytes || second == seconds {
			put(fmt.Sprintf("rows-%06d.jsonl.zst", segment), packer.EncodeAll(rows.Bytes(), nil))
			rows.Reset()
			segment++
		}
	}
	return dir
}

// BenchmarkReport judges and renders a long record, and then only parses it with jq.
func BenchmarkReport(b *testing.B) {
	needsPrograms(b, "zstdcat", "jq")
	binary := buildBinary(b)
	for _, days := range []int{3, 30} {
		b.Run(fmt.Sprintf("days=%d", days), func(b *testing.B) {
			dir := writeDays(b, days)
			for b.Loop() {
				cmd := exec.Command(binary, "report", dir, "--format", "html")
				if err := cmd.Run(); cmd.ProcessState.ExitCode() != 1 {
					b.Fatalf("the leak was not found: %v", err)
				}
				b.ReportMetric(float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024, "peak-MiB")
			}
			ours, began := b.Elapsed()/time.Duration(b.N), time.Now()
			check(b, exec.Command("sh", "-c", `zstdcat "$0"/rows-* | jq empty`, dir).Run())
			b.ReportMetric(float64(ours)/float64(time.Since(began)), "of-jq")
			b.ReportMetric(bytesOfRows(b, dir)/float64(4*days*86_400), "B/sample")
		})
	}
}
