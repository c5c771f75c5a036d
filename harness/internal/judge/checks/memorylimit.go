package checks

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

func init() { register(catalog.MemoryLimitCheck, newMemoryLimit) }

// memoryLimit checks that the injected limiter grants an allocation under a declared limit and
// refuses one over it. Whether a container's processes share the limit is a subject
// of its own, so that a scenario can accept a limiter that is meant for one process.
type memoryLimit struct {
	run    *state.Run
	phases []*limitPhase // one for each phase with a limit
	// running has each GPU's allocations in the repeat under way, which is one of current.
	running []*limitRepeat
	current *limitPhase
}

type limitPhase struct {
	record.Phase
	// alone is about one process, and shared about two.
	alone, shared limitVerdicts
	// tooSmallToShare is set if two processes were not tried because of the limit's size.
	tooSmallToShare bool
}

func newMemoryLimit(run *state.Run) check { return &memoryLimit{run: run} }

func (c *memoryLimit) observe(row *record.Row, poll *state.Poll) {
	switch {
	case row.Is(record.Resumed):
		c.running = nil // the repeat that was cut off is run again
	case row.Phase != nil:
		c.endRepeat()
		if row.Phase.MemoryLimit > 0 {
			c.beginRepeat(*row.Phase)
		}
	case row.Worker != nil && row.Worker.State == record.Started:
		if repeat := c.repeatOn(row.Worker.GPU); repeat != nil {
			repeat.workers[row.Worker.Trial] = c.run.Worker(row.Worker.ID)
		}
	case fromHost(poll) && poll.TenantGrew():
		if repeat := c.repeatOn(poll.GPU); repeat != nil {
			repeat.tenantGrewAt = cmp.Or(repeat.tenantGrewAt, poll.From)
		}
	}
}

func (c *memoryLimit) repeatOn(gpu string) *limitRepeat {
	at := slices.IndexFunc(c.running, func(r *limitRepeat) bool { return r.gpu.UUID == gpu })
	if at < 0 {
		return nil
	}
	return c.running[at]
}

func (c *memoryLimit) beginRepeat(stage record.Phase) {
	at := slices.IndexFunc(c.phases, func(p *limitPhase) bool { return p.Index == stage.Index })
	if at < 0 {
		at = len(c.phases)
		c.phases = append(c.phases, &limitPhase{Phase: stage})
	}
	c.current = c.phases[at]
	for _, gpu := range c.run.Header().Node.GPUs {
		repeat := &limitRepeat{gpu: gpu, limit: stage.MemoryLimit, workers: map[record.Trial]*state.Worker{}}
		c.running = append(c.running, repeat)
	}
}

func (c *memoryLimit) endRepeat() {
	for _, repeat := range c.running {
		alone := repeat.judgeAlone()
		c.current.alone.add(repeat.gpu, alone)
		switch {
		case alone.verdict != result.Pass:
			// Two processes would only show the same again.
		case repeat.tooSmallToShare():
			c.current.tooSmallToShare = true
		default:
			c.current.shared.add(repeat.gpu, repeat.judgeShared())
		}
	}
	c.running = nil
}

func (c *memoryLimit) report() report {
	c.endRepeat()
	var findings []result.Finding
	for _, p := range c.phases {
		if len(p.alone) > 0 {
			f := p.alone.finding("limit in "+p.Name, p.MemoryLimit)
			if p.tooSmallToShare {
				f.Notes = []string{"The limit is too small to test whether two processes share it."}
			}
			findings = append(findings, f)
		}
		if len(p.shared) > 0 {
			findings = append(findings, p.shared.finding("shared limit in "+p.Name, p.MemoryLimit))
		}
	}
	if len(findings) == 0 {
		noLimit := reason{
			"no phase with a memory limit ran",
			"Give a phase memory_limit, and the limiter under inject.",
		}
		findings = append(findings, nothingJudged(catalog.MemoryLimitCheck, noLimit))
	}
	return report{findings: findings}
}

// limitVerdict is what one repeat showed on one GPU.
type limitVerdict struct {
	gpu     result.GPU
	verdict result.Verdict
	// text completes "the limit of 8 GiB ...", and next is a sentence.
	text, next string
}

// severity is highest for a failure.
func (v limitVerdict) severity() int {
	return slices.Index([]result.Verdict{result.Pass, result.Inconclusive, result.Fail}, v.verdict)
}

// limitVerdicts has the worst verdict of each GPU.
type limitVerdicts []limitVerdict

func (all *limitVerdicts) add(gpu result.GPU, v limitVerdict) {
	v.gpu = gpu
	at := slices.IndexFunc(*all, func(other limitVerdict) bool { return other.gpu.UUID == gpu.UUID })
	if at < 0 {
		*all = append(*all, v)
	} else if v.severity() > (*all)[at].severity() {
		(*all)[at] = v
	}
}

// finding has the verdict of the worst GPU. GPUs that showed the same share a sentence.
func (all *limitVerdicts) finding(subject string, limit int64) result.Finding {
	sorted := slices.SortedStableFunc(slices.Values(*all), func(a, b limitVerdict) int {
		return cmp.Compare(b.severity(), a.severity())
	})
	var sentences []string
	for _, v := range sorted {
		var gpus []string
		for _, other := range sorted {
			if other.text == v.text {
				gpus = append(gpus, nameGPU(other.gpu))
			}
		}
		sentence := fmt.Sprintf("On %s, the limit of %s %s.", words.Some(gpus, len(gpus)), words.Bytes(limit), v.text)
		if !slices.Contains(sentences, sentence) {
			sentences = append(sentences, sentence)
		}
	}
	return result.Finding{
		Check:   catalog.MemoryLimitCheck,
		Subject: subject,
		Verdict: sorted[0].verdict,
		Summary: sentences[0],
		Details: sentences[1:],
		Next:    sorted[0].next,
	}
}
