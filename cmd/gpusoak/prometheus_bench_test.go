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
