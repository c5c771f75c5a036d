package trend

import "math"

// A log with running totals is cut into rounds of a few steps. Twenty-four
// steps resolve a rest of a tenth of the log.
const (
	logRounds = 6
	logSteps  = 4
)

// judgeTotals judges a log that has no rests but counts processes or scrapes.
func judgeTotals(p points, s Series) Outcome {
	o := judgeTime(p, s)
	counted := [len(triggers)]points{byProcess: present(s.Hours, s.Processes), byScrape: present(s.Hours, s.Scrapes)}
	l := logLedger(p, counted)
	if l == nil {
		return withoutEvents(o, s.Budget)
	}
	d := findDrivers(l, s.Quantum)
	// A log that ends at rest levels off against time, but not against the
	// events that drive it.
	if suspects := d.suspects(); o.Verdict != Leak && d.sure && suspects.size() == 1 && counted[suspects.members()[0]].len() > 0 {
		j := suspects.members()[0]
		total := l.total()
		switch perEvent := judgeTime(against(p, counted[j]), Series{Quantum: s.Quantum, Count: s.Count}); {
		case perEvent.Verdict == Leak:
			rate := perEvent.PerHour.times(total.events[j] / total.hours())
			o.Verdict, o.Reason, o.PerHour = Leak, "it keeps rising with each "+string(triggers[j]), &rate
			o.Fit = &Line{From: p.end() - total.hours(), To: p.end(), Value: last(p.y) - rate.Value*total.hours()}
		case perEvent.Verdict == Inconclusive && perEvent.PerHour != nil && o.Verdict == Stable:
			o = o.withheld("it is level at rest, but may be rising with each "+string(triggers[j]), leastRerun*p.span())
		}
	}
	return charge(o, d, defaultMargins(p.level(), s.Quantum, s.Count), s.Budget, p.span())
}

// logLedger leaves out the first block, which holds the start-up. It is nil for
// a log that is too short.
func logLedger(p points, counted [len(triggers)]points) ledger {
	steps := min(logSteps, (p.len()-2)/logRounds)
	if steps == 0 {
		return nil
	}
	f := p.floor(logRounds*steps + 2).from(1)
	at := func(k int) mark {
		m := mark{floor: f.y[k], totals: events{byTime: f.t[k] * secondsPerHour}}
		for j, c := range counted {
			if c.len() > 0 {
				m.totals[j] = c.at(f.t[k])
			}
		}
		return m
	}
	l := make(ledger, logRounds)
	for k := range logRounds * steps {
		l[k/steps] = append(l[k/steps], at(k+1).since(at(k)))
	}
	return l
}

// at is the latest value at the hour, or the first of all.
func (p points) at(hour float64) float64 { return p.y[max(p.after(hour)-1, 0)] }

// against has a running total in place of the time, and the lowest value that
// was seen at each total.
func against(p, totals points) points {
	var out points
	k := 0
	for i, t := range p.t {
		for k+1 < totals.len() && totals.t[k+1] <= t {
			k++
		}
		if n := out.len(); n > 0 && totals.y[k] <= out.end() {
			out.y[n-1] = math.Min(out.y[n-1], p.y[i])
		} else {
			out.add(totals.y[k], p.y[i])
		}
	}
	// Before the first event the process may still have been starting.
	return out.from(1)
}

// withoutEvents withholds a pass that cannot speak for a budget per event.
func withoutEvents(o Outcome, b Budget) Outcome {
	switch {
	case o.Verdict != Stable:
	case b.PerProcess > 0:
		return o.withheld(Untested(Process), 0)
	case b.PerScrape > 0:
		return o.withheld(Untested(Scrape), 0)
	}
	return o
}
