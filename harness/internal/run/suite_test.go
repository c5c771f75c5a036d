package run

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/bubble"
	"github.com/gpusoak/gpusoak/harness/internal/run/fake"
	"github.com/gpusoak/gpusoak/harness/internal/run/observer"
	"github.com/gpusoak/gpusoak/harness/internal/run/program"
	"github.com/gpusoak/gpusoak/harness/internal/run/watch"
	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/scenarios"
	"github.com/gpusoak/gpusoak/workloads"
)

func TestRun(t *testing.T) { bubble.RunSpecs(t, "run") }

// withAgent is the line of a scenario that launches an agent.
const withAgent = "agents: [{name: agent, command: [exporter]}]\n"

// firstWorkerPID is above those of the launcher's programs.
const firstWorkerPID = 1001

func parse(text string) *scenarios.Scenario {
	s, err := scenarios.Parse("spec.yaml", []byte("version: 1\n"+text))
	ExpectWithOffset(1, err).NotTo(HaveOccurred())
	return s
}

// node is a fake machine with one GPU, and a run that is about to be made on it.
type node struct {
	config   Config
	stored   storedRun
	record   *fake.Recorder
	proc     *fake.Proc
	launcher *fake.Launcher
	watch    watch.Edges
	pool     *pool
	facts    observer.Facts
	// observe plays each observer.
	observe func(*fake.Observer) error

	notices  []string
	progress []Progress
	// readings are those of the agent named agent, at each report of progress.
	readings [][]Reading

	mu   sync.Mutex
	poll record.Poll // NVML's answer
}

func newNode(scenario string) *node {
	n := &node{record: fake.NewRecorder(), proc: fake.NewProc()}
	n.config = Config{
		Scenario: parse(scenario),
		Notice:   func(text string) { n.notices = append(n.notices, text) },
		Progress: func(p Progress) {
			n.progress = append(n.progress, p)
			n.readings = append(n.readings, p.Readings("agent"))
		},
	}
	n.launcher = &fake.Launcher{Proc: n.proc}
	n.watch = watch.Edges{Proc: n.proc, Launcher: n.launcher}
	n.pool = &pool{runtime: "namespace", gpus: []string{"GPU-a"}}
	n.facts = observer.Facts{Driver: "580.1", GPUs: []result.GPU{{UUID: "GPU-a", Name: "Test GPU"}}}
	n.observe = n.serveNVML
	return n
}

func (n *node) addGPU() {
	n.pool.gpus = append(n.pool.gpus, "GPU-b")
	n.facts.GPUs = append(n.facts.GPUs, result.GPU{Index: 1, UUID: "GPU-b"})
}

func (n *node) serveNVML(child *fake.Observer) error {
	child.Serve(n.facts, func(string) record.Poll {
		n.mu.Lock()
		defer n.mu.Unlock()
		return n.poll
	})
	return nil
}

// answer sets what NVML says from now on.
func (n *node) answer(poll record.Poll) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.poll = poll
}

func (n *node) open(_ program.Launcher, config *workloads.Config) (edges, error) {
	opened := edges{proc: n.proc, launcher: n.launcher, watch: n.watch}
	if config != nil {
		opened.pool = n.pool
		opened.startObserver = fake.Observers(n.observe)
	}
	return opened, nil
}

func (n *node) try(ctx context.Context) error {
	r := &runner{Config: n.config, record: n.record, stored: n.stored}
	return r.run(ctx, n.open)
}

func (n *node) run() { ExpectWithOffset(1, n.try(context.Background())).To(Succeed()) }

// interruptAt gives a context that ends that many seconds into the bubble.
func interruptAt(seconds float64) context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	bubble.At(seconds, cancel)
	return ctx
}

// stages words each stage as "seconds stage name repeat", and then the run's end.
func (n *node) stages() (lines []string) {
	for _, row := range n.record.Rows() {
		p := row.Phase
		switch {
		case p == nil:
		case p.Stage == record.Settle:
			lines = append(lines, fmt.Sprintf("%g settle", row.T.Seconds()))
		default:
			lines = append(lines, fmt.Sprintf("%g %s %s %d", row.T.Seconds(), p.Stage, p.Name, p.Repeat))
		}
	}
	end := fmt.Sprintf("%g end", n.record.End.At.Seconds())
	if n.record.End.Cut != "" {
		end += ": " + n.record.End.Cut
	}
	return append(lines, end)
}

// pool has workers that are ready at once, and take exitTime to end.
type pool struct {
	runtime  string
	gpus     []string
	exitTime time.Duration
	exitErr  error
	device   workloads.Device // how CUDA describes each GPU
	cudaErr  error
	tried    []string

	mu         sync.Mutex
	containers []string
	workers    []workloads.Worker
	churns     []workloads.Churn
	closed     bool
}

func (p *pool) GPUs(context.Context) ([]string, error) { return p.gpus, nil }

func (p *pool) Devices(_ context.Context, named ...string) (devices []workloads.Device, err error) {
	shown := p.gpus
	if len(named) > 0 {
		shown = named
	}
	for _, uuid := range shown {
		device := p.device
		device.UUID = uuid
		devices = append(devices, device)
	}
	return devices, p.cudaErr
}

func (p *pool) TryOn(uuids ...string) { p.tried = uuids }

func (p *pool) Choose(_ context.Context, _ string, containers ...string) (workloads.Choice, error) {
	p.containers = containers
	return workloads.Choice{Runtime: p.runtime}, nil
}

func (p *pool) Close() { p.closed = true }

func (p *pool) Work(ctx context.Context, w workloads.Worker, report func(workloads.Truth)) {
	p.mu.Lock()
	pid := firstWorkerPID + len(p.workers)
	p.workers = append(p.workers, w)
	p.mu.Unlock()
	for _, step := range []workloads.Step{workloads.Started, workloads.Ready, workloads.Running} {
		report(workloads.Truth{Step: step, PID: pid})
	}
	<-ctx.Done()
	report(workloads.Truth{Step: workloads.Stopping, PID: pid})
	time.Sleep(p.exitTime)
	report(workloads.Truth{Step: workloads.Ended, PID: pid, Err: p.exitErr})
}

// Churn runs one worker.
func (p *pool) Churn(ctx context.Context, c workloads.Churn, born func(workloads.Worker) func(workloads.Truth)) {
	p.mu.Lock()
	p.churns = append(p.churns, c)
	p.mu.Unlock()
	p.Work(ctx, c.Worker, born(c.Worker))
}

// seeds lists those of the workers, sorted.
func (p *pool) seeds() (seeds []uint64) {
	for _, w := range p.workers {
		seeds = append(seeds, w.Seed)
	}
	slices.Sort(seeds)
	return seeds
}
