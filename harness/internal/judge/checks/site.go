package checks

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/series"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

const (
	// mostNamed is how many places of growth a sentence lists.
	mostNamed = 4
	// leastShare of the largest growth is what a place needs to be listed.
	leastShare = 0.1
)

// site says where an agent grew, from the first and last close looks of its
// longest life.
type site struct {
	life          int
	current, best looks
}

type looks struct {
	from, to                                           record.Millis
	mappings, descriptors, families, labels, functions change
	memoryBy, descriptorsBy, threadsBy, commands       change
}

// change is one kind of share at its first and latest look.
type change struct{ early, late []record.Share }

func (c *change) take(shares []record.Share) {
	switch {
	case shares == nil:
	case c.early == nil:
		c.early = shares
	default:
		c.late = shares
	}
}

func (s *site) take(now record.Millis, resumes int, a *agent, d *record.Detail) {
	if life := len(a.restarts) + resumes; s.life != life || s.current.to == 0 {
		s.life, s.current = life, looks{from: now}
	}
	l := &s.current
	l.to = now
	l.mappings.take(d.Mappings)
	l.descriptors.take(d.Descriptors)
	l.families.take(d.Families)
	l.labels.take(d.Labels)
	l.functions.take(d.Functions)
	byProcess := func(amount func(*member) int64) []record.Share {
		shares := []record.Share{}
		for _, m := range a.members {
			shares = append(shares, record.Share{Name: fmt.Sprintf("PID %d (%s)", m.PID, brief(m.Command)), Amount: amount(m)})
		}
		return shares
	}
	l.memoryBy.take(byProcess((*member).bytes))
	l.descriptorsBy.take(byProcess(func(m *member) int64 { return m.reading[record.Descriptors] }))
	l.threadsBy.take(byProcess(func(m *member) int64 { return m.reading[record.Threads] }))
	children := []record.Share{}
	for _, m := range a.members {
		children = append(children, record.Share{Name: brief(m.Command), Amount: 1})
	}
	l.commands.take(children)
	if l.to-l.from >= s.best.to-s.best.from {
		s.best = *l
	}
}

func brief(command string) string {
	const longest = 60
	if runes := []rune(command); len(runes) > longest {
		return string(runes[:longest]) + "…"
	}
	return command
}

// growth lists what grew, the most first.
func (c change) growth() []record.Share {
	sums := map[string]int64{}
	for _, share := range c.late {
		sums[share.Name] += share.Amount
	}
	for _, share := range c.early {
		sums[share.Name] -= share.Amount
	}
	var grown []record.Share
	for name, amount := range sums {
		if amount > 0 {
			grown = append(grown, record.Share{Name: name, Amount: amount})
		}
	}
	return largest(grown)
}

func largest(shares []record.Share) []record.Share {
	slices.SortFunc(shares, func(a, b record.Share) int {
		return cmp.Or(cmp.Compare(b.Amount, a.Amount), cmp.Compare(a.Name, b.Name))
	})
	if len(shares) == 0 {
		return nil
	}
	least := leastShare * float64(shares[0].Amount)
	return slices.DeleteFunc(shares, func(s record.Share) bool { return s.Amount <= 0 || float64(s.Amount) < least })
}

// locate says where a leaking metric grew, a sentence for each way of looking.
func (c *leakCheck) locate(a *agent, metric result.Metric) []string {
	var l looks
	if s := c.sites[a.index]; s != nil {
		l = s.best
	}
	var said []string
	say := func(lead string, unit result.Metric, grown []record.Share, most int) {
		var parts []string
		for _, share := range grown {
			parts = append(parts, fmt.Sprintf("%s +%s", share.Name, unit.Format(float64(share.Amount))))
		}
		if len(parts) > 0 {
			said = append(said, lead+": "+words.Some(parts, most)+".")
		}
	}
	sayProcess := func(by change) {
		if len(by.late) > 1 {
			say("The processes that grew", metric, by.growth(), mostNamed)
		}
	}
	switch metric {
	case result.Memory:
		sayProcess(l.memoryBy)
		grown := l.mappings.growth()
		if grown == nil {
			grown = c.residentGrowth(a)
		}
		say("Where it grew", metric, grown, mostNamed)
		said = append(said, c.heapAgainstNative(a)...)
		say("The functions whose Go heap grew most (the profiles are in "+record.ProfileDir+"/)", metric, l.functions.growth(), mostNamed)
	case result.Descriptors:
		sayProcess(l.descriptorsBy)
		say("The kinds that grew", metric, l.descriptors.growth(), mostNamed)
	case result.Threads:
		sayProcess(l.threadsBy)
	case result.Children:
		say("The commands that multiplied", metric, l.commands.growth(), mostNamed)
		if a.zombies > 0 {
			said = append(said, fmt.Sprintf("At the end it had %s that it had not reaped.", words.Count(a.zombies, "zombie")))
		}
	case result.SeriesCount:
		say("The metric families that grew", metric, l.families.growth(), 3*mostNamed)
		say("The labels that gained values", metric, l.labels.growth(), mostNamed)
	}
	return said
}

// residentGrowth is the coarse split that is known even when mappings are not.
func (c *leakCheck) residentGrowth(a *agent) []record.Share {
	rise := func(name string, s *series.Buffer) record.Share {
		return record.Share{Name: name, Amount: int64(s.Rise(c.warmed.Hours()))}
	}
	return largest([]record.Share{rise("anonymous memory", &a.anonymous), rise("mapped files", &a.file), rise("shared memory", &a.shared), rise("swap", &a.swap)})
}

func (c *leakCheck) heapAgainstNative(a *agent) []string {
	since := c.warmed.Hours()
	total, heap := a.memory.Rise(since), a.heap.Rise(since)
	if a.heap.Count() == 0 || total <= 0 {
		return nil
	}
	// The collector keeps about as much again as the heap in use, so a heap
	// leak may show as only half of the growth.
	where := "native memory, outside the Go heap"
	if heap >= total/3 {
		where = "the Go heap"
	} else if a.runtime.Rise(since) >= total/2 {
		where = "the Go runtime's other memory, such as goroutine stacks"
	}
	return []string{fmt.Sprintf("The growth is in %s: by the agent's own gauge its heap rose by %s, while its memory rose by %s.", where, words.Bytes(max(0, heap)), words.Bytes(total))}
}
