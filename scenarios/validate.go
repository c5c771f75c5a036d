package scenarios

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gpusoak/gpusoak/scenarios/internal/quantity"
	"github.com/gpusoak/gpusoak/scenarios/internal/schedule"
	"github.com/gpusoak/gpusoak/scenarios/internal/wording"
	"github.com/gpusoak/gpusoak/scenarios/internal/yamlstruct"
)

// fastestSample is the kernel's accounting tick: faster samples repeat each other.
const fastestSample = 10 * time.Millisecond

// Validate applies Parse's rules to a scenario that was built or changed in
// code. It fills in no defaults, but lets names be empty. The error has a line
// for each mistake.
//
// It also refuses what a file may hold but cannot be run: an agent that is only
// the client of a program elsewhere, and a URL whose secret is masked or ambiguous.
func (s *Scenario) Validate() error {
	var problems []yamlstruct.Problem
	v := validator{
		keys:    keys(),
		written: func(yamlstruct.Path) bool { return false },
		add: func(at yamlstruct.Path, cause string) {
			problems = append(problems, yamlstruct.Problem{Path: at, Cause: cause})
		},
	}
	v.scenario(s)
	v.start(s, len(problems) == 0)
	return joinProblems("", problems)
}

// validator holds the rules on values. Keys and types are checked while decoding.
type validator struct {
	keys    map[string]yamlstruct.Key
	written func(yamlstruct.Path) bool // tells a zero in the file from a key left out
	add     func(at yamlstruct.Path, cause string)
	// patternRoom is what is left of largestPatterns.
	patternRoom *int
}

func (v validator) fail(at yamlstruct.Path, format string, args ...any) {
	v.add(at, fmt.Sprintf(format, args...))
}

func (v validator) scenario(s *Scenario) {
	v.patternRoom = new(largestPatterns)
	if s.Version == 0 && !v.written("version") {
		v.fail("version", "missing; start the file with \"version: %d\"", formatVersion)
	} else if s.Version != formatVersion {
		v.fail("version", "%d is not a format version; use %d", s.Version, formatVersion)
	}
	if s.Sample < fastestSample {
		v.fail("sample", "%s is too short; use %s or more", s.Sample, fastestSample)
	}
	v.inRange("repeat", "Scenario.repeat", s.Repeat)
	v.duration("rest", s.Rest)
	v.duration("grace", s.Grace)
	v.budget("budget", s.Budget)
	if _, err := ParseByteHours(formatByteHours(s.IdleBudget)); err != nil && s.IdleBudget != 0 {
		v.fail("idle_budget", "%v", err)
	}
	v.set("checks", "Scenario.checks", s.Checks)
	v.set("vantages", "Scenario.vantages", s.Vantages)
	v.env("inject.env", s.Inject.Env)
	if strings.ContainsAny(s.Inject.Preload, ": \x00") {
		v.fail("inject.preload", "the loader splits %s at its spaces and colons; "+
			"name one library, by a path without them", wording.Quote(s.Inject.Preload))
	}
	v.injectedAccuracy(s.Inject)
	for i, pattern := range s.Ignore {
		v.pattern(yamlstruct.Path("ignore").Item(i), pattern)
	}
	for i, acceptance := range s.Accept {
		v.acceptance(yamlstruct.Path("accept").Item(i), acceptance)
	}

	agents := map[string]yamlstruct.Path{}
	phases := map[string]yamlstruct.Path{}
	for i := range s.Agents {
		at := yamlstruct.Path("agents").Item(i)
		v.uniqueName(at, s.Agents[i].Name, agents)
		v.agent(at, &s.Agents[i])
	}
	for i := range s.Phases {
		at := yamlstruct.Path("phases").Item(i)
		v.uniqueName(at, s.Phases[i].Name, phases)
		v.phase(at, &s.Phases[i], s.Inject)
	}
	actions := s.actionNames()
	if len(actions) > mostActions {
		v.fail("phases", "they have %d different actions, and the most is %d", len(actions), mostActions)
	}
	// The command line can still add an action, under its default name, and can trace an agent.
	v.budgetNames(s, append(actions, requestName, signalName, keysName, resizeName, commandName, pollName))
	if len(s.Phases) == 0 {
		v.fail("phases", "a scenario needs at least one phase, such as [{name: idle, duration: 1m}]")
	} else if s.Repeat <= schedule.MostRepeats && s.Length() > schedule.Longest {
		v.fail("phases", "with rests and repeats they are too long; the most is %s",
			quantity.FormatDuration(schedule.Longest))
	}
}

func (v validator) acceptance(at yamlstruct.Path, a Acceptance) {
	switch {
	case a.Check == "":
		v.fail(at.Key("check"), "missing; use %s", wording.Or(acceptableChecks))
	case slices.Contains(checkNames, a.Check) && !slices.Contains(acceptableChecks, a.Check):
		v.fail(at.Key("check"), "%s cannot be accepted, since a run that is not valid proves nothing; use %s",
			a.Check, wording.Or(acceptableChecks))
	default:
		v.oneOf(at.Key("check"), a.Check, acceptableChecks)
	}
	v.optional(at.Key("metric"), "Acceptance.metric", a.Metric)
	if strings.TrimSpace(a.Reason) == "" {
		v.fail(at.Key("reason"), "missing; say why the finding is accepted, for those who read the report")
	}
}

func (v validator) uniqueName(at yamlstruct.Path, name string, seen map[string]yamlstruct.Path) {
	if first, taken := seen[name]; taken && name != "" {
		v.fail(at.Key("name"), "%s is already the name of %s; names must differ", wording.Quote(name), first)
		return
	}
	seen[name] = at
}

func (v validator) inRange(at yamlstruct.Path, key string, value int) {
	if k := v.keys[key]; value < k.Min || value > k.Max {
		v.fail(at, "%d is out of range; use %d to %d", value, k.Min, k.Max)
	}
}

func (v validator) oneOf(at yamlstruct.Path, value string, legal []string) {
	if !slices.Contains(legal, value) {
		v.fail(at, "unknown value %s%s; use %s", wording.Quote(value), wording.Hint(value, legal), wording.Or(legal))
	}
}

func (v validator) optional(at yamlstruct.Path, key, value string) {
	if value != "" {
		v.oneOf(at, value, v.keys[key].Values)
	}
}

func (v validator) set(at yamlstruct.Path, key string, values []string) {
	for i, value := range values {
		if slices.Index(values, value) < i {
			v.fail(at.Item(i), "%s is listed twice; remove one", wording.Quote(value))
		} else {
			v.oneOf(at.Item(i), value, v.keys[key].Values)
		}
	}
}

func (v validator) duration(at yamlstruct.Path, length time.Duration) {
	if length < 0 {
		v.fail(at, "%s is negative", length)
	}
}

func (v validator) budget(at yamlstruct.Path, budget Budget) {
	if budget == (Budget{}) {
		return
	}
	if _, err := ParseBudget(formatBudget(budget)); err != nil {
		v.fail(at, "%v", err)
	}
}
