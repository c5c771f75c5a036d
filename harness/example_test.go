package harness_test

import (
	"context"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/scenarios"
)

// Judge a memory log, here of a process that gains 2 MiB an hour.
func ExampleAnalyze() {
	csv := "hours,rss_mib\n"
	for hour := range 48 {
		csv += fmt.Sprintf("%d,%d\n", hour, 100+2*hour)
	}

	judging := harness.JudgeOptions{Limit: 512 << 20}
	r, err := harness.Analyze([]string{"-"}, strings.NewReader(csv), harness.LogOptions{}, judging)
	if err != nil {
		log.Fatal(err)
	}
	f := r.Findings[0]
	fmt.Printf("%s: %s/h, and %.0f hours to the limit\n", f.Verdict, f.Unit.Format(f.PerHour.Value), f.Limit.Hours)
	// Output: fail: 2 MiB/h, and 159 hours to the limit
}

// Judge a stored run, and ask what drives its leak.
func ExampleJudge() {
	r, err := harness.Judge("testdata/runs/soak-demo", harness.JudgeOptions{})
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range r.Findings {
		if f.Trigger != nil {
			fmt.Printf("%s leaks %s with each %s\n", f.Subject, f.Metric, f.Trigger.Name)
		}
	}
	// Output: leaky leaks memory with each process
}

// Soak an exporter on the simulated driver for two minutes. Workers and
// observers are child processes of the gpusoak binary, so Run needs its path.
func ExampleRun() {
	scenario, err := scenarios.Load("agent-leak")
	if err != nil {
		log.Fatal(err)
	}
	exporter := scenarios.Program{Command: []string{"./exporter"}}
	scenario.Agents = []scenarios.Agent{{Name: "exporter", Program: exporter}}
	if err := scenario.Fit(2 * time.Minute); err != nil {
		log.Fatal(err)
	}

	r, err := harness.Run(context.Background(), harness.Config{
		Scenario:   scenario,
		Dir:        "soak",
		Executable: "/usr/local/bin/gpusoak",
		Driver:     "sim",
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(r.Verdict)
}
