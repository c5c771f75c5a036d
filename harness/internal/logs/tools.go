package logs

import (
	"regexp"
	"slices"
	"strings"
)

// This file recognises a tool by its header.

// processHeading recognises the headers of ps, top and pidstat.
func (r *textReader) processHeading(names []string, stamped bool) *heading {
	if len(names) == 0 || r.forced != "" && !r.forced.listsProcesses() {
		return nil
	}
	has, known := map[string]bool{}, 0
	for _, name := range names {
		if _, isNumber := parseNumber(name); isNumber {
			return nil
		}
		has[strings.ToLower(name)] = true
		known += psHeaders[strings.ToLower(name)]
	}
	timeFirst := describe(names[0]).role == roleTime && !strings.EqualFold(names[0], "elapsed")
	hasPID, hasRSS := has["pid"] || has["tgid"], has["rss"] || has["rsz"]
	shouted := strings.Join(names, "") == strings.ToUpper(strings.Join(names, ""))
	f := formatPS
	switch {
	case hasPID && has["command"] && (has["minflt/s"] || has["fd-nr"] || r.banner == formatPidstat && (stamped || timeFirst)):
		if f = formatPidstat; !stamped && (timeFirst || strings.HasSuffix(names[0], ":")) {
			names = names[1:]
		}
	case timeFirst:
		return nil
	case hasPID && has["res"] && (shouted || known*3 >= len(names)):
		f = formatTop
	case hasRSS && shouted && (hasPID || known == len(names)), hasRSS && hasPID && known*4 > len(names)*3 && len(names) > 2:
	case hasPID && shouted && known > 2 && !slices.ContainsFunc(names, func(s string) bool { return describe(s).unit.known() }) && !has["mem"] && !has["memory"]:
		// A listing with no memory in it, whose rows must not pass for others.
	default:
		return nil
	}
	return r.toolHeading(f, names)
}

// tableFormat recognises a tool by the names of its columns.
func tableFormat(names []string) format {
	has := map[string]bool{}
	for _, name := range names {
		has[headerKey(name)] = true
	}
	namesMeasure := func(name string) bool {
		col := describe(name)
		return col.understood && col.role != roleName && col.role != roleScope
	}
	switch {
	case has["cpu_cores"] && has["memory_bytes"]:
		return formatKubectl
	case has["mem_usage_limit"], has["memusage"] && (has["memperc"] || has["cpuperc"]):
		return formatDocker
	case has["elapsed_time"] && (has["real_mb"] || has["mem_real"]):
		return formatPsrecord
	case slices.ContainsFunc(names, nvidiaColumn.MatchString):
		return formatNvidiaSMI
	case len(names) == 3 && has["series"] && has["time"] && has["value"], names[0] == "Time" && len(names) > 1 && !slices.ContainsFunc(names[1:], namesMeasure):
		return formatGrafana
	}
	return formatTable
}

var nvidiaColumn = regexp.MustCompile(`(?i)^(memory\.(used|free|total) *\[MiB\]|memory\.used$|used_(gpu_)?memory *\[MiB\]|used_gpu_memory$|utilization\.gpu)`)

// describeIn adds what a format knows about its own columns.
func describeIn(f format, header string) column {
	if f.listsProcesses() {
		return describeProcessColumn(header)
	}
	col, key := describe(header), headerKey(header)
	switch {
	case f == formatPsrecord && col.role == roleTime:
		col.timeUnit = timeUnits["s"]
	case f == formatDocker && key == "id":
		col.role = roleID
	case f == formatNvidiaSMI && key == "index":
		col = describe("gpu")
		col.header = header
	case f == formatNvidiaSMI && (key == "name" || key == "gpu_name"):
		col.role = roleNone // the model, which all of a node's GPUs share
	case f == formatNvidiaSMI && strings.HasPrefix(key, "memory_total"):
		col.role, col.metric = roleLimit, metricGPUMemory
	case f == formatNvidiaSMI && col.metric == metricMemory:
		col.metric = metricGPUMemory
	}
	if !f.freeForm() && col.role == roleValue && col.rank == rankUnnamed {
		col.role = roleNone
	}
	return col
}
