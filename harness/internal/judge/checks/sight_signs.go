package checks

import (
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

// startUpTime is left out of the CPU time that shows an agent to be working, in a record that does not say so itself.
const startUpTime = record.Millis(2000)

const watchInstead = "If it is not meant to watch the GPU, use gpusoak watch. " +
	"If it asks a daemon, give its page with --scrape."

// gpuSigns are the signs, other than its page, that an agent has seen the GPU.
type gpuSigns struct {
	// listed is set once NVML has listed one of its processes.
	listed bool
	// uses is the run's own word that it has the driver in use and is working, and ignores its word that it has not.
	uses, ignores bool

	// These are for older records. inspected is set by a detail row.
	inspected, hasDriver bool
	startUpCPUMillis     int64
}

func (s *sight) addSigns(row *record.Row) {
	switch {
	case row.Tick != nil && row.T <= startUpTime:
		for agent, view := range s.views {
			view.signs.startUpCPUMillis = agent.Status().CPUMillis
		}
	case row.Tenant != nil:
		for agent, view := range s.views {
			view.signs.listed = view.signs.listed || hasPID(agent, int(row.Tenant.PID))
		}
	case row.Process != nil:
		if view := s.views[s.run.Agent(row.Process.Agent)]; view != nil {
			program, _, _ := strings.Cut(row.Process.Command, " ")
			view.signs.hasDriver = view.signs.hasDriver || strings.HasSuffix(program, record.DriverTool)
		}
	case row.Detail != nil:
		if view := s.views[s.run.Agent(row.Detail.Agent)]; view != nil {
			view.signs.addDetail(row.Detail)
		}
	case row.Event != nil:
		if view := s.views[s.run.AgentNamed(row.Event.Subject)]; view != nil {
			view.signs.uses = view.signs.uses || row.Is(record.AgentUsesDriver)
			view.signs.ignores = view.signs.ignores || row.Is(record.AgentIgnoresDriver)
		}
	}
}

func hasPID(agent *state.Agent, pid int) bool {
	for process := range agent.Processes() {
		if process.PID == pid {
			return true
		}
	}
	return false
}

func (g *gpuSigns) addDetail(detail *record.Detail) {
	g.inspected = true
	for _, shares := range [][]record.Share{detail.Mappings, detail.Descriptors} {
		for _, share := range shares {
			g.hasDriver = g.hasDriver || record.DriverFile(share.Name) != ""
		}
	}
}

func (v *agentView) usesDriver() bool {
	signs := &v.signs
	if signs.uses || signs.ignores {
		return signs.uses
	}
	return signs.hasDriver && v.agent.Status().CPUMillis > signs.startUpCPUMillis
}

// whyNoSign gives a reason unless the agent showed that it saw the GPU. A run that
// was cut off before it looked has no reason here, and cannot pass as it is.
func (v *agentView) whyNoSign() reason {
	name := v.agent.Name()
	page := v.page
	// A driver that is loaded does not show that collecting worked. A page can.
	pageIsDead := page.Described() && !page.MayFollow() || v.signs.uses && v.failsEveryScrape()
	looked := v.signs.uses || v.signs.ignores || v.signs.inspected
	switch {
	case page.Follows() || v.named.any || !looked:
		return reason{}
	case v.usesDriver() && pageIsDead:
		return reason{
			name + " has the driver loaded, but its page never showed the load",
			"See in its log whether its collections fail. If it only collects rarely, run for longer.",
		}
	case v.usesDriver():
		return reason{}
	}
	return reason{name + " gave no sign of having seen the GPU", watchInstead}
}

func (v *agentView) failsEveryScrape() bool {
	return v.agent.Described().Scrape != "" && v.agent.Status().Scrapes == 0
}
