package record

const (
	// baselineParts puts a baseline a fifth or more into a life, which leaves out most start-ups.
	baselineParts = 5
	// baselineSpacing is how many times older each reading that is kept must be than the one before.
	baselineSpacing = 1.25
)

// Aged is a reading from a Detail, with that row's Age.
type Aged[T any] struct {
	Age   Millis
	Value T
}

// Baselines chooses two of the readings of one life, between which its growth shows and its start-up
// does not. The run and the judge share it, so that a report speaks of the profiles that were kept.
// It holds a bounded number of readings, and its zero value is empty.
type Baselines[T any] struct {
	all, atRest readings[T]
}

// Add takes a reading, and the row that it belongs to.
func (b *Baselines[T]) Add(row *Detail, value T) {
	reading := Aged[T]{Age: row.Age, Value: value}
	b.all.add(reading)
	if row.AtRest {
		b.atRest.add(reading)
	}
}

// Pair gives a baseline and a later reading, or false if there are not yet two. It prefers those taken at
// rest, which hold nothing for a load, unless they end in the first half of the life.
func (b *Baselines[T]) Pair() (first, last Aged[T], ok bool) {
	first, last, ok = b.all.pair()
	if restFirst, restLast, found := b.atRest.pair(); found && 2*restLast.Age >= last.Age {
		return restFirst, restLast, true
	}
	return first, last, ok
}

// readings has those that may yet be a baseline, and then the latest.
type readings[T any] []Aged[T]

func (r *readings[T]) add(latest Aged[T]) {
	kept := *r
	if n := len(kept); n > 1 && float64(kept[n-1].Age) <= baselineSpacing*float64(kept[n-2].Age) {
		kept = kept[:n-1]
	}
	for len(kept) > 1 && kept[0].Age < latest.Age/baselineParts {
		kept = kept[1:]
	}
	kept = append(kept, latest)
	*r = kept
}

func (r readings[T]) pair() (first, last Aged[T], ok bool) {
	if len(r) < 2 {
		return first, last, false
	}
	return r[0], r[len(r)-1], true
}
