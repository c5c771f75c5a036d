package state

import (
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

const (
	// A pause in sampling is a gap once it is longer than gapIntervals intervals
	// and than ShortestGap. A busy node delays a sample by less.
	gapIntervals = 5
	// ShortestGap is the longest pause that is never a gap, however short the interval.
	ShortestGap = record.Millis(3000)
	// slowestStart is how long the first sample may take, as a container has to start for it.
	slowestStart = record.Millis(15_000)
	// slowestPoll is the longest that an observer waits between polls.
	slowestPoll = record.Millis(2000)
	// SeriousShare is the share of a run that may go unseen. One stall in a night is far less.
	SeriousShare = 0.1
	// A whole record has a row within lastRowIntervals sample intervals of its planned end.
	lastRowIntervals = 2
	// slowestTeardown is the longest from a whole record's last row to its end marker. Agents
	// and then jobs have 25 s each to stop, and a Docker engine may be slow to remove them.
	slowestTeardown = record.Millis(120_000)
)

// coverage is how much of the run was seen.
type coverage struct {
	ticks   Gaps
	polls   map[string]Gaps // by vantage
	damaged bool
}

// Gaps sums up the pauses in one kind of sampling.
type Gaps struct {
	// Samples is how many were taken.
	Samples int
	// Longest and Total are of the pauses that were long enough to be gaps.
	Longest, Total record.Millis

	interval, latest record.Millis
	// started is set once there has been a sample since the run started or was resumed.
	started bool
}

// TickGaps gives the gaps in the samples of the agents, up to now.
func (r *Run) TickGaps() Gaps { return gapsUntil(r.coverage.ticks, r.Now()) }

// PollGaps gives the gaps in the polls of NVML from a vantage, up to now.
func (r *Run) PollGaps(vantage string) Gaps { return gapsUntil(r.coverage.polls[vantage], r.Now()) }

// Damaged reports whether some rows could not be read.
func (r *Run) Damaged() bool { return r.coverage.damaged }

// Truncated reports whether the rows stop short of an end marker that does not count
// them, as when the last segments are lost. Where it does, the reader reports the loss as damage.
func (r *Run) Truncated() bool {
	end, ended := r.End()
	if !ended || end.Rows > 0 {
		return false
	}
	header := &r.options.Header
	shortOfPlan := min(header.Planned, end.At) - r.Now()
	return shortOfPlan > lastRowIntervals*header.Sample || end.At-r.Now() > slowestTeardown
}

// EndedEarly reports whether samples that stop at a time leave a serious part of the run unseen.
func (r *Run) EndedEarly(latest record.Millis) bool {
	missing := r.Now() - latest
	return missing > longestPause(r.options.Header.Sample) && float64(missing) > SeriousShare*float64(r.Now())
}

func longestPause(interval record.Millis) record.Millis {
	return max(gapIntervals*interval, ShortestGap)
}

func (c *coverage) addPoll(now record.Millis, vantage string, interval record.Millis) {
	gaps := c.polls[vantage]
	gaps.add(now, min(interval, slowestPoll))
	c.polls[vantage] = gaps
}

func (c *coverage) resume() {
	c.ticks.started = false
	for vantage, gaps := range c.polls {
		gaps.started = false
		c.polls[vantage] = gaps
	}
}

func (g *Gaps) add(now, interval record.Millis) {
	g.interval = interval
	*g = gapsUntil(*g, now)
	g.latest = now
	g.Samples++
	g.started = true
}

// gapsUntil counts the pause from the latest sample to a time.
func gapsUntil(g Gaps, now record.Millis) Gaps {
	pause := now - g.latest
	stillStarting := !g.started && pause <= slowestStart
	if pause > longestPause(g.interval) && !stillStarting {
		g.Longest = max(g.Longest, pause)
		g.Total += pause
	}
	return g
}
