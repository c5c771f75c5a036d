package polling_test

import (
	"math/rand/v2"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/polling"
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

func TestPolling(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "polling")
}

const (
	sample = record.Millis(250)
	length = record.Millis(120_000)
	// The load is on for the second half of each cycle.
	cycle = record.Millis(14_000)
)

func pagePeriod(moved func(now record.Millis) bool) record.Millis {
	var load polling.Load
	page := polling.NewPage(sample, &load)
	for now := sample; now < length; now += sample {
		row := record.Row{T: now, Phase: &record.Phase{Stage: record.Rest}}
		if now%cycle >= cycle/2 {
			row = record.Row{T: now, Worker: &record.Worker{State: record.Ready}}
		}
		if load.Add(&row) {
			page.LoadChanged()
		}
		page.Add(now, &record.Scrape{Page: &record.Page{GPU: record.Families{All: 1}, Moved: moved(now)}})
	}
	return page.Period()
}

var _ = DescribeTable("a page's period", func(want int, moved func(record.Millis) bool) {
	Expect(pagePeriod(moved)).To(BeEquivalentTo(want))
},
	Entry("is the time between moves", 15_000, func(now record.Millis) bool { return now%15_000 == 0 }),
	Entry("takes a poll that is caught under way for one", 15_000,
		func(now record.Millis) bool { return now > 1000 && now%15_000 <= 1000 }),
	Entry("allows for a poll that takes seconds", 15_000,
		func(now record.Millis) bool { return now > 5000 && now%15_000 <= 5000 }),
	Entry("allows for polls that found nothing new", 10_000,
		func(now record.Millis) bool { return now%10_000 == 0 && now%30_000 != 0 }),
	Entry("is none for a page that moves at each scrape", 0, func(record.Millis) bool { return true }),
	Entry("is none for one that moves only with the load, but at once", 0,
		func(now record.Millis) bool { return now%(cycle/2) == 0 }),
	Entry("is none for one that never moves", 0, func(record.Millis) bool { return false }),
)

func cpuPeriod(used func(now record.Millis) time.Duration) record.Millis {
	var cpu polling.CPU
	for now := record.Millis(0); now < length; now += sample {
		cpu.Add(now, used(now))
	}
	return cpu.Period(sample)
}

// bursts uses a background of CPU time in each sample, and 5 ms more once in each period.
func bursts(period record.Millis, background time.Duration) func(record.Millis) time.Duration {
	return func(now record.Millis) time.Duration {
		switch {
		case now < 1000:
			return 200 * time.Millisecond
		case now%period == 0:
			return background + 5*time.Millisecond
		}
		return background
	}
}

var _ = Describe("the period of CPU use", func() {
	DescribeTable("is found", func(want int, used func(record.Millis) time.Duration) {
		Expect(cpuPeriod(used)).To(BeEquivalentTo(want))
	},
		Entry("in a program that sleeps between polls", 15_000, bursts(15_000, 0)),
		Entry("beside a runtime's own wakings", 15_000, bursts(15_000, 10*time.Microsecond)),
		Entry("only if most of the work is in the bursts", 0, bursts(15_000, time.Millisecond)),
		Entry("only if samples can show it", 0, bursts(sample, 0)),
		Entry("not in a program that does nothing", 0, func(record.Millis) time.Duration { return 0 }),
	)

	It("is not found in bursts that come by chance", func() {
		random := rand.New(rand.NewPCG(1, 1))
		for range 50 {
			Expect(cpuPeriod(func(record.Millis) time.Duration {
				return time.Duration(random.IntN(30)/29) * time.Millisecond
			})).To(BeNumerically("<", polling.Slow))
		}
	})
})
