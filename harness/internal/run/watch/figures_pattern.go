package watch

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/words"
)

// longestLineName bounds what a pattern's group line adds to a row.
const longestLineName = 60

// processLine is one kind of line about one process.
type processLine struct {
	line string
	pid  uint32
}

// group is empty if the pattern has none of that name.
func (f *figure) group(match [][]byte, name string) string {
	index := f.pattern.SubexpIndex(name)
	if index < 0 {
		return ""
	}
	return strings.TrimSpace(string(match[index]))
}

// findProcesses gives, for each kind of line, each PID's last values summed over the GPUs.
func (f *figure) findProcesses(text []byte, whole bool) map[string]map[uint32]float64 {
	found := map[processLine]map[string]float64{}
	for _, match := range f.pattern.FindAllSubmatch(text, -1) {
		pid, pidErr := strconv.ParseUint(f.group(match, "pid"), 10, 32)
		value, valueErr := strconv.ParseFloat(f.group(match, "value"), 64)
		if pidErr != nil || valueErr != nil || !(math.Abs(value) <= math.MaxUint64) {
			continue
		}
		key := processLine{line: words.Cut(f.group(match, "line"), longestLineName), pid: uint32(pid)}
		if found[key] == nil {
			found[key] = map[string]float64{}
			if !whole {
				// A reading of a log may fall between one process's lines for two GPUs.
				maps.Copy(found[key], f.lastFound[key])
			}
		}
		found[key][f.group(match, "gpu")] = value
	}
	if len(found) > 0 {
		f.lastFound = found
	}

	lines := map[string]map[uint32]float64{}
	for key, byGPU := range found {
		if lines[key.line] == nil {
			lines[key.line] = map[uint32]float64{}
		}
		for _, value := range byGPU {
			lines[key.line][key.pid] += value
		}
	}
	return lines
}

// recordMatches records the figures of processes that a text has. agent is an index in the header, or record.Library.
func (w *Watcher) recordMatches(agent int, f *figure, whole bool, text []byte) {
	lines := f.findProcesses(text, whole)
	if len(lines) == 0 && whole {
		lines[""] = nil
	}
	for _, line := range slices.Sorted(maps.Keys(lines)) {
		row := f.processRow(agent, whole, lines[line])
		row.Figures.Line = w.config.Secrets.Mask(line)
		w.record.Append(row)
	}
}
