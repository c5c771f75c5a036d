package trend

// leastSetting is the least quantum, limit or budget that is not taken for none.
const leastSetting = 1e-9

// Judge says whether a series leaks. It neither changes nor keeps the series.
func Judge(s Series) Outcome {
	p := present(s.Hours, s.Values)
	if p.len() < fewestPoints {
		return tooFew(p)
	}
	for _, v := range []*float64{&s.Quantum, &s.Limit, &s.Budget.PerHour, &s.Budget.PerProcess, &s.Budget.PerScrape} {
		if !usable(*v) || *v < leastSetting {
			*v = 0
		}
	}
	if s.Quantum == 0 {
		s.Quantum = 1
		if !s.Count {
			s.Quantum = p.divisor()
		}
	}
	var o Outcome
	if cuts := restartsOf(p, s); len(cuts) > 0 {
		o = judgeLives(p, cuts, s)
	} else {
		o = judgeLife(p, s)
	}
	if o.Verdict == Leak || o.Creeping {
		o.ToLimit = forecast(last(p.y), s.Limit, *o.PerHour)
	}
	return o
}

// judgeLife judges samples of one process, with all that is known of its load.
func judgeLife(p points, s Series) Outcome {
	switch {
	case len(s.Rests) > 0:
		o := judgePhased(p, s)
		if o.Verdict == Inconclusive && s.Retains != "" {
			if settled, ok := judgeRetention(p, s); ok {
				return settled
			}
		}
		return o
	case len(s.Processes) > 0 || len(s.Scrapes) > 0:
		return judgeTotals(p, s)
	}
	return withoutEvents(judgeTime(p, s), s.Budget)
}

// withheld turns an outcome into an inconclusive one.
func (o Outcome) withheld(reason string, needHours float64) Outcome {
	o.Verdict, o.Reason, o.NeedHours = Inconclusive, reason, needHours
	o.Creeping, o.Named, o.Candidates = false, nil, nil
	return o
}
