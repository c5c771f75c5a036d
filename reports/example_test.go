package reports_test

import (
	"fmt"
	"log"
	"os"

	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports"
)

// The zero Options give the text that gpusoak prints. A result usually comes from
// harness.Run, harness.Judge or harness.Analyze.
func ExampleWrite() {
	r := &result.Result{
		Verdict:  result.Fail,
		Complete: true,
		Findings: []result.Finding{{
			Check:   "leak",
			Subject: "exporter",
			Metric:  result.Memory,
			Verdict: result.Fail,
			Summary: "exporter leaks memory at 6 KiB per GPU process.",
			Next:    "Look for state that is kept for each PID.",
		}, {
			Check:   "agent-alive",
			Subject: "exporter",
			Verdict: result.Pass,
			Summary: "exporter kept running.",
		}},
	}
	if err := reports.Write(os.Stdout, r, reports.Options{}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// FAIL  1 failed, 1 passed
	//
	// FAIL  leak: exporter memory
	//       exporter leaks memory at 6 KiB per GPU process.
	//       Next: Look for state that is kept for each PID.
	//
	// Summary
	//   Verdict  Subject   Result
	//   fail     exporter  leaks memory
	//
	// --verbose shows the routine results in full (1 passed).
	//
	// FAIL  1 failed, 1 passed
}

// CSV has a row for each sample, in the unit that its series carries.
func ExampleWrite_csv() {
	r := &result.Result{Series: []result.Series{{
		Subject: "exporter",
		Metric:  result.Threads,
		Unit:    "count",
		Seconds: []float64{0, 30},
		Values:  []float64{12, 14},
	}}}
	if err := reports.Write(os.Stdout, r, reports.Options{Format: "csv"}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// source,subject,metric,time,elapsed_seconds,value,unit,simulated
	// ,exporter,threads,,0,12,count,false
	// ,exporter,threads,,30,14,count,false
}

// Markdown suits a CI job's summary. A matrix usually comes from harness.Matrix.
func ExampleWriteMatrix() {
	m := &result.Matrix{
		Verdict:  result.Pass,
		Complete: true,
		Scenario: "driver-check",
		Runs: []result.MatrixRun{{
			Driver:   "580.178.04",
			Path:     "runs/580",
			Verdict:  result.Pass,
			Checks:   []result.CheckVerdict{{Check: "pid-listed", Verdict: result.Pass}},
			Findings: []result.Finding{{Check: "pid-listed", Subject: "host", Verdict: result.Pass}},
		}},
	}
	if err := reports.WriteMatrix(os.Stdout, m, reports.Options{Format: "markdown"}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// ## gpusoak PASS: driver-check on 1 driver
	//
	// **1 driver: 1 passed**
	//
	// ### Checks by driver
	//
	// | Check | 580.178.04 |
	// |---|---|
	// | pid-listed | pass |
	//
	// ### Runs
	//
	// | Driver | Verdict | Findings | Directory |
	// |---|---|---|---|
	// | 580.178.04 | pass | 1 passed | runs/580 |
}

func ExampleFormats() {
	fmt.Println(reports.Formats())
	// Output: [text json junit markdown html csv]
}

// Plain makes a process's name safe to print.
func ExamplePlain() {
	fmt.Println(reports.Plain("exporter\n\x1b[32mPASS"))
	// Output: exporter\n\x1b[32mPASS
}
