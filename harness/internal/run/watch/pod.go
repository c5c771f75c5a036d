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

// askPodsEvery spares the API server while an agent is away, which may be on
// every node at once.
const askPodsEvery = 2 * time.Second

// podPlace is where in the cluster an agent is now.
type podPlace struct {
	now atomic.Pointer[pods.Container]

	// Only the goroutine that follows the agent uses these.
	asked   time.Time
	oomTold string // the ID of a container whose kill is on record
}

// reach turns a loopback address, which from the agent's side is its own, into
// its pod's. A nil place changes nothing.
func (p *podPlace) reach(address string) string {
	if p == nil {
		return address
	}
	page, err := url.Parse(address)
	if err != nil || page.Hostname() != "localhost" && !net.ParseIP(page.Hostname()).IsLoopback() {
		return address
	}
	page.Host = net.JoinHostPort(p.now.Load().IP, page.Port())
	return page.String()
}

// resolvePod makes an agent of each running container, or of each match in one.
func resolvePod(ctx context.Context, spec scenarios.Agent) ([]*agent, error) {
	containers, err := pods.List(ctx, spec.Namespace, spec.Pod)
	if err != nil {
		return nil, err
	}
	if len(containers) == 0 {
		return nil, fmt.Errorf("no pod with %s is on node %s in %s", spec.Pod, pods.Node(), namespaceOf(spec))
	}
	containers = slices.DeleteFunc(containers, func(c pods.Container) bool { return c.Name != cmp.Or(spec.Container, c.Name) })
	var agents []*agent
	all := proc.System.All()
	for _, c := range containers {
		// Watching only the rest of the pod would pass one that is crashing.
		if c.ID == "" {
			return nil, fmt.Errorf("container %s of pod %s is not running", c.Name, c.Pod)
		}
		roots := rootsIn(c, spec.Match, all)
		if len(roots) == 0 && spec.Match == "" {
			return nil, fmt.Errorf("no process of container %s of pod %s can be seen: it has just ended, or gpusoak's pod lacks hostPID", c.Name, c.Pod)
		}
		for _, root := range roots {
			own := spec
			own.Limit, own.Version = cmp.Or(spec.Limit, scenarios.Size(c.Limit)), cmp.Or(spec.Version, c.Tag)
			a, err := newAgent(own)
			if err != nil {
				return nil, err
			}
			a.root, a.container, a.command, a.pod = root, c.ID, proc.System.Command(root.PID), &podPlace{}
			a.pod.now.Store(&c)
			agents = append(agents, a)
		}
	}
	switch {
	case len(containers) == 0:
		return nil, fmt.Errorf("no pod with %s has a container named %s", spec.Pod, spec.Container)
	case len(agents) == 0:
		return nil, fmt.Errorf("no process in the pods with %s has a command line that matches %q", spec.Pod, spec.Match)
	case len(agents) > 1 && spec.Scrape != "":
		return nil, fmt.Errorf("%d containers or processes match, and one metrics page cannot be all of theirs: narrow them with --container or --match", len(agents))
	case len(agents) > 1:
		tellApart(agents)
	}
	return agents, nil
}

func namespaceOf(spec scenarios.Agent) string {
	if spec.Namespace == "" {
		return "gpusoak's own namespace"
	}
	return "namespace " + spec.Namespace
}

// tellApart prefers containers' names to PIDs, as they are the same on every node.
func tellApart(agents []*agent) {
	count := map[string]int{}
	for _, a := range agents {
		count[a.pod.now.Load().Name]++
	}
	for _, a := range agents {
		if name := a.pod.now.Load().Name; count[name] == 1 {
			a.name += "/" + name
		} else {
			a.name = matchName(a.spec, a.root)
		}
	}
}

// rootsIn gives a container's first process, or those in it that match a pattern.
func rootsIn(c pods.Container, match string, all []proc.Stat) []proc.Stat {
	if match != "" {
		return matches(regexp.MustCompile(match), c.ID, all) // the scenario is valid
	}
	// CRI-O's monitor has the container's ID in its cgroup's name too.
	first := slices.IndexFunc(all, func(stat proc.Stat) bool {
		return !stat.Dead() && stat.Name != "conmon" && proc.System.Container(stat.PID) == c.ID
	})
	if first < 0 {
		return nil
	}
	return all[first : first+1]
}

// podSuccessor finds a dead agent's container again, whether the kubelet
// restarted it or a controller replaced its pod.
func (w *Watcher) podSuccessor(ctx context.Context, a *agent) (root proc.Stat, container string, ok bool) {
	place := a.pod
	if time.Since(place.asked) < askPodsEvery {
		return proc.Stat{}, "", false
	}
	place.asked = time.Now()
	containers, err := pods.List(ctx, a.spec.Namespace, a.spec.Pod)
	if err != nil && ctx.Err() == nil {
		w.readFailed(a, "its pod", err)
	}
	was, all := place.now.Load(), proc.System.All()
	for _, c := range containers {
		if c.OOMKilled == was.ID && place.oomTold != was.ID {
			place.oomTold = was.ID
			w.event(record.AgentOOM, a, oomText)
		}
		// What is left of a container whose first process died is not its successor.
		if c.Name != was.Name || c.ID == "" || c.ID == was.ID && a.spec.Match == "" {
			continue
		}
		for _, stat := range rootsIn(c, a.spec.Match, all) {
			if stat.Start > w.epoch && !w.Owns(stat.PID) {
				place.now.Store(&c)
				return stat, c.ID, true
			}
		}
	}
	return proc.Stat{}, "", false
}
