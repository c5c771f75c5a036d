package scenarios

import (
	"net/url"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/scenarios/internal/command"
	"github.com/gpusoak/gpusoak/scenarios/internal/wording"
	"github.com/gpusoak/gpusoak/scenarios/internal/yamlstruct"
)

// start holds the rules on a scenario that is about to run. Parse leaves them out,
// so that the scenario of a stored run opens whatever it asked for. Those that would
// only repeat another rule's complaint apply if the scenario is valid so far.
func (v validator) start(s *Scenario, validSoFar bool) {
	for i, agent := range s.Agents {
		at := yamlstruct.Path("agents").Item(i)
		if client := command.ClientOf(agent.Command); client != nil {
			v.fail(at.Key("command"), "%s is only a client: the program runs %s, "+
				"where it would be neither measured nor stopped; %s: %s",
				client.Name, client.Where, client.Instead, wording.Command(client.Command))
		}
		v.usableURL(at.Key("scrape"), agent.Scrape)
		v.usableLogin(at, agent.ScrapeConfig)
		v.usableURL(at.Key("pprof"), agent.Pprof)
	}
	if !validSoFar {
		return
	}
	triggers := s.actionNames()
	if slices.ContainsFunc(s.Agents, func(a Agent) bool { return a.Trace }) {
		triggers = append(triggers, pollName)
	}
	v.budgetNames(s, triggers)
	for i, phase := range s.Phases {
		if phase.Action != nil {
			at := yamlstruct.Path("phases").Item(i).Key("action")
			v.actionTarget(at, phase.Action, s.Agents)
			v.usableAction(at, phase.Action)
		}
	}
}

func (v validator) usableURL(at yamlstruct.Path, text string) {
	parsed, err := url.Parse(text)
	if err != nil {
		return // it has been reported
	}
	// With a / in its password, a URL may still parse, and a part of the password is then taken for the host.
	host := parsed.Hostname()
	mayBeLogin := parsed.User != nil || strings.Contains(parsed.Host, ":") &&
		!strings.ContainsAny(host, ".:") && host != "localhost"
	afterHost := strings.TrimPrefix(text, parsed.Scheme+"://")
	afterHost = afterHost[strings.IndexAny(afterHost+"/", "/?#"):]
	beforeValues, _, _ := strings.Cut(afterHost, "=")
	switch {
	case mayBeLogin && strings.Contains(beforeValues, "@"):
		v.fail(at, "it is not clear where the password of %s ends; %s",
			wording.Quote(wording.Address(text)), escapeAdvice)
	case strings.Contains(text, "***@") || strings.Contains(parsed.RawQuery, "***"):
		v.fail(at, "%s has *** where a secret was masked; put the secret back", wording.Quote(wording.Address(text)))
	}
}
