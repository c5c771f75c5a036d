package main_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gpusoak/gpusoak/harness/result"
)

// fleetPod is one of a thousand. One in fifty leaks; the others are level, follow the day, or collect garbage.
func fleetPod(i int, random *rand.Rand) podContainer {
	base := 100 + 900*random.Float64()
	c := podContainer{namespace: fmt.Sprintf("team-%d", i%20), name: "app", limit: level(4096), memory: level(base)}
	kind := "level"
	switch {
	case i%50 == 0:
		kind = "leaky"
		c.memory = growing(base, 0.2+5*random.Float64())
	case i%3 == 0:
		kind = "daily"
		phase := 24 * random.Float64()
		c.memory = func(age float64) float64 { return base * (1 + 0.2*math.Sin(2*math.Pi*(age+phase)/24)) }
	case i%3 == 1:
		kind = "collected"
		c.memory = func(float64) float64 { return base * (1 + 0.5*random.Float64()) }
	}
	c.pod = fmt.Sprintf("%s-%04d-7d9c6b5f4-x2x9z", kind, i)
	return c
}

// BenchmarkPrometheus judges 1,000 containers over 14 days, and fetches the same series with curl.
func BenchmarkPrometheus(b *testing.B) {
	const (
		pods      = 1000
		rounds    = 5
		mostMiB   = 256
		mostRatio = 2
	)
	needsPrograms(b, "prometheus", "curl")
	binary := buildBinary(b)
	server, err := startPrometheus(b.TempDir(), freeAddresses(b, 1)[0])
	check(b, err)
	b.Cleanup(server.stop)
	history := podHistory{
		end:    time.Now().Truncate(time.Hour),
		step:   5 * time.Minute,
		points: 14*24*12 + 1,
		random: rand.New(rand.NewPCG(1, 2)),
	}
	for i := range pods {
		c := fleetPod(i, history.random)
		check(b, server.write(slices.Concat(history.cadvisor(c), history.kubeState(c))...))
	}

	for _, query := range []struct{ name, text string }{
		{"selector", `container_memory_working_set_bytes{container!=""}`},
		{"aggregated", `max by (namespace, pod, container) (container_memory_working_set_bytes{container!=""})`},
	} {
		b.Run(query.name, func(b *testing.B) {
			analyze := []string{"analyze", "--prometheus", server.url(), "--query", query.text,
				"--since", "14d", "--until", history.end.Format(time.RFC3339)}
			var fetches, analyses []float64
			var peak float64
			for range rounds {
				fetches = append(fetches, secondsOf(b, 0, curlRange(server, query.text, history)))
				cmd := exec.Command(binary, analyze...)
				analyses = append(analyses, secondsOf(b, 1, cmd))
				peak = max(peak, peakMiB(cmd))
			}
			fetch := slices.Sorted(slices.Values(fetches))[rounds/2]
			analysis := slices.Sorted(slices.Values(analyses))[rounds/2]
			b.ReportMetric(fetch, "curl-s")
			b.ReportMetric(analysis, "analyze-s")
			b.ReportMetric(analysis/fetch, "of-curl")
			b.ReportMetric(peak, "peak-MiB")
			checkFleetVerdicts(b, resultOf(b, exec.Command(binary, analyze...)), pods)
			if peak > mostMiB || analysis > mostRatio*fetch {
				b.Errorf("it took %.0f MiB, and %.2f s against curl's %.2f s", peak, analysis, fetch)
			}
		})
	}
}

// curlRange fetches the whole of a history in one request, and keeps none of it.
func curlRange(server *promServer, query string, h podHistory) *exec.Cmd {
	start := h.end.Add(-time.Duration(h.points-1) * h.step)
	return exec.Command("curl", "--silent", "--fail", "--output", os.DevNull, server.url()+"/api/v1/query_range",
		"--data-urlencode", "query="+query,
		"--data", fmt.Sprintf("start=%d&end=%d&step=%.0f", start.Unix(), h.end.Unix(), h.step.Seconds()))
}

// secondsOf times a command that must end with an exit code.
func secondsOf(b *testing.B, code int, cmd *exec.Cmd) float64 {
	start := time.Now()
	output, _ := cmd.CombinedOutput() // a failing verdict is an error to exec
	if cmd.ProcessState.ExitCode() != code {
		b.Fatalf("%v: %s: %s", cmd.Args, cmd.ProcessState, output)
	}
	return time.Since(start).Seconds()
}

func checkFleetVerdicts(b *testing.B, r result.Result, pods int) {
	if len(r.Findings) != pods {
		b.Fatalf("%d findings for %d pods", len(r.Findings), pods)
	}
	inconclusive := 0
	for _, f := range r.Findings {
		if strings.Contains(f.Subject, "/leaky-") != (f.Verdict == result.Fail) {
			b.Errorf("%s: %s", f.Verdict, f.Summary)
		}
		if f.Verdict == result.Inconclusive {
			inconclusive++
		}
	}
	b.ReportMetric(float64(inconclusive), "inconclusive")
}
