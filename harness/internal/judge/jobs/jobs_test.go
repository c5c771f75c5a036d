package jobs

import (
	"math"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/judge/trend"
)

// repeat runs some jobs, each followed by idle time.
func repeat(jobs int, job func(g *gpu, k int)) *gpu {
	g := newGPU().idle(10)
	for k := range jobs {
		job(g, k)
		g.idle(10)
	}
	return g
}

// backToBack runs flat jobs of these sizes with no idle time.
func backToBack(sizes ...float64) *gpu {
	g := newGPU()
	for _, size := range sizes {
		g.flat(60, size)
	}
	return g
}

func leaving(jobs int, size float64) *gpu {
	return repeat(jobs, func(g *gpu, _ int) { g.flat(60, 9000).leave(size) })
}

func limited(g *gpu, limit float64) *gpu {
	g.Limit = limit * mib
	return g
}

func budgeted(g *gpu, perHour float64) *gpu {
	g.budget.PerHour = perHour * mib
	return g
}

func everySecond() *gpu {
	g := newGPU()
	g.step = 1
	return g
}

// phases alternate between training and a larger evaluation, and gain so much at each sample.
func phases(perSample float64) *gpu {
	return newGPU().idle(5).run(1200, func(i int) float64 {
		return 20000 + 15000*float64(i/40%2) + perSample*float64(i)
	}).idle(5)
}

// sawtooth is a job whose memory climbs from a level by 4000 MiB in each tooth, and gains a leak at each sample.
func sawtooth(from float64, toothSamples int, leak float64) *gpu {
	return newGPU().idle(5).run(600, func(i int) float64 {
		return from + 4000*float64(i%toothSamples)/float64(toothSamples) + leak*float64(i)
	}).idle(5)
}

// desktop runs a job between each two of these idle levels, which flicker.
func desktop(levels ...float64) *gpu {
	g := newGPU()
	for _, level := range levels {
		g.flat(60, 9000).run(20, func(i int) float64 { return level + float64(i%2)*6 })
	}
	return g
}

var _ = DescribeTable("A GPU's log",
	func(g *gpu, rule trend.Rule) { Expect(g.judge()).To(beDecidedBy(rule)) },

	Entry("passes with a flat job", newGPU().idle(3).flat(200, 17000).idle(28), LevelJobs),
	Entry("passes with ever larger jobs", repeat(8, func(g *gpu, k int) { g.flat(60, 4000*float64(k+1)) }), LevelJobs),
	Entry("passes with jobs back to back", backToBack(8000, 30000, 12000, 40000, 20000), LevelJobs),
	Entry("passes with four back to back in order of size", backToBack(10000, 20000, 30000, 40000), LevelJobs),
	Entry("passes with small jobs that rise between large ones",
		newGPU().idle(9).flat(60, 30000).flat(60, 8000).flat(60, 30000).flat(60, 13000).
			flat(60, 40000).flat(60, 15000).flat(60, 35000), LevelJobs),
	Entry("passes with a job that loads slowly",
		everySecond().idle(900).climb(200, 0, 70).flat(600, 14000).idle(50), LevelJobs),
	Entry("passes with one that loads slowly and then reserves a pool",
		everySecond().idle(20).climb(200, 500, 70).flat(600, 70000).idle(50), LevelJobs),
	Entry("passes when it ends as the next job loads",
		everySecond().idle(20).flat(600, 9000).idle(50).climb(90, 500, 70), LevelJobs),
	Entry("passes with a job that is caught giving its memory back",
		newGPU().idle(5).flat(100, 17000).flat(1, 15000).flat(1, 4000).idle(5), LevelJobs),
	Entry("passes with an allocator's steps",
		newGPU().idle(5).flat(5, 9000).flat(15, 9600).flat(120, 9900).flat(60, 10100).idle(5), LevelJobs),
	Entry("passes with phases", phases(0), LevelJobs),
	Entry("passes with a job that reserves most of the GPU",
		limited(newGPU().idle(5).climb(4, 5000, 5000).flat(100, 23200).idle(5), 24000), LevelJobs),
	Entry("passes with a job that swings near the limit, and ends on a rise",
		limited(newGPU().idle(5).run(600, func(i int) float64 { return 20000 + 800*float64(i%5) }).idle(5), 24000),
		LevelJobs),
	Entry("passes when only the first job leaves a context",
		newGPU().idle(9).flat(60, 9000).leave(400).idle(9).flat(60, 9000).idle(9).flat(60, 9000).idle(9), LevelJobs),
	Entry("passes with a job's garbage", sawtooth(10000, 15, 0), LevelJobs),
	Entry("passes under a desktop that drifts", desktop(1100, 1120, 1170, 1200), LevelJobs),
	Entry("passes a leak within its budget",
		budgeted(newGPU().idle(5).climb(200, 9000, 1).idle(5), 2000), LevelJobs),
	Entry("passes a floor that rises within its budget", budgeted(leaving(6, 10), 500), LevelJobs),

	Entry("fails with a leak that a job of much the same size follows at once",
		newGPU().climb(100, 20000, 30).flat(300, 21000), LeakingJob),
	Entry("fails with a leak that a slightly larger job follows at once",
		newGPU().climb(100, 20000, 30).flat(300, 25000), LeakingJob),
	Entry("fails with a leak in steps", newGPU().idle(5).run(400, func(i int) float64 {
		return 9000 + 64*float64(i/40)
	}).idle(5), LeakingJob),
	Entry("fails with a leak under spikes and dips", newGPU().idle(5).run(600, func(i int) float64 {
		return 9000 + float64(i)/4 + []float64{0, 0, 6000, 0, 0, 0, 0, -4000, 0, 0}[i%10]
	}).idle(5), LeakingJob),
	Entry("fails with a leak too slow to show in one phase", phases(0.5), LeakingSession),
	Entry("fails when each reload keeps a model", backToBack(5000, 10000, 15000, 20000, 25000, 30000), LeakingSession),
	Entry("fails when it grows while idle", newGPU().flat(100, 9000).climb(400, 300, 1), LeakingSession),
	Entry("fails with a job that climbs to the limit in five samples",
		limited(newGPU().idle(9).flat(200, 9000).idle(9).climb(5, 6000, 4000).idle(9), 24000), JobFillsGPU),
	Entry("fails with a crash loop", repeat(20, func(g *gpu, _ int) { g.climb(9, 20000, 500) }), LeakingJob),
	Entry("fails with a crash loop that is seldom sampled", func() *gpu {
		g := newGPU()
		g.step = 300
		for range 20 {
			g.climb(4, 20000, 2000).idle(1)
		}
		return g
	}(), LeakingShortJobs),
	Entry("fails with a leak under garbage", sawtooth(10000, 15, 10), LeakingJob),
	Entry("fails with slow, deep teeth", sawtooth(2500, 100, 0), LeakingJob),
	Entry("fails with teeth that end at the limit", limited(sawtooth(10000, 15, 0), 14000), LeakingJob),
	Entry("fails with a small job's leak beside a large job",
		newGPU().flat(300, 40000).idle(9).climb(200, 600, 2).idle(9), LeakingJob),
	Entry("fails when jobs leave a context each under a desktop", desktop(1100, 1420, 1900, 2200), RisingIdleFloor),
	Entry("fails when three jobs each leave memory", leaving(3, 300), RisingIdleFloor),
	Entry("fails when each leaves half of what it took", leaving(4, 4500), RisingIdleFloor),
	Entry("fails when they did so until a reboot",
		leaving(6, 300).leave(-1800).flat(60, 9000).idle(9), RisingIdleFloor),
	Entry("fails when they do so over a budget", budgeted(leaving(6, 300), 500), RisingIdleFloor),

	Entry("is open with slow, shallow teeth", sawtooth(20000, 100, 0), GrowingJob),
	Entry("is open when two jobs each leave memory", leaving(2, 300), IdleFloorRose),
	Entry("is open with many jobs in order of size", backToBack(3000, 5000, 9000, 14000, 30000, 40000), GrowingJob),
	Entry("is open with long idle time and a short job", newGPU().idle(900).flat(4, 9000).idle(900), ShortJobs),
	Entry("is open when that idle time has a context",
		newGPU().idle(9).flat(900, 400).flat(4, 9000).flat(900, 400), ShortJobs),
	Entry("is open with jobs that end as they load", func() *gpu {
		g := everySecond()
		for range 10 {
			g.idle(20).climb(30, 500, 400)
		}
		return g.idle(5)
	}(), GrowingJob),
	Entry("is open with no job", newGPU().idle(100), NoJobs),
	Entry("is open under a budget that its job is too short for",
		budgeted(newGPU().idle(5).flat(20, 9000).idle(5), 1), UnclearJobs),
)

var _ = Describe("The outcome", func() {
	It("has the times and the rate of the job that leaks", func() {
		var from, to float64
		o := repeat(5, func(g *gpu, k int) {
			if k != 1 {
				g.flat(200, 30000)
				return
			}
			from = g.now()
			to = g.climb(100, 9000, 2).Hours[len(g.Hours)-1]
		}).judge()
		Expect(o).To(And(beDecidedBy(LeakingJob), HaveField("Jobs", 5), HaveField("Passed", 4)))
		Expect(o.Main).To(And(HaveField("From", from), HaveField("To", to)))
		Expect(o.PerHour.Value).To(BeNumerically("~", 720*mib, 7*mib))
	})

	It("forecasts the limit only for a job that is still running", func() {
		g := limited(newGPU().idle(5).climb(100, 9000, 2), 24000)
		Expect(g.judge().ToLimit).NotTo(BeNil())
		Expect(g.idle(5).judge().ToLimit).To(BeNil())
	})

	It("has the widest bound of its longer jobs", func() {
		o := newGPU().idle(5).flat(360, 9000).idle(5).flat(90, 9000).idle(5).flat(7, 9000).idle(5).judge()
		Expect(o).To(And(HaveField("Passed", 3), HaveField("Bounded", 2)))
		Expect(o.RulesOut).To(Equal(newGPU().idle(370).flat(90, 9000).idle(5).judge().RulesOut))
	})

	It("has the same level whichever of its jobs is a little longer", func() {
		for _, samples := range []int{99, 101} {
			Expect(newGPU().flat(samples, 9000).idle(5).flat(100, 20000).judge().Level).To(BeEquivalentTo(20004 * mib))
		}
	})

	It("is no pass if most of the log is gaps", func() {
		g := newGPU().idle(5).flat(200, 9000).idle(5)
		g.Missing = 0.8
		Expect(g.judge()).To(beDecidedBy(trend.MostlyGaps))
	})

	It("is the same with missing samples", func() {
		g := newGPU().idle(5).climb(200, 9000, 2).idle(5)
		g.Values[50] = math.NaN()
		Expect(g.judge()).To(And(beDecidedBy(LeakingJob), HaveField("Samples", 209)))
	})

	It("is left to the detector for one stretch of work", func() {
		_, hasJobs := Judge(newGPU().climb(200, 9000, 2).Series, trend.Options{Log: true})
		Expect(hasJobs).To(BeFalse())
	})

	It("takes each PID for one job, whatever its memory does", func() {
		g := newGPU().flat(100, 30000)
		g.Anonymous = false
		g.Restarts = []float64{g.now()}
		for k := range 5 {
			g.flat(30, 2000*float64(k+1))
		}
		Expect(g.judge()).To(And(beDecidedBy(LeakingJob), HaveField("Jobs", 2)))
	})
})
