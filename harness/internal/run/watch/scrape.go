package watch

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/scrape"
	"github.com/gpusoak/gpusoak/scenarios"
)

// refusedPause is the least time between scrapes that fail, which may fail at once.
const refusedPause = 50 * time.Millisecond

// PrepareScrapes reads the tokens and certificates for the agents' pages. Start does that if it has not been done.
func (w *Watcher) PrepareScrapes() error {
	for _, a := range w.agents {
		if a.spec.Scrape == "" || a.client != nil {
			continue
		}
		client, err := w.edges.NewClient(scrape.PageTarget(a.spec))
		if err != nil {
			return fmt.Errorf("scrape agent %q: %w", a.name, err)
		}
		a.client = client
	}
	return nil
}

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
	defer a.client.Close()
	first := firstPage{watcher: w, agent: a.name, since: time.Now()}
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
		answer, err := a.client.Get(ctx, a.pod.address(a.spec.Scrape))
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
			first.add(err)
		case began.Sub(parsed) >= w.config.Sample/2:
			// Scrapes that come faster than samples only load the agent, and are not all parsed.
			parsed = began
			first.add(w.readPage(a, answer, tracker, &row))
		}
		w.record.Append(record.Row{Scrape: &row})
	}
}

func (w *Watcher) readPage(a *agent, answer scrape.Answer, tracker *scrape.Tracker, row *record.Scrape) error {
	page, err := scrape.Parse(answer)
	if err != nil {
		w.readFailed(a, "its metrics", err)
		row.Garbled = true
		return err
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
	return nil
}
