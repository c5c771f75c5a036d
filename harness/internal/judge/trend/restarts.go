package trend

import "slices"

const (
	// restartDrop is how far a cold start falls below the process it replaces.
	restartDrop = 0.75
	// A drop must hold for three samples against the seven before, so that the
	// end of a spike is not one.
	samplesAfter  = 3
	samplesBefore = 7
	// mostRestarts tells restarts from a garbage collector, which drops as far
	// but more often.
	mostRestarts = 6
	// A life under a tenth of the samples is all warm-up.
	shortestLife = 10

	someLivesGrew = "it was restarted, and grew steadily in some of its lives"
)

// restartsOf gives the index of the first sample of each life but the first.
func restartsOf(p points, s Series) []int {
	var cuts []int
	for _, hour := range s.Restarts {
		if i := p.index(hour); i > 0 && i < p.len() {
			cuts = append(cuts, i)
		}
	}
	if len(cuts) == 0 && s.Bare && p.len() >= shortLog {
		return coldStarts(p.y)
	}
	slices.Sort(cuts)
	return slices.Compact(cuts)
}

// coldStarts finds restarts from the values alone.
func coldStarts(y []float64) []int {
	var cuts []int
	var deepest float64
	for i := 1; i < len(y); i++ {
		if y[i] >= restartDrop*y[i-1] {
			continue
		}
		after := max(y[i], median(y[i:min(len(y), i+samplesAfter)]))
		if after < restartDrop*min(y[i-1], median(y[max(0, i-samplesBefore):i])) {
			cuts = append(cuts, i)
			deepest = max(deepest, y[i-1]-y[i])
		}
	}
	drops := 0
	for i := 1; i < len(y); i++ {
		if y[i-1]-y[i] >= deepest/2 {
			drops++
		}
	}
	if drops > mostRestarts {
		return nil
	}
	return cuts
}

// judgeLives judges each life of a process apart, since a restart gives back
// what leaked and makes the whole look level.
func judgeLives(p points, cuts []int, s Series) Outcome {
	var longest [Leak + 1]Outcome // by verdict
	var samples [Leak + 1]int
	from := 0
	for _, to := range append(cuts, p.len()) {
		life := p.slice(from, to)
		from = to
		if life.len() < max(fewestPoints, p.len()/shortestLife) {
			continue
		}
		o := judgeLife(life, s)
		samples[o.Verdict] += life.len()
		if o.Samples >= longest[o.Verdict].Samples {
			longest[o.Verdict] = o
		}
	}
	whole := func(v Verdict) Outcome {
		o := longest[v]
		o.Samples, o.Level = p.len(), p.level()
		return o
	}
	rerun := leastRerun * p.span()
	if 2*samples[Leak] >= p.len() {
		o := whole(Leak)
		o.Reason = "it grows from each start until it is restarted"
		return o
	}
	if len(s.Rests) == 0 && !s.Resumed {
		o := judgeLife(p, s)
		if o.Verdict == Stable && samples[Leak] > 0 {
			return o.withheld(someLivesGrew, rerun)
		}
		return o
	}
	// Each start brings the phases' first uses again, so a phased run has no
	// whole to judge.
	switch {
	case samples[Leak] > 0:
		return whole(Leak).withheld(someLivesGrew, rerun)
	case 2*samples[Stable] >= p.len() && samples[Stable] > samples[Inconclusive]:
		return whole(Stable)
	}
	if s.Resumed {
		return whole(Inconclusive).withheld("the run was resumed, and its parts are each too short to judge", rerun)
	}
	return whole(Inconclusive).withheld("it was restarted, and did not live through enough repeats to judge", rerun)
}
