package workloads

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

const ms = time.Millisecond

// suiteT is kept for synctest, which needs a *testing.T.
var suiteT *testing.T

func TestWorkloads(t *testing.T) {
	suiteT = t
	RegisterFailHandler(Fail)
	RunSpecs(t, "workloads")
}

// onFakeNode makes a spec's body that runs on a virtual clock, with a pool on a
// fake node. The spec fails if a goroutine outlives the pool.
func onFakeNode(body func(*Pool, *fakeNode)) func() {
	return func() {
		synctest.Test(suiteT, func(*testing.T) {
			defer GinkgoRecover()
			node := newFakeNode()
			pool := newPool(Config{})
			pool.scratchDir = GinkgoT().TempDir()
			pool.starter = node
			pool.callbacks = node
			defer pool.Close()
			body(pool, node)
		})
	}
}

// phase returns a context that ends after d.
func phase(d time.Duration) context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	time.AfterFunc(d, cancel)
	return ctx
}

// stepAt is a step, and the time since the spec began at which it was reported.
type stepAt struct {
	Step Step
	At   time.Duration
}

// history is what a pool reported of one worker.
type history struct {
	Worker Worker
	BornAt time.Duration
	Steps  []stepAt
	States []Truth

	node *fakeNode
}

func (n *fakeNode) newHistory(w Worker) *history {
	return &history{Worker: w, BornAt: n.now(), node: n}
}

func (h *history) record(state Truth) {
	h.Steps = append(h.Steps, stepAt{state.Step, h.node.now()})
	h.States = append(h.States, state)
}

// Last is the state at Ended.
func (h *history) Last() Truth { return h.States[len(h.States)-1] }

// EndedAt is the time of the last step.
func (h *history) EndedAt() time.Duration { return h.Steps[len(h.Steps)-1].At }

// work runs one worker until ctx ends.
func (n *fakeNode) work(ctx context.Context, pool *Pool, w Worker) *history {
	h := n.newHistory(w)
	pool.Work(ctx, w, h.record)
	return h
}

// workTogether runs the workers at the same time until ctx ends.
func (n *fakeNode) workTogether(ctx context.Context, pool *Pool, workers ...Worker) []*history {
	histories := make([]*history, len(workers))
	var working sync.WaitGroup
	for i, w := range workers {
		working.Go(func() { histories[i] = n.work(ctx, pool, w) })
	}
	working.Wait()
	return histories
}

// churn runs a churn for d, and returns its workers in the order of their starts.
func (n *fakeNode) churn(d time.Duration, pool *Pool, c Churn) []*history {
	if c.GPUs == nil {
		c.GPUs = []string{"GPU-a"}
	}
	var histories []*history
	pool.Churn(phase(d), c, func(w Worker) func(Truth) {
		h := n.newHistory(w)
		histories = append(histories, h)
		return h.record
	})
	return histories
}

// each gives one value for each item.
func each[T, V any](items []T, value func(T) V) []V {
	values := make([]V, 0, len(items))
	for _, item := range items {
		values = append(values, value(item))
	}
	return values
}
