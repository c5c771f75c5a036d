package plan

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/gpusoak/gpusoak/cmd/internal/checknames"
	"github.com/gpusoak/gpusoak/scenarios"
)

// Needs is what a scenario's pods must be allowed, beyond the node's PID namespace.
type Needs struct {
	GPU         bool     `json:"gpu,omitempty"`          // it makes load or asks NVML
	Namespaces  bool     `json:"namespaces,omitempty"`   // it puts processes in containers of their own
	Attaches    bool     `json:"attaches,omitempty"`     // it reads processes that it did not start
	Launches    bool     `json:"launches,omitempty"`     // it starts the user's programs
	ChangesUser bool     `json:"changes_user,omitempty"` // and some as another user
	HostNetwork bool     `json:"host_network,omitempty"` // it scrapes the node's loopback
	ListPods    []string `json:"list_pods,omitempty"`    // the namespaces of its agents' pods
	OwnToken    bool     `json:"own_token,omitempty"`    // it scrapes with its service account's token or CA
}

// Account reports whether the pods need a service account of the run's own.
func (n Needs) Account() bool { return len(n.ListPods) > 0 || n.OwnToken }

// Variables gives the value of every variable that a scenario sets.
func Variables(s *scenarios.Scenario) []string {
	values := slices.Collect(maps.Values(s.Inject.Env))
	for _, p := range programs(s) {
		values = slices.AppendSeq(values, maps.Values(p.Env))
	}
	return values
}

// programs lists the agents and jobs of a scenario.
func programs(s *scenarios.Scenario) []scenarios.Program {
	var all []scenarios.Program
	for _, a := range s.Agents {
		all = append(all, a.Program)
	}
	for _, phase := range s.Phases {
		if phase.Job != nil {
			all = append(all, phase.Job.Program)
		}
	}
	return all
}

// Check says what of a scenario cannot be done on a cluster's nodes.
func Check(s *scenarios.Scenario) error {
	var all []error
	for _, p := range programs(s) {
		if p.Image != "" {
			all = append(all, fmt.Errorf("image %s cannot be launched on a node, which has no Docker: "+
				"watch its pod with --pod, or build the program into the --image and give its command", p.Image))
		}
	}
	for _, a := range s.Agents {
		switch {
		case a.PID != 0:
			all = append(all, fmt.Errorf("agent %q is named by a PID, which differs from node to node: "+
				"use pod or match", a.Name))
		case a.Service != "" || a.Cgroup != "":
			all = append(all, fmt.Errorf("agent %q is named by a service or a cgroup, "+
				"and a pod sees neither the node's systemd nor its cgroups: use --match", a.Name))
		case a.Pod != "":
			all = append(all, CheckSelector(a.Pod))
		case a.Container != "":
			all = append(all, fmt.Errorf("agent %q is named by a container alone, "+
				"and a node has no Docker to ask: add its pod's labels with --pod", a.Name))
		}
	}
	if len(s.Agents) == 0 && (slices.Contains(s.Checks, checknames.AgentAlive) || !usesGPU(s)) {
		all = append(all, errors.New("there is no agent to watch: use --pod or --match, or give its command after --"))
	}
	return errors.Join(all...)
}

// NeedsOf works out what a scenario needs. Each agent that is named by its pod must already have a namespace.
func NeedsOf(s *scenarios.Scenario) Needs {
	needs := Needs{GPU: usesGPU(s), Namespaces: len(s.Vantages) > 0}
	for _, phase := range s.Phases {
		needs.Namespaces = needs.Namespaces || phase.Churn != nil && phase.Churn.Containers == "each" ||
			slices.ContainsFunc(phase.Workers, func(w scenarios.Worker) bool { return w.Container != "" })
	}
	// A limiter works on the PIDs of a container, and shows its faults only in one.
	needs.Namespaces = needs.Namespaces || s.Inject.Preload != ""
	needs.OwnToken = slices.ContainsFunc(s.Agents, usesAccount)
	for _, p := range programs(s) {
		needs.Launches = needs.Launches || len(p.Command) > 0
		needs.ChangesUser = needs.ChangesUser || p.User != ""
	}
	for _, a := range s.Agents {
		if len(a.Command) > 0 {
			continue
		}
		needs.Attaches = true
		if a.Pod == "" {
			needs.HostNetwork = needs.HostNetwork || onLoopback(a.Scrape) || onLoopback(a.Pprof)
		} else if !slices.Contains(needs.ListPods, a.Namespace) {
			needs.ListPods = append(needs.ListPods, a.Namespace)
		}
	}
	return needs
}

func usesGPU(s *scenarios.Scenario) bool {
	needsNVML := func(check string) bool { return slices.Contains(checknames.NeedingNVML, check) }
	return slices.ContainsFunc(s.Checks, needsNVML) || HasLoad(s)
}

// HasLoad reports whether a scenario starts GPU processes.
func HasLoad(s *scenarios.Scenario) bool {
	return slices.ContainsFunc(s.Phases, func(p scenarios.Phase) bool {
		return len(p.Workers) > 0 || p.Churn != nil || p.Job != nil || p.UtilizationCap > 0 || p.MemoryLimit > 0
	})
}

func onLoopback(address string) bool {
	page, err := url.Parse(address)
	return err == nil && (page.Hostname() == "localhost" || net.ParseIP(page.Hostname()).IsLoopback())
}

// security runs a container as root with only the capabilities that it needs. The zero Needs has none.
func (n Needs) security() *corev1.SecurityContext {
	c := &corev1.SecurityContext{
		RunAsUser: new(int64(0)), AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(!n.Launches),
		Capabilities:   &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
	add := func(names ...corev1.Capability) { c.Capabilities.Add = append(c.Capabilities.Add, names...) }
	if n.Namespaces {
		add("SYS_ADMIN")
		c.AllowPrivilegeEscalation = nil // the API refuses false beside this capability
	}
	if n.Attaches || n.ChangesUser {
		add("SYS_PTRACE", "DAC_READ_SEARCH")
	}
	if n.ChangesUser {
		add("SETUID", "SETGID", "KILL")
	}
	// The runtimes' default profile denies mounts, and reading the processes of other profiles.
	if n.Namespaces || n.Attaches {
		c.AppArmorProfile = &corev1.AppArmorProfile{Type: corev1.AppArmorProfileTypeUnconfined}
	}
	return c
}
