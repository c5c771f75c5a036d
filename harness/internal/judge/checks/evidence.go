package checks

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

// persistent is how many polls in a row must show a fault. NVML's calls are not
// made at one instant, so a single poll can catch a change half-way.
const persistent = 3

// problem is why something could not be judged, as a clause, and what would settle it.
type problem struct{ what, next string }

// evidence is what one check has on one subject.
type evidence struct {
	judged   int      // polls that could have shown a fault
	faults   []string // the first of each kind, as sentences
	kinds    []string
	next     string  // what to do about the first fault
	obstacle problem // forbids a pass
	hurdle   problem // explains a lack of evidence
	streaks  map[string]int
	calls    map[string]*attempts
}

// attempts counts how often a call was made, and how often it failed.
type attempts struct {
	made, failed int
	why          problem
}

// answered notes a call, and reports whether it has an answer.
func (e *evidence) answered(name string, call record.Call) bool {
	if e.calls == nil {
		e.calls = map[string]*attempts{}
	}
	if e.calls[name] == nil {
		e.calls[name] = &attempts{}
	}
	a := e.calls[name]
	if a.made++; call.Error == "" {
		return true
	}
	if e.hurdle = callProblem(name, call); call.Error != record.Raced {
		a.failed, a.why = a.failed+1, e.hurdle
	}
	return false
}

// unanswered is empty unless a call failed so often that the rest show too little.
func (e *evidence) unanswered() problem {
	for _, name := range slices.Sorted(maps.Keys(e.calls)) {
		if a := e.calls[name]; a.failed >= persistent && float64(a.failed) > gapShare*float64(a.made) {
			why := a.why
			if a.failed < a.made {
				why.what += fmt.Sprintf(" in %d of %d polls", a.failed, a.made)
			}
			return why
		}
	}
	return problem{}
}

func (e *evidence) fail(kind, sentence, next string) {
	if slices.Contains(e.kinds, kind) {
		return
	}
	e.kinds, e.faults, e.next = append(e.kinds, kind), append(e.faults, sentence), cmp.Or(e.next, next)
}

// persists counts a poll that shows something, or ends its streak, and reports
// whether it has lasted long enough.
func (e *evidence) persists(key string, shown bool, polls int) bool {
	if !shown {
		delete(e.streaks, key)
		return false
	}
	if e.streaks == nil {
		e.streaks = map[string]int{}
	}
	e.streaks[key]++
	return e.streaks[key] >= polls
}

// usable notes what stands in the way of a poll's process list.
func (e *evidence) usable(v *view) bool {
	switch {
	case v.obstacle.what != "":
		e.obstacle = v.obstacle
	case !e.answered(record.ListCall, v.List):
	case len(v.impossible) > 0:
		e.hurdle = problem{"the process list holds PIDs that cannot exist", "See the pid-listed finding."}
	}
	return v.listed()
}

func callProblem(name string, call record.Call) problem {
	next := "See the driver-health finding."
	switch call.Error {
	case record.NotSupported, record.NoSymbol:
		next = "This GPU or driver cannot answer that; leave the check out of the scenario's checks."
	case record.NoPermission:
		next = "Run as root."
	}
	return problem{fmt.Sprintf("%s gave no answer (%s)", name, call.Error), next}
}

// finding passes only with enough polls judged; lack says what was missing otherwise.
func (e *evidence) finding(check, subject, passed string, lack problem) result.Finding {
	f := result.Finding{Check: check, Subject: subject, Samples: e.judged, Verdict: result.Inconclusive}
	why := cmp.Or(e.obstacle, e.unanswered())
	if why.what == "" && e.judged < persistent {
		why = cmp.Or(e.hurdle, lack)
	}
	switch {
	case len(e.faults) > 0:
		f.Verdict, f.Summary, f.Details, f.Next = result.Fail, e.faults[0], e.faults[1:], e.next
	case why.what != "":
		f.Summary, f.Next = "Not judged: "+why.what+".", why.next
	default:
		f.Verdict, f.Summary = result.Pass, passed
	}
	return f
}

// byVantage keeps a check's state for each vantage that the run asked for.
type byVantage[T any] map[string]*T

func (b byVantage[T]) at(vantage string) *T {
	if b[vantage] == nil {
		b[vantage] = new(T)
	}
	return b[vantage]
}

// eachVantage judges the vantages that the run asked for, but for those skipped.
func (k *knowledge) eachVantage(check string, judge func(vantage string) result.Finding, skipped ...string) []result.Finding {
	var findings []result.Finding
	for _, vantage := range k.Header.Vantages {
		switch {
		case slices.Contains(skipped, vantage):
		case vantage != record.Host && !k.hadContainers():
			findings = append(findings, k.noContainer(check, vantage))
		default:
			findings = append(findings, k.polledThroughout(vantage, judge(vantage)))
		}
	}
	return findings
}

func (k *knowledge) hadContainers() bool {
	return k.Header.Runtime != "" && k.Header.Runtime != "process"
}

func (k *knowledge) noContainer(check, vantage string) result.Finding {
	return result.Finding{
		Check: check, Subject: vantage, Verdict: result.Inconclusive,
		Summary: "Not judged: this needs workers in a container, and the run had neither Docker nor a PID namespace for them.",
		Next:    "Use --runtime docker or --runtime namespace; gpusoak doctor says what this node lacks for them.",
	}
}

// from opens a sentence about a vantage.
func from(vantage string) string {
	switch vantage {
	case record.Inside:
		return "Inside the workers' container"
	case record.Neighbour:
		return "In a neighbouring container"
	}
	return "On the host"
}

var tooFewPolls = problem{"no worker held still for enough polls of NVML", "Give a phase workers, and at least 3 seconds."}

var hardlyPolled = problem{"NVML was hardly polled", "See the run's events."}
