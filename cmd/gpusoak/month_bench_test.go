package main_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
)

// writeDays makes the record of four agents at 1 Hz, of which one leaks. Every reading changes.
func writeDays(b *testing.B, days int) string {
	const (
		segmentBytes = 8 << 20
		leaky        = 3 // the last agent
	)
	dir := b.TempDir()
	seconds := days * 86_400
	random := rand.New(rand.NewPCG(1, 2))
	put := func(name string, data []byte) { check(b, os.WriteFile(filepath.Join(dir, name), data, 0o644)) }
	put("header.json", []byte(`{"version":1,"scenario":"watch","started":"2026-01-01T00:00:00Z","sample":1000,
		"agents":[{"name":"a"},{"name":"b"},{"name":"c"},{"name":"leaky"}],
		"checks":["leak","agent-alive","run-valid"]}`))
	put("end.json", fmt.Appendf(nil, `{"at":%d}`, seconds*1000))
	packer, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(256<<10))
	check(b, err)
	var rows bytes.Buffer
	for agent := range 4 {
		const process = `{"t":0,"process":{"id":%d,"agent":%d,"pid":%[1]d,"start":1,"command":"agent"}}`
		fmt.Fprintf(&rows, process+"\n", agent+1, agent)
	}
	segment := 1
	for second := 0; second <= seconds; second++ {
		fmt.Fprintf(&rows, `{"t":%d,"tick":{"changed":[`, second*1000)
		for agent := range 4 {
			anonymous := 60_000 + 4*random.IntN(300) // KiB
			end := ","
			if agent == leaky {
				anonymous += second / 40 * 4
				end = "]}}\n"
			}
			fmt.Fprintf(&rows, "[%d,%d,%d,20000,0,0,18,9,%d,0]%s", agent+1, anonymous+20_000, anonymous, second*20, end)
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
				err := cmd.Run()
				if cmd.ProcessState.ExitCode() != 1 {
					b.Fatalf("the leak was not found: %v", err)
				}
				b.ReportMetric(peakMiB(cmd), "peak-MiB")
			}
			ours := b.Elapsed() / time.Duration(b.N)
			began := time.Now()
			check(b, exec.Command("sh", "-c", `zstdcat "$0"/rows-* | jq empty`, dir).Run())
			b.ReportMetric(float64(ours)/float64(time.Since(began)), "of-jq")
			b.ReportMetric(bytesOfRows(b, dir)/float64(4*days*86_400), "B/sample")
		})
	}
}
