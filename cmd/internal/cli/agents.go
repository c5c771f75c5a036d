package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/cmd/internal/checknames"
	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/scenarios"
)

// Agents holds the flags that name agents and describe them.
type Agents struct {
	pids                        []int
	matches, containers, images []string
	pods                        []string
	namespace                   string
	groups                      groups
	tty, allowRestarts          bool
	stopSignal                  scenarios.Signal
	name, version               string
	nameFlag                    string // what the flag for name is called in this command
	scrape, pprof, accuracy     string
	budget                      scenarios.Budget
	limit                       scenarios.Size
	tracing                     tracing
	scraping                    scraping
}

// Bind adds the flags of a run on this machine.
func (f *Agents) Bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.IntSliceVar(&f.pids, "pid", nil, "watch the running process `N`; may be repeated")
	flags.StringArrayVar(&f.containers, "container", nil,
		"watch the running container `NAME`, or with --match the processes in it; may be repeated")
	flags.StringArrayVar(&f.images, "image", nil,
		"launch the local image `REF`, with COMMAND if there is one; may be repeated")
	f.groups.bind(cmd)
	f.tracing.bind(cmd)
	f.bind(cmd, "name")
}

// BindCluster adds the flags of a run on a cluster. They name agents by pod, since
// the nodes may lack Docker and a PID means something else on each.
func (f *Agents) BindCluster(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.pods, "pod", nil,
		"watch the node's own pod with these `LABELS`, across its restarts; may be repeated")
	flags.StringVar(&f.namespace, "pod-namespace", "",
		"the `NAMESPACE` of that pod (default: the run's, or else the only one that has such pods)")
	flags.StringArrayVar(&f.containers, "container", nil,
		"watch only the container `NAME` of that pod; may be repeated")
	f.groups.bindHidden(cmd)
	f.bind(cmd, "agent-name")
}

// Given reports whether any flag names an agent.
func (f *Agents) Given() bool { return len(f.attached())+len(f.images) > 0 }

// Traces reports whether --trace was given.
func (f *Agents) Traces() bool { return f.tracing.trace }

func (f *Agents) bind(cmd *cobra.Command, nameFlag string) {
	flags := cmd.Flags()
	f.nameFlag = nameFlag
	flags.StringVar(&f.name, nameFlag, "", "call the agent `NAME` in reports")
	flags.StringArrayVar(&f.matches, "match", nil,
		"watch each running process whose command line matches `REGEX`; may be repeated")
	flags.BoolVar(&f.tty, "tty", false, "give what is launched a terminal")
	Value(cmd, &f.stopSignal, "stop-signal", "SIGNAL", scenarios.ParseSignal,
		"end what is launched with this signal, such as INT (default TERM)")
	flags.BoolVar(&f.allowRestarts, "allow-restarts", false,
		"the agents are meant to end and come back; one that was launched is launched again")
	flags.StringVar(&f.version, "agent-version", "", "the agent's release, as `TEXT` for compare and history")
	flags.StringVar(&f.scrape, "scrape", "", "`URL` of the agent's Prometheus page")
	f.scraping.bind(cmd)
	flags.StringVar(&f.pprof, "pprof", "", "`URL` of the agent's /debug/pprof, to name the functions that grow")
	flags.StringVar(&f.accuracy, "accuracy", "",
		"hold the agent's metrics against the truth, by the `PRESET` nvitop-exporter, dcgm-exporter or "+
			"nvidia_gpu_exporter")
	Complete(cmd, "accuracy", []string{"nvitop-exporter", "dcgm-exporter", "nvidia_gpu_exporter"})
	Margins(cmd, &f.budget, &f.limit)
}

// Apply adds the agents that the flags name to a scenario. The command, which is
// what followed "--", becomes the job of any phase that lacks one, or else an agent.
func (f *Agents) Apply(s *scenarios.Scenario, command []string) error {
	if err := f.validate(command); err != nil {
		return err
	}
	launched := f.launched(command)
	if len(launched) == 1 && fillJobs(s, launched[0]) {
		launched = nil
	}
	added := f.attached()
	for _, program := range launched {
		added = append(added, scenarios.Agent{Program: program})
	}
	s.Agents = append(s.Agents, added...)

	// Flags such as --scrape are about the added agent, or about the scenario's own if none was added.
	described := s.Agents
	if len(added) > 0 {
		described = s.Agents[len(s.Agents)-len(added):]
	}
	if err := f.describe(described); err != nil {
		return err
	}
	for i := range s.Agents {
		agent := &s.Agents[i]
		agent.Budget = cmp.Or(f.budget, agent.Budget)
		agent.Limit = cmp.Or(f.limit, agent.Limit)
		agent.AllowRestarts = agent.AllowRestarts || f.allowRestarts
	}
	if err := f.tracing.apply(s.Agents); err != nil {
		return err
	}
	f.addChecks(s, len(added) > 0)
	return f.nameAgents(s)
}

func (f *Agents) validate(command []string) error {
	switch {
	case len(command) > 0 && len(f.images) > 1:
		return errors.New("COMMAND can go with only one --image")
	case slices.Contains(slices.Concat(f.pods, f.containers, f.matches, f.groups.services, f.groups.cgroups), ""):
		return errors.New("a flag that names an agent is empty")
	case f.namespace != "" && len(f.pods) == 0:
		return errors.New("--pod-namespace needs --pod")
	case f.tty && len(command) == 0 && len(f.images) == 0:
		return errors.New("--tty is for a program that gpusoak launches: give its command after --")
	case f.stopSignal != 0 && len(command) == 0 && len(f.images) == 0:
		return errors.New("--stop-signal is for a program that gpusoak launches: give its command after --")
	}
	return nil
}

// launched gives the programs to start: each image, or the command alone if there is no image.
func (f *Agents) launched(command []string) []scenarios.Program {
	if len(f.images) == 0 && len(command) > 0 {
		return []scenarios.Program{{Command: command, TTY: f.tty, StopSignal: f.stopSignal}}
	}
	var programs []scenarios.Program
	for _, image := range f.images {
		program := scenarios.Program{Image: image, Command: command, TTY: f.tty, StopSignal: f.stopSignal}
		programs = append(programs, program)
	}
	return programs
}

// attached gives the agents that are running already.
func (f *Agents) attached() []scenarios.Agent {
	var agents []scenarios.Agent
	for _, pid := range f.pids {
		agents = append(agents, scenarios.Agent{PID: pid})
	}
	inGroups := f.groups.agents(orBlank(f.matches))
	agents = append(agents, inGroups...)
	// A container is looked for in a pod, and a match in a container. Any of them may be left out.
	for _, pod := range orBlank(f.pods) {
		for _, container := range orBlank(f.containers) {
			for _, match := range orBlank(f.matches) {
				if pod == "" && container == "" && (match == "" || len(inGroups) > 0) {
					continue
				}
				agent := scenarios.Agent{Pod: pod, Namespace: f.namespace, Container: container, Match: match}
				agents = append(agents, agent)
			}
		}
	}
	return agents
}

// orBlank gives one empty value for a flag that was left out.
func orBlank(values []string) []string {
	if len(values) == 0 {
		return []string{""}
	}
	return values
}

// fillJobs gives the program to every job that names none, and reports whether there was such a job.
func fillJobs(s *scenarios.Scenario, program scenarios.Program) (filled bool) {
	for _, phase := range s.Phases {
		job := phase.Job
		if job == nil || len(job.Command) > 0 || job.Image != "" {
			continue
		}
		job.Command = program.Command
		job.Image = program.Image
		job.TTY = job.TTY || program.TTY
		job.StopSignal = cmp.Or(program.StopSignal, job.StopSignal)
		filled = true
	}
	return filled
}

// describe applies the flags that can be about only one agent.
func (f *Agents) describe(agents []scenarios.Agent) error {
	if cmp.Or(f.name, f.version, f.scrape, f.pprof, f.accuracy) == "" && !f.scraping.given() {
		return nil
	}
	if len(agents) != 1 {
		return fmt.Errorf("--scrape, --pprof, --accuracy, --%s and --agent-version describe one agent, "+
			"and there are %d: name exactly one, or use a scenario file", f.nameFlag, len(agents))
	}
	agent := &agents[0]
	agent.Name = cmp.Or(f.name, agent.Name)
	agent.Version = cmp.Or(f.version, agent.Version)
	agent.Scrape = cmp.Or(f.scrape, agent.Scrape)
	agent.Pprof = cmp.Or(f.pprof, agent.Pprof)
	agent.Accuracy.Preset = cmp.Or(f.accuracy, agent.Accuracy.Preset)
	if f.accuracy != "" && agent.Scrape == "" {
		return errors.New("--accuracy reads the agent's metrics page: give its address with --scrape")
	}
	return f.scraping.apply(agent)
}

// addChecks extends a scenario's own list of checks, so that nothing that the command
// line asks for goes unjudged. A scenario with no list makes every check that it can.
func (f *Agents) addChecks(s *scenarios.Scenario, addedAgents bool) {
	if len(s.Checks) == 0 {
		return
	}
	add := func(check string) {
		if !slices.Contains(s.Checks, check) {
			s.Checks = append(s.Checks, check)
		}
	}
	hasBudget := slices.ContainsFunc(s.Agents, func(a scenarios.Agent) bool { return a.Budget != scenarios.Budget{} })
	if addedAgents {
		add(checknames.AgentAlive)
	}
	if addedAgents || hasBudget || f.tracing.trace {
		add(checknames.Leak)
	}
	if f.accuracy != "" {
		add(checknames.AgentAccuracy)
	}
}

// nameAgents gives every agent its defaults and a name that no other has.
func (f *Agents) nameAgents(s *scenarios.Scenario) error {
	// Names may still be the same, and are made to differ below.
	unnamed := *s
	unnamed.Agents = slices.Clone(s.Agents)
	for i := range unnamed.Agents {
		unnamed.Agents[i].Name = ""
	}
	if err := unnamed.Validate(); err != nil {
		return err
	}
	taken := map[string]bool{}
	for i, agent := range s.Agents {
		// An agent that was read from a file has its defaults, unless a flag has changed them.
		if agent.Name == "" || f.accuracy != "" {
			var err error
			agent, err = withName(s, agent)
			if err != nil {
				return err
			}
		}
		firstChoice := agent.Name
		for n := 2; taken[agent.Name]; n++ {
			agent.Name = fmt.Sprintf("%s-%d", firstChoice, n)
		}
		taken[agent.Name] = true
		s.Agents[i] = agent
	}
	return nil
}

// withName is withDefaults, with the better names that an agent on the command line can have.
func withName(s *scenarios.Scenario, agent scenarios.Agent) (scenarios.Agent, error) {
	if agent.PID > 0 && agent.Name == "" {
		// If there is no such process, the run says so.
		name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", agent.PID))
		agent.Name = strings.TrimSpace(string(name))
	}
	named, err := withDefaults(*s, agent)
	if err != nil || agent.Name != "" {
		return named, err
	}
	// An acceptance that was written for a wrapper's name must go on matching.
	isAccepted := slices.ContainsFunc(s.Accept, func(a scenarios.Acceptance) bool { return a.Subject == named.Name })
	if !isAccepted {
		named.Name = harness.MaskURLs(cmp.Or(agent.ProgramName(), named.Name))
	}
	return named, nil
}

// withDefaults gives an agent the name and defaults that it would get in a scenario
// file, by writing the scenario with that agent alone and reading it back.
func withDefaults(s scenarios.Scenario, agent scenarios.Agent) (scenarios.Agent, error) {
	s.Agents = []scenarios.Agent{agent}
	read, err := scenarios.Parse("the command line", s.YAML())
	if err != nil {
		return agent, err
	}
	return read.Agents[0], nil
}
