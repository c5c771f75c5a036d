package document

import (
	"cmp"
	"slices"

	"github.com/gpusoak/gpusoak/harness/result"
)

// summaryCells is the width of a sparkline in the summary, where it shares a line with a sentence.
const summaryCells = 10

// mostRemarks keeps what follows the summary shorter than the summary of many agents.
const mostRemarks = 10

// agentChecks are the checks whose subject is an agent.
var agentChecks = []string{checkLeak, checkAgentAlive, checkAgentLimit, checkAgentPage, checkAgentAccuracy}

// agentFindings is all the findings on one agent, or on one subject of a log, the most urgent first.
type agentFindings []result.Finding

// agentsOf groups the findings by agent. Those with an open finding come first, and then those with a note.
func agentsOf(r *result.Result) []agentFindings {
	names := agentNames(r)
	findings := slices.DeleteFunc(slices.Clone(r.Findings), func(f result.Finding) bool {
		return !slices.Contains(agentChecks, f.Check) || r.Run != nil && !names[f.Subject]
	})
	var agents []agentFindings
	for _, same := range groupBy(findings, func(f result.Finding) subjectKey { return findingKey(f).subjectKey }) {
		agents = append(agents, byUrgency(same))
	}
	slices.SortStableFunc(agents, func(a, b agentFindings) int {
		return compareAttention(a.attention(), b.attention())
	})
	return agents
}

func agentNames(r *result.Result) map[string]bool {
	names := map[string]bool{}
	for _, a := range r.Agents {
		names[a.Name] = true
	}
	return names
}

func (a agentFindings) attention() attention {
	most := routine
	for _, f := range a {
		most.status = min(most.status, attentionOf(f).status)
		most.noted = most.noted || len(f.Notes) > 0
	}
	return most
}

// status is that of the most urgent finding. An advisory one counts only when there is no other.
func (a agentFindings) status() Status {
	status := a.attention().status
	if status == Pass && len(withStatus(a, Pass)) == 0 {
		return Advisory
	}
	return status
}

// leak is the leak finding on a metric, or nil.
func (a agentFindings) leak(metric result.Metric) *result.Finding {
	at := slices.IndexFunc(a, func(f result.Finding) bool { return f.Check == checkLeak && f.Metric == metric })
	if at < 0 {
		return nil
	}
	return &a[at]
}

// main is the leak finding that the agent's line gives figures for: that of its memory or its heap,
// or for a log without any, the most urgent. It is nil if leaks were not checked.
func (a agentFindings) main() *result.Finding {
	at := slices.IndexFunc(a, func(f result.Finding) bool { return f.Check == checkLeak })
	if at < 0 {
		return nil
	}
	return cmp.Or(a.leak(result.Memory), a.leak(result.Heap), &a[at])
}

// passingMain is main if that passed and nothing of the agent's holds back a pass, and otherwise nil.
func (a agentFindings) passingMain() *result.Finding {
	main := a.main()
	if main == nil || a.status() < Accepted || findingStatus(*main) != Pass {
		return nil
	}
	return main
}

// outcome says in a few words what is wrong with the agent, or else what was ruled out.
func (a agentFindings) outcome() string {
	said := join("; ", a.problems(), a.bounds())
	if said == "" {
		said = prefixed("passes ", list(checksOf(withStatus(a, Pass))))
	}
	return join("; ", said, textIf(a.attention().noted, "see the note"))
}

// bounds is what a passing agent's run ruled out, and is empty for any other.
func (a agentFindings) bounds() string {
	main := a.passingMain()
	if main == nil {
		return ""
	}
	var onGPU string
	gpu := a.leak(result.GPUMemory)
	if gpu != nil && gpu != main && findingStatus(*gpu) == Pass && gpu.RulesOut > 0 {
		onGPU = "on the GPU, " + rate(findingUnit(*gpu), gpu.RulesOut)
	}
	// Beside an accepted leak, a bare "no leak" would contradict it.
	metric := textIf(a.status() == Accepted, metricName(main.Metric)+": ")
	return join("; ", metric+ruledOut(*main), onGPU)
}

// problems is as in "leaks memory and threads; fails agent-limit". Of the advisory
// findings it names only the main one, whose bound the reader would look for.
func (a agentFindings) problems() string {
	var leaks, creeps, failures, unsettled, accepted []string
	main := a.main()
	for i, f := range a {
		name := cmp.Or(textIf(f.Check == checkLeak, metricName(f.Metric)), f.Check)
		switch status := findingStatus(f); {
		case status == Fail && (f.Unit == "percent" || f.Unit == "seconds"):
			creeps = append(creeps, name)
		case status == Fail && f.Check == checkLeak:
			leaks = append(leaks, name+inParentheses(leakRate(f)))
		case status == Fail:
			failures = append(failures, name)
		case status == Inconclusive, status == Advisory && main == &a[i]:
			unsettled = append(unsettled, name)
		case status == Accepted:
			accepted = append(accepted, name)
		}
	}
	return join("; ",
		prefixed("leaks ", list(leaks)),
		prefixed("creeps up in ", list(creeps)),
		prefixed("fails ", list(slices.Compact(failures))),
		prefixed("not settled: ", list(slices.Compact(unsettled))),
		prefixed("accepted: ", list(slices.Compact(accepted))))
}

// leakRate is the cost of each event where events drive a leak, and otherwise its growth in an hour.
func leakRate(f result.Finding) string {
	switch {
	case f.Trigger != nil && isCounted(*f.Trigger):
		return findingUnit(f).Format(f.Trigger.PerEvent.Value) + "/" + f.Trigger.Name
	case f.PerHour != nil && f.PerHour.Value > 0:
		return rate(findingUnit(f), f.PerHour.Value)
	}
	return ""
}

// isCounted reports whether a trigger's events are things that happen, and not seconds.
func isCounted(t result.Trigger) bool { return t.Name != "time" && t.Name != "load" }

// ruledOut gives a pass's bounds in the form that --budget takes, as in "no leak faster than 4 MiB/h, 293 B/process".
func ruledOut(f result.Finding) string {
	unit := findingUnit(f)
	limits := []string{textIf(f.RulesOut > 0, rate(unit, f.RulesOut))}
	for _, cost := range f.Costs {
		if isCounted(cost) && cost.PerEvent.High > 0 {
			limits = append(limits, unit.Format(cost.PerEvent.High)+"/"+cost.Name)
		}
	}
	return "no leak" + prefixed(" faster than ", join(", ", limits...))
}

func checksOf(findings []result.Finding) []string {
	var checks []string
	for _, same := range groupBy(findings, func(f result.Finding) string { return f.Check }) {
		checks = append(checks, same[0].Check)
	}
	return checks
}

// summary has a line for each agent.
func (r run) summary() Block {
	subject := Column{Name: "Agent", Linked: true}
	if r.Run == nil {
		subject.Name = "Subject"
	}
	shared := r.sharedMetric()
	level := numberColumn(cmp.Or(capitalized(metricName(shared)), "Level"))
	t := newTable("Summary",
		verdictColumn("Verdict"), textColumn("File"), subject, textColumn("Metric"), level,
		Column{Name: "Shape", Optional: true}, textColumn("Result"), textColumn("To tighten"))

	t.Note = r.crowdNote()
	tightenable := r.tightenable()
	shown, others := r.summarized()
	for _, a := range shown {
		main := cmp.Or(a.main(), &result.Finding{})
		amount, shape := r.levelAndShape(*main)
		// A lone agent gets the whole sentence, under the table.
		tighten := textIf(len(tightenable) > 1, r.longerRun(a))
		t.add(
			a.status().String(), fileLabel(r.Result, a[0].Source), a[0].Subject,
			textIf(shared == "", metricName(main.Metric)), amount, shape, a.outcome(), tighten)
		t.Anchors = append(t.Anchors, r.charts.ids[findingKey(*main)])
	}
	t.Remarks = slices.Concat(others, ownHoursRemarks(r.Result), r.limitsOfPasses(), adviceToTighten(tightenable))
	return t
}

// sharedMetric is memory or heap if every agent's line is about that, and otherwise empty.
func (r run) sharedMetric() result.Metric {
	for _, metric := range []result.Metric{result.Memory, result.Heap} {
		isOther := func(a agentFindings) bool { return a.main() != nil && a.main().Metric != metric }
		if !slices.ContainsFunc(r.byAgent, isOther) {
			return metric
		}
	}
	return ""
}

// levelAndShape describes the series of a leak finding. A page has charts, and gets no shape.
func (r run) levelAndShape(f result.Finding) (level, shape string) {
	amount := f.Level
	s, charted := r.charts.seriesOf(f)
	if charted {
		amount = cmp.Or(amount, last(s.Values))
		shape = textIf(r.format != HTML, sparkline(s.Seconds, judgedValues(s), summaryCells))
	}
	return textIf(charted || amount > 0, findingUnit(f).Format(amount)), shape
}

// longerRun is as in "run 3h", or empty if a longer one is not advised.
func (r run) longerRun(a agentFindings) string {
	main := a.passingMain()
	if main == nil || !needsLonger(*main) {
		return ""
	}
	if r.Run == nil {
		return "log " + roughDuration(main.NeedHours*hour)
	}
	return "run " + roughDuration(main.NeedHours*hour)
}

func needsLonger(f result.Finding) bool { return f.NeedHours > 0 && f.Next != "" }

// passingMains has the main finding of each agent that passes.
func (r run) passingMains() []result.Finding {
	var all []result.Finding
	for _, a := range r.byAgent {
		if main := a.passingMain(); main != nil {
			all = append(all, *main)
		}
	}
	return all
}

// tightenable is the passes whose bound a longer run would tighten.
func (r run) tightenable() []result.Finding {
	return slices.DeleteFunc(r.passingMains(), func(f result.Finding) bool { return !needsLonger(f) })
}

// adviceToTighten quotes the pass that needs the longest run, which would serve the others too.
func adviceToTighten(passes []result.Finding) []string {
	if len(passes) == 0 {
		return nil
	}
	slowest := slices.MaxFunc(passes, func(a, b result.Finding) int { return cmp.Compare(a.NeedHours, b.NeedHours) })
	return []string{textIf(len(passes) > 1, "For "+slowest.Subject+", which needs the longest: ") + slowest.Next}
}

// limitsOfPasses is what else the passes say of themselves, such as a trigger that was
// not tried. Each sentence is given once, with its agents unless it is true of all.
func (r run) limitsOfPasses() []string {
	type remark struct{ subject, sentence string }
	var remarks []remark
	for _, f := range r.passingMains() {
		for _, detail := range f.Details {
			remarks = append(remarks, remark{f.Subject, detail})
		}
		if f.Next != "" && !needsLonger(f) {
			remarks = append(remarks, remark{f.Subject, f.Next})
		}
	}
	var lines []string
	for _, same := range groupBy(remarks, func(r remark) string { return r.sentence }) {
		var subjects []string
		for _, one := range same {
			subjects = append(subjects, one.subject)
		}
		lines = append(lines, textIf(len(same) < len(r.byAgent), "For "+some(subjects)+": ")+same[0].sentence)
	}
	if len(lines) <= mostRemarks {
		return lines
	}
	return append(lines[:mostRemarks], "--verbose shows "+Whole(len(lines)-mostRemarks)+" more like these.")
}
