package watch

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/polling"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
	"github.com/gpusoak/gpusoak/harness/internal/words"
)

const (
	// eagerTime is how long an agent is searched for the driver at every sample. Then it is once in lateSearchEvery.
	eagerTime       = 2 * time.Minute
	lateSearchEvery = 10 * time.Second
	// searchTimeout is for all the processes of one agent.
	searchTimeout = 200 * time.Millisecond
	// chaseEvery is the mean time between looks for children that end within a sample, as in a shell loop.
	chaseEvery = 10 * time.Millisecond
	// youngChild is how long such a child is searched at each look, as it loads its libraries.
	youngChild = time.Second
	// periodEvery spaces the estimates of an agent's period.
	periodEvery = 2 * time.Second
)

// driverUse is what has been seen of one agent's use of the driver. Only the goroutine of WatchDriverUse uses it.
type driverUse struct {
	agent *agent
	// file is the part of the driver that it was first seen with, at foundAt.
	file       string
	foundAt    time.Time
	searchedAt time.Time
	reported   bool

	cpuNanos map[int]int64 // by the process's ID in the record
	cpu      polling.CPU
	period   record.Millis // as last recorded
}

// WatchDriverUse records, until ctx ends, whether each agent uses the GPU's driver and how often it
// wakes. An agent uses it if it still does work the settling time after it has loaded it.
// It gives an event for each that never did, which is true only of a run that reached its end.
func (w *Watcher) WatchDriverUse(ctx context.Context, settling time.Duration) (unused []record.Event) {
	if len(w.agents) == 0 {
		return nil
	}
	uses := make([]*driverUse, len(w.agents))
	for i, a := range w.agents {
		uses[i] = &driverUse{agent: a}
	}
	began := time.Now()
	chaser := childChaser{watcher: w, table: w.edges.Proc.NewTable(), uses: uses}
	estimatedAt := began
	ticker := time.NewTicker(w.config.Sample)
	defer ticker.Stop()
	for chaser.chaseUntil(ctx, ticker.C, time.Since(began) < eagerTime) {
		estimate := time.Since(estimatedAt) >= periodEvery
		if estimate {
			estimatedAt = time.Now()
		}
		for i, tree := range w.liveTrees() {
			use := uses[i]
			used := use.addCPU(tree, time.Since(began))
			if use.file == "" && (time.Since(began) < eagerTime || time.Since(use.searchedAt) >= lateSearchEvery) {
				w.searchTree(use, tree)
			}
			if use.file != "" && !use.reported && used > 0 && time.Since(use.foundAt) >= settling {
				use.reported = true
				w.event(record.AgentUsesDriver, use.agent, "uses "+use.file)
			}
			if estimate && use.file != "" {
				w.recordPeriod(use)
			}
		}
	}
	for _, use := range uses {
		if !use.reported {
			unused = append(unused, use.describeNoUse())
		}
	}
	return unused
}

func (u *driverUse) describeNoUse() record.Event {
	text := "was not seen with the driver's libraries or device files"
	if u.file != "" {
		text = "did no work once it had loaded " + u.file
	}
	return record.Event{Kind: record.AgentIgnoresDriver, Subject: u.agent.name, Text: text}
}

// addCPU gives the CPU time that the tree has used since the sample before.
func (u *driverUse) addCPU(tree []liveProcess, at time.Duration) (used time.Duration) {
	clocks := make(map[int]int64, len(tree))
	for _, process := range tree {
		before, known := u.cpuNanos[process.id]
		if process.cpuNanos == proc.Unknown {
			if known {
				clocks[process.id] = before
			}
			continue
		}
		clocks[process.id] = process.cpuNanos
		// What an agent had used when it was first seen, it used before the run.
		if known || len(u.cpuNanos) > 0 {
			used += time.Duration(process.cpuNanos - before)
		}
	}
	u.cpuNanos = clocks
	u.cpu.Add(record.MillisOf(at), used)
	return used
}

// recordPeriod leaves out a change of under a quarter, which is jitter.
func (w *Watcher) recordPeriod(use *driverUse) {
	period := use.cpu.Period(record.MillisOf(w.config.Sample))
	if period < polling.Slow {
		period = 0
	}
	if 4*max(period-use.period, use.period-period) <= use.period {
		return
	}
	use.period = period
	text := "no longer uses the CPU in even bursts"
	if period > 0 {
		text = "uses the CPU in bursts, about every " + words.Seconds(period.Seconds())
	}
	event := record.Event{Kind: record.AgentWakes, Subject: use.agent.name, Text: text, Away: period}
	w.record.Append(record.Row{Event: &event})
}

func (w *Watcher) searchTree(use *driverUse, tree []liveProcess) {
	use.searchedAt = time.Now()
	deadline := use.searchedAt.Add(searchTimeout)
	for _, process := range tree {
		if use.file != "" || time.Now().After(deadline) {
			return
		}
		w.searchProcess(use, process.stat, deadline)
	}
}

// searchProcess finds nothing in a process that cannot be read. Unreadable says so at the start.
func (w *Watcher) searchProcess(use *driverUse, stat proc.Stat, deadline time.Time) {
	note := func(text string) {
		if use.file == "" {
			use.file = record.DriverFile(text)
		}
	}
	if stat.Name == record.DriverTool {
		use.file = record.DriverTool
	} else if maps, err := w.edges.Proc.File(stat.PID, "maps"); err == nil {
		for lines := bufio.NewScanner(maps); use.file == "" && lines.Scan(); {
			note(lines.Text())
		}
		maps.Close()
	}
	if use.file == "" {
		_ = w.edges.Proc.Descriptors(stat.PID, deadline, note)
	}
	use.foundAt = time.Now()
}

// childChaser searches the children of agents that are too short-lived for the samples to find.
type childChaser struct {
	watcher *Watcher
	table   Table
	uses    []*driverUse
	young   map[int]youngProcess // by PID
}

type youngProcess struct {
	use    *driverUse
	seenAt time.Time
}

// chaseUntil waits for the next sample, and reports false if ctx ended first.
func (c *childChaser) chaseUntil(ctx context.Context, sample <-chan time.Time, eager bool) bool {
	for {
		var again <-chan time.Time
		if eager && c.anyUnfound() {
			// An even pace could keep missing a loop that has one too.
			again = time.After(chaseEvery/2 + rand.N(chaseEvery))
		}
		select {
		case <-ctx.Done():
			return false
		case <-sample:
			return true
		case <-again:
			c.chase()
		}
	}
}

func (c *childChaser) anyUnfound() bool {
	for _, use := range c.uses {
		if use.file == "" {
			return true
		}
	}
	return false
}

func (c *childChaser) chase() {
	if c.young == nil {
		c.young = map[int]youngProcess{}
	}
	found, _ := c.table.New() // the samples report a failure
	proc.Adopt(found, func(stat proc.Stat) bool {
		use := c.useOf(stat.Parent)
		if use != nil {
			c.young[stat.PID] = youngProcess{use: use, seenAt: time.Now()}
		}
		return use != nil
	})
	for pid, child := range c.young {
		stat, err := c.watcher.edges.Proc.Stat(pid)
		if err != nil || child.use.file != "" || time.Since(child.seenAt) > youngChild {
			delete(c.young, pid)
			continue
		}
		c.watcher.searchProcess(child.use, stat, time.Now().Add(chaseEvery))
	}
}

// useOf is nil for a process that belongs to no agent.
func (c *childChaser) useOf(pid int) *driverUse {
	if child, known := c.young[pid]; known {
		return child.use
	}
	w := c.watcher
	w.mu.Lock()
	defer w.mu.Unlock()
	if m := w.members[pid]; m != nil {
		return c.uses[m.agent.index]
	}
	return nil
}

// Unreadable names each agent whose files under /proc are closed to this user, with the cause.
func (w *Watcher) Unreadable() []string {
	var lines []string
	for i, tree := range w.liveTrees() {
		for _, process := range tree {
			if !process.isRoot {
				continue
			}
			maps, err := w.edges.Proc.File(process.stat.PID, "maps")
			if err == nil {
				maps.Close()
			} else if !errors.Is(err, proc.ErrGone) {
				lines = append(lines, fmt.Sprintf("%s (%v)", w.agents[i].name, err))
			}
		}
	}
	return lines
}
