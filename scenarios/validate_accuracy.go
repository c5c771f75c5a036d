package scenarios

import (
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/scenarios/internal/wording"
	"github.com/gpusoak/gpusoak/scenarios/internal/yamlstruct"
)

func (v validator) accuracy(agent yamlstruct.Path, a *Agent) {
	at := agent.Key("accuracy")
	v.optional(at.Key("preset"), "Accuracy.preset", a.Accuracy.Preset)
	v.figure(at.Key("memory"), a, a.Accuracy.Memory, memoryUnits())
	v.figure(at.Key("utilization"), a, a.Accuracy.Utilization, utilizationUnits())
	if a.Scrape == "" && (a.Accuracy.Memory.Metric != "" || a.Accuracy.Utilization.Metric != "") {
		v.fail(agent.Key("scrape"),
			"missing; accuracy reads metrics, so give the page's URL, such as http://127.0.0.1:8000/metrics")
	}
}

func (v validator) figure(at yamlstruct.Path, a *Agent, f Figure, units []string) {
	if !f.given() {
		return
	}
	switch {
	case (f.Metric == "") == (f.Pattern == ""):
		v.fail(at, "give exactly one of metric, for the agent's page, and pattern, for text")
	case f.Metric != "":
		v.metricFigure(at, f)
	default:
		v.patternFigure(at, a, f)
	}
	if f.Unit == "" {
		v.fail(at.Key("unit"), "missing; use %s", wording.Or(units))
	} else {
		v.oneOf(at.Key("unit"), f.Unit, units)
	}
}

func (v validator) metricFigure(at yamlstruct.Path, f Figure) {
	if strings.ContainsAny(f.Metric, "{} ") {
		v.fail(at.Key("metric"), "%s is not a metric's name; give the name alone, and its PID's label as pid_label",
			wording.Quote(f.Metric))
	}
	for _, key := range used(usedKey{"file", f.File != ""}, usedKey{"command", len(f.Command) > 0}) {
		v.fail(at.Key(key), "a metric is read from the agent's page; remove this, or use pattern")
	}
}

func (v validator) patternFigure(at yamlstruct.Path, a *Agent, f Figure) {
	if compiled := v.pattern(at.Key("pattern"), f.Pattern); compiled != nil {
		missing := slices.DeleteFunc([]string{"pid", "value"}, func(group string) bool {
			return compiled.SubexpIndex(group) >= 0
		})
		if len(missing) > 0 {
			v.fail(at.Key("pattern"), `it has no group named %s; write it like 'pid=(?P<pid>\d+) used=(?P<value>\d+)'`,
				wording.Or(missing))
		}
	}
	if f.PIDLabel != "" {
		v.fail(at.Key("pid_label"), "a pattern takes the PID from its group pid; remove this, or use metric")
	}
	v.command(at.Key("command"), f.Command)
	attachedToProcess := a.Container == "" && (a.PID != 0 || a.Match != "")
	switch {
	case f.File != "" && len(f.Command) > 0:
		v.fail(at, "file and command cannot be combined; give one, or neither for the agent's own output")
	case f.File == "" && len(f.Command) == 0 && attachedToProcess:
		v.fail(at, "the output of a process that is already running cannot be read; give file or command")
	}
}
