package watch_test

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/bubble"
	"github.com/gpusoak/gpusoak/harness/internal/run/fake"
	"github.com/gpusoak/gpusoak/harness/internal/run/watch"
	"github.com/gpusoak/gpusoak/scenarios"
)

func TestWatch(t *testing.T) { bubble.RunSpecs(t, "watch") }

// The PIDs of the agents in these specs.
const (
	attachedPID = 10
	keeperPID   = 100
	launchedPID = 101
)

var (
	attached = scenarios.Agent{Name: "agent", PID: attachedPID}
	launched = scenarios.Agent{Name: "agent", Program: scenarios.Program{Command: []string{"exporter"}}}
)

// node is a fake machine on which "exporter" runs as attachedPID. Ticks come each second.
type node struct {
	proc     *fake.Proc
	launcher *fake.Launcher
	record   *fake.Recorder
	config   watch.Config
	edges    watch.Edges
	watcher  *watch.Watcher
}

func newNode() *node {
	n := &node{proc: fake.NewProc(), record: fake.NewRecorder(), config: watch.Config{Sample: time.Second}}
	n.proc.Spawn(attachedPID, fake.InitPID, "exporter")
	n.launcher = &fake.Launcher{Proc: n.proc}
	n.edges = watch.Edges{Proc: n.proc, Launcher: n.launcher}
	return n
}

func (n *node) find(specs ...scenarios.Agent) error {
	n.watcher = watch.New(n.config, n.edges)
	return n.watcher.Find(context.Background(), specs)
}

func (n *node) start(specs ...scenarios.Agent) {
	ExpectWithOffset(1, n.find(specs...)).To(Succeed())
	ExpectWithOffset(1, n.watcher.Start(context.Background(), n.record, n.watcher.Gauges(), 0)).To(Succeed())
}

// stopAt stops the watcher at that many seconds, and checks that it let every process go.
func (n *node) stopAt(seconds float64) {
	bubble.Until(seconds)
	n.watcher.Stop(false)
	ExpectWithOffset(1, n.proc.OpenHandles()).To(BeZero())
}

// eventsAfterStart leaves out the first event, which is the agent's start.
func (n *node) eventsAfterStart() []string { return n.record.Events()[1:] }

func (n *node) names() (names []string) {
	for _, agent := range n.watcher.Agents() {
		names = append(names, agent.Name)
	}
	return names
}

func (n *node) recordedPIDs() (pids []int) {
	for _, process := range fake.All[record.Process](n.record) {
		pids = append(pids, process.PID)
	}
	return pids
}

func inContainer(id string) func(*fake.Process) {
	return func(p *fake.Process) { p.Container = id }
}

func becomeZombie(p *fake.Process) { p.State = 'Z' }
