package trend

// Judge says whether a series leaks. It neither changes nor keeps the series.
func Judge(s Series) Outcome {
	p := present(s.Hours, s.Values)
	if p.len() < fewestPoints {
		return tooFew(p)
	}
	if s.Quantum <= 0 {
		s.Quantum = 1
		if !s.Count {
			s.Quantum = p.divisor()
		}
	}
	var o Outcome
	if cuts := restartsOf(p, s); len(cuts) > 0 {
		o = judgeLives(p, cuts, s)
	} else {
		o = judgeTime(p, s)
	}
	if o.Verdict == Leak || o.Creeping {
		o.ToLimit = forecast(last(p.y), s.Limit, *o.PerHour)
	}
	return o
}

// withheld turns an outcome into an inconclusive one.
func (o Outcome) withheld(reason string, needHours float64) Outcome {
	o.Verdict, o.Reason, o.NeedHours = Inconclusive, reason, needHours
	o.Creeping, o.Named, o.Candidates = false, nil, nil
	return o
}
