package trend

import (
	"cmp"
	"math"
	"slices"
)

const (
	// triggerPenalty is the deviance that a further trigger must save: chance
	// saves as much about once in two hundred.
	triggerPenalty = 8
	// rivalMargin is a likelihood ratio of about seven. A model that close to
	// the best cannot be dismissed.
	rivalMargin = 4
	// sureGain is what the best model must save against no growth, beyond its
	// penalty. A run judges about ten series, so each needs a wide margin.
	sureGain = 7
	// mostDrivers leaves four phases something to check the model with.
	mostDrivers = 3
	// namedShare of the growth earns a trigger its name. Less may be another
	// trigger's growth that landed late.
	namedShare = 0.25
	// heldShare of the growth, given back in other phases, means that memory
	// outlives the rests, and a step no longer belongs to its own phase.
	heldShare = 0.3
	// evenEvents is the share of their mean pace that events must keep at the
	// end of a run for the rate there to bound their cost.
	evenEvents = 0.8
	// normalReach is half of a 95% interval, in standard deviations.
	normalReach = 1.96
)

// drivers is what a ledger says about the causes of its growth.
type drivers struct {
	ledger
	quantum float64
	best    model
	sure    bool       // the growth stands clear of the noise
	rivals  triggerSet // not empty when other triggers explain it as well
}

func findDrivers(l ledger, quantum float64) drivers {
	if l.givenBack() > heldShare*max(l.total().growth, 0) {
		l = l.pooled()
	}
	var models []model
	exercised := l.exercised()
	for set := triggerSet(1); set <= exercised; set++ {
		if set&^exercised == 0 && set.size() <= mostDrivers {
			models = append(models, fitModel(l, set, quantum))
		}
	}
	score := func(m model) float64 { return m.deviance + triggerPenalty*float64(m.set.size()) }
	none := fitModel(l, 0, quantum)
	d := drivers{ledger: l, quantum: quantum}
	d.best = slices.MinFunc(append(models, none), func(a, b model) int { return cmp.Compare(score(a), score(b)) })
	d.sure = score(d.best)+sureGain <= score(none)
	main := d.main(d.best)
	for _, m := range models {
		if score(m) <= score(d.best)+rivalMargin && d.main(m)&main == 0 {
			d.rivals |= d.main(m) | main
		}
	}
	if d.best.set == 0 {
		d.rivals = exercised
	}
	return d
}

// recurs reports growth that keeps its pace by the clock or, as a busy node
// delivers uneven load, by the events that clearly drive it.
func (d drivers) recurs() bool {
	if recurs(d.rates()) {
		return true
	}
	paces := make([]float64, len(d.ledger))
	for i, round := range d.pooled() {
		expected := d.best.expected(round[0])
		if expected <= 0 {
			return false
		}
		paces[i] = round[0].growth / expected
	}
	return d.sure && d.rivals == 0 && recurs(paces)
}

// main are the triggers of a model that carry enough of its growth to be named.
func (d drivers) main(m model) (set triggerSet) {
	total := d.total()
	for _, j := range m.set.members() {
		if m.costs[j]*total.events[j] >= namedShare*m.expected(total) {
			set |= only(j)
		}
	}
	return set
}

// suspects are the triggers that may drive the growth.
func (d drivers) suspects() triggerSet {
	if d.rivals != 0 {
		return d.rivals
	}
	return d.main(d.best)
}

// clear takes triggers off the list of rivals, if that leaves any.
func (d *drivers) clear(set triggerSet) {
	left := d.rivals &^ set
	if left == 0 {
		return
	}
	d.rivals = left
	if d.best.set&set != 0 {
		d.best = fitModel(d.ledger, only(left.members()[0]), d.quantum)
	}
	if left.size() == 1 {
		d.rivals = 0
	}
}

// estimates gives each round's estimate of a trigger's cost beside those of
// the best model, as jackknife pseudo-values. It is nil when the rounds cannot
// tell the trigger from the others.
func (d drivers) estimates(j int) []float64 {
	set := d.best.set | only(j)
	whole, ok := solve(d.ledger, set, d.best.precision)
	if !ok {
		return nil
	}
	n := float64(len(d.ledger))
	if n == 1 {
		return []float64{whole[j]}
	}
	estimates := make([]float64, len(d.ledger))
	for i := range d.ledger {
		without, ok := solve(slices.Concat(d.ledger[:i], d.ledger[i+1:]), set, d.best.precision)
		if !ok {
			return nil
		}
		estimates[i] = n*whole[j] - (n-1)*without[j]
	}
	return estimates
}

// costs gives each exercised trigger's cost in a series that grows at this
// rate, as far as it shows. Hidden is the growth that may not.
func (d drivers) costs(perHour Interval, hidden float64, growing bool) (costs [len(triggers)]Interval) {
	total := d.total()
	for _, j := range d.exercised().members() {
		n := total.events[j]
		// No cost is negative, so none exceeds all of the growth.
		all := perHour.times(total.hours() / n)
		if end := d.ledger[len(d.ledger)*2/3:].total(); end.events[j]/end.hours() < evenEvents*n/total.hours() {
			all.High = max(all.High, (total.growth+hidden)/n)
		}
		c := Interval{Value: all.Value, High: all.High}
		estimates := d.estimates(j)
		switch {
		case growing && d.rivals.has(j), estimates == nil && growing && d.suspects().has(j):
			// If it is the cause, it is the cause of it all.
			c = all
		case estimates == nil:
		case growing && d.suspects().has(j):
			// A few rounds can agree by luck, so the noise of all the steps counts too.
			noise := max(d.quantum, normalReach*d.best.noise*math.Sqrt(float64(len(estimates))))
			if c = meanInterval(estimates).widened(noise / n); d.best.set == only(j) && c.Low <= all.Low/2 {
				c = all
			}
		default:
			// Early rounds may hold a warm-up, which widens the interval but
			// should not set the estimate.
			own := meanInterval(estimates)
			late := estimates[len(estimates)/2:]
			c = Interval{sum(late) / float64(len(late)), own.Low, own.High - min(own.Value, 0) + d.givenBack()/n}
			if c.High = max(c.High, c.Value); c.High > all.High || len(estimates) == 1 {
				c.High = all.High
			}
		}
		c.High = max(c.High, 0)
		c.Value = min(max(c.Value, 0), c.High)
		c.Low = min(max(c.Low, 0), c.Value)
		costs[j] = c
	}
	return costs
}
