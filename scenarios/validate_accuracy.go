package scenarios

import (
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/scenarios/internal/wording"
	"github.com/gpusoak/gpusoak/scenarios/internal/yamlstruct"
)

func (v validator) accuracy(agent yamlstruct.Path, a *Agent) {
	at := agent.Key("accuracy")
	if slices.Contains(libraryPresets(), a.Accuracy.Preset) {
		v.fail(at.Key("preset"), "%s is a library in the workers, and no agent; move accuracy under inject",
			a.Accuracy.Preset)
		return
	}
	if a.Accuracy.Preset != "" {
		v.oneOf(at.Key("preset"), a.Accuracy.Preset, agentPresets())
	}
	v.duration(at.Key("interval"), a.Accuracy.Interval)
	attachedToProcess := a.Container == "" && (a.PID != 0 || a.Match != "" || a.inCgroup())
	v.figures(at, a.Accuracy, func(at yamlstruct.Path, f Figure) {
		if f.Pattern != "" && f.File == "" && len(f.Command) == 0 && attachedToProcess {
			v.fail(at, "the output of a process that is already running cannot be read; give file or command")
		}
	})
	if a.Scrape == "" && (a.Accuracy.Memory.Metric != "" || a.Accuracy.Utilization.Metric != "") {
		v.fail(agent.Key("scrape"),
			"missing; accuracy reads metrics, so give the page's URL, such as http://127.0.0.1:8000/metrics")
	}
}

func (v validator) injectedAccuracy(inject Inject) {
	const at yamlstruct.Path = "inject.accuracy"
	accuracy := inject.Accuracy
	if slices.Contains(agentPresets(), accuracy.Preset) {
		v.fail(at.Key("preset"), "%s is an agent, and no library in the workers; move accuracy to that agent",
			accuracy.Preset)
		return
	}
	if accuracy.Preset != "" {
		v.oneOf(at.Key("preset"), accuracy.Preset, libraryPresets())
	}
	if accuracy.Interval != 0 {
		v.fail(at.Key("interval"), "only an agent's figures of GPUs have one; remove this")
	}
	if (accuracy.Memory.given() || accuracy.Utilization.given()) && !inject.given() {
		v.fail(at, "nothing would write figures to the workers' output; give the library or its settings, "+
			"as preload or env")
	}
	v.figures(at, accuracy, func(at yamlstruct.Path, f Figure) {
		elsewhere := used(usedKey{"metric", f.Metric != ""}, usedKey{"file", f.File != ""},
			usedKey{"command", len(f.Command) > 0})
		for _, key := range elsewhere {
			v.fail(at.Key(key), "these figures are read from the workers' output; give only pattern and unit")
		}
		if strings.Contains(f.Pattern, "<gpu>") && !strings.Contains(f.Pattern, "<pid>") {
			v.fail(at.Key("pattern"), "a library sees only its own container, so its figures must be of processes; "+
				"give the pattern a group named pid")
		}
	})
}

func (i Inject) given() bool { return i.Preload != "" || len(i.Env) > 0 }

// figures checks the figures that are given. source adds the rules on where they may be read from.
func (v validator) figures(at yamlstruct.Path, a Accuracy, source func(yamlstruct.Path, Figure)) {
	if a.Memory.given() {
		v.figure(at.Key("memory"), a.Memory, memoryUnits())
		source(at.Key("memory"), a.Memory)
	}
	if a.Utilization.given() {
		v.figure(at.Key("utilization"), a.Utilization, utilizationUnits())
		source(at.Key("utilization"), a.Utilization)
	}
}

func (v validator) figure(at yamlstruct.Path, f Figure, units []string) {
	switch {
	case (f.Metric == "") == (f.Pattern == ""):
		v.fail(at, "give exactly one of metric, for the agent's page, and pattern, for text")
	case f.Metric != "":
		v.metricFigure(at, f)
	default:
		v.patternFigure(at, f)
	}
	if f.Unit == "" {
		v.fail(at.Key("unit"), "missing; use %s", wording.Or(units))
	} else {
		v.oneOf(at.Key("unit"), f.Unit, units)
	}
}

func (v validator) metricFigure(at yamlstruct.Path, f Figure) {
	if strings.ContainsAny(f.Metric, "{} ") {
		v.fail(at.Key("metric"), "%s is not a metric's name; give the name alone, "+
			"and its label as pid_label or gpu_label", wording.Quote(f.Metric))
	}
	if f.PIDLabel != "" && f.GPULabel != "" {
		v.fail(at, "pid_label and gpu_label cannot be combined; a figure is of processes or of GPUs")
	}
	for _, key := range used(usedKey{"file", f.File != ""}, usedKey{"command", len(f.Command) > 0}) {
		v.fail(at.Key(key), "a metric is read from the agent's page; remove this, or use pattern")
	}
}

func (v validator) patternFigure(at yamlstruct.Path, f Figure) {
	if compiled := v.pattern(at.Key("pattern"), f.Pattern); compiled != nil {
		const example = `write it like 'pid=(?P<pid>\d+) used=(?P<value>\d+)'`
		switch {
		case compiled.SubexpIndex("value") < 0:
			v.fail(at.Key("pattern"), "it has no group named value; %s", example)
		case compiled.SubexpIndex("pid") < 0 && compiled.SubexpIndex("gpu") < 0:
			v.fail(at.Key("pattern"), "it has no group named pid or gpu; %s", example)
		}
	}
	if f.PIDLabel != "" {
		v.fail(at.Key("pid_label"), "a pattern takes the PID from its group pid; remove this, or use metric")
	}
	if f.GPULabel != "" {
		v.fail(at.Key("gpu_label"), "a pattern takes the GPU from its group gpu; remove this, or use metric")
	}
	v.command(at.Key("command"), f.Command)
	if f.File != "" && len(f.Command) > 0 {
		v.fail(at, "file and command cannot be combined; give one, or neither for the agent's own output")
	}
}
