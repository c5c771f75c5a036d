package polling

import "github.com/gpusoak/gpusoak/harness/internal/record"

const (
	// lead is how long before the load comes on or goes off a page may show it: a
	// worker has its context before it is ready, and a rest begins after the last has gone.
	lead = record.Millis(1000)
	// lagsPerPeriod times the mean lag bounds the period. A change waits half a period
	// for a poll, on average, and this leaves as much again for chance.
	lagsPerPeriod = 4
	// fewestMoves shows more than a page that fills as the agent starts.
	fewestMoves = 2
	// fewestCountMoves is for older records, which show only the number of series. That also moves as a page fills.
	fewestCountMoves = 4
	// A page that names no GPU must answer fewestAnswers changes of load, and
	// answersPerStray for each time that it moves by itself at rest.
	fewestAnswers   = 3
	answersPerStray = 4
	// sureLags are too many to have all been short by luck.
	sureLags = 5
	// afterglow is how long after the load a page may go on moving, as utilization is a mean over time.
	afterglow = record.Millis(2000)
	// refitEvery spaces the estimates of a page that has moved often, which keeps a long record quick to judge.
	refitEvery = 16
)

// Page follows one agent's metrics page against the load.
type Page struct {
	sample record.Millis
	load   *Load

	read          bool
	firstAt       record.Millis
	latestAt      record.Millis
	series        int
	described     bool // its scrapes have a record.Page
	aboutGPU      bool
	moves, strays int
	movedAt       record.Millis
	cadence       cadence

	// waiting is set from a change of load, at waitingSince, until the page moves.
	waiting      bool
	waitingSince record.Millis
	// answers counts the changes of load that the page showed, and lags those that it showed afterwards.
	answers, lags int
	totalLag      record.Millis
	longestLag    record.Millis

	// gap and lastPoll are as estimated after fittedMoves moves.
	gap, lastPoll record.Millis
	fittedMoves   int
}

// NewPage takes the time between samples, and the load, which the caller keeps up to date.
func NewPage(sample record.Millis, load *Load) *Page { return &Page{sample: sample, load: load} }

// LoadChanged is called when the load has come on or gone off.
func (p *Page) LoadChanged() {
	switch {
	case !p.read || p.waiting:
	case p.moves > 0 && p.load.Since-p.movedAt <= lead:
		p.answers++
	default:
		p.waiting = true
		p.waitingSince = p.load.Since
	}
}

// Add takes a scrape, and reports whether the page moved.
func (p *Page) Add(now record.Millis, scrape *record.Scrape) (moved bool) {
	if scrape.Error != "" || scrape.Series == record.Unknown {
		return false
	}
	if scrape.Page != nil {
		p.described = true
		p.aboutGPU = p.aboutGPU || scrape.Page.GPU.All > 0
		moved = scrape.Page.Moved
	} else {
		moved = p.read && scrape.Series != p.series
	}
	if !p.read {
		p.firstAt = now
	}
	if moved {
		p.addMove(now)
	}
	p.read = true
	p.series = scrape.Series
	p.latestAt = now - scrape.Took
	return moved
}

func (p *Page) addMove(now record.Millis) {
	switch {
	case p.waiting:
		lag := p.pendingLag()
		p.answers++
		p.lags++
		p.totalLag += lag
		p.longestLag = max(p.longestLag, lag)
		p.waiting = false
	case !p.load.On && now-p.load.Since > afterglow+p.sample:
		p.strays++
	}
	p.moves++
	p.movedAt = now
	p.cadence.add(now)
}

// pendingLag is how long the page is known to have stood still after a change of load.
func (p *Page) pendingLag() record.Millis {
	if !p.waiting {
		return 0
	}
	return max(0, p.latestAt-p.waitingSince)
}

// Described reports whether the record says what is on the page, as older ones do not.
func (p *Page) Described() bool { return p.described }

// AboutGPU reports whether the page has had a family about a GPU.
func (p *Page) AboutGPU() bool { return p.aboutGPU }

// MayFollow reports whether the page has moved in a way that the load would explain. Follows takes more.
func (p *Page) MayFollow() bool { return p.moves > 0 && (p.aboutGPU || p.strays == 0) }

// MovedAt is when the page last moved, or zero.
func (p *Page) MovedAt() record.Millis { return p.movedAt }

// Follows reports whether the page has moved with the load.
func (p *Page) Follows() bool {
	switch {
	case p.aboutGPU:
		return p.moves >= fewestMoves
	case !p.described && p.moves < fewestCountMoves:
		return false
	case !p.described:
		return p.answers >= fewestAnswers && p.strays <= p.answers
	}
	return p.answers >= fewestAnswers && answersPerStray*p.strays <= p.answers
}

// Period is the time between the agent's polls. It is zero if that is unknown, or too short for the samples to show.
func (p *Page) Period() record.Millis {
	if p.moves == 0 || !p.aboutGPU && !p.Follows() {
		return 0
	}
	// A page that is fresh at every scrape also stands still while the load is even. Its lag tells it apart.
	lags := p.lags
	if p.waiting {
		lags++
	}
	meanLag := (p.totalLag + p.pendingLag()) / record.Millis(max(1, lags))
	p.fit()
	period := min(p.gap, lagsPerPeriod*meanLag)
	if !resolved(period, p.sample) {
		return 0
	}
	return period
}

// PeriodOr takes the time between the agent's bursts of CPU use, for when the page does not show the load.
// The page is the better witness, as an agent may wake for other things than a poll.
func (p *Page) PeriodOr(wakes record.Millis) record.Millis {
	if p.aboutGPU && p.moves > 0 || p.Follows() {
		return p.Period()
	}
	return wakes
}

// LastPoll is when the page began to show the agent's latest poll.
func (p *Page) LastPoll() record.Millis {
	p.fit()
	return p.lastPoll
}

// Patience is how long a load may last without the page showing it, to judge by the page so far.
func (p *Page) Patience() record.Millis {
	if p.lags >= sureLags {
		return 2*p.longestLag + p.sample
	}
	p.fit()
	return max(p.gap, 2*p.longestLag) + p.sample
}

func (p *Page) fit() {
	fresh := p.moves - p.fittedMoves
	if fresh == 0 || p.moves > mostTimes && fresh < refitEvery {
		return
	}
	p.fittedMoves = p.moves
	polls := p.cadence.polls()
	p.lastPoll = polls[len(polls)-1]
	p.gap = periodOf(polls)
	if len(polls) < fewestAnswers {
		// An agent polls as it starts. With so few moves, that is the best there is to tell two polls from one.
		first := cadence{times: append([]record.Millis{p.firstAt}, p.cadence.times...)}
		polls = first.polls()
		p.lastPoll = polls[len(polls)-1]
		p.gap = periodOf(polls)
	}
}
