package sites

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

// Site is a place that grows, or that filled and stopped.
type Site struct {
	Place
	Shape Shape
	// Stack is that of the place's stacks which grew most.
	Stack []record.Frame
	// Bytes is its floor at the end.
	Bytes float64
	// Hours and Values are its live bytes at each reading.
	Hours, Values []float64

	// InWarmUp is set for one that gained nothing after the warm-up.
	InWarmUp bool

	// The rest is for a site that grows.

	// PerHour is by the run's clock.
	PerHour fit.Interval
	// GrewHours and GrewPolls are over how long it has grown.
	GrewHours, GrewPolls float64
	// Repeats is how many it grew in, and AllRepeats how many there were. Both are zero in a run without.
	Repeats, AllRepeats int
	// EarlyLive is nil if that is not known.
	EarlyLive *float64
	// Named are the triggers that drive it. Candidates are given instead if they cannot be separated.
	Named, Candidates []trend.Cost
	// Partners are other places that grow the same buffer in turn. The figures are for them all.
	Partners []Place
	// PerCall is its growth for each call of the NVML function that it is in, or zero.
	PerCall float64
}

// Add adds what another process holds at the same place. The chart and the stack stay this one's.
func (s *Site) Add(other Site) {
	s.Bytes += other.Bytes
	before := s.PerHour.Value
	s.PerHour = s.PerHour.Plus(other.PerHour)
	if before > 0 {
		s.scaleCosts(s.PerHour.Value/before, func(trend.Cost) bool { return true })
		s.PerCall *= s.PerHour.Value / before
	}
}

// InAgentHours turns the run's time into that of an agent that ran so many times fast.
func (s *Site) InAgentHours(speed float64) {
	s.PerHour = s.PerHour.Times(1 / speed)
	s.GrewHours *= speed
	s.scaleCosts(1/speed, func(cost trend.Cost) bool { return cost.Trigger == catalog.Time })
}

func (s *Site) scaleCosts(factor float64, applies func(trend.Cost) bool) {
	for _, costs := range []*[]trend.Cost{&s.Named, &s.Candidates} {
		*costs = slices.Clone(*costs)
		for i, cost := range *costs {
			if applies(cost) {
				(*costs)[i].PerEvent = cost.PerEvent.Times(factor)
			}
		}
	}
}

// Outcome is the judgement of one heap.
type Outcome struct {
	// Sites has those that grow or have filled, in a fixed order.
	Sites []Site
	// Stacks counts all that were judged.
	Stacks   int
	Readings int
	// From and To are the hours of the first and last reading that were judged, and Polls those between them.
	From, To, Polls float64
	// LastPolls are those of the last window.
	LastPolls float64
	// RulesOut is the most by which a site can have grown in an hour of the run's clock, in the last half.
	RulesOut float64
	// Swinging has the sites that the bound is not for, in no order.
	Swinging []Swing
}

// Swing is a site that is seldom at its floor. Hides is the growth in an hour that would not show in it.
type Swing struct {
	Place
	Hides float64
}

// Judge reports false if the heap has too few readings. PollCall is the NVML function that counts polls, or empty.
func Judge(h *Heap, pollCall string) (Outcome, bool) {
	s, enough := newSpan(h)
	if !enough {
		return Outcome{}, false
	}
	end := h.readings[len(h.readings)-1]
	o := Outcome{
		Stacks:    len(h.changes),
		Readings:  len(h.readings) - s.first,
		From:      h.readings[s.first].At.Hours(),
		To:        end.At.Hours(),
		Polls:     end.Polls[pollCall] - h.readings[s.first].Polls[pollCall],
		LastPolls: end.Polls[pollCall] - h.readings[s.bounds[len(s.bounds)-2]].Polls[pollCall],
	}
	var changing []*record.Site
	byPlace := map[Place][]*record.Site{}
	for _, site := range slices.SortedFunc(maps.Keys(h.changes), func(a, b *record.Site) int { return a.ID - b.ID }) {
		// Most sites allocate once, as the program starts.
		if history := h.changes[site]; len(history) > 1 || history[0].reading > 0 {
			changing = append(changing, site)
			byPlace[placeOf(site)] = append(byPlace[placeOf(site)], site)
		}
	}
	half := s.at(0.5)
	lateGain := float64(LeastGain)
	for place, stacks := range byPlace {
		g, stack := judgePlace(s, stacks)
		if noise := noiseFactor * g.noiseSince(s.first); noise > LeastGain && !g.shape.Grows() {
			o.Swinging = append(o.Swinging, Swing{Place: place, Hides: noise / s.length() * fit.SecondsPerHour})
		} else if gain := g.gainSince(half); gain > g.swingSince(s.first) {
			lateGain = max(lateGain, gain)
		}
		if g.shape != Level {
			o.Sites = append(o.Sites, describe(place, stack, g, pollCall))
		}
	}
	o.RulesOut = lateGain / max(s.seconds(s.last)-s.seconds(half), s.length()/windows) * fit.SecondsPerHour
	o.Sites = judgeHandovers(s, changing, o.Sites, pollCall)
	slices.SortFunc(o.Sites, func(a, b Site) int { return comparePlaces(a.Place, b.Place) })
	return o, true
}

// judgePlace judges a place's stacks together, since a leak may be spread over them, and
// each by itself, since another's garbage may hide one. It also gives the stack that gained most.
func judgePlace(s span, stacks []*record.Site) (growth, *record.Site) {
	var histories, leaking [][]change
	var worst growth
	var main *record.Site
	for _, stack := range stacks {
		history := s.heap.changes[stack]
		histories = append(histories, history)
		alone := judgeCurve(newCurve(s, history))
		if alone.shape.IsLeak() {
			leaking = append(leaking, history)
		}
		if main == nil || isWorse(alone, worst) {
			worst = alone
			main = stack
		}
	}
	if len(stacks) == 1 {
		return worst, main
	}
	together := judgeCurve(newCurve(s, histories...))
	// What one stack gains, another may give up: a table that start-up filled, and polls now replace.
	const movedParts = 4
	gain := worst.gainSince(worst.from)
	onlyMoved := movedParts*together.gainSince(worst.from) < gain && noiseFactor*together.noiseSince(worst.from) < gain
	if together.shape.IsLeak() || !isWorse(worst, together) || !worst.shape.Grows() || onlyMoved {
		return together, main
	}
	if sum := judgeCurve(newCurve(s, leaking...)); sum.shape.IsLeak() {
		return sum, main
	}
	return worst, main
}

func isWorse(a, b growth) bool {
	return cmp.Or(cmp.Compare(a.shape.Rank(), b.shape.Rank()), cmp.Compare(a.gainSince(0), b.gainSince(0))) > 0
}

func describe(place Place, stack *record.Site, g growth, pollCall string) Site {
	readings := g.heap.readings
	site := Site{Place: place, Shape: g.shape, Stack: stack.Stack, Bytes: g.floor[g.last], Values: g.bytes}
	for _, r := range readings {
		site.Hours = append(site.Hours, r.At.Hours())
	}
	if !g.shape.Grows() {
		site.InWarmUp = g.gainSince(g.first) < LeastGain
		return site
	}
	from := readings[g.from]
	end := readings[len(readings)-1]
	site.PerHour = g.perSecond.Times(fit.SecondsPerHour)
	site.GrewHours = (end.At - from.At).Hours()
	site.GrewPolls = end.Polls[pollCall] - from.Polls[pollCall]
	if share, known := g.survival(); known {
		site.EarlyLive = &share
	}
	if g.repeats > 0 && g.shape == Steady {
		site.AllRepeats = g.repeats
		site.Repeats = g.repeats - slices.Index(g.bounds, g.from)*g.repeats/(len(g.bounds)-1)
	}
	if calls := end.Calls[place.Call] - from.Calls[place.Call]; calls > 0 {
		site.PerCall = site.PerHour.Value * site.GrewHours / calls
	}
	if g.shape.IsLeak() {
		site.Named, site.Candidates = findTriggers(g, pollCall, place.Call != "")
	}
	return site
}
