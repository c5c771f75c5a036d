package checks

import (
	"fmt"
	"math"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

const (
	// batchRows of figures and polls are kept before they are judged, which bounds memory. It is hours of one GPU.
	batchRows = 1 << 16
	// slowestReading is how often a figure's command is run, and its log read, at least.
	slowestReading = record.Millis(1000)
	// mostOtherGPUs bounds the GPUs outside the run that are followed.
	mostOtherGPUs = 64
)

// deviceAccuracy holds agents' figures of GPUs against the host's polls. Those are cut into levels, in which a GPU
// held still. An agent must show each level that is longer than its interval, and show it within two intervals.
type deviceAccuracy struct {
	run       *state.Run
	gpus      []*gpuTruth
	reporters []*deviceReporter
	rows      int // in this batch
}

// deviceReporter is the part of a reporter that is about GPUs.
type deviceReporter struct {
	*reporter
	paces   paceFinder
	sources [quantities]deviceSource
}

// deviceSource is an agent's figure of one quantity, for all GPUs.
type deviceSource struct {
	// figures is nil until a row shows that the agent is asked for this quantity.
	figures []*deviceFigure
	others  map[string]*track // of the GPUs outside the run
	// whole is false for a log, whose values stand until its next line.
	whole  bool
	readAt record.Millis
	// answered is set if the last row had a value.
	answered bool
}

func newDeviceAccuracy(run *state.Run, reporters []*reporter) *deviceAccuracy {
	c := &deviceAccuracy{run: run}
	for _, gpu := range run.Header().Node.GPUs {
		c.gpus = append(c.gpus, newGPUTruth(gpu))
	}
	for _, r := range reporters {
		if r.agent != nil {
			paces := paceFinder{stated: r.agent.Described().Interval, reading: max(run.Header().Sample, slowestReading)}
			r.devices = &deviceReporter{reporter: r, paces: paces}
			c.reporters = append(c.reporters, r.devices)
		}
	}
	return c
}

func (c *deviceAccuracy) observe(row *record.Row, poll *state.Poll) {
	now := c.run.Now()
	for _, truth := range c.gpus {
		switch {
		case fromHost(poll) && poll.GPU == truth.UUID && !truth.MIG:
			truth.addPoll(poll)
			c.rows++
		case row.Is(record.Resumed), c.isStepOn(truth, row.Worker):
			truth.closeLevels()
			truth.steppedAt = now
		}
	}
	for _, r := range c.reporters {
		switch {
		case row.Figures != nil && row.Figures.OfGPUs && c.run.Agent(row.Figures.Agent) == r.agent:
			r.addFigures(now, row.Figures, c.gpus)
			c.rows++
		case row.Scrape != nil && row.Scrape.Page != nil && c.run.Agent(row.Scrape.Agent) == r.agent:
			r.paces.addPage(now, row.Scrape.Page)
		case row.Is(record.Resumed),
			(row.Is(record.AgentExited) || row.Is(record.AgentRestarted)) && row.Event.Subject == r.name:
			r.endLife(now)
		}
	}
	if c.rows >= batchRows {
		c.judgeBatch()
	}
}

func (c *deviceAccuracy) isStepOn(truth *gpuTruth, step *record.Worker) bool {
	if step == nil || step.State == record.Running {
		return false
	}
	w := c.run.Worker(step.ID)
	return w != nil && w.Row().GPU == truth.UUID
}

// judgeBatch judges the levels so far, and forgets them.
func (c *deviceAccuracy) judgeBatch() {
	c.rows = 0
	for _, truth := range c.gpus {
		truth.closeLevels()
	}
	for _, r := range c.reporters {
		r.judgeLevels(c.run.Now())
	}
	for _, truth := range c.gpus {
		for q := range quantities {
			truth.of[q].levels = nil
		}
	}
}

func (r *deviceReporter) figures() []*deviceFigure {
	return slices.Concat(r.sources[usedMemory].figures, r.sources[deviceBusy].figures)
}

func (s *deviceSource) eachTrack(do func(*track)) {
	for _, f := range s.figures {
		do(&f.track)
	}
	for _, t := range s.others {
		do(t)
	}
}

func (r *deviceReporter) addFigures(now record.Millis, row *record.Figures, gpus []*gpuTruth) {
	q := quantityOf(row)
	source := &r.sources[q]
	if source.others == nil {
		source.others = map[string]*track{}
		for _, truth := range gpus {
			source.figures = append(source.figures, &deviceFigure{truth: truth, quantity: q})
		}
	}
	if due := source.readAt + r.paces.reading; row.Whole && now > due+collectionSlack {
		source.eachTrack(func(t *track) { t.add(max(t.until, due), math.NaN()) })
	}
	source.whole = row.Whole
	source.readAt = now
	source.answered = len(row.GPUs) > 0

	values := map[string]float64{}
	for _, figure := range row.GPUs {
		// Sums of larger values would overflow.
		values[figure.GPU] = max(-math.MaxUint64, min(figure.Value, math.MaxUint64))
		if figure.NoNumber {
			values[figure.GPU] = math.NaN()
		}
	}
	for _, f := range source.figures {
		if value, given := values[f.truth.UUID]; given {
			f.addValue(now, value)
		} else if row.Whole {
			f.addAbsence(now, r.sources[usedMemory].answered || r.sources[deviceBusy].answered)
		}
		delete(values, f.truth.UUID)
	}
	for _, figure := range row.GPUs {
		value, isOther := values[figure.GPU]
		if isOther && source.others[figure.GPU] == nil && len(source.others) < mostOtherGPUs {
			source.others[figure.GPU] = &track{}
		}
		if t := source.others[figure.GPU]; t != nil {
			t.add(now, value)
		}
	}
}

func (f *deviceFigure) addValue(now record.Millis, value float64) {
	kind := noLapse
	if math.IsNaN(value) {
		kind = noNumber
	} else if !f.truth.possible(f.quantity, value) {
		kind = impossible
	}
	f.lapses.add(now, kind, value)
	f.track.add(now, value)
}

func (f *deviceFigure) addAbsence(now record.Millis, othersAreThere bool) {
	kind := notYet
	if othersAreThere {
		kind = missing
	}
	f.lapses.add(now, kind, 0)
	f.track.add(now, math.NaN())
}

// endLife lets the agent's next life start with no figures.
func (r *deviceReporter) endLife(now record.Millis) {
	r.paces.moves = r.paces.moves[:min(1, len(r.paces.moves))]
	for q := range quantities {
		r.sources[q].answered = false
		r.sources[q].eachTrack(func(t *track) { t.add(now, math.NaN()) })
	}
	for _, f := range r.figures() {
		f.lapses.restart()
	}
}

func (r *deviceReporter) judgeLevels(now record.Millis) {
	for q := range quantities {
		if !r.sources[q].whole {
			r.sources[q].eachTrack(func(t *track) { t.until = now })
		}
	}
	slow := pace{interval: slowestCollection, reading: r.paces.reading}
	for _, f := range r.figures() {
		r.paces.addFigure(&f.track, f.compare(slow).sightings(f.levels()))
	}
	for _, f := range r.figures() {
		r.judgeFigure(f)
	}
	for q := range quantities {
		r.sources[q].eachTrack((*track).keepLatest)
	}
}

func (r *deviceReporter) judgeFigure(f *deviceFigure) {
	direct := f.compare(r.paces.pace())
	f.add(direct)
	// A figure that NVML does not give either is rightly missing.
	if r.hasFault(f.title()) || !f.truth.of[f.quantity].found {
		return
	}
	fail := func(fault, next string) {
		r.fail(f.title(), fmt.Sprintf("%s's %s %s.", r.name, f.title(), fault), next)
	}
	if fault, next := r.misread(f, direct); fault != "" {
		fail(fault, next)
		return
	}
	stillPage := r.paces.pageStoodStill() && len(f.track.steps) == 1 && f.tally.missed >= wrongInARow
	passedOver, leftBehind := r.leftBehind(f, direct)
	tooHigh, isOverstated := overstated(f, direct)
	switch lapse := f.lapses.describe(f.quantity); {
	case lapse != "":
		fail(lapse, "See whether it is set to collect this figure, and its log for errors. "+blameAgent)
	case f.tally.fails():
		fail(describeWrong(f, direct, f.tally.firstWrong), r.adviseOnPace())
	case stillPage:
		fail(describeWrong(f, direct, f.tally.longestMissed)+", and nothing else on its page moved", r.adviseOnPace())
	case isOverstated:
		fail("is more than the GPU had at any time: "+f.beside(tooHigh), checkUnit+blameAgent)
	case leftBehind:
		fail(describeWrong(f, direct, passedOver)+", and its other figure moved with the load", blameAgent)
	}
}

func (r *deviceReporter) adviseOnPace() string {
	if r.paces.stated > 0 {
		return blameAgent
	}
	return "If it only collects these figures rarely, give its interval under accuracy. " + blameAgent
}
