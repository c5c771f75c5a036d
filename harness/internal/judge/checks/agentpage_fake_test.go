package checks_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/scrape"
)

// ownMetrics go on moving whatever becomes of an exporter's collections.
const ownMetrics = `go_goroutines %[1]d
process_resident_memory_bytes %[1]d
gpu_exporter_scrape_duration_seconds %[1]d
gpu_polls %[2]d
gpu_last_seen_seconds %[2]d
`

// fakeExporter polls the made-up GPU, and has its page summed up as a run would.
type fakeExporter struct {
	*fakeAgent
	period, nextPoll record.Millis
	// text gives the page. Nil is an agent without one.
	text func() string
	// failure is the error of the next scrapes, if any.
	failure string
	// keeps leaves ended processes on the page, and leakKiB is what each process costs.
	keeps   bool
	leakKiB int64

	tracker *scrape.Tracker
	onGPU   int
	pids    map[int]bool
}

func newExporter(r *run, period record.Millis, text func(*fakeExporter) string) *fakeExporter {
	e := &fakeExporter{period: period, tracker: scrape.NewTracker(), pids: map[int]bool{}}
	var described record.Agent
	if text != nil {
		described.Scrape = "http://agent"
		e.text = func() string { return text(e) }
	}
	e.fakeAgent = r.watch(described)
	e.page = nil
	e.beforeSample = e.step
	return e
}

func (e *fakeExporter) step() {
	if e.now >= e.nextPoll {
		e.nextPoll += e.period
		e.collect()
	}
	if e.text == nil {
		return
	}
	row := record.Scrape{Series: record.Unknown, Error: e.failure}
	page, err := scrape.Parse(scrape.Answer{Body: []byte(e.text())})
	switch {
	case e.failure != "":
	case err != nil:
		row.Garbled = true
	default:
		row.Series = page.Series()
		row.Page = e.tracker.Add(page)
	}
	e.add(record.Row{Scrape: &row})
}

func (e *fakeExporter) collect() {
	e.onGPU = len(e.workers)
	before := maps.Clone(e.pids)
	if !e.keeps {
		clear(e.pids)
	}
	for _, w := range e.workers {
		if !before[w.PID] {
			grow(e.root(), e.leakKiB)
		}
		e.pids[w.PID] = true
	}
}

func (e *fakeExporter) serve(text func(*fakeExporter) string) {
	e.text = func() string { return text(e) }
}

func ownPage(e *fakeExporter) string { return fmt.Sprintf(ownMetrics, e.now%7, e.now) }

func devicePage(e *fakeExporter) string {
	const format = "DCGM_FI_DEV_FB_USED{gpu=\"0\"} %d\nDCGM_FI_DEV_FB_FREE{gpu=\"0\"} %d\n"
	return ownPage(e) + fmt.Sprintf(format, 500*e.onGPU, 80000-500*e.onGPU)
}

// processPage has nothing that stays when the processes end.
func processPage(e *fakeExporter) string {
	var text strings.Builder
	for _, pid := range slices.Sorted(maps.Keys(e.pids)) {
		fmt.Fprintf(&text, "process_gpu_memory{pid=\"%d\"} 500\nprocess_gpu_busy{pid=\"%[1]d\"} 5\n", pid)
	}
	return text.String()
}

func fullPage(e *fakeExporter) string { return devicePage(e) + processPage(e) }

func fixedPage(text string) func(*fakeExporter) string {
	return func(*fakeExporter) string { return text }
}

// soakPlan is agent-leak in outline: a warm-up, and repeats of a quiet phase and a churn.
type soakPlan struct {
	repeats              int
	quiet, churn, atRest record.Millis
	parallel             int
	life                 record.Millis
}

// twoMinutes is about what agent-leak is fitted to in that time.
var twoMinutes = soakPlan{repeats: 4, quiet: 11 * second, churn: 15 * second, atRest: 1200, parallel: 10, life: 1400}

func (r *run) soak(plan soakPlan) *run {
	r.soakPhase(plan, record.Phase{Warmup: true, Churn: true}, plan.churn/2)
	for repeat := 1; repeat <= plan.repeats; repeat++ {
		r.soakPhase(plan, record.Phase{Index: 1, Repeat: repeat}, plan.quiet)
		r.soakPhase(plan, record.Phase{Index: 2, Repeat: repeat, Churn: true}, plan.churn)
	}
	return r
}

// soakPhase starts at most one worker in each sample, as a real GPU does.
func (r *run) soakPhase(plan soakPlan, stage record.Phase, length record.Millis) {
	r.begin(stage)
	for end := r.now + length; r.now < end; r.wait(r.header.Sample) {
		for len(r.workers) > 0 && r.now-r.workers[0].ready >= plan.life {
			others := r.workers[1:]
			r.workers = r.workers[:1]
			r.stopAll()
			r.workers = others
		}
		if stage.Churn && len(r.workers) < plan.parallel {
			r.start(record.Worker{Bytes: 4 * mib, Duty: 5, Churn: true})
		}
	}
	r.stopAll()
	r.begin(record.Phase{Stage: record.Rest, Index: stage.Index, Repeat: stage.Repeat, Warmup: stage.Warmup})
	r.wait(plan.atRest)
}
