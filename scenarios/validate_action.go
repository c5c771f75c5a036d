package scenarios

import (
	"maps"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/net/http/httpguts"

	"github.com/gpusoak/gpusoak/scenarios/internal/quantity"
	"github.com/gpusoak/gpusoak/scenarios/internal/wording"
	"github.com/gpusoak/gpusoak/scenarios/internal/yamlstruct"
)

const (
	// jobName is the trigger that every job counts as.
	jobName = "job"
	// pollName is the trigger of a traced agent's NVML calls. An action may have that name too.
	pollName = "poll"
	// mostActions bounds the work of telling their costs apart.
	mostActions = 32
	// longestKeys is a quarter of what a terminal holds unread.
	longestKeys = 1024
)

func (v validator) action(at yamlstruct.Path, a *Action) {
	kinds := used(
		usedKey{"request", a.Request != ""},
		usedKey{"signal", a.Signal != 0},
		usedKey{"keys", a.Keys != ""},
		usedKey{"resize", len(a.Resize) > 0},
		usedKey{"command", len(a.Command) > 0},
	)
	switch {
	case len(kinds) > 1:
		v.fail(at, "%s cannot be combined; give each a phase of its own", wording.And(kinds))
	case len(kinds) == 0 && !v.written(at.Key("signal")) && !v.written(at.Key("resize")):
		v.fail(at, "nothing says what the action does; give request, signal, keys, resize or command")
	}
	if !quantity.IsEventName(a.Name) || a.Name == jobName {
		v.fail(at.Key("name"), "%s cannot name an action; use a word in lower case, such as reload, "+
			"that is no unit of time and none of time, load, process, scrape and job", wording.Quote(a.Name))
	}
	v.rate(at.Key("rate"), a.Rate)
	v.signal(at.Key("signal"), a.Signal)
	if syscall.Signal(a.Signal) == syscall.SIGKILL {
		v.fail(at.Key("signal"), "KILL cannot be told from running out of memory; use TERM, with allow_restarts")
	}
	v.command(at.Key("command"), a.Command)
	if len(a.Keys) > longestKeys {
		v.fail(at.Key("keys"), "they are %d bytes, and the most is %d", len(a.Keys), longestKeys)
	}
	v.sizes(at.Key("resize"), a.Resize)
	v.request(at, a)

	if a.takesTime() {
		v.inRange(at.Key("parallel"), "Action.parallel", a.Parallel)
		if a.Timeout <= 0 {
			v.fail(at.Key("timeout"), "it must be above zero, such as 30s")
		}
		return
	}
	for _, key := range used(usedKey{"parallel", a.Parallel != 0}, usedKey{"timeout", a.Timeout != 0}) {
		v.fail(at.Key(key), "only a request or a command has this; remove it")
	}
}

// writtenZeros refuses the zeros of a file's actions, before their defaults would silently replace them.
func (v validator) writtenZeros(s *Scenario) {
	for i, phase := range s.Phases {
		a := phase.Action
		if a == nil {
			continue
		}
		at := yamlstruct.Path("phases").Item(i).Key("action")
		zeros := used(
			usedKey{"rate", a.Rate == 0},
			usedKey{"parallel", a.Parallel == 0},
			usedKey{"timeout", a.Timeout == 0},
		)
		for _, key := range zeros {
			if v.written(at.Key(key)) {
				v.fail(at.Key(key), "it must be above zero; leave it out for the default")
			}
		}
	}
}

func (v validator) signal(at yamlstruct.Path, signal Signal) {
	switch {
	case signal != 0 && signal.String() == "":
		v.fail(at, "%d is not a signal", int(signal))
	case syscall.Signal(signal) == syscall.SIGSTOP:
		v.fail(at, "STOP would only freeze the agent; use another signal")
	}
}

func (v validator) sizes(at yamlstruct.Path, sizes []TerminalSize) {
	for i, size := range sizes {
		if _, err := ParseTerminalSize(size.String()); err != nil {
			v.fail(at.Item(i), "%v", err)
		}
		if len(sizes) > 1 && size == sizes[(i+1)%len(sizes)] {
			v.fail(at.Item(i), "%s is also the size that follows, which would be no resize", size)
		}
	}
}

func (v validator) request(at yamlstruct.Path, a *Action) {
	if a.Request == "" {
		requestKeys := used(
			usedKey{"method", a.Method != ""},
			usedKey{"headers", len(a.Headers) > 0},
			usedKey{"body", a.Body != ""},
			usedKey{"body_file", a.BodyFile != ""},
		)
		for _, key := range requestKeys {
			v.fail(at.Key(key), "only a request has this; add request, or remove it")
		}
		return
	}
	v.url(at.Key("request"), a.Request, "http://127.0.0.1:8000/infer")
	// A method is made of the same characters as a header's name.
	if !httpguts.ValidHeaderFieldName(a.Method) {
		v.fail(at.Key("method"), "%s is not an HTTP method; write it like GET or POST", wording.Quote(a.Method))
	}
	for _, name := range slices.Sorted(maps.Keys(a.Headers)) {
		// The value may be a secret, and is not quoted.
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(a.Headers[name]) {
			v.fail(at.Key("headers").Key(name), "HTTP does not allow this name, or a character of its value")
		}
	}
	if a.Body != "" && a.BodyFile != "" {
		v.fail(at, "body and body_file cannot be combined; keep one")
	}
}

// actionNames lists the triggers that the scenario's phases add to those of every run.
func (s *Scenario) actionNames() (names []string) {
	for _, phase := range s.Phases {
		if phase.Action != nil {
			names = append(names, phase.Action.Name)
		}
		if phase.Job != nil {
			names = append(names, jobName)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// budgetNames checks that each budget by name is for one of the names given.
func (v validator) budgetNames(s *Scenario, known []string) {
	check := func(at yamlstruct.Path, budget Budget) {
		for _, name := range slices.Sorted(maps.Keys(budget.PerAction())) {
			if !slices.Contains(known, name) {
				legal := append([]string{"h", "d", "process", "scrape"}, s.actionNames()...)
				v.fail(at, "%s is neither a unit of time nor the name of an action%s; use %s",
					wording.Quote(name), wording.Hint(name, legal), wording.Or(legal))
			}
		}
	}
	check("budget", s.Budget)
	for i, agent := range s.Agents {
		check(yamlstruct.Path("agents").Item(i).Key("budget"), agent.Budget)
	}
}

// actionTarget checks the agent that an action is for, once the command line has added its own.
func (v validator) actionTarget(at yamlstruct.Path, a *Action, agents []Agent) {
	var names []string
	for _, agent := range agents {
		names = append(names, agent.Name)
	}
	target := slices.Index(names, a.Agent)
	if a.Agent == "" && len(agents) == 1 {
		target = 0
	}
	switch {
	case len(agents) == 0:
		// The run says that it has no agent.
	case a.Agent != "" && target < 0 && slices.Contains(names, ""):
		// It may be the one that has no name yet.
	case a.Agent != "" && target < 0:
		v.fail(at.Key("agent"), "no agent is called %s; use %s", wording.Quote(a.Agent), wording.Or(names))
	case a.takesTime():
	case a.Agent == "" && len(agents) > 1:
		v.fail(at.Key("agent"), "there are %d agents, so a scenario file must name the one that gets the %s",
			len(agents), a.defaultName())
	case !agents[target].launched():
		v.fail(at, "gpusoak signals and types to only what it started; "+
			"launch the agent with its command, or make the action a command such as kill")
	case a.needsTerminal() && !agents[target].TTY:
		v.fail(at, "the agent has no terminal for the %s; give it --tty, or \"tty: true\"", a.defaultName())
	}
}

// usableAction refuses what is left of a stored scenario's secrets.
func (v validator) usableAction(at yamlstruct.Path, a *Action) {
	v.usableURL(at.Key("request"), a.Request)
	for _, name := range slices.Sorted(maps.Keys(a.Headers)) {
		if strings.HasSuffix(a.Headers[name], "***") {
			v.fail(at.Key("headers").Key(name), "it has *** where a secret was masked; put the secret back")
		}
	}
}
