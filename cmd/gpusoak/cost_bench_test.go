package main_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func needsPrograms(b *testing.B, names ...string) {
	for _, name := range names {
		if _, err := exec.LookPath(name); err != nil {
			b.Skipf("%s is not on the PATH; docs/performance.md lists what the benchmarks need", name)
		}
	}
}

// startProgram starts a program that ends with the benchmark.
func startProgram(b *testing.B, command ...string) *exec.Cmd {
	cmd := exec.Command(command[0], command[1:]...)
	check(b, cmd.Start())
	b.Cleanup(func() {
		_ = cmd.Process.Kill() // it may have ended
		_ = cmd.Wait()
	})
	return cmd
}

// cpuOf is the CPU time that a running process has used.
func cpuOf(b *testing.B, cmd *exec.Cmd) time.Duration {
	var used unix.Timespec
	clock := ^int32(cmd.Process.Pid)<<3 | 2 // as clock_getcpuclockid makes it
	check(b, unix.ClockGettime(clock, &used))
	return time.Duration(used.Nano())
}

// mebibytesOf reads a size, such as VmRSS, from the status of a running process.
func mebibytesOf(b *testing.B, cmd *exec.Cmd, key string) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
	check(b, err)
	match := regexp.MustCompile(key + `:\s*(\d+)`).FindSubmatch(status)
	kib, err := strconv.ParseFloat(string(match[1]), 64)
	check(b, err)
	return kib / 1024
}

// startSubjects starts copies of testdata/subject.c, under a name that no other process has.
func startSubjects(b *testing.B, count int, mode string) (name string, pids []string) {
	name = "subject" + strconv.Itoa(os.Getpid())
	program := filepath.Join(b.TempDir(), name)
	check(b, exec.Command("cc", "-pthread", "-o", program, "testdata/subject.c").Run())
	for range count {
		pids = append(pids, strconv.Itoa(startProgram(b, program, mode).Process.Pid))
	}
	return name, pids
}

func startExporter(b *testing.B, name string) *exec.Cmd {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(b, err)
	address := listener.Addr().String()
	listener.Close()
	exporter := startProgram(b, "prometheus-process-exporter", "-procnames", name, "-web.listen-address", address)
	ticker := time.NewTicker(time.Second)
	b.Cleanup(ticker.Stop)
	go func() {
		for range ticker.C {
			// A failed scrape is ignored: it can only make the exporter look cheaper.
			page, err := http.Get("http://" + address + "/metrics")
			if err == nil {
				_, _ = io.Copy(io.Discard, page.Body)
				page.Body.Close()
			}
		}
	}()
	return exporter
}

func bytesOfRows(b *testing.B, dir string) (total float64) {
	segments, _ := filepath.Glob(filepath.Join(dir, "rows-*.zst"))
	for _, path := range segments {
		info, err := os.Stat(path)
		check(b, err)
		total += float64(info.Size())
	}
	return total
}

// BenchmarkWatch has gpusoak, pidstat and process-exporter sample the same
// processes once a second, at the same time. Each process is an agent of its own.
// In the mode "wander" its memory changes at every sample, which is the worst case.
func BenchmarkWatch(b *testing.B) {
	const (
		settle = 5 * time.Second
		window = 30 * time.Second
	)
	needsPrograms(b, "pidstat", "prometheus-process-exporter")
	binary := buildBinary(b)
	for _, mode := range []string{"wander", "asleep"} {
		var atHundred float64
		for _, count := range []int{100, 1000} {
			b.Run(fmt.Sprintf("%s/processes=%d", mode, count), func(b *testing.B) {
				name, pids := startSubjects(b, count, mode)
				tools := []*exec.Cmd{
					startProgram(b, binary, "watch", "--duration", "1h", "--match", name, "--out", b.TempDir()),
					startProgram(b, "pidstat", "-u", "-r", "-v", "-p", strings.Join(pids, ","), "1"),
					startExporter(b, name),
				}
				time.Sleep(settle)
				var used [3]float64 // by each tool, in microseconds of CPU a second
				for b.Loop() {
					var before [3]time.Duration
					for i, tool := range tools {
						before[i] = cpuOf(b, tool)
					}
					time.Sleep(window)
					for i, tool := range tools {
						spent := cpuOf(b, tool) - before[i]
						used[i] = float64(spent.Microseconds()) / window.Seconds()
					}
				}
				b.ReportMetric(used[0]/float64(count), "µs/sample")
				b.ReportMetric(used[0]/used[1], "of-pidstat")
				b.ReportMetric(used[0]/used[2], "of-exporter")
				b.ReportMetric(mebibytesOf(b, tools[0], "VmHWM"), "peak-MiB")
				if count == 100 {
					atHundred = used[0]
				} else if atHundred > 0 {
					b.ReportMetric(used[0]/atHundred, "of-100")
				}
			})
		}
	}
}

// BenchmarkShortWatch is BenchmarkWatch for a whole run of 40 s, in which the breakdowns of where
// an agent grows come often. It also gives the cost with the start and the final judging.
func BenchmarkShortWatch(b *testing.B) {
	const (
		start  = time.Second
		window = 38 * time.Second
	)
	needsPrograms(b, "pidstat")
	binary := buildBinary(b)
	name, pids := startSubjects(b, 100, "wander")
	for b.Loop() {
		watcher := startProgram(b, binary,
			"watch", "--duration", "40s", "--sample", "1s", "--match", name, "--out", b.TempDir())
		pidstat := startProgram(b, "pidstat", "-u", "-r", "-v", "-p", strings.Join(pids, ","), "1", "40")
		time.Sleep(start)
		ours := cpuOf(b, watcher)
		theirs := cpuOf(b, pidstat)
		time.Sleep(window)
		b.ReportMetric(float64(cpuOf(b, watcher)-ours)/float64(cpuOf(b, pidstat)-theirs), "of-pidstat")
		b.ReportMetric(mebibytesOf(b, watcher, "VmHWM"), "peak-MiB")

		check(b, watcher.Wait())
		check(b, pidstat.Wait())
		whole := func(cmd *exec.Cmd) float64 {
			return float64(cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime())
		}
		b.ReportMetric(whole(watcher)/whole(pidstat), "whole-of-pidstat")
		b.ReportMetric(float64(watcher.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024, "whole-peak-MiB")
	}
}

// BenchmarkRecord samples 100 wandering processes ten times a second, so that
// a segment fills and is compressed while gpusoak runs.
func BenchmarkRecord(b *testing.B) {
	const (
		count  = 100
		sample = 100 * time.Millisecond
		length = 5 * time.Minute
	)
	binary := buildBinary(b)
	name, _ := startSubjects(b, count, "wander")
	for b.Loop() {
		dir := b.TempDir()
		watcher := startProgram(b, binary, "watch",
			"--duration", "1h", "--sample", sample.String(), "--match", name, "--out", dir)
		time.Sleep(length / 5)
		b.ReportMetric(mebibytesOf(b, watcher, "VmRSS"), "early-MiB")
		time.Sleep(length - length/5)
		b.ReportMetric(mebibytesOf(b, watcher, "VmRSS"), "late-MiB")
		b.ReportMetric(mebibytesOf(b, watcher, "VmHWM"), "peak-MiB")
		check(b, watcher.Process.Signal(os.Interrupt))
		_ = watcher.Wait() // an interrupted run does not pass
		b.ReportMetric(bytesOfRows(b, dir)/count/float64(length/sample), "B/sample")
	}
}
