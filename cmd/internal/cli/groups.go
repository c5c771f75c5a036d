package cli

import (
	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/scenarios"
)

// groups holds the flags that name agents by their systemd units or their cgroups.
type groups struct{ services, cgroups []string }

func (g *groups) bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&g.services, "service", nil,
		"watch the systemd unit `NAME`, or with --match the processes in it; may be repeated")
	flags.StringArrayVar(&g.cgroups, "cgroup", nil,
		"watch the cgroup `PATH` and those below it, or with --match the processes in them; may be repeated")
}

// bindHidden is for a command that cannot honour the flags, and would rather say why than not know them.
func (g *groups) bindHidden(cmd *cobra.Command) {
	g.bind(cmd)
	cmd.Flags().Lookup("service").Hidden = true
	cmd.Flags().Lookup("cgroup").Hidden = true
}

// agents gives one for each group and pattern. An empty pattern stands for the whole group.
func (g *groups) agents(matches []string) (agents []scenarios.Agent) {
	for _, match := range matches {
		for _, service := range g.services {
			agents = append(agents, scenarios.Agent{Service: service, Match: match})
		}
		for _, cgroup := range g.cgroups {
			agents = append(agents, scenarios.Agent{Cgroup: cgroup, Match: match})
		}
	}
	return agents
}
