package state

import (
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

const (
	// lastingLife is how long an agent must run to have come back, and not merely exited again.
	lastingLife = record.Millis(500)
	// shortestWorker is the life from which a child that is not most of its agent is a worker, and no helper.
	shortestWorker = record.Millis(10_000)
)

// Recycling sums up the deliberate ends of an agent that allows restarts. It is zero for any other.
type Recycling struct {
	// Ends counts those of its first process. Killed and Unknown are those by SIGKILL, and of unknown kind.
	Ends, Killed, Unknown int
	// Workers counts those of the processes that a supervisor inside it replaces.
	Workers int
	// LastEnd is when the latest of either was.
	LastEnd record.Millis

	// Down is set from an end until it is back, and DownSince is that end.
	Down      bool
	DownSince record.Millis
	// Lasted is set once a life has reached lastingLife. BriefEnds counts the ends since one last did.
	Lasted    bool
	BriefEnds int
	// LongestAway is the longest time between two lives that lasted, and LongestDown that between any two.
	LongestAway, LongestDown record.Millis

	// began is the start of its latest life, and awaySince the end of the last that lasted.
	began, awaySince record.Millis
	lasting          bool
	downBefore       record.Millis
}

// IsDeliberate reports whether an event is an end that the agent's scenario allows. Only
// an agent that allows restarts has an End. gpusoak sends no SIGKILL to one that it launched.
func IsDeliberate(event *record.Event) bool {
	end := event.End
	if event.Kind != record.AgentExited || end == nil {
		return false
	}
	if end.Exit == nil {
		return !end.Launched
	}
	return end.Exit.InOrder() || end.Exit.WasKilled() && !end.Launched
}

// Downtime is how long the agent has been between lives, in all.
func (r Recycling) Downtime(now record.Millis) record.Millis {
	if r.Down {
		return r.downBefore + now - r.DownSince
	}
	return r.downBefore
}

func (r *Recycling) begin(now record.Millis) {
	if r.Down {
		r.LongestDown = max(r.LongestDown, now-r.DownSince)
	}
	r.downBefore = r.Downtime(now)
	r.Down = false
	r.began = now
	r.lasting = false
}

// aliveAt takes a time at which the latest life is known to have gone on.
func (r *Recycling) aliveAt(now record.Millis) {
	if r.Down || r.lasting || now-r.began < lastingLife {
		return
	}
	r.lasting = true
	r.Lasted = true
	r.BriefEnds = 0
	r.LongestAway = max(r.LongestAway, r.began-r.awaySince)
}

func (r *Recycling) end(now record.Millis, end *record.AgentEnd) {
	// The end of an attached agent is noticed up to a sample late.
	if end.Launched {
		r.aliveAt(now)
	}
	if r.lasting {
		r.awaySince = now
	} else {
		r.BriefEnds++
	}
	r.Ends++
	if end.Exit == nil {
		r.Unknown++
	} else if end.Exit.WasKilled() {
		r.Killed++
	}
	r.LastEnd = now
	r.Down = true
	r.DownSince = now
}

// addRecyclingEvent is for an agent that allows restarts.
func (a *Agent) addRecyclingEvent(now record.Millis, event *record.Event) {
	recycling := &a.status.Recycling
	switch {
	case event.Kind == record.AgentStarted:
		// The gap of a resumed run is none of the agent's doing.
		if recycling.lasting && !recycling.Down {
			recycling.awaySince = now
		}
		recycling.begin(now)
	case event.Kind == record.AgentRestarted:
		recycling.begin(now)
	case IsDeliberate(event):
		recycling.end(now, event.End)
	}
}

// IsMeantEnd reports whether one of the agent's processes was asked to end or, where restarts
// are allowed, ended in order.
func (a *Agent) IsMeantEnd(exit record.Exit) bool {
	return exit.WasAskedToEnd() || a.described.AllowRestarts && exit.InOrder()
}

// isRecycledWorker reports whether a process below the first was ended on purpose, in
// an agent that allows restarts. What it had gained is then a leak, even if it exited with 0.
func (a *Agent) isRecycledWorker(ending Ending) bool {
	inOrder := !ending.Exec && (ending.Exit == nil || ending.Exit.InOrder())
	isWorker := ending.Lived >= shortestWorker || ending.Main && ending.Lived >= SettledLife
	return a.described.AllowRestarts && inOrder && isWorker
}
