package checks

import (
	"iter"
	"math"
	"slices"
	"sort"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

// shown is a value that an agent gave from a time on. It is NaN where the agent gave none, or was not read.
type shown struct {
	from  record.Millis
	value float64
}

// track is the history of one of an agent's figures for one GPU.
type track struct {
	// steps has the changes of value.
	steps []shown
	// until is when it was last known.
	until record.Millis
	// firstAt is when it first had a value.
	firstAt  record.Millis
	hasValue bool
}

func (t *track) add(now record.Millis, value float64) {
	t.until = now
	if !t.hasValue && math.IsNaN(value) {
		return
	}
	if !t.hasValue {
		t.hasValue = true
		t.firstAt = now
	} else if last := t.latest(); last == value || math.IsNaN(last) && math.IsNaN(value) {
		return
	}
	t.steps = append(t.steps, shown{from: now, value: value})
}

func (t *track) latest() float64 { return t.at(t.until).value }

// least is infinite if it has no value.
func (t *track) least() float64 {
	least := math.Inf(1)
	for _, step := range t.steps {
		if step.value < least {
			least = step.value
		}
	}
	return least
}

// keepLatest forgets the history.
func (t *track) keepLatest() { t.steps = slices.Delete(t.steps, 0, max(0, len(t.steps)-1)) }

// indexAt is -1 before the first step.
func (t *track) indexAt(at record.Millis) int {
	return sort.Search(len(t.steps), func(i int) bool { return t.steps[i].from > at }) - 1
}

// at gives the step that was in force at a time.
func (t *track) at(at record.Millis) shown {
	if i := t.indexAt(at); i >= 0 && at <= t.until {
		return t.steps[i]
	}
	return shown{from: at, value: math.NaN()}
}

// lastValue gives the latest that it had by a time, or NaN.
func (t *track) lastValue(at record.Millis) float64 {
	for _, step := range slices.Backward(t.steps[:t.indexAt(at)+1]) {
		if !math.IsNaN(step.value) {
			return step.value
		}
	}
	return math.NaN()
}

// between yields the steps in force from one time to another, each with how much of that time it lasted.
func (t *track) between(from, to record.Millis) iter.Seq2[shown, record.Millis] {
	to = min(to, t.until)
	return func(yield func(shown, record.Millis) bool) {
		for i := max(0, t.indexAt(from)); from <= to && i < len(t.steps) && t.steps[i].from <= to; i++ {
			end := to
			if i+1 < len(t.steps) {
				end = min(to, t.steps[i+1].from)
			}
			if !yield(t.steps[i], end-max(from, t.steps[i].from)) {
				return
			}
		}
	}
}

// readThroughout reports whether it had a value at all times from one to another.
func (t *track) readThroughout(from, to record.Millis) bool {
	for step := range t.between(from, to) {
		if math.IsNaN(step.value) {
			return false
		}
	}
	return to <= t.until
}

// shortGap is a short time between two changes of value, or zero if there were not two. A value changes only at
// a collection, so those are no further apart. It is the lower quartile, as a late one shortens the gap after it.
func (t *track) shortGap() record.Millis {
	var gaps []record.Millis
	for i := 2; i < len(t.steps); i++ {
		if !math.IsNaN(t.steps[i-2].value + t.steps[i-1].value + t.steps[i].value) {
			gaps = append(gaps, t.steps[i].from-t.steps[i-1].from)
		}
	}
	if len(gaps) == 0 {
		return 0
	}
	slices.Sort(gaps)
	return gaps[len(gaps)/4]
}

// earlier gives the track as it would be if each value had come sooner.
func (t *track) earlier(by record.Millis) *track {
	moved := &track{steps: slices.Clone(t.steps), until: t.until - by, firstAt: t.firstAt - by, hasValue: t.hasValue}
	for i := range moved.steps {
		moved.steps[i].from -= by
	}
	return moved
}
