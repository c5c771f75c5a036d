// Package gate decides what a result means for a build, when --only or --bisect makes that
// something other than its verdict. It is pure, and changes no finding.
package gate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/cmd/internal/checknames"
	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/scenarios"
)

// selector takes the findings of a check, or only those on one of its metrics.
type selector struct {
	check  string
	metric result.Metric
}

func (s selector) String() string {
	if s.metric == "" {
		return s.check
	}
	return s.check + ":" + string(s.metric)
}

func (s selector) takes(f result.Finding) bool {
	check := cmp.Or(checknames.Basis[f.Check], f.Check)
	// A traced agent's heap stands in for its memory, or tracing it would take it out of the gate.
	standsIn := s.metric == result.Memory && f.Metric == result.Heap
	return check == s.check && (s.metric == "" || s.metric == f.Metric || standsIn)
}

func parseSelector(text string) (selector, error) {
	check, metric, hasMetric := strings.Cut(strings.TrimSpace(text), ":")
	s := selector{check, result.Metric(metric)}
	switch {
	case !hasMetric && slices.Contains(checknames.LeakMetrics, check):
		return s, fmt.Errorf("%s is a metric: write %s:%[1]s", check, checknames.Leak)
	case !slices.Contains(checknames.All, check):
		return s, fmt.Errorf("unknown check %q: use one of %s", check, strings.Join(checknames.All, ", "))
	case hasMetric && check != checknames.Leak:
		return s, fmt.Errorf("%s has no metrics: only %s has", check, checknames.Leak)
	case hasMetric && !slices.Contains(checknames.LeakMetrics, metric):
		return s, fmt.Errorf("unknown metric %q: use one of %s", metric, strings.Join(checknames.LeakMetrics, ", "))
	}
	return s, nil
}

// Only is the value of --only. The zero value takes every finding.
type Only struct {
	selectors []selector
}

// Choices lists what Set takes.
func Choices() []string {
	choices := slices.Clone(checknames.All)
	for _, metric := range checknames.LeakMetrics {
		choices = append(choices, checknames.Leak+":"+metric)
	}
	return choices
}

// Set adds CHECK or CHECK:METRIC, or several with commas between.
func (o *Only) Set(text string) error {
	for part := range strings.SplitSeq(text, ",") {
		s, err := parseSelector(part)
		if err != nil {
			return err
		}
		if !slices.Contains(o.selectors, s) {
			o.selectors = append(o.selectors, s)
		}
	}
	return nil
}

func (o *Only) String() string {
	var names []string
	for _, s := range o.selectors {
		names = append(names, s.String())
	}
	return strings.Join(names, ",")
}

// Type stands for the value in --help.
func (o *Only) Type() string { return "CHECK[:METRIC]" }

// Given reports whether it takes fewer than all findings.
func (o *Only) Given() bool { return len(o.selectors) > 0 }

// Takes reports whether a finding counts. Those on whether runs are valid and can be compared always do.
func (o *Only) Takes(f result.Finding) bool {
	if !o.Given() || f.Check == checknames.RunValid || f.Check == checknames.Comparable {
		return true
	}
	return slices.ContainsFunc(o.selectors, func(s selector) bool { return s.takes(f) })
}

// Validate refuses a choice that a run of the scenario surely has no finding for.
func (o *Only) Validate(scenario *scenarios.Scenario) error {
	hasPage := slices.ContainsFunc(scenario.Agents, func(a scenarios.Agent) bool { return a.Scrape != "" })
	anyTraced := slices.ContainsFunc(scenario.Agents, func(a scenarios.Agent) bool { return a.Trace })
	allTraced := anyTraced && !slices.ContainsFunc(scenario.Agents, func(a scenarios.Agent) bool { return !a.Trace })
	for _, s := range o.selectors {
		asked := slices.Contains(scenario.Checks, s.check) ||
			slices.Contains(scenario.Checks, checknames.BroughtBy[s.check])
		needsPage := s.check == checknames.AgentPage || s.metric == result.SeriesCount ||
			s.metric == result.ScrapeLatency
		switch {
		case len(scenario.Checks) > 0 && !asked && s.check != checknames.RunValid:
			return fmt.Errorf("--only %s: the scenario does not make that check; it makes %s",
				s, strings.Join(scenario.Checks, ", "))
		case needsPage && !hasPage:
			return fmt.Errorf("--only %s needs an agent's metrics page: give its address with --scrape", s)
		case s.metric == result.Heap && !anyTraced:
			return fmt.Errorf("--only %s needs an agent that is traced: add --trace", s)
		case allTraced && (s.metric == result.CPU || s.metric == result.ScrapeLatency):
			return fmt.Errorf("--only %s: that is not judged of a traced agent; leave out --trace", s)
		}
	}
	return nil
}
