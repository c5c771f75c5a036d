package trend

import "math"

// jumpBytes is two heap increments. A change this large between two samples is a
// block that an allocator took or gave back, not what one event left behind.
const jumpBytes = 2 * leastStepBytes

// judgeRetention settles a phased run whose agent is known to keep something for
// each event of a trigger. One release of older memory can cancel minutes of
// such a leak, and from memory alone that looks like a garbage collector. Here the
// doubt is gone, so the jumps are taken out, and it is a leak if what is left
// grows with that same trigger.
func judgeRetention(p points, s Series) (Outcome, bool) {
	// Summed backwards, so that it ends at the true level.
	gradual := make([]float64, p.len())
	gradual[p.len()-1] = last(p.y)
	for i := p.len() - 1; i > 0; i-- {
		gradual[i-1] = gradual[i]
		if change := p.y[i] - p.y[i-1]; math.Abs(change) <= jumpBytes {
			gradual[i-1] -= change
		}
	}
	o := judgePhased(points{p.t, gradual}, s)
	o.Level = p.level()
	o.Reason = "its metric series grow by the same trigger, so its memory was judged without the allocator's jumps; that rate can overstate what stays"
	return o, len(o.Named) == 1 && o.Named[0].Trigger == s.Retains
}
