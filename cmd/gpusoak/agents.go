package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/scenarios"
)

// agentFlags name agents on the command line.
type agentFlags struct {
	pids                        []int
	matches, containers, images []string
	tty                         bool
	name, version               string
	scrape, pprof, accuracy     string
	budget                      scenarios.Budget
	limit                       scenarios.Size
}

func (f *agentFlags) bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.IntSliceVar(&f.pids, "pid", nil, "watch the running process `N`; may be repeated")
	flags.StringArrayVar(&f.matches, "match", nil, "watch each running process whose command line matches `REGEX`; may be repeated")
	flags.StringArrayVar(&f.containers, "container", nil, "watch the running container `NAME`, or with --match the processes in it; may be repeated")
	flags.StringArrayVar(&f.images, "image", nil, "launch the local image `REF`, with COMMAND if there is one; may be repeated")
	flags.BoolVar(&f.tty, "tty", false, "give what is launched a terminal")
	flags.StringVar(&f.name, "name", "", "call the agent `NAME` in reports")
	flags.StringVar(&f.version, "agent-version", "", "the agent's release, as `TEXT` for compare and history")
	flags.StringVar(&f.scrape, "scrape", "", "`URL` of the agent's Prometheus page")
	flags.StringVar(&f.pprof, "pprof", "", "`URL` of the agent's /debug/pprof, to name the functions that grow")
	flags.StringVar(&f.accuracy, "accuracy", "", "hold the agent's per-process metrics against the truth, by the `PRESET` nvitop-exporter")
	complete(cmd, "accuracy", []string{"nvitop-exporter"})
	marginFlags(cmd, &f.budget, &f.limit)
}

// apply adds the subject and the flags' agents to a scenario. COMMAND is the
// job of a phase that lacks one, and otherwise an agent.
func (f *agentFlags) apply(s *scenarios.Scenario, command []string) error {
	if len(command) > 0 && len(f.images) > 1 {
		return errors.New("COMMAND can go with only one --image")
	}
	launched := []scenarios.Program{}
	for _, image := range f.images {
		launched = append(launched, scenarios.Program{Image: image, Command: command, TTY: f.tty})
	}
	if len(launched) == 0 && len(command) > 0 {
		launched = append(launched, scenarios.Program{Command: command, TTY: f.tty})
	}
	if f.tty && len(launched) == 0 {
		return errors.New("--tty is for a program that gpusoak launches: give its command after --")
	}
	if len(launched) == 1 && fillJobs(s, launched[0]) {
		launched = nil
	}
	added := f.attached()
	for _, program := range launched {
		added = append(added, scenarios.Agent{Program: program})
	}
	first := len(s.Agents)
	s.Agents = append(s.Agents, added...)
	if len(added) == 0 {
		first = 0 // the flags that describe an agent are then about the scenario's
	}
	if err := f.describe(s.Agents[first:]); err != nil {
		return err
	}
	for i := range s.Agents {
		s.Agents[i].Budget, s.Agents[i].Limit = cmp.Or(f.budget, s.Agents[i].Budget), cmp.Or(f.limit, s.Agents[i].Limit)
	}
	// An agent that was asked for must not go unjudged because the scenario lists its checks.
	if len(added) > 0 && len(s.Checks) > 0 {
		require(s, "agent-alive")
	}
	if f.accuracy != "" && len(s.Checks) > 0 {
		require(s, "agent-accuracy")
	}
	return nameAgents(s)
}

func require(s *scenarios.Scenario, check string) {
	if !slices.Contains(s.Checks, check) {
		s.Checks = append(s.Checks, check)
	}
}

func fillJobs(s *scenarios.Scenario, program scenarios.Program) (filled bool) {
	for _, phase := range s.Phases {
		if job := phase.Job; job != nil && len(job.Command) == 0 && job.Image == "" {
			job.Command, job.Image, job.TTY, filled = program.Command, program.Image, job.TTY || program.TTY, true
		}
	}
	return filled
}

func (f *agentFlags) attached() []scenarios.Agent {
	var agents []scenarios.Agent
	for _, pid := range f.pids {
		agents = append(agents, scenarios.Agent{PID: pid})
	}
	containers := f.containers
	if len(containers) == 0 {
		containers = []string{""}
	}
	for _, container := range containers {
		for _, match := range f.matches {
			agents = append(agents, scenarios.Agent{Container: container, Match: match})
		}
		if container != "" && len(f.matches) == 0 {
			agents = append(agents, scenarios.Agent{Container: container})
		}
	}
	return agents
}

// describe applies the flags that can be about only one agent.
func (f *agentFlags) describe(agents []scenarios.Agent) error {
	if f.name+f.version+f.scrape+f.pprof+f.accuracy == "" {
		return nil
	}
	if len(agents) != 1 {
		return fmt.Errorf("--scrape, --pprof, --accuracy, --name and --agent-version describe one agent, and there are %d: name exactly one, or use a scenario file", len(agents))
	}
	a := &agents[0]
	a.Name, a.Version, a.Scrape, a.Pprof = cmp.Or(f.name, a.Name), cmp.Or(f.version, a.Version), cmp.Or(f.scrape, a.Scrape), cmp.Or(f.pprof, a.Pprof)
	a.Accuracy.Preset = cmp.Or(f.accuracy, a.Accuracy.Preset)
	return nil
}

// nameAgents gives new agents the names and defaults that a file's would get,
// by reading each as if it stood in one.
func nameAgents(s *scenarios.Scenario) error {
	taken := map[string]bool{}
	for i, agent := range s.Agents {
		if agent.PID > 0 && agent.Name == "" {
			name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", agent.PID))
			agent.Name = strings.TrimSpace(string(name))
		}
		alone := *s
		alone.Agents = []scenarios.Agent{agent}
		if err := alone.Validate(); err != nil {
			return err
		}
		read, err := scenarios.Parse("the command line", alone.YAML())
		if err != nil {
			return err
		}
		agent = read.Agents[0]
		for base, n := agent.Name, 2; taken[agent.Name]; n++ {
			agent.Name = fmt.Sprintf("%s-%d", base, n)
		}
		taken[agent.Name], s.Agents[i] = true, agent
	}
	return nil
}
