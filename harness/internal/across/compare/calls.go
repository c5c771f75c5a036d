package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

const (
	// QuickCallSeconds is a latency under which no comparison needs to know it.
	QuickCallSeconds = notedSlowerSeconds / slowerFactor
	// notedSlowerSeconds is the least slowing that is worth a note. A busy host can cause as much.
	notedSlowerSeconds = 0.001
	// mostAlike is how many calls may change in one way before they are given as one change.
	mostAlike = 5
	// mostListed is how many outputs or fields a sentence names.
	mostListed = 8

	checkTheMonitors = "See whether your monitors make this call; " +
		"the driver's release notes may say that it was withdrawn."
	rerunQuietly = "Run it again on a quiet node; if that is as slow, suspect the driver."
)

// SurveyOf is nil for a result that has none.
func SurveyOf(r *result.Result) *result.Survey {
	if r.Driver == nil {
		return nil
	}
	return r.Driver.Survey
}

// PassedCall is the finding that r would have on the call that fails in another run, were there one
// for each call that passes. It is nil unless r put that call to as good a test, in a survey that was whole.
func PassedCall(r *result.Result, failed RunFinding) *result.Finding {
	about := failed.Finding
	if about.Check != catalog.NVMLCallsCheck {
		return nil
	}
	rulesItOut := func(f result.Finding) bool {
		return f.Check == about.Check && (f.Subject == about.Subject || f.Verdict == result.Inconclusive)
	}
	own := callNamed(r, about.Subject)
	other := callNamed(failed.In, about.Subject)
	tested := own.Name != "" && testedAlike(own.Host, other.Host) && testedAlike(own.Container, other.Container)
	if !tested || repeatedLess(r, failed.In) || slices.ContainsFunc(r.Findings, rulesItOut) {
		return nil
	}
	return &result.Finding{Check: about.Check, Subject: about.Subject, Verdict: result.Pass}
}

// callNamed is the zero value if the run did not make that call.
func callNamed(r *result.Result, name string) result.Call {
	calls := cmp.Or(SurveyOf(r), &result.Survey{}).Calls
	at := slices.IndexFunc(calls, func(c result.Call) bool { return c.Name == name })
	if at < 0 {
		return result.Call{}
	}
	return calls[at]
}

// testedAlike is false where a call was not repeated, or has an error that may keep it from the faulty code.
func testedAlike(own, faulty *result.CallOutcome) bool {
	if faulty == nil {
		return true
	}
	return own != nil && !own.Unrepeated && (own.Answer == result.CallOK || own.Answer == faulty.Answer)
}

// repeatedLess reports whether a run is so much shorter than another that its calls were repeated much less.
// The lengths include the surveys, which a fault prolongs.
func repeatedLess(r, other *result.Result) bool {
	const fullSeconds, surveySeconds = 100, 30
	if r.Run == nil || other.Run == nil {
		return false
	}
	return r.Run.Seconds < min(fullSeconds, other.Run.Seconds-surveySeconds)
}

// callChange is one way in which a call changed. The clause goes on from the call's name.
type callChange struct {
	direction result.Direction
	clause    string
	// unfair says why a change for the worse is only noted.
	unfair string
	// next is the advice for a change for the worse.
	next string
	// latency is set for a call that got slower.
	latency latency
}

// latency has a call's old and new medians, in words.
type latency struct{ before, after string }

// changedCall is one change of the call that it names.
type changedCall struct {
	callChange
	name string
}

// CallChanges says which NVML calls stopped or began working, changed the kind of their answer, or got much
// slower. Those that began to leak, hang or crash have findings, which are compared as any others are.
func CallChanges(before, after *result.Result, oldName string) (changes []result.Change) {
	if SurveyOf(before) == nil || SurveyOf(after) == nil {
		return nil
	}
	oldCalls := map[string]result.Call{}
	for _, call := range SurveyOf(before).Calls {
		oldCalls[call.Name] = call
	}
	unfair := unfairnessOf(before, after)
	var order []callChange
	alike := map[callChange][]changedCall{}
	for _, call := range SurveyOf(after).Calls {
		for _, c := range changesOfCall(oldCalls[call.Name], call, unfair, oldName) {
			// Calls that got slower are alike, whatever their figures.
			kind := c
			kind.latency = latency{}
			if alike[kind] == nil {
				order = append(order, kind)
			}
			alike[kind] = append(alike[kind], changedCall{c, call.Name})
		}
	}
	for _, kind := range order {
		if len(alike[kind]) > mostAlike {
			changes = append(changes, kind.aboutMany(alike[kind]))
			continue
		}
		for _, call := range alike[kind] {
			changes = append(changes, call.aboutOne())
		}
	}
	return changes
}

func (c changedCall) aboutOne() result.Change {
	if c.latency != (latency{}) {
		c.clause += fmt.Sprintf(": %s at the median, against %s", c.latency.after, c.latency.before)
	}
	return c.about(c.name, c.name)
}

func (c callChange) aboutMany(calls []changedCall) result.Change {
	var names []string
	for _, call := range calls {
		name := call.name
		if call.latency != (latency{}) {
			name += " (" + call.latency.after + ")"
		}
		names = append(names, name)
	}
	many := c.about("several calls", "Each of "+words.Count(len(calls), "call"))
	many.Details = []string{"They are " + words.List(names, "and") + "."}
	return many
}

func (c callChange) about(subject, opening string) result.Change {
	summary := opening + " " + c.clause + "."
	if c.direction == result.Worse && c.unfair != "" {
		c.direction = result.Noted
		summary += " That does not count, as " + c.unfair + "."
	}
	change := NewChange(c.direction, catalog.NVMLCallsCheck, &result.Finding{Subject: subject}, summary)
	if c.direction == result.Worse {
		change.Next = c.next
	}
	return change
}

// unfairness has the reasons, other than the driver, why two runs' calls may differ. Each may be empty.
type unfairness struct{ always, inContainers, ofPermission string }

func unfairnessOf(before, after *result.Result) (u unfairness) {
	if gpuModels(before) != gpuModels(after) {
		u.always = "the GPUs differ"
	}
	if before.Run != nil && after.Run != nil && before.Run.Runtime != after.Run.Runtime {
		u.inContainers = "the containers are of different runtimes"
	}
	if SurveyOf(before).Root && !SurveyOf(after).Root {
		u.ofPermission = "only the old run was made as root"
	}
	return u
}

// changesOfCall gives the container's change only where the host does not have the same.
func changesOfCall(before, after result.Call, unfair unfairness, oldName string) (changes []callChange) {
	onHost := outcomeChange(before.Host, after.Host, unfair, oldName)
	if onHost.clause != "" {
		changes = append(changes, onHost)
	}
	inContainer := outcomeChange(before.Container, after.Container, unfair, oldName)
	if inContainer.clause != "" && inContainer.direction != onHost.direction {
		inContainer.clause += ", in a container"
		if inContainer.unfair == "" {
			inContainer.unfair = unfair.inContainers
		}
		changes = append(changes, inContainer)
	}
	return changes
}

// outcomeChange gives the gravest change, or the zero value if there is none.
func outcomeChange(before, after *result.CallOutcome, unfair unfairness, oldName string) callChange {
	if before == nil || after == nil || hasFinding(before) || hasFinding(after) {
		return callChange{}
	}
	worse := func(format, text string) callChange {
		clause := fmt.Sprintf(format, text, oldName)
		return callChange{direction: result.Worse, clause: clause, unfair: unfair.always, next: checkTheMonitors}
	}
	lostOutputs := without(after.Lacks, before.Lacks)
	lostFields := without(before.Fields, after.Fields)
	slowing := slowerCall(before, after, unfair, oldName)
	switch {
	case failures(after) > failures(before):
		c := worse("stopped working: it answers %s, and worked in %s", describeAnswer(after))
		if after.Answer == "NO_PERMISSION" && c.unfair == "" {
			c.unfair = unfair.ofPermission
		}
		return c
	case failures(after) < failures(before):
		clause := "began to work: it answered " + describeAnswer(before) + " in " + oldName
		return callChange{direction: result.Better, clause: clause}
	case len(lostOutputs) > 0:
		const format = "changed its answer's kind: it gives no value for %s, and did in %s"
		return worse(format, words.Some(lostOutputs, mostListed))
	case len(lostFields) > 0:
		const format = "no longer answers for the fields %s, and did in %s"
		c := worse(format, words.Some(numerals(lostFields), mostListed))
		if c.unfair == "" {
			c.unfair = unfair.ofPermission
		}
		return c
	case slowing.clause != "":
		return slowing
	case before.Answer != after.Answer:
		clause := fmt.Sprintf("changed its answer's kind: %s, against %s in %s", after.Answer, before.Answer, oldName)
		return callChange{direction: result.Noted, clause: clause}
	}
	return callChange{}
}

// hasFinding reports whether the call did not return.
func hasFinding(o *result.CallOutcome) bool { return o.Answer == "hang" || o.Answer == "crash" }

// failures ranks an outcome by the number of GPUs on which the call does not work.
func failures(o *result.CallOutcome) int {
	const everyGPU = 1 << 30
	if o.Answer != result.CallOK && len(o.FailsOn) == 0 {
		return everyGPU
	}
	return len(o.FailsOn)
}

func describeAnswer(o *result.CallOutcome) string {
	if len(o.FailsOn) == 0 {
		return o.Answer
	}
	return o.Answer + " on GPU " + words.List(numerals(o.FailsOn), "and")
}

func slowerCall(before, after *result.CallOutcome, unfair unfairness, oldName string) callChange {
	// A fleet keeps no latency of a quick call.
	old := before.MedianSeconds
	was := milliseconds(old)
	if old == 0 {
		old = QuickCallSeconds
		was = "under " + milliseconds(old)
	}
	if after.MedianSeconds <= slowerFactor*old || after.MedianSeconds <= notedSlowerSeconds {
		return callChange{}
	}
	slower := callChange{
		direction: result.Noted,
		clause:    "got much slower than in " + oldName,
		latency:   latency{before: was, after: milliseconds(after.MedianSeconds)},
	}
	if after.MedianSeconds-old > slowerSeconds {
		slower.direction = result.Worse
		slower.unfair = unfair.always
		slower.next = rerunQuietly
	}
	return slower
}

func milliseconds(seconds float64) string {
	if seconds >= 0.01 {
		return fmt.Sprintf("%.0f ms", seconds*1e3)
	}
	return fmt.Sprintf("%.2g ms", seconds*1e3)
}

func without[T comparable](all, others []T) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return slices.Contains(others, item) })
}

func numerals(numbers []int) (texts []string) {
	for _, n := range numbers {
		texts = append(texts, strconv.Itoa(n))
	}
	return texts
}
