package watch_test

import (
	"context"
	"slices"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/run/bubble"
	"github.com/gpusoak/gpusoak/harness/internal/run/fake"
	"github.com/gpusoak/gpusoak/harness/internal/run/pods"
	"github.com/gpusoak/gpusoak/scenarios"
)

var _ = Describe("an agent in a pod", func() {
	spec := scenarios.Agent{Name: "agent", Pod: "app=exporter"}
	first := pods.Container{Pod: "p", Name: "main", ID: "c1", IP: "192.0.2.1", Tag: "v1", Limit: 500}
	var listed atomic.Pointer[[]pods.Container]

	cluster := func(containers ...pods.Container) *node {
		listed.Store(&containers)
		n := newNode()
		n.proc.Spawn(49, fake.InitPID, "conmon", inContainer("c1"))
		n.proc.Spawn(50, 49, "exporter", inContainer("c1"))
		n.edges.ListPods = func(context.Context, string, string) ([]pods.Container, error) {
			return slices.Clone(*listed.Load()), nil
		}
		return n
	}

	It("is one agent for each container, with that one's limit and version", func() {
		n := cluster(first, pods.Container{Pod: "p", Name: "proxy", ID: "c2"})
		n.proc.Spawn(60, fake.InitPID, "proxy", inContainer("c2"))
		Expect(n.find(spec)).To(Succeed())
		Expect(n.names()).To(HaveExactElements("agent/main", "agent/proxy"))
		Expect(n.watcher.Agents()[0]).
			To(And(HaveField("Command", "exporter"), HaveField("Version", "v1"), HaveField("Limit", int64(500))))
	})

	It("is refused while one of its containers is not running", func() {
		n := cluster(first, pods.Container{Pod: "p", Name: "proxy"})
		Expect(n.find(spec)).To(MatchError(ContainSubstring("container proxy of pod p is not running")))
	})

	bubble.It("is blamed for its own end when its container is named, though the node has no Docker", func() {
		n := cluster(first)
		absent := &engine{}
		absent.stopping.Store(true)
		n.edges.Engine = absent
		narrowed := spec
		narrowed.Container = "main"
		n.start(narrowed)
		bubble.Until(0.5)
		n.proc.Exit(50)
		n.stopAt(1.5)
		Expect(n.eventsAfterStart()).To(HaveExactElements("1 agent-exited agent: ended (PID 50)"))
	})

	bubble.It("is followed into a new container, and scraped at that one's address", func() {
		n := cluster(first)
		var addresses []string
		n.serve(func(_ context.Context, address string) (string, error) {
			addresses = append(addresses, address)
			return "up 1", nil
		})
		scraped := spec
		scraped.Scrape = page
		n.start(scraped)
		bubble.Until(0.5)
		n.proc.Exit(50)
		bubble.Until(1.5)
		n.proc.Spawn(60, fake.InitPID, "exporter", inContainer("c2"))
		listed.Store(&[]pods.Container{{Pod: "p", Name: "main", ID: "c2", IP: "192.0.2.2", OOMKilled: "c1"}})
		n.stopAt(5.5)
		Expect(n.record.Events()).To(HaveExactElements(
			"0 agent-started agent: is PID 50",
			"1 agent-exited agent: ended (PID 50)",
			"3 agent-oom agent: was killed for lack of memory",
			"3 agent-restarted agent: is PID 60",
		))
		Expect(slices.Compact(addresses)).
			To(HaveExactElements("http://192.0.2.1:9400/metrics", "http://192.0.2.2:9400/metrics"))
	})
})
