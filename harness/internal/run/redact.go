package run

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/redact"
	"github.com/gpusoak/gpusoak/harness/internal/run/scrape"
	"github.com/gpusoak/gpusoak/scenarios"
)

func secretsOf(s *scenarios.Scenario) redact.Set {
	var set redact.Set
	set.AddInherited(os.Environ())
	set.AddDeclared(s.Inject.Env)
	for _, p := range programs(s) {
		set.AddDeclared(p.Env)
		for _, word := range p.Command {
			set.AddURLs(word)
		}
	}
	for _, a := range s.Agents {
		set.AddURLs(a.Scrape)
		set.AddURLs(a.Pprof)
		set.AddSecrets(scrape.PageTarget(a).Auth.Secrets()...)
	}
	for _, phase := range s.Phases {
		if a := phase.Action; a != nil {
			set.AddHeaders(a.Headers)
			set.AddURLs(a.Request)
			set.AddCredentials(a.Body)
			set.AddCredentials(a.Command...)
		}
	}
	return set
}

// redacted copies a scenario, without its secrets, for the record.
func redacted(original *scenarios.Scenario, secrets redact.Set) *scenarios.Scenario {
	s := *original
	s.Agents = slices.Clone(s.Agents)
	s.Phases = slices.Clone(s.Phases)
	for i, phase := range s.Phases {
		if phase.Job != nil {
			job := *phase.Job
			s.Phases[i].Job = &job
		}
		if phase.Action != nil {
			s.Phases[i].Action = redactedAction(*phase.Action, secrets)
		}
	}
	s.Inject.Env = redactedEnv(s.Inject.Env)
	for _, p := range programs(&s) {
		p.Env = redactedEnv(p.Env)
		p.Command = secrets.MaskAll(p.Command)
	}
	for i := range s.Agents {
		a := &s.Agents[i]
		a.Match = redactedPattern(a.Match)
		a.Scrape = secrets.Mask(a.Scrape)
		a.ScrapeConfig = a.Masked()
		a.Pprof = secrets.Mask(a.Pprof)
		a.Accuracy.Memory.Command = secrets.MaskAll(a.Accuracy.Memory.Command)
		a.Accuracy.Utilization.Command = secrets.MaskAll(a.Accuracy.Utilization.Command)
	}
	return &s
}

func redactedAction(a scenarios.Action, secrets redact.Set) *scenarios.Action {
	a.Request = secrets.Mask(a.Request)
	a.Body = secrets.Mask(a.Body)
	a.Keys = secrets.Mask(a.Keys)
	a.Command = secrets.MaskAll(a.Command)
	a.Headers = maps.Clone(a.Headers)
	for name, value := range a.Headers {
		a.Headers[name] = secrets.Mask(value)
		if redact.SecretHeader(name) {
			a.Headers[name] = redact.Hidden
		}
	}
	return &a
}

// redactedPattern masks the URLs in a regular expression, so that it still compiles.
func redactedPattern(pattern string) string {
	const quoted = `\Q` + redact.Hidden + `\E`
	masked := redact.Set{}.Mask(pattern)
	if masked == pattern || strings.Contains(pattern, quoted) {
		return pattern
	}
	masked = strings.ReplaceAll(masked, redact.Hidden, quoted)
	if _, err := regexp.Compile(masked); err != nil {
		return quoted
	}
	return masked
}

func redactedEnv(env map[string]string) map[string]string {
	env = maps.Clone(env)
	for name, value := range env {
		if !redact.Harmless(name, value) {
			env[name] = redact.Hidden
		}
	}
	return env
}
