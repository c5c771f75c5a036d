package watch

import (
	"context"
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/scrape"
	"github.com/gpusoak/gpusoak/scenarios"
)

// refusedPause is the least time between scrapes that fail, which may fail at once.
const refusedPause = 50 * time.Millisecond

// ScrapeAt sets the rate of scrapes. Zero is one for each sample.
func (w *Watcher) ScrapeAt(rate scenarios.Rate) {
	for _, a := range w.agents {
		select {
		case <-a.rates:
		default:
		}
		a.rates <- rate
	}
}

// keepScraping makes one request at a time, as Prometheus does, so a slow page
// lowers the rate. The record shows the rate that was reached.
func (w *Watcher) keepScraping(ctx context.Context, a *agent) {
	client := w.edges.NewClient()
	defer client.Close()
	tracker := scrape.NewTracker()
	gap := w.config.Sample
	var began, parsed, next time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case rate := <-a.rates:
			gap = w.config.Sample
			if rate > 0 {
				gap = time.Duration(float64(time.Second) / float64(rate))
			}
			next = began.Add(gap)
			continue
		case <-time.After(time.Until(next)):
		}
		began = time.Now()
		next = next.Add(gap)
		if next.Before(began) {
			// Scrapes that were missed are not made up for.
			next = began.Add(gap)
		}
		body, err := client.Get(ctx, a.pod.address(a.spec.Scrape))
		if ctx.Err() != nil {
			return
		}
		row := record.Scrape{Agent: a.index, Took: record.MillisOf(time.Since(began)), Series: record.Unknown}
		if a.spec.Trace {
			// Tracing can slow a page tenfold. The agent keeps half of its time for its own work.
			next = slices.MaxFunc([]time.Time{next, time.Now().Add(time.Since(began))}, time.Time.Compare)
		}
		switch {
		case err != nil:
			row.Error = w.config.Secrets.Mask(err.Error())
			next = began.Add(max(gap, refusedPause))
		case began.Sub(parsed) >= w.config.Sample/2:
			// Scrapes that come faster than samples only load the agent, and are not all parsed.
			parsed = began
			w.readPage(a, body, tracker, &row)
		}
		w.record.Append(record.Row{Scrape: &row})
	}
}

func (w *Watcher) readPage(a *agent, body []byte, tracker *scrape.Tracker, row *record.Scrape) {
	page, err := scrape.Parse(body)
	if err != nil {
		w.readFailed(a, "its metrics", err)
		row.Garbled = true
		return
	}
	a.page.Store(&page)
	row.Page = tracker.Add(page)
	row.Series = page.Series()
	row.Heap, row.Runtime = page.Heap()
	for _, f := range a.figures {
		switch {
		case f.spec.Metric == "":
		case f.ofGPUs():
			w.recordGPUFigures(a, f, true, page.ByGPU(f.spec.Metric, f.spec.GPULabel))
		default:
			w.record.Append(f.processRow(a.index, true, page.ByPID(f.spec.Metric, f.spec.PIDLabel)))
		}
	}
}
