package result_test

import (
	"encoding/json"
	"fmt"
	"log"

	"github.com/gpusoak/gpusoak/harness/result"
)

// Read a result.json, and list what failed.
func Example() {
	const stored = `{"version": 1, "verdict": "fail", "findings": [
		{"check": "agent-alive", "subject": "exporter", "verdict": "pass"},
		{"check": "leak", "subject": "exporter", "verdict": "fail", "metric": "memory", "unit": "bytes",
		 "per_hour": {"value": 1572864, "low": 1400000, "high": 1700000}}]}`

	var r result.Result
	if err := json.Unmarshal([]byte(stored), &r); err != nil {
		log.Fatal(err)
	}
	for _, f := range r.Findings {
		if f.Verdict == result.Fail && f.PerHour != nil {
			fmt.Printf("%s gains %s an hour\n", f.Subject, f.Unit.Format(f.PerHour.Value))
		}
	}
	// Output: exporter gains 1.5 MiB an hour
}
