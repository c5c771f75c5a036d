package scenarios

import (
	"cmp"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/gpusoak/gpusoak/scenarios/internal/command"
)

func defaultScenario() Scenario {
	return Scenario{Sample: time.Second, Repeat: 1, Grace: 10 * time.Second}
}

// defaultChurn lets each process live long enough for an agent that polls once
// a second to see it.
func defaultChurn() Churn {
	return Churn{Parallel: 10, Lifetime: 1500 * time.Millisecond, Memory: 4 << 20, Exits: []string{"clean"}}
}

// fillDefaults fills in the defaults that depend on other values.
func (s *Scenario) fillDefaults(file string) {
	base := path.Base(file)
	s.Name = cmp.Or(s.Name, strings.TrimSuffix(base, path.Ext(base)), "scenario")

	agents, phases := takenNames{}, takenNames{}
	for _, agent := range s.Agents {
		agents[agent.Name] = true
	}
	for i := range s.Agents {
		agent := &s.Agents[i]
		if agent.Name == "" {
			agent.Name = agents.claim(agent.defaultName())
		}
		agent.Accuracy.fillDefaults()
	}
	s.Inject.Accuracy.fillDefaults()
	for _, phase := range s.Phases {
		phases[phase.Name] = true
	}
	for i := range s.Phases {
		if s.Phases[i].Name == "" {
			s.Phases[i].Name = phases.claim("phase-" + strconv.Itoa(i+1))
		}
	}
	s.fillActionDefaults()
}

type takenNames map[string]bool

// claim returns name, with a number after it if it is taken.
func (t takenNames) claim(name string) string {
	free := name
	for n := 2; t[free]; n++ {
		free = name + "-" + strconv.Itoa(n)
	}
	t[free] = true
	return free
}

func (a *Agent) defaultName() string {
	switch {
	case len(a.Command) > 0 && !strings.HasPrefix(a.Command[0], "-"):
		return programName(a.Command)
	case a.Image != "":
		repository, _, _ := strings.Cut(a.Image, "@")
		name, _, _ := strings.Cut(path.Base(repository), ":")
		return cmp.Or(name, "agent")
	case a.PID != 0:
		return "pid-" + strconv.Itoa(a.PID)
	}
	// A pod is known by the value of its one label, as in app=dcgm-exporter.
	pod := a.Pod
	if !strings.ContainsAny(pod, ",! ") {
		pod = pod[strings.LastIndexByte(pod, '=')+1:]
	}
	unit := a.Service
	if a.Cgroup != "" {
		unit = path.Base(a.Cgroup)
	}
	return cmp.Or(a.Match, a.Container, pod, strings.TrimSuffix(unit, ".service"), "agent")
}

// ProgramName names what the command is for, behind any wrapper such as sudo, env or
// a shell's script. It is empty if there is no command, or only an image's arguments.
func (p *Program) ProgramName() string {
	if len(p.Command) == 0 || strings.HasPrefix(p.Command[0], "-") {
		return ""
	}
	return programName(command.Main(p.Command))
}

// programName names a Python command, as most GPU monitors are, after its script
// or module, and any other after its program.
func programName(words []string) string {
	name := path.Base(words[0])
	if strings.TrimRight(name, "0123456789.") != "python" {
		return name
	}
	for _, word := range words[1:] {
		switch {
		case word == "-m" || word == "-u":
		case word == "" || word[0] == '-':
			return name
		default:
			return cmp.Or(strings.TrimSuffix(path.Base(word), ".py"), name)
		}
	}
	return name
}
