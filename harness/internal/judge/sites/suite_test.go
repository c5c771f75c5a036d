package sites_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/sites"
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

func TestSites(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Sites")
}

const (
	pollCall    = "nvmlDeviceGetUtilizationRates"
	sampleBytes = 166
	// A made-up run is read twice a second, and polls once a second.
	warmUpSeconds = 15
	runSeconds    = 150
)

// held is what a site holds at a second. Blocks of zero are worked out from the bytes.
type held struct{ bytes, blocks, early float64 }

// stack is a made-up site.
type stack struct {
	frames []record.Frame
	at     func(second float64) held
}

func line(number int, bytes func(second float64) float64) stack {
	frames := []record.Frame{{Function: "collect", File: "/src/exporter.c", Line: number}}
	return stack{frames, func(second float64) held { return held{bytes: bytes(second)} }}
}

// timing gives a moment its repeat and its triggers, and reports whether it is at rest.
type timing func(second float64, moment *sites.Moment) (atRest bool)

func unphased(float64, *sites.Moment) bool { return false }

// threePhases has five repeats of 27 s. Processes start in the second phase of each, and scrapes are in the third.
func threePhases(second float64, moment *sites.Moment) bool {
	moment.Totals = map[catalog.TriggerName]float64{catalog.Process: processes(second), catalog.Scrape: scrapes(second)}
	if second > warmUpSeconds {
		moment.Repeat = 1 + int(second-warmUpSeconds-0.25)/27
	}
	return second >= warmUpSeconds && int(2*(second-warmUpSeconds))%18 == 0
}

// inPhase counts the seconds so far that were in the first 7 of one of those phases.
func inPhase(phase, second float64) (seconds float64) {
	for start := warmUpSeconds + 9*phase; start < second; start += 27 {
		seconds += min(7, second-start)
	}
	return seconds
}

func processes(second float64) float64 { return float64(int(4 * inPhase(1, second))) }

func scrapes(second float64) float64 { return float64(int(second + 20*inPhase(2, second))) }

func judge(phases timing, stacks ...stack) sites.Outcome {
	store := sites.NewStore()
	for i, s := range stacks {
		store.AddSite(&record.Site{ID: i + 1, Way: record.Native, Stack: s.frames})
	}
	store.AddHeap(&record.Heap{Number: 1, Way: record.Native}, &sites.Moment{})
	before := make([]held, len(stacks))
	for second := 0.5; second <= runSeconds; second += 0.5 {
		polls := map[string]float64{pollCall: float64(int(second))}
		at := record.Millis(1000 * second)
		moment := &sites.Moment{At: at, Judged: second >= warmUpSeconds, Polls: polls, Calls: polls}
		row := record.Heap{Number: 1, AtRest: phases(second, moment)}
		for i, s := range stacks {
			now := s.at(second)
			if now.blocks == 0 {
				now.blocks = now.bytes / sampleBytes
			}
			if now != before[i] {
				live := record.Live{int64(i + 1), int64(now.bytes), int64(now.blocks), int64(now.early)}
				row.Changed = append(row.Changed, live)
			}
			before[i] = now
		}
		store.AddHeap(&row, moment)
	}
	outcome, _ := sites.Judge(store.Heaps(0)[0], pollCall)
	return outcome
}

// shapeOf gives the shape of the worst site.
func shapeOf(o sites.Outcome) sites.Shape {
	shape := sites.Level
	for _, site := range o.Sites {
		if site.Shape.Rank() >= shape.Rank() {
			shape = site.Shape
		}
	}
	return shape
}
