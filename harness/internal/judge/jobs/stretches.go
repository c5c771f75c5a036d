package jobs

import (
	"math"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/judge/trend"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
)

// ending is how a stretch gives way to the next.
type ending int

const (
	endsWithLog ending = iota
	endsInRise
	endsInFall
)

// stretch is the samples from one index up to another: a job, a phase of one, or idle time.
type stretch struct {
	from, to int
	// steady leaves out its loading, its spikes and its dips.
	steady fit.Points
	low    float64
	high   float64
	ending ending
	idle   bool
	// restarted is set when the log says that a new process begins with it.
	restarted bool
	// teeth counts those of a sawtooth, and is otherwise zero.
	teeth int
}

// newStretch shares the samples' arrays, but leaves no room to append to them.
func newStretch(samples fit.Points, from, to int) stretch {
	steady := fit.Points{T: samples.T[from:to:to], Y: samples.Y[from:to:to]}
	return stretch{from: from, to: to, steady: steady, low: steady.Min(), high: slices.Max(steady.Y)}
}

func (s stretch) count() int    { return s.to - s.from }
func (s stretch) isShort() bool { return s.steady.Len() < trend.FewestSamples }

// cut makes a stretch of the samples between each two edges.
func cut(samples fit.Points, edges []int, restarts []float64) []stretch {
	stretches := make([]stretch, 0, len(edges)+1)
	from := 0
	for _, to := range append(slices.Clip(edges), samples.Len()) {
		s := newStretch(samples, from, to)
		_, s.restarted = slices.BinarySearch(restarts, samples.T[from])
		switch {
		case to == samples.Len():
		case samples.Y[to] > samples.Y[to-1]:
			s.ending = endsInRise
		default:
			s.ending = endsInFall
		}
		stretches = append(stretches, s)
		from = to
	}
	return stretches
}

// isTrough reports whether the stretch at an index is lower than those on each side of it.
func isTrough(stretches []stretch, i int) bool {
	return stretches[i].ending != endsInFall && (i == 0 || stretches[i-1].ending == endsInFall)
}

// markIdle marks the stretches in which the GPU does no work: those that hold little, and either
// far less than the largest job or no more than the lowest, unless they stand above both neighbours.
// Later troughs that stay up are idle too, if they are far under the job before them.
func markIdle(stretches []stretch, samples fit.Points) {
	lowest := samples.Min()
	if lowest > mostIdle {
		return
	}
	little := max(min(mostIdle, idleShare*slices.Max(samples.Y)), lowest+leastJob)
	laterLow := math.Inf(1)
	for i := range slices.Backward(stretches) {
		s := &stretches[i]
		laterLow = min(laterLow, s.low)
		leftBehind := i > 0 && isTrough(stretches, i) && s.low < laterLow+leastJob &&
			s.high <= idleShare*stretches[i-1].high
		isSmallJob := i > 0 && stretches[i-1].ending == endsInRise && s.ending == endsInFall
		s.idle = s.high < little && !isSmallJob || leftBehind
	}
}

// sessions gives each run of stretches that has no idle time or restart in it. An idle stretch is one of its own.
func sessions(stretches []stretch) (all [][]stretch) {
	from := 0
	for i, s := range stretches {
		if i+1 == len(stretches) || s.idle || stretches[i+1].idle || stretches[i+1].restarted {
			all = append(all, stretches[from:i+1])
			from = i + 1
		}
	}
	return all
}

// jobsOf joins the stretches of a session that belong to one job.
func jobsOf(session []stretch, samples fit.Points) []stretch {
	if len(session) == 1 {
		return session
	}
	return joinTeeth(joinEnds(joinRestless(joinResumed(session), samples)), samples)
}

// joinResumed joins a stretch to the one whose level it takes up again after a spike or a dip.
func joinResumed(session []stretch) (joined []stretch) {
	for _, s := range session {
		k := resumedBy(joined, s)
		if k < 0 {
			joined = append(joined, s)
			continue
		}
		earlier := &joined[k]
		earlier.steady.T = append(earlier.steady.T, s.steady.T...)
		earlier.steady.Y = append(earlier.steady.Y, s.steady.Y...)
		earlier.low = min(earlier.low, s.low)
		earlier.high = max(earlier.high, s.high)
		earlier.to = s.to
		earlier.ending = s.ending
		joined = joined[:k+1]
	}
	return joined
}

// resumedBy is the index of the earlier stretch that one takes up again, or -1.
func resumedBy(earlier []stretch, s stretch) int {
	for k := len(earlier) - 2; k >= 0 && s.from-earlier[k].to < trend.FewestSamples; k-- {
		left := fit.Last(earlier[k].steady.Y)
		if math.Abs(s.steady.Y[0]-left) < max(leastJob, resumedShare*left) {
			return k
		}
	}
	return -1
}

// joinRestless makes one job of a long run of short stretches. Its floor can be judged, though it holds no level.
func joinRestless(session []stretch, samples fit.Points) (joined []stretch) {
	for len(session) > 0 {
		short := slices.IndexFunc(session, func(s stretch) bool { return !s.isShort() })
		if short < 0 {
			short = len(session)
		}
		run := session[:max(short, 1)]
		session = session[len(run):]
		if len(run) > 1 && run[len(run)-1].to-run[0].from >= restlessSamples {
			run = []stretch{spanning(run, samples)}
		}
		joined = append(joined, run...)
	}
	return joined
}

// spanning is one stretch with all of the samples of some.
func spanning(run []stretch, samples fit.Points) stretch {
	last := run[len(run)-1]
	s := newStretch(samples, run[0].from, last.to)
	s.ending = last.ending
	return s
}

// joinEnds gives a job the few samples on its way up, and on its way down to idle. They are no jobs of their own.
func joinEnds(session []stretch) (joined []stretch) {
	for _, s := range session {
		last := len(joined) - 1
		switch {
		case last >= 0 && joined[last].isShort() && joined[last].ending == endsInRise:
			s.from = joined[last].from
			joined[last] = s
		case last >= 0 && s.count() <= exitSamples && joined[last].ending == endsInFall && s.ending == endsInFall:
		default:
			joined = append(joined, s)
		}
	}
	return joined
}

// withoutExit leaves out last samples that caught a job giving its memory back.
func (s stretch) withoutExit() fit.Points {
	n := s.steady.Len() - exitSamples
	if s.ending != endsInFall || n < trend.FewestSamples {
		return s.steady
	}
	before := s.steady.Slice(n-trend.FewestSamples/2, n).Min()
	for n < s.steady.Len() && s.steady.Y[n] > before-idleDrift {
		n++
	}
	return s.steady.Slice(0, n)
}
