package main

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports"
)

// metrics serves readings and no verdicts. An alert on a verdict would test the
// same run again and again, and sooner or later raise a false alarm.
func (l *liveServer) metrics(w http.ResponseWriter, _ *http.Request) {
	state := cmp.Or(l.state.Load(), &harness.Progress{Phase: "starting"})
	var processes []string
	var latest []harness.Reading
	for _, agent := range state.Agents {
		processes = append(processes, gauge(float64(agent.Processes), "agent", agent.Name))
		latest = append(latest, state.Readings(agent.Name)...)
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	family := func(name, help string, samples ...string) { writeGauges(w, "gpusoak_"+name, help, samples) }
	family("run_info", "The run under way.",
		gauge(1, "scenario", l.scenario, "phase", state.Phase, "simulated", strconv.FormatBool(l.simulated)))
	family("elapsed_seconds", "Time since the run began.", gauge(state.Elapsed.Seconds()))
	family("planned_seconds", "The run's planned length; 0 when a job decides it.", gauge(state.Planned.Seconds()))
	family("repeat", "The repeat under way, from 1; 0 in a phase that runs once.", gauge(float64(state.Repeat)))
	family("processes", "Workers that have reached a GPU so far.", gauge(float64(state.Processes)))
	family("agent_processes", "Processes in an agent's tree; 0 when it is not running.", processes...)
	for _, readings := range byMetric(latest) {
		var metrics []string
		for _, reading := range readings {
			metrics = append(metrics, gauge(reading.Value, "agent", reading.Agent))
		}
		family(gaugeName(readings[0].Metric), gaugeHelp(readings[0]), metrics...)
	}
}

// byMetric groups readings, in the order in which the metrics first come.
func byMetric(readings []harness.Reading) (groups [][]harness.Reading) {
	for _, reading := range readings {
		at := slices.IndexFunc(groups, func(group []harness.Reading) bool { return group[0].Metric == reading.Metric })
		if at < 0 {
			at = len(groups)
			groups = append(groups, nil)
		}
		groups[at] = append(groups[at], reading)
	}
	return groups
}

// gaugeName ends in the metric's unit, as Prometheus's names do, unless it is a count.
func gaugeName(metric result.Metric) string {
	return strings.TrimSuffix("agent_"+string(metric)+"_"+string(metric.Unit()), "_count")
}

func gaugeHelp(reading harness.Reading) string {
	if reading.Metric == result.Memory {
		return "Resident and swapped memory of an agent's process tree."
	}
	return "The latest reading of an agent's " + reading.Noun + "."
}

// writeGauges writes one family in Prometheus's text format. Prometheus's own library would link
// protobuf, whose start-up costs memory in the watch and in every worker.
func writeGauges(w io.Writer, name, help string, samples []string) {
	if len(samples) == 0 {
		return
	}
	fmt.Fprintf(w, "# HELP %s %s\n# TYPE %[1]s gauge\n", name, help)
	for _, sample := range samples {
		fmt.Fprintln(w, name+sample)
	}
}

// labelEscaper need not escape line ends, which reports.Plain has written out.
var labelEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// gauge is what follows the name in a sample's line. Its labels are given as name, value, name, value.
func gauge(value float64, labels ...string) string {
	var pairs []string
	for pair := range slices.Chunk(labels, 2) {
		pairs = append(pairs, pair[0]+`="`+labelEscaper.Replace(reports.Plain(pair[1]))+`"`)
	}
	if len(pairs) == 0 {
		return fmt.Sprintf(" %g", value)
	}
	return fmt.Sprintf("{%s} %g", strings.Join(pairs, ","), value)
}
