package main

import (
	"strings"

	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/scenarios"
)

// maskSecrets takes the secrets out of the URLs and logins of a scenario that is only to be printed,
// and reports whether there were any. A node refuses an agent's URL or login that is still masked.
func maskSecrets(s *scenarios.Scenario) (masked bool) {
	mask := func(text *string) {
		before := *text
		*text = harness.MaskURLs(before)
		masked = masked || *text != before
	}
	maskAll := func(words []string) {
		for i := range words {
			mask(&words[i])
		}
	}
	for i := range s.Agents {
		agent := &s.Agents[i]
		mask(&agent.Scrape)
		mask(&agent.Pprof)
		masked = masked || agent.Masked() != agent.ScrapeConfig
		agent.ScrapeConfig = agent.Masked()
		mask(&agent.Match)
		maskAll(agent.Command)
		maskAll(agent.Accuracy.Memory.Command)
		maskAll(agent.Accuracy.Utilization.Command)
	}
	for _, phase := range s.Phases {
		if phase.Job != nil {
			maskAll(phase.Job.Command)
		}
		if action := phase.Action; action != nil {
			mask(&action.Request)
			mask(&action.Body)
			maskAll(action.Command)
			masked = maskHeaders(action.Headers) || masked
		}
	}
	return masked
}

// maskHeaders keeps only the values that say what form the body and the answer have.
func maskHeaders(headers map[string]string) (masked bool) {
	for name := range headers {
		if !strings.EqualFold(name, "Content-Type") && !strings.EqualFold(name, "Accept") {
			headers[name] = "***"
			masked = true
		}
	}
	return masked
}
