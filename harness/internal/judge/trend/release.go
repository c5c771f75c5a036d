package trend

// release is memory that was given back. The zero value is none.
type release struct {
	mark  int // the index of the mark that follows it
	size  float64
	grown float64 // the growth up to then
}

// findRelease finds the one large block, if any, that an allocator handed back.
// It would otherwise cancel a repeat's growth, and make a leak look like a cache that has filled.
func (r repeats) findRelease() release {
	var fromPeak, underFloor largestFalls
	for k := r.base() + 1; k < len(r.marks); k++ {
		from := r.samples.After(r.rests[k-1].To)
		to := r.samples.After(r.rests[k].To)
		if from >= to {
			continue
		}
		stretch := r.samples.Slice(from, to)
		floor := r.marks[k-1].Floor
		grown := floor - r.marks[r.base()].Floor
		underFloor.add(release{mark: k, size: floor - stretch.Min(), grown: grown})

		// Only what crept up counts as growth, since the fall of a spike releases nothing.
		peak, fall := stretch.Drawdown()
		fromPeak.add(release{mark: k, size: fall, grown: grown + stretch.Slice(0, peak+1).Creep()})
	}
	switch {
	case guard("release-from-peak", fromPeak.isOneOff()):
		return fromPeak.largest
	// When every phase holds memory and frees it, a release shows only as a fall under the floor before.
	case guard("release-under-floor", underFloor.isOneOff()):
		return underFloor.largest
	}
	return release{}
}

// largestFalls keeps the largest of some falls, and the size of the second largest.
type largestFalls struct {
	largest release
	second  float64
}

func (f *largestFalls) add(fall release) {
	if fall.size > f.largest.size {
		f.second = f.largest.size
		f.largest = fall
	} else {
		f.second = max(f.second, fall.size)
	}
}

func (f *largestFalls) isOneOff() bool {
	return f.largest.size > loneFall*f.second && f.largest.size <= releasedShare*f.largest.grown
}
