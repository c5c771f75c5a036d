package checks

import (
	"fmt"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

const (
	// A pause in sampling is a gap from this many intervals, and this long, on:
	// a busy node delays a sample by less.
	gapIntervals = 5
	shortestGap  = record.Millis(3000)
	// slowestStart is how long the first sample may take, as a container has to start for it.
	slowestStart = record.Millis(15_000)
	// gapShare of a run in gaps is serious; one stall in a night is far less.
	gapShare = 0.1
	// slowestPoll is the longest that an observer waits between polls.
	slowestPoll = record.Millis(2000)
)

// coverage is how much of the run was seen.
type coverage struct {
	ticks   gaps
	polls   map[string]gaps // by vantage
	damaged bool
}

type gaps struct {
	interval             record.Millis
	last, longest, total record.Millis
	count                int
	going                bool // it has had a sample in this segment
}

func longestPause(interval record.Millis) record.Millis {
	return max(gapIntervals*interval, shortestGap)
}

func (c *coverage) take(row *record.Row, sample record.Millis) {
	switch {
	case row.Tick != nil:
		c.ticks = c.ticks.after(row.T, sample)
	case row.Poll != nil:
		c.polls[row.Poll.Vantage] = c.polls[row.Poll.Vantage].after(row.T, min(sample, slowestPoll))
	case row.Is(record.Damage):
		c.damaged = true
	case row.Is(record.Resumed):
		c.ticks.going = false
		for vantage, g := range c.polls {
			g.going = false
			c.polls[vantage] = g
		}
	}
}

func (g gaps) after(now, interval record.Millis) gaps {
	if pause := now - g.last; pause > longestPause(interval) && (g.going || pause > slowestStart) {
		g.longest, g.total = max(g.longest, pause), g.total+pause
	}
	g.last, g.interval, g.count, g.going = now, interval, g.count+1, true
	return g
}

// lack is empty unless a serious part of a run of this length went unseen.
func (g gaps) lack(what string, length record.Millis) problem {
	if g.count == 0 {
		return problem{"there are no " + what, "See the run's events for the cause."}
	}
	if g = g.after(length, g.interval); float64(g.total) <= gapShare*float64(length) {
		return problem{}
	}
	return problem{
		fmt.Sprintf("%s are missing for %s of the run's %s (the longest gap is %s)", what, words.Seconds(g.total.Seconds()), words.Seconds(length.Seconds()), words.Seconds(g.longest.Seconds())),
		"See the run's events; or the node was overloaded, or gpusoak was stopped.",
	}
}

// polledThroughout withholds a pass for which a vantage was not polled for most of the run.
func (k *knowledge) polledThroughout(vantage string, f result.Finding) result.Finding {
	if lack := k.polls[vantage].lack("polls of NVML at the "+vantage+" vantage", k.now); f.Verdict == result.Pass && lack.what != "" {
		withhold(&f, lack.what, lack.next)
	}
	return f
}

// sampledToTheEnd withholds a pass whose samples stopped well before the run did.
func (k *knowledge) sampledToTheEnd(latest record.Millis, f *result.Finding) {
	if rest := k.now - latest; f.Verdict == result.Pass && rest > longestPause(k.Header.Sample) && float64(rest) > gapShare*float64(k.now) {
		withhold(f, fmt.Sprintf("its samples end after %s of the run's %s", words.Seconds(latest.Seconds()), words.Seconds(k.now.Seconds())), "See the run's events for the cause.")
	}
}

// truncated reports whether the rows stop well short of the end marker, as when
// the last segments were lost, which the reader cannot know.
func (k *knowledge) truncated() bool {
	if k.End == nil {
		return false
	}
	length := min(k.Header.Planned, k.End.At)
	return length-k.now > longestPause(k.Header.Sample) && float64(length-k.now) > gapShare*float64(length)
}

// polledAtTheEnd withholds a pass about how the run left the GPU, unless the
// last poll that could be judged was of the run's last stage, or nearly.
func (k *knowledge) polledAtTheEnd(latest record.Millis, f *result.Finding) {
	if f.Verdict == result.Pass && latest+shortestGap < k.began {
		withhold(f, "the last poll of NVML came "+words.Seconds((k.now-latest).Seconds())+" before the run's end", "See the run's events for the cause.")
	}
}
