package watch

import (
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

// mostOtherGPUs bounds the GPUs outside the run that a row has. No node has more.
const mostOtherGPUs = 32

// gpuName is an index, or a UUID in lower case and without its prefix.
var gpuName = regexp.MustCompile(`^(\d{1,3}|[0-9a-f]{8}(-[0-9a-f]+){4})$`)

// findGPUs keeps the last value of each GPU. One that is no number, such as nvidia-smi's [N/A], is NaN.
func (f *figure) findGPUs(text []byte) map[string]float64 {
	values := map[string]float64{}
	for _, match := range f.pattern.FindAllSubmatch(text, -1) {
		value, err := strconv.ParseFloat(f.group(match, "value"), 64)
		if err != nil {
			value = math.NaN()
		}
		values[f.group(match, "gpu")] = value
	}
	return values
}

// recordGPUFigures takes values by the agent's own names for the GPUs.
func (w *Watcher) recordGPUFigures(a *agent, f *figure, whole bool, values map[string]float64) {
	row := record.Figures{Agent: a.index, Utilization: f.utilization, Whole: whole, OfGPUs: true}
	others := 0
	for _, name := range slices.Sorted(maps.Keys(values)) {
		gpu, inRun := w.identifyGPU(name)
		if gpu == "" || !inRun && others == mostOtherGPUs {
			continue
		}
		if !inRun {
			others++
		}
		figure := record.GPUFigure{GPU: gpu, Value: values[name] * f.scale}
		if math.IsNaN(figure.Value) || math.IsInf(figure.Value, 0) {
			figure = record.GPUFigure{GPU: gpu, NoNumber: true}
		}
		row.GPUs = append(row.GPUs, figure)
	}
	if whole || len(row.GPUs) > 0 {
		w.record.Append(record.Row{Figures: &row})
	}
}

// identifyGPU gives the UUID of a GPU of the run, or the index or UUID of another. It is empty for any other text.
func (w *Watcher) identifyGPU(name string) (gpu string, inRun bool) {
	name = bareUUID(name)
	for _, known := range w.config.GPUs {
		if name == bareUUID(known.UUID) || name == strconv.Itoa(known.Index) {
			return known.UUID, true
		}
	}
	switch {
	case !gpuName.MatchString(name):
		return "", false
	case strings.Contains(name, "-"):
		return "GPU-" + name, false
	}
	return name, false
}

func bareUUID(uuid string) string { return strings.TrimPrefix(strings.ToLower(uuid), "gpu-") }
