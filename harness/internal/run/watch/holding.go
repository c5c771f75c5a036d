package watch

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/inventory"
	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
)

// longestInventory is far more than a round takes on a starved node.
const longestInventory = 2 * time.Minute

var errInventoryStuck = errors.New("reading its files or page tables has hung, perhaps on a network file system")

// RSSStep gives the bytes by which this kernel's count of resident memory moves, for the record's header.
func (w *Watcher) RSSStep() int64 { return w.edges.RSSStep }

// keepInventory reads beside the ticks, as a reading can take a long time.
func (w *Watcher) keepInventory(ctx context.Context) {
	w.mu.Lock()
	hearsEvents := w.events != nil
	w.mu.Unlock()
	// Stop does not wait for a reading, so what comes after it is dropped.
	taker := w.edges.NewInventory(inventory.Config{
		KnowsBriefChildren: hearsEvents,
		Coarse:             w.edges.RSSStep > 0,
		Dir:                w.config.Dir,
		TracerDir:          w.config.TracerDir,
		Owner:              w.ownerOf,
		Mask:               w.config.Secrets.MaskFile,
		Append: func(row record.Row) {
			if ctx.Err() == nil {
				w.record.Append(row)
			}
		},
		Failed: func(agent int, what string, err error) {
			if ctx.Err() == nil {
				w.metricFailed(w.agents[agent], record.HeldMemory, what, err)
			}
		},
	}, len(w.agents))
	defer taker.Close()
	trees := make([]inventory.Tree, len(w.agents))
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.inventoryDue:
		}
		w.copyTrees(trees)
		taker.Take(trees)
	}
}

// wakeInventory runs at the end of a tick, and never waits. An inventory is taken
// at each sample, but at most five times a second.
func (w *Watcher) wakeInventory() {
	const shortestPeriod = 200 * time.Millisecond
	if w.ticks%max(1, int(shortestPeriod/w.config.Sample)) != 0 {
		return
	}
	select {
	case w.inventoryDue <- struct{}{}:
		w.inventoryWoken = time.Now()
	default:
		// The last row would stand for the rest of the run.
		if w.edges.NewInventory != nil && time.Since(w.inventoryWoken) > longestInventory {
			for _, a := range w.agents {
				w.treeUnseen(a, errInventoryStuck)
			}
		}
	}
}

// copyTrees reuses the slices of trees.
func (w *Watcher) copyTrees(trees []inventory.Tree) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for i, a := range w.agents {
		trees[i] = inventory.Tree{Processes: trees[i].Processes[:0]}
		if a.ownsCgroup && a.cgroup != nil {
			trees[i].Cgroup = a.cgroup
		}
	}
	for _, m := range w.members {
		if m.usage.PID != 0 && !m.usage.Dead() {
			tree := &trees[m.agent.index]
			tree.Processes = append(tree.Processes, inventory.Process{ID: m.id, Usage: m.usage})
		}
	}
	for _, tree := range trees {
		slices.SortFunc(tree.Processes, func(a, b inventory.Process) int { return a.ID - b.ID })
	}
}

// hasContainerToItself reports whether the agent's root is the first process of a container that is not gpusoak's own.
func (w *Watcher) hasContainerToItself(a *agent) bool {
	container := w.edges.Proc.Container(a.root.PID)
	if container == "" || a.spec.Match != "" || container == w.edges.Proc.Container(w.edges.Proc.Self()) {
		return false
	}
	return a.container != "" || container != w.edges.Proc.Container(a.root.Parent)
}

// recordPeaks records the peaks between samples of the agents that have a limit.
func (w *Watcher) recordPeaks() {
	for _, m := range w.members {
		limit := int64(m.agent.spec.Limit)
		if limit == 0 {
			continue
		}
		peak := m.handle.Peak(w.buffer) << 10
		// The first peak of a process that is older than the run may be from before it.
		isOld := m.peak == 0 && m.stat.Start <= w.epoch && m.agent.running == nil
		if peak > m.peak && !isOld && 2*peak > limit {
			ceiling := record.Ceiling{ID: m.id, Resource: record.PeakResident, Used: peak, Limit: limit}
			w.record.Append(record.Row{Ceiling: &ceiling})
		}
		m.peak = max(m.peak, peak)
	}
}

// systemInventory takes inventories of this machine.
func systemInventory(config inventory.Config, agents int) Inventory {
	config.Proc = proc.System
	// Without that privilege, the inventory looks at tmpfs as a whole.
	if closes, err := proc.ListenForCloses(config.Owner); err == nil {
		config.Closes = closes
	}
	return inventory.New(config, agents)
}
