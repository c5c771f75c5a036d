package prometheus

import (
	"errors"
	"fmt"
	"time"
)

const (
	// usualSteps gives two weeks a step of five minutes. More would cost time, and show no smaller a leak.
	usualSteps = 4032
	// usualScrape is the commonest scrape interval. A shorter step would only repeat values.
	usualScrape = 30 * time.Second
	// maxSteps is nearly a year of usual scrapes.
	maxSteps = 1_000_000
)

// Window is the times at which a query is evaluated: the start, and each step after it. All are in whole seconds.
type Window struct {
	start, step int64
	// count is the number of those times.
	count int
}

// NewWindow covers a length of time up to an end. With a step of zero it picks one that suits the length.
func NewWindow(end time.Time, length, step time.Duration) (Window, error) {
	if step == 0 {
		step = (length/usualSteps + usualScrape - 1).Truncate(usualScrape)
		step = max(step, usualScrape)
	}
	switch {
	case step < time.Second || step%time.Second != 0:
		return Window{}, errors.New("--step must be whole seconds")
	case length < step:
		return Window{}, fmt.Errorf("--since is shorter than one step of %s: raise it, or lower --step", step)
	case length/step > maxSteps:
		return Window{}, fmt.Errorf("--since is over the limit of %d steps: raise --step", maxSteps)
	}
	steps := int64(length / step)
	seconds := int64(step / time.Second)
	return Window{start: end.Unix() - steps*seconds, step: seconds, count: int(steps) + 1}, nil
}

func (w Window) end() int64 { return w.start + int64(w.count-1)*w.step }

// part has the times from one index up to another, which it leaves out.
func (w Window) part(from, to int) Window {
	return Window{start: w.start + int64(from)*w.step, step: w.step, count: to - from}
}

// thinned has about so many times, and covers at least the same span with the same end.
func (w Window) thinned(count int) Window {
	stride := (w.count + count - 1) / count
	steps := (w.count - 1 + stride - 1) / stride
	step := w.step * int64(stride)
	return Window{start: w.end() - int64(steps)*step, step: step, count: steps + 1}
}

func (w Window) String() string {
	return fmt.Sprintf("from %s to %s", utc(float64(w.start)), utc(float64(w.end())))
}

func utc(seconds float64) string {
	return time.Unix(int64(seconds), 0).UTC().Format("2006-01-02 15:04 MST")
}
