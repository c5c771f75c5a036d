package matchers

import (
	"errors"
	"fmt"
	"slices"

	"github.com/onsi/gomega/types"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

// Pass matches a run whose verdict is pass. Its negation needs a run that failed.
//
// Like the other matchers it takes a *[Run] or a *[result.Result].
func Pass() types.GomegaMatcher { return passes{} }

// FailCheck matches a run in which a finding of the check failed, even one that
// the scenario accepts. Its negation needs such findings, all of which passed.
func FailCheck(check string, narrow ...Filter) types.GomegaMatcher {
	m := fails{check: check}
	for _, filter := range narrow {
		filter.apply(&m)
	}
	return m
}

// Leak is [FailCheck] for the leak check. CPU time, scrape latency and disk files
// count when they fail, and need to be settled only when [Metric] names them.
func Leak(narrow ...Filter) types.GomegaMatcher { return FailCheck(catalog.LeakCheck, narrow...) }

// Filter narrows the findings that a matcher looks at.
type Filter interface{ apply(*fails) }

type filter func(*fails)

func (f filter) apply(m *fails) { f(m) }

// Subject narrows to one agent or vantage, by its name.
func Subject(name string) Filter { return filter(func(m *fails) { m.subject = name }) }

// Metric narrows to one metric. A traced agent's heap stands in for its memory.
func Metric(metric result.Metric) Filter { return filter(func(m *fails) { m.metric = metric }) }

// Trigger narrows to a leak that is driven by time, load, process, scrape or a traced agent's poll.
// Only a scenario with repeated phases, such as agent-leak, can tell.
func Trigger(name string) Filter { return filter(func(m *fails) { m.trigger = name }) }

func runOf(actual any) (*Run, error) {
	if run, ok := actual.(*Run); ok && run != nil {
		return run, nil
	}
	if r, ok := actual.(*result.Result); ok && r != nil {
		return &Run{Result: *r}, nil
	}
	return nil, fmt.Errorf("expected a *matchers.Run or a *result.Result that is not nil, and got %T", actual)
}

type passes struct{}

func (m passes) Match(actual any) (bool, error) {
	run, err := runOf(actual)
	switch {
	case err != nil:
		return false, err
	case run.Verdict != result.Pass && run.Verdict != result.Fail:
		const headline = "The run is inconclusive: it neither passed nor failed."
		return false, errors.New(explain(headline, run, m.decisive(run)))
	}
	return run.Verdict == result.Pass, nil
}

func (passes) decisive(run *Run) []result.Finding {
	return slices.DeleteFunc(slices.Clone(run.Findings), func(f result.Finding) bool {
		return f.Verdict != run.Verdict || f.Accepted != "" || f.Advisory && f.Verdict == result.Inconclusive
	})
}

// Gomega asks for a message only after Match has taken the value.
func (m passes) FailureMessage(actual any) string {
	run, _ := runOf(actual)
	return explain("Expected the run to pass, but it failed.", run, m.decisive(run))
}

func (m passes) NegatedFailureMessage(actual any) string {
	run, _ := runOf(actual)
	return explain("Expected the run to fail, but it passed.", run, m.decisive(run))
}

type fails struct {
	check, subject, trigger string
	metric                  result.Metric
}

// byVerdict groups the findings that the matcher is about by the answer that they give it.
func (m fails) byVerdict(run *Run) map[result.Verdict][]result.Finding {
	sorted := map[result.Verdict][]result.Finding{}
	for _, f := range run.Findings {
		if f.Check == m.check && (m.subject == "" || f.Subject == m.subject) &&
			m.takesMetric(f.Metric) && !m.passesOver(f) {
			verdict := m.verdict(run, f)
			sorted[verdict] = append(sorted[verdict], f)
		}
	}
	return sorted
}

func (m fails) takesMetric(metric result.Metric) bool {
	return m.metric == "" || m.metric == metric || m.metric == result.Memory && metric == result.Heap
}

// passesOver reports whether a finding is left out because it is on CPU time, latency or disk files, which
// were not asked about and did not fail. They are often unsettled for a healthy agent.
func (m fails) passesOver(f result.Finding) bool {
	sideMetrics := []result.Metric{result.CPU, result.ScrapeLatency, result.Files}
	return m.metric == "" && f.Advisory && f.Verdict != result.Fail && slices.Contains(sideMetrics, f.Metric)
}

// verdict is the finding's answer to the matcher. A trigger passes only if the run
// exercised it and it caused no growth.
func (m fails) verdict(run *Run, f result.Finding) result.Verdict {
	cost := slices.IndexFunc(f.Costs, func(c result.Trigger) bool { return c.Name == m.trigger })
	switch {
	case f.Verdict != result.Pass && f.Verdict != result.Fail:
		return result.Inconclusive
	case m.trigger == "", f.Trigger != nil && f.Trigger.Name == m.trigger:
		return f.Verdict
	case f.Metric == result.Heap:
		return siteVerdict(run, f, m.trigger)
	case f.Verdict == result.Pass && (cost >= 0 || m.trigger == string(catalog.Time)),
		f.Trigger != nil && cost >= 0 && f.Costs[cost].PerEvent.Low <= 0:
		return result.Pass
	}
	return result.Inconclusive
}

func (m fails) Match(actual any) (bool, error) {
	run, err := runOf(actual)
	if err != nil {
		return false, err
	}
	if err := m.checkTrigger(run); err != nil {
		return false, err
	}
	switch sorted := m.byVerdict(run); {
	case len(sorted[result.Fail]) > 0:
		return true, nil
	case len(sorted[result.Inconclusive]) > 0:
		headline := "The run did not settle whether there is " + m.wanted() + "."
		return false, errors.New(explain(headline, run, sorted[result.Inconclusive]))
	case len(sorted) == 0:
		headline := "The run did not look for " + m.wanted() + ". These are its findings."
		return false, errors.New(explain(headline, run, run.Findings))
	}
	return false, nil
}

// checkTrigger catches a misspelled trigger: one that is neither built in nor measured in the run.
func (m fails) checkTrigger(run *Run) error {
	var known []string
	for _, trigger := range catalog.Triggers {
		known = append(known, string(trigger.Name))
	}
	for _, f := range run.Findings {
		var names []string
		for _, cost := range f.Costs {
			names = append(names, cost.Name)
		}
		if f.Metric == result.Heap {
			names = append(exercised(run, f), string(catalog.Poll))
		}
		for _, name := range names {
			if !slices.Contains(known, name) {
				known = append(known, name)
			}
		}
	}
	if m.trigger == "" || slices.Contains(known, m.trigger) {
		return nil
	}
	return fmt.Errorf("unknown trigger %q: use %s", m.trigger, words.List(known, "or"))
}

func (m fails) wanted() string {
	text := fmt.Sprintf("a failure of the check %q", m.check)
	if m.check == catalog.LeakCheck {
		text = "a leak"
	}
	if m.metric != "" {
		text += " of " + string(m.metric)
	}
	if m.subject != "" {
		text += fmt.Sprintf(" in %q", m.subject)
	}
	if m.trigger != "" {
		text += " driven by " + m.trigger
	}
	return text
}

func (m fails) FailureMessage(actual any) string {
	run, _ := runOf(actual)
	return explain("Expected "+m.wanted()+", but there is none.", run, m.byVerdict(run)[result.Pass])
}

func (m fails) NegatedFailureMessage(actual any) string {
	run, _ := runOf(actual)
	return explain("Did not expect "+m.wanted()+".", run, m.byVerdict(run)[result.Fail])
}
