package scenarios_test

import (
	"fmt"
	"log"
	"time"

	"github.com/gpusoak/gpusoak/scenarios"
)

func ExampleParse() {
	scenario, err := scenarios.Parse("exporter.yaml", []byte(`
version: 1
repeat: 4
rest: 10s
agents:
  - command: [nvitop-exporter, --port, 8000]
phases:
  - {name: idle, duration: 1m}
  - {name: churn, duration: 1m, churn: {rate: 2/s}}
`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(scenario.Name, "watches", scenario.Agents[0].Name, "for", scenario.Length())
	// Output: exporter watches nvitop-exporter for 9m20s
}

func ExampleParse_mistakes() {
	_, err := scenarios.Parse("soak.yaml", []byte(`version: 1
rest: 10
vantages: [neighbor]
phases: [{duration: 1m}]
`))
	fmt.Println(err)
	// Output:
	// soak.yaml:2: rest: "10" is not a duration: it has no unit; write it like 500ms, 90s, 1h30m or 3d
	// soak.yaml:3: vantages[0]: unknown value "neighbor" (did you mean neighbour?); use inside or neighbour
}

func ExampleLoad() {
	scenario, err := scenarios.Load("churn-storm")
	if err != nil {
		log.Fatal(err)
	}
	scenario.Agents = append(scenario.Agents, scenarios.Agent{Match: "dcgm-exporter"})
	if err := scenario.Validate(); err != nil {
		log.Fatal(err)
	}
	fmt.Println(scenario.Name, scenario.Length())
	// Output: churn-storm 5m0s
}

func ExampleScenario_Fit() {
	scenario, err := scenarios.Load("agent-leak")
	if err != nil {
		log.Fatal(err)
	}
	if err := scenario.Fit(8 * time.Hour); err != nil {
		log.Fatal(err)
	}
	fmt.Println(scenario.Length(), "with rests of", scenario.Rest)
	fmt.Println(scenario.Fit(time.Second))
	// Output:
	// 8h0m0s with rests of 2m30s
	// 1s is too short for scenario "agent-leak"; the least is 17s
}

func ExampleScenario_YAML() {
	scenario := scenarios.Scenario{
		Version: 1,
		Name:    "load",
		Sample:  time.Second,
		Repeat:  4,
		Grace:   10 * time.Second,
		Phases: []scenarios.Phase{{
			Name:     "busy",
			Duration: 90 * time.Second,
			Workers:  []scenarios.Worker{{Memory: 256 << 20, Duty: 30}},
		}},
	}
	fmt.Printf("%s", scenario.YAML())
	// Output:
	// version: 1
	// name: load
	// sample: 1s
	// repeat: 4
	// phases:
	//   - name: busy
	//     duration: 1m30s
	//     workers:
	//       - memory: 256MiB
	//         duty: 30
	// grace: 10s
}

func ExampleParseBudget() {
	budget, err := scenarios.ParseBudget("24MiB/d, 1KiB/process")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.0f bytes an hour, %.0f a process\n", budget.PerHour, budget.PerProcess)
	// Output: 1048576 bytes an hour, 1024 a process
}
