package logs_test

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/logs"
)

// BenchmarkCSV reads from a file, so that the peak RSS is the reader's own.
// The peak is that of the whole process, so the sizes must ascend.
func BenchmarkCSV(b *testing.B) {
	for _, rows := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprintf("rows=%d", rows), func(b *testing.B) {
			path := writeTrace(b, rows)
			for b.Loop() {
				readTrace(b, path, rows)
				b.StopTimer()
				runtime.GC() // or the peak would hold two runs
				b.StartTimer()
			}
			var usage syscall.Rusage
			if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(float64(usage.Maxrss)/kib, "peak-MiB")
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
		})
	}
}

func writeTrace(b *testing.B, rows int) string {
	path := filepath.Join(b.TempDir(), "trace.csv")
	file, err := os.Create(path)
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	w := bufio.NewWriter(file)
	fmt.Fprintln(w, "timestamp,rss_bytes")
	start := time.Date(2026, 3, 6, 0, 0, 0, 0, time.UTC)
	for i := range rows {
		when := start.Add(time.Duration(i) * 100_751_747) // uneven, so that every digit is printed
		fmt.Fprintf(w, "%s,%d\n", when.Format(time.RFC3339Nano), 200*mib+i/50*4096)
	}
	if err := w.Flush(); err != nil {
		b.Fatal(err)
	}
	return path
}

func readTrace(b *testing.B, path string, rows int) {
	file, err := os.Open(path)
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	log, err := logs.Read(file, noOptions)
	if err != nil || log.Samples != rows {
		b.Fatalf("read %d rows: %v", rows, err)
	}
}
