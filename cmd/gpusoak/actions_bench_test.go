package main_test

import (
	"encoding/json"
	"math"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/gpusoak/gpusoak/harness/result"
)

// BenchmarkActions watches a leaking program and its healthy twin for a minute with each of 20 seeds,
// for each kind of action. It fails unless 19 leaks are named with their cost within 25%, and 19 twins pass.
func BenchmarkActions(b *testing.B) {
	const seeds, leastRight = 20, 19
	binary := buildBinary(b)
	events := filepath.Join(b.TempDir(), "events")
	check(b, exec.Command("cc", "-o", events, "testdata/events.c").Run())

	kinds := []struct {
		trigger, source string
		cost            int
		flags           []string
	}{
		{"request", "", 32 << 10, nil},
		{"signal", "signal", 64 << 10, []string{"--signal", "HUP"}},
		{"action", "signal", 64 << 10, []string{"--action", "kill -HUP $GPUSOAK_PID"}},
		{"keys", "keys", 64 << 10, []string{"--tty", "--keys", "r"}},
		{"resize", "resize", 64 << 10, []string{"--tty", "--resize"}},
	}
	for _, kind := range kinds {
		// watchAll runs every seed at once. A run that gives no result is left empty.
		watchAll := func(b *testing.B, cost int) []result.Result {
			results := make([]result.Result, seeds)
			var runs sync.WaitGroup
			for i, address := range freeAddresses(b, seeds) {
				source := kind.source
				flags := kind.flags
				if source == "" {
					_, source, _ = net.SplitHostPort(address)
					flags = []string{"--request", "http://" + address + "/work"}
				}
				seed := strconv.Itoa(i + 1)
				cmd := exec.Command(binary, slices.Concat(
					[]string{"watch", "--duration", "60s", "--format", "json", "--out", b.TempDir(), "--seed", seed},
					flags, []string{"--", events, source, strconv.Itoa(cost), seed})...)
				runs.Go(func() {
					output, _ := cmd.Output()
					_ = json.Unmarshal(output, &results[i])
				})
			}
			runs.Wait()
			return results
		}
		b.Run(kind.trigger, func(b *testing.B) {
			var named, passed, worst float64
			for _, r := range watchAll(b, kind.cost) {
				miss := costError(r, kind.trigger, kind.cost)
				worst = max(worst, miss)
				if miss <= 0.25 {
					named++
				}
			}
			for _, r := range watchAll(b, 0) {
				if r.Verdict == result.Pass {
					passed++
				}
			}
			b.ReportMetric(named, "named")
			b.ReportMetric(100*worst, "%worst-error")
			b.ReportMetric(passed, "twins-passed")
			if min(named, passed) < leastRight {
				b.Errorf("of %d, %g were named and %g twins passed", seeds, named, passed)
			}
		})
	}
}

// costError is the share by which a result misses the cost of a trigger. It is 1 if that was not named.
func costError(r result.Result, trigger string, cost int) float64 {
	for _, f := range r.Findings {
		if f.Metric == result.Memory && f.Trigger != nil && f.Trigger.Name == trigger {
			return math.Abs(f.Trigger.PerEvent.Value/float64(cost) - 1)
		}
	}
	return 1
}

// freeAddresses gives loopback addresses that differ.
func freeAddresses(b *testing.B, count int) (addresses []string) {
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		check(b, err)
		defer listener.Close()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses
}
