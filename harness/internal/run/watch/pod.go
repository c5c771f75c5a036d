package watch

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/pods"
	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
	"github.com/gpusoak/gpusoak/scenarios"
)

// listPodsEvery spares the API server while an agent is away, which may happen on
// every node at once.
const listPodsEvery = 2 * time.Second

// podLocation is the container in the cluster that an agent runs in.
type podLocation struct {
	container atomic.Pointer[pods.Container]

	// Only the goroutine that follows the agent uses these.
	listed      time.Time // when the pods were last listed
	oomRecorded string    // the ID of a container whose kill is on record
}

// address puts the pod's IP in place of a loopback address, by which the scenario
// means the agent's own. A nil location changes nothing.
func (p *podLocation) address(address string) string {
	if p == nil {
		return address
	}
	page, err := url.Parse(address)
	if err != nil {
		return address
	}
	isLoopback := page.Hostname() == "localhost" || net.ParseIP(page.Hostname()).IsLoopback()
	if !isLoopback {
		return address
	}
	page.Host = net.JoinHostPort(p.container.Load().IP, page.Port())
	return page.String()
}

// resolvePod makes an agent of each running container, or of each match in one.
func (w *Watcher) resolvePod(ctx context.Context, spec scenarios.Agent) ([]*agent, error) {
	containers, err := w.edges.ListPods(ctx, spec.Namespace, spec.Pod)
	if err != nil {
		return nil, err
	}
	if len(containers) == 0 {
		return nil, fmt.Errorf("no pod with %s is on node %s in %s", spec.Pod, pods.Node(), namespaceOf(spec))
	}
	if spec.Container != "" {
		containers = slices.DeleteFunc(containers, func(c pods.Container) bool { return c.Name != spec.Container })
	}
	var agents []*agent
	all := w.edges.Proc.All()
	for _, c := range containers {
		found, err := w.resolveContainer(spec, c, all)
		if err != nil {
			return nil, err
		}
		agents = append(agents, found...)
	}
	switch {
	case len(containers) == 0:
		return nil, fmt.Errorf("no pod with %s has a container named %s", spec.Pod, spec.Container)
	case len(agents) == 0:
		return nil, fmt.Errorf("no process in the pods with %s has a command line that matches %q",
			spec.Pod, spec.Match)
	case len(agents) > 1 && spec.Scrape != "":
		return nil, fmt.Errorf("%d containers or processes match, and one metrics page cannot be all of theirs: "+
			"narrow them with --container or --match", len(agents))
	case len(agents) > 1:
		makeNamesUnique(agents)
	}
	return agents, nil
}

func (w *Watcher) resolveContainer(spec scenarios.Agent, c pods.Container, all []proc.Stat) ([]*agent, error) {
	// Watching only the other containers would pass a pod that is crashing.
	if c.ID == "" {
		return nil, fmt.Errorf("container %s of pod %s is not running", c.Name, c.Pod)
	}
	roots := w.rootsIn(c, spec.Match, all)
	if len(roots) == 0 && spec.Match == "" {
		return nil, fmt.Errorf("no process of container %s of pod %s can be seen: "+
			"it has just ended, or gpusoak's pod lacks hostPID", c.Name, c.Pod)
	}
	spec.Limit = cmp.Or(spec.Limit, scenarios.Size(c.Limit))
	spec.Version = cmp.Or(spec.Version, c.Tag)
	var agents []*agent
	for _, root := range roots {
		a, err := w.newAttachedAgent(spec, root, c.ID)
		if err != nil {
			return nil, err
		}
		a.pod = &podLocation{}
		a.pod.container.Store(&c)
		agents = append(agents, a)
	}
	return agents, nil
}

func namespaceOf(spec scenarios.Agent) string {
	if spec.Namespace == "" {
		return "gpusoak's own namespace"
	}
	return "namespace " + spec.Namespace
}

// makeNamesUnique prefers containers' names to PIDs, as they are the same on every node.
func makeNamesUnique(agents []*agent) {
	count := map[string]int{}
	for _, a := range agents {
		count[a.pod.container.Load().Name]++
	}
	for _, a := range agents {
		name := a.pod.container.Load().Name
		if count[name] == 1 {
			a.name += "/" + name
		} else {
			a.name = matchName(a.spec, a.root)
		}
	}
}

// rootsIn gives a container's first process, or those in it that match a pattern.
func (w *Watcher) rootsIn(c pods.Container, match string, all []proc.Stat) []proc.Stat {
	if match != "" {
		return w.matches(regexp.MustCompile(match), c.ID, all) // the scenario has been validated
	}
	// CRI-O's monitor has the container's ID in its cgroup's name too.
	first := slices.IndexFunc(all, func(stat proc.Stat) bool {
		return !stat.Dead() && stat.Name != "conmon" && w.edges.Proc.Container(stat.PID) == c.ID
	})
	if first < 0 {
		return nil
	}
	return all[first : first+1]
}

// podSuccessor finds a dead agent's container again, whether the kubelet
// restarted it or a controller replaced its pod.
func (w *Watcher) podSuccessor(ctx context.Context, a *agent) (root proc.Stat, container string, ok bool) {
	location := a.pod
	if time.Since(location.listed) < listPodsEvery {
		return proc.Stat{}, "", false
	}
	location.listed = time.Now()
	containers, err := w.edges.ListPods(ctx, a.spec.Namespace, a.spec.Pod)
	if err != nil && ctx.Err() == nil {
		w.readFailed(a, "its pod", err)
	}
	was := location.container.Load()
	all := w.edges.Proc.All()
	for _, c := range containers {
		if c.OOMKilled == was.ID && location.oomRecorded != was.ID {
			location.oomRecorded = was.ID
			w.event(record.AgentOOM, a, oomText)
		}
		// What is left of a container whose first process died is not its successor.
		isRemnant := c.ID == was.ID && a.spec.Match == ""
		if c.Name != was.Name || c.ID == "" || isRemnant {
			continue
		}
		roots := w.rootsIn(c, a.spec.Match, all)
		if at := slices.IndexFunc(roots, w.canSucceed); at >= 0 {
			location.container.Store(&c)
			return roots[at], c.ID, true
		}
	}
	return proc.Stat{}, "", false
}
