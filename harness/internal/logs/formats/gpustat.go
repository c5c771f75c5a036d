package formats

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/logs/table"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
	"github.com/gpusoak/gpusoak/harness/internal/logs/times"
)

// gpustat is the output of gpustat, as text or with --json.
var gpustat = format{name: "gpustat", readRecord: readGpustatRecord, dialect: func() table.Dialect {
	var log gpustatLog
	return gpuDialect(log.readLine)
}}

var (
	// gpustatTitle captures the host and the time, which the driver's version follows.
	gpustatTitle = text.Regexp(`^(\S+)\s+(\S.*?)\s+\d{3}\.\d+(?:\.\d+)?$`)
	// gpustatStart captures the index of a GPU, whose temperature follows its name.
	gpustatStart = text.Regexp(`^\[(\d+)\] [^|]*\|?\s*(?:\d+|\?+)\s?\S{0,2}C,`)
	// gpustatUsage captures the memory in use, the total and the processes.
	gpustatUsage = text.Regexp(`(?i)\|\s*(\d+|\?+)\s*/\s*(\d+|\?+) MB\s*\|?(.*)`)
	// gpustatProcess captures the user or the command, the PID and the memory in ann:python/41(500M).
	gpustatProcess = text.Regexp(`\s*(.+?)(?:/(\d+))?\((\d+|\?+)M\)`)
)

var (
	gpustatGPUHeaders     = []string{"host", "GPU", "GPU Memory", "total"}
	gpustatProcessHeaders = []string{"host", "GPU", "PID", "Process", "GPU Memory"}
)

type gpustatLog struct {
	host    string
	hasRows bool
}

func (g *gpustatLog) readLine(line table.Line) bool {
	if strings.HasPrefix(line.Text, "├─") || strings.HasPrefix(line.Text, "└─") {
		return g.hasRows // a process's command line, from -f
	}
	if !strings.HasPrefix(line.Text, "[") {
		return strings.Contains(line.Text, ":") && g.readTitle(line)
	}
	start := gpustatStart().FindStringSubmatch(line.Text)
	if start == nil {
		return false
	}
	usage := gpustatUsage().FindStringSubmatch(line.Text)
	if usage == nil {
		return line.Damaged()
	}
	g.hasRows = true
	line.TakeRow(gpustatGPUHeaders, []string{g.host, start[1], usage[1], usage[2]})
	for _, p := range gpustatProcesses(usage[3]) {
		line.TakeRow(gpustatProcessHeaders, []string{g.host, start[1], p.id(), p.name, p.used})
	}
	return true
}

func (g *gpustatLog) readTitle(line table.Line) bool {
	match := gpustatTitle().FindStringSubmatch(line.Text)
	if match == nil {
		return false
	}
	stamp, ok := times.Parse(match[2])
	if ok {
		g.host = match[1]
		line.SetTime(stamp)
	}
	return ok
}

type listedProcess struct{ name, pid, used string }

// id tells the process from the others on its GPU.
func (p listedProcess) id() string {
	return cmp.Or(p.pid, p.name)
}

// gpustatProcesses reads the end of a GPU's line. Without -p, those of one name cannot
// be told apart, and so are added up.
func gpustatProcesses(list string) []listedProcess {
	var all []listedProcess
	for _, match := range gpustatProcess().FindAllStringSubmatch(list, -1) {
		p := listedProcess{name: match[1], pid: match[2], used: match[3]}
		i := slices.IndexFunc(all, func(other listedProcess) bool { return other.id() == p.id() })
		if i < 0 {
			all = append(all, p)
			continue
		}
		sum, sumErr := strconv.Atoi(all[i].used)
		used, usedErr := strconv.Atoi(p.used)
		all[i].used = strconv.Itoa(sum + used)
		if sumErr != nil || usedErr != nil {
			all[i].used = "?"
		}
	}
	return all
}

// A gpustatRecord is one answer of gpustat --json. Its figures are numbers, null, or "?" for a GPU that is lost.
type gpustatRecord struct {
	Host string `json:"hostname"`
	Time string `json:"query_time"`
	GPUs []struct {
		Index     json.RawMessage `json:"index"`
		Used      json.RawMessage `json:"memory.used"`
		Total     json.RawMessage `json:"memory.total"`
		Processes []struct {
			Command string          `json:"command"`
			PID     json.RawMessage `json:"pid"`
			Used    json.RawMessage `json:"gpu_memory_usage"`
		} `json:"processes"`
	} `json:"gpus"`
}

func readGpustatRecord(line table.Line, encoded []byte) bool {
	var record gpustatRecord
	if !bytes.Contains(encoded, []byte(`"query_time"`)) || json.Unmarshal(encoded, &record) != nil {
		return false
	}
	stamp, ok := times.Parse(record.Time)
	if !ok || len(record.GPUs) == 0 {
		return false
	}
	line.Time = stamp
	host := text.Clean(record.Host)
	for _, gpu := range record.GPUs {
		index := strings.TrimSuffix(jsonCell(gpu.Index), ".0")
		line.TakeRow(gpustatGPUHeaders, []string{host, index, jsonCell(gpu.Used), jsonCell(gpu.Total)})
		for _, p := range gpu.Processes {
			line.TakeRow(gpustatProcessHeaders,
				[]string{host, index, jsonCell(p.PID), text.Clean(p.Command), jsonCell(p.Used)})
		}
	}
	return true
}
