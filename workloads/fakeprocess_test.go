package workloads

import (
	"context"
	"encoding/json"
	"io"
	"slices"
	"syscall"
	"time"

	"github.com/gpusoak/gpusoak/workloads/internal/spawner"
	"github.com/gpusoak/gpusoak/workloads/internal/worker"
)

// Process n has PID firstHostPID+n on the host, and firstContainerPID+n in its own namespace.
const (
	firstHostPID      = 1000
	firstContainerPID = 2
)

// behaviour is how a fake worker or probe acts.
type behaviour struct {
	callDelay   time.Duration // from its start until it calls back
	reportDelay time.Duration // from then until its first report, or a probe's answer
	contextTime time.Duration // from its order until it holds its memory
	exitTime    time.Duration // from the end of its connection until it exits

	// If set, it exits like this at that point instead of going on.
	exitAtStart, exitAtContext *spawner.Exit
	// failure is what a worker reports before exitAtContext.
	failure string
	// exitAtStop is how it exits when its connection ends.
	exitAtStop spawner.Exit

	ignoresSIGTERM bool
	unkillable     bool // only the end of its sandbox ends it
	hiddenPID      bool // the pool's PID namespace cannot see it
	gpus           []string
}

// typical is ready 250 ms after its start.
var typical = behaviour{callDelay: 10 * ms, contextTime: 240 * ms, exitTime: 30 * ms, gpus: []string{"GPU-a"}}

// signalAt is a signal, and the time since the spec began at which it arrived.
type signalAt struct {
	Signal syscall.Signal
	At     time.Duration
}

// fakeProcess is a worker or a probe.
type fakeProcess struct {
	Env     []string
	Sandbox *fakeSandbox

	behaviour
	node         *fakeNode
	number       int
	role, ticket string
	alive        context.Context
	kill         context.CancelFunc

	// The node's mutex guards these.
	signals   []signalAt
	killedBy  syscall.Signal
	order     worker.Order
	orderedAt time.Duration
	exited    bool
}

func newFakeProcess(s *fakeSandbox, request spawner.Request) *fakeProcess {
	n := s.node
	n.mu.Lock()
	defer n.mu.Unlock()
	p := &fakeProcess{
		Env:       request.Env,
		Sandbox:   s,
		behaviour: n.behave(len(n.processes)),
		node:      n,
		number:    len(n.processes),
		role:      request.Args[0],
		ticket:    request.Args[1],
	}
	p.alive, p.kill = context.WithCancel(s.alive)
	n.processes = append(n.processes, p)
	return p
}

// Signals lists the signals that it was sent.
func (p *fakeProcess) Signals() []signalAt {
	p.node.mu.Lock()
	defer p.node.mu.Unlock()
	return slices.Clone(p.signals)
}

// Order returns its order, and when that arrived.
func (p *fakeProcess) Order() (worker.Order, time.Duration) {
	p.node.mu.Lock()
	defer p.node.mu.Unlock()
	return p.order, p.orderedAt
}

func (p *fakeProcess) signal(signal syscall.Signal) {
	p.node.mu.Lock()
	defer p.node.mu.Unlock()
	p.signals = append(p.signals, signalAt{signal, p.node.now()})
	ignored := p.ignoresSIGTERM && signal == syscall.SIGTERM
	if !p.unkillable && !ignored {
		p.killedBy = signal
		p.kill()
	}
}

func (p *fakeProcess) run() spawner.Exit {
	exit := p.main()
	p.kill()
	p.node.mu.Lock()
	defer p.node.mu.Unlock()
	p.exited = true
	if p.killedBy != 0 {
		return spawner.Exit{Code: -1, Signal: p.killedBy}
	}
	return exit
}

// main returns at once when the process is killed. What it returns then does not matter.
func (p *fakeProcess) main() spawner.Exit {
	if p.exitAtStart != nil {
		return *p.exitAtStart
	}
	if !sleep(p.alive, p.callDelay) {
		return spawner.Exit{}
	}
	pid := firstHostPID + p.number
	if p.hiddenPID {
		pid = 0
	}
	conn := p.node.dial(p.ticket, pid)
	context.AfterFunc(p.alive, func() { conn.Close() })
	if p.role == probeRole {
		return p.probeMain(conn)
	}
	return p.workerMain(conn)
}

func (p *fakeProcess) probeMain(conn io.Writer) spawner.Exit {
	if p.exitAtContext != nil {
		return *p.exitAtContext
	}
	if sleep(p.alive, p.reportDelay) {
		_ = json.NewEncoder(conn).Encode(worker.ProbeResult{GPUs: p.gpus}) // the pool may have hung up
	}
	return spawner.Exit{}
}

func (p *fakeProcess) workerMain(conn io.ReadWriter) spawner.Exit {
	// It reads from the start, so that an order that comes too early is seen.
	orders := make(chan worker.Order, 1)
	go p.readOrder(conn, orders)
	pid := firstContainerPID + p.number
	send := func(report worker.Report) {
		report.PID = pid
		_ = json.NewEncoder(conn).Encode(report) // the pool may have hung up
	}
	if !sleep(p.alive, p.reportDelay) {
		return spawner.Exit{}
	}
	send(worker.Report{})
	order := <-orders
	if !sleep(p.alive, p.contextTime) {
		return spawner.Exit{}
	}
	if p.failure != "" {
		send(worker.Report{Failure: p.failure})
	}
	if p.exitAtContext != nil {
		return *p.exitAtContext
	}
	ready := time.Now()
	sendBusyTime := func() {
		elapsed := time.Since(ready)
		spun := elapsed * time.Duration(order.Duty) / 100
		send(worker.Report{Elapsed: elapsed, Spun: spun, Waited: spun + spun/10})
	}
	for stopped := false; !stopped; {
		sendBusyTime()
		select {
		case <-time.After(500 * ms):
		case <-orders:
			stopped = true
		}
	}
	if p.alive.Err() == nil {
		sendBusyTime()
		sleep(p.alive, p.exitTime)
	}
	return p.exitAtStop
}

// readOrder delivers the order, and closes orders when the connection ends.
func (p *fakeProcess) readOrder(conn io.Reader, orders chan<- worker.Order) {
	defer close(orders)
	var order worker.Order
	if json.NewDecoder(conn).Decode(&order) != nil {
		return
	}
	p.node.mu.Lock()
	p.order = order
	p.orderedAt = p.node.now()
	p.node.mu.Unlock()
	orders <- order
	_, _ = io.Copy(io.Discard, conn) // EOF and an error both mean stop
}
