package cli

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

// Agents name agents on the command line.
type Agents struct {
	pids                        []int
	matches, containers, images []string
	pods                        []string
	namespace                   string
	tty                         bool
	name, version               string
	nameFlag                    string
	scrape, pprof, accuracy     string
	budget                      scenarios.Budget
	limit                       scenarios.Size
}

// Bind adds the flags of a run on this machine.
func (f *Agents) Bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.IntSliceVar(&f.pids, "pid", nil, "watch the running process `N`; may be repeated")
	flags.StringArrayVar(&f.containers, "container", nil, "watch the running container `NAME`, or with --match the processes in it; may be repeated")
	flags.StringArrayVar(&f.images, "image", nil, "launch the local image `REF`, with COMMAND if there is one; may be repeated")
	f.bind(cmd, "name")
}

// BindCluster adds the flags of a run on a cluster's nodes, which have no Docker and no PID in common.
func (f *Agents) BindCluster(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.pods, "pod", nil, "watch the node's own pod with these `LABELS`, across its restarts; may be repeated")
	flags.StringVar(&f.namespace, "pod-namespace", "", "the `NAMESPACE` of that pod (default: the run's, or else the only one that has such pods)")
	flags.StringArrayVar(&f.containers, "container", nil, "watch only the container `NAME` of that pod; may be repeated")
	f.bind(cmd, "agent-name")
}

// Given reports whether any flag names an agent.
func (f *Agents) Given() bool { return len(f.attached())+len(f.images) > 0 }

func (f *Agents) bind(cmd *cobra.Command, nameFlag string) {
	flags := cmd.Flags()
	f.nameFlag = nameFlag
	flags.StringVar(&f.name, nameFlag, "", "call the agent `NAME` in reports")
	flags.StringArrayVar(&f.matches, "match", nil, "watch each running process whose command line matches `REGEX`; may be repeated")
	flags.BoolVar(&f.tty, "tty", false, "give what is launched a terminal")
	flags.StringVar(&f.version, "agent-version", "", "the agent's release, as `TEXT` for compare and history")
	flags.StringVar(&f.scrape, "scrape", "", "`URL` of the agent's Prometheus page")
	flags.StringVar(&f.pprof, "pprof", "", "`URL` of the agent's /debug/pprof, to name the functions that grow")
	flags.StringVar(&f.accuracy, "accuracy", "", "hold the agent's per-process metrics against the truth, by the `PRESET` nvitop-exporter")
	Complete(cmd, "accuracy", []string{"nvitop-exporter"})
	Margins(cmd, &f.budget, &f.limit)
}

// Apply adds the subject and the flags' agents to a scenario. COMMAND is the
// job of a phase that lacks one, and otherwise an agent.
func (f *Agents) Apply(s *scenarios.Scenario, command []string) error {
	if len(command) > 0 && len(f.images) > 1 {
		return errors.New("COMMAND can go with only one --image")
	}
	if slices.Contains(slices.Concat(f.pods, f.containers, f.matches), "") {
		return errors.New("a flag that names an agent is empty")
	}
	if f.namespace != "" && len(f.pods) == 0 {
		return errors.New("--pod-namespace needs --pod")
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
	budgeted := slices.ContainsFunc(s.Agents, func(a scenarios.Agent) bool { return a.Budget != scenarios.Budget{} })
	if (len(added) > 0 || budgeted) && len(s.Checks) > 0 {
		require(s, "leak")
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

func (f *Agents) attached() []scenarios.Agent {
	var agents []scenarios.Agent
	for _, pid := range f.pids {
		agents = append(agents, scenarios.Agent{PID: pid})
	}
	// Each of the three narrows the one before, or stands alone.
	for _, pod := range orBlank(f.pods) {
		for _, container := range orBlank(f.containers) {
			for _, match := range orBlank(f.matches) {
				if pod+container+match != "" {
					agents = append(agents, scenarios.Agent{Pod: pod, Namespace: f.namespace, Container: container, Match: match})
				}
			}
		}
	}
	return agents
}

func orBlank(values []string) []string {
	if len(values) == 0 {
		return []string{""}
	}
	return values
}

// describe applies the flags that can be about only one agent.
func (f *Agents) describe(agents []scenarios.Agent) error {
	if f.name+f.version+f.scrape+f.pprof+f.accuracy == "" {
		return nil
	}
	if len(agents) != 1 {
		return fmt.Errorf("--scrape, --pprof, --accuracy, --%s and --agent-version describe one agent, and there are %d: name exactly one, or use a scenario file", f.nameFlag, len(agents))
	}
	a := &agents[0]
	a.Name, a.Version, a.Scrape, a.Pprof = cmp.Or(f.name, a.Name), cmp.Or(f.version, a.Version), cmp.Or(f.scrape, a.Scrape), cmp.Or(f.pprof, a.Pprof)
	if a.Accuracy.Preset = cmp.Or(f.accuracy, a.Accuracy.Preset); f.accuracy != "" && a.Scrape == "" {
		return errors.New("--accuracy reads the agent's metrics page: give its address with --scrape")
	}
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
