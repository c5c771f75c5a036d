package checks_test

import (
	"math"
	"math/rand/v2"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

// deviceValues are a GPU's memory and utilization.
type deviceValues struct{ bytes, percent float64 }

// deviceExporter is a made-up exporter of GPUs' figures. Like dcgm-exporter it has two timers:
// one copies the GPUs' values to a cache, and the other the cache to the page.
type deviceExporter struct {
	*fakeAgent
	interval, cacheAt, pageAt record.Millis
	gpus, cache, collected    map[string]deviceValues
	// mistake changes what is published. It may be nil.
	mistake func(*record.Figures)
	// pageMoves makes other values on the page differ at each collection, as power does.
	pageMoves bool
	// readEvery spaces the scrapes. Zero is one for each sample.
	readEvery record.Millis
	noise     uint32 // the points by which a busy GPU's utilization varies
}

func newDeviceExporter(interval record.Millis, gpus ...string) *deviceExporter {
	r := newRun(catalog.AgentAccuracyCheck)
	r.header.Sample = 500
	for i, uuid := range gpus {
		r.header.Node.GPUs = append(r.header.Node.GPUs, result.GPU{UUID: uuid, Index: i + 1})
	}
	for i := range r.header.Node.GPUs {
		r.header.Node.GPUs[i].MemoryBytes = 80 << 30
	}
	e := &deviceExporter{
		fakeAgent: r.watch(record.Agent{Accuracy: true, OnlyGPUs: true, Scrape: "http://127.0.0.1:9400"}),
		interval:  interval,
		gpus:      map[string]deviceValues{},
	}
	random := rand.New(rand.NewPCG(1, 2))
	r.driver = func(p *record.Poll) {
		if p.Busy > 0 {
			p.Busy = min(100, p.Busy+random.Uint32N(2*e.noise+1)-e.noise)
		}
		e.gpus[p.GPU] = deviceValues{float64(p.Used), float64(p.Busy)}
	}
	e.beforeSample = e.publish
	return e
}

func (e *deviceExporter) publish() {
	if e.now >= e.cacheAt {
		e.cacheAt += e.interval
		e.cache = map[string]deviceValues{}
		for uuid, values := range e.gpus {
			e.cache[uuid] = values
		}
	}
	collects := e.now >= e.pageAt
	if collects {
		e.pageAt += e.interval
		e.collected = e.cache
	}
	e.page.Page = &record.Page{GPU: record.Families{All: 19}, Moved: collects && e.pageMoves}
	if e.readEvery > 0 && e.now%e.readEvery != 0 {
		return
	}
	for _, utilization := range []bool{false, true} {
		row := record.Figures{Whole: true, OfGPUs: true, Utilization: utilization}
		for _, gpu := range e.header.Node.GPUs {
			values, known := e.collected[gpu.UUID]
			if known && utilization {
				row.GPUs = append(row.GPUs, record.GPUFigure{GPU: gpu.UUID, Value: values.percent})
			} else if known {
				row.GPUs = append(row.GPUs, record.GPUFigure{GPU: gpu.UUID, Value: values.bytes})
			}
		}
		if e.mistake != nil {
			e.mistake(&row)
		}
		e.add(record.Row{Figures: &row})
	}
}

// cycle idles and then puts a worker on each GPU.
func (e *deviceExporter) cycle(repeats int, idle, load record.Millis) *run {
	for range repeats {
		e.begin(record.Phase{Name: "idle"})
		e.wait(idle).begin(record.Phase{Name: "load", Workers: 1})
		for _, gpu := range e.header.Node.GPUs {
			e.start(record.Worker{GPU: gpu.UUID, Bytes: 1024 * mib, Duty: 60})
		}
		e.wait(load).stopAll()
		e.rest(0)
	}
	return e.run
}

// turns runs equal loads, whose workers come and go one by one, with only a rest or some churn between them.
func (e *deviceExporter) turns(repeats int, load, rest record.Millis, churn int) *run {
	for range repeats {
		e.begin(record.Phase{Name: "turn", Workers: 3})
		for _, worker := range []record.Worker{{Bytes: 256 * mib, Duty: 55}, {Bytes: 512 * mib}, {Bytes: 1024 * mib}} {
			e.start(worker)
			e.wait(500)
		}
		e.wait(load)
		for len(e.workers) > 0 {
			others := e.workers[1:]
			e.workers = e.workers[:1]
			e.stopAll()
			e.workers = others
			e.wait(500)
		}
		e.begin(record.Phase{Stage: record.Rest})
		e.wait(rest)
	}
	if churn > 0 {
		e.begin(record.Phase{Name: "exits", Churn: true})
	}
	for i := range churn {
		e.start(record.Worker{Bytes: int64(1+i%3) * 700 * mib, Churn: true})
		e.wait(500 * record.Millis(1+i%4)).stopAll()
	}
	return e.wait(rest)
}

func (e *deviceExporter) short(repeats int) result.Finding {
	return e.cycle(repeats, 20*second, 10*second).findingOn(exporter)
}

func changing(utilization bool, change func(float64) float64) func(*record.Figures) {
	return func(row *record.Figures) {
		for i := range row.GPUs {
			if row.Utilization == utilization {
				row.GPUs[i].Value = change(row.GPUs[i].Value)
			}
		}
	}
}

func memoryAs(change func(float64) float64) func(*record.Figures) { return changing(false, change) }
func busyAs(change func(float64) float64) func(*record.Figures)   { return changing(true, change) }

func always(value float64) func(float64) float64 { return func(float64) float64 { return value } }
func times(factor float64) func(float64) float64 {
	return func(v float64) float64 { return v * factor }
}
func plus(amount float64) func(float64) float64 { return func(v float64) float64 { return v + amount } }

var _ = Describe("agent-accuracy, on figures of GPUs,", func() {
	var e *deviceExporter
	BeforeEach(func() { e = newDeviceExporter(500) })
	intervals := []record.Millis{500, 1000, 2000, 5000, 10_000, 15_000, 30_000, 60_000}
	freeze := func() { e.pageAt = math.MaxInt64 }

	It("passes true figures after one load, and sets them beside NVML's", func() {
		Expect(e.short(1)).To(And(
			passWith("used memory and utilization of 1 GPU matched"),
			haveDetail("60% against NVML's 60% in phase load"),
		))
	})

	It("passes memory that includes the reserved, or lacks it where the host's has it", func() {
		e.mistake = memoryAs(plus(480 * mib))
		Expect(e.short(2)).To(And(passWith(), haveDetail("480 MiB between them is taken for the driver's reserved")))

		e = newDeviceExporter(500)
		collect := e.driver
		e.driver = func(p *record.Poll) {
			collect(p)
			p.Used += 480 * mib
			p.WithReserved = true
		}
		Expect(e.short(2)).To(passWith())
	})

	It("passes noisy utilization beside a tenant", func() {
		e.noise = 12
		e.addTenant(record.Tenant{PID: 77}, 9000, 15)
		Expect(e.short(4)).To(passWith())
	})

	It("never fails a true exporter, whatever its interval and timers, and passes one that the phases suit", func() {
		random := rand.New(rand.NewPCG(3, 4))
		halfSeconds := func(most record.Millis) record.Millis {
			return 500 * (1 + record.Millis(random.IntN(int(most/500))))
		}
		for range 300 {
			e = newDeviceExporter(intervals[random.IntN(len(intervals))])
			e.cacheAt, e.pageAt = halfSeconds(e.interval), halfSeconds(e.interval)
			e.noise = 3 * random.Uint32N(2)
			e.pageMoves = e.interval > 30*second || random.IntN(2) == 0
			e.header.Agents[0].Interval = e.interval * record.Millis(random.IntN(2))
			e.mistake = memoryAs(plus(float64(480 * mib * random.IntN(2))))
			if !e.pageMoves {
				e.beforeSample = func() { e.publish(); e.page.Page.GPU.All = 2 }
			}
			e.readEvery = []record.Millis{0, 0, 2000, 4000}[random.IntN(4)]
			idle, load := halfSeconds(50*second), halfSeconds(50*second)
			f := e.cycle(1+random.IntN(5), idle, load).findingOn(exporter)
			const format = "every %d, with idle %d and load %d: %s"
			Expect(f.Verdict).NotTo(Equal(result.Fail), format, e.interval, idle, load, f.Summary)
			if min(idle, load) >= 5*(e.interval+e.readEvery)+5*second {
				Expect(f.Verdict).To(Equal(result.Pass), format, e.interval, idle, load, f.Summary)
			}
		}
	})

	Context("with equal loads that start and end in steps, and short rests,", func() {
		var random *rand.Rand
		BeforeEach(func() { random = rand.New(rand.NewPCG(7, 8)) })
		halfSeconds := func(most record.Millis) record.Millis {
			return 500 * (1 + record.Millis(random.IntN(int(most/500))))
		}
		anyExporter := func(slowest record.Millis) {
			e = newDeviceExporter(halfSeconds(slowest))
			e.cacheAt = halfSeconds(e.interval)
			e.pageAt = []record.Millis{e.cacheAt, halfSeconds(e.interval)}[random.IntN(2)]
			e.noise = 3 * random.Uint32N(2)
			e.header.Agents[0].Interval = e.interval * record.Millis(random.IntN(2))
		}

		It("never fails a true exporter", func() {
			for range 800 {
				anyExporter(30 * second)
				e.mistake = memoryAs(plus(float64(480 * mib * random.IntN(2))))
				if e.pageMoves = random.IntN(2) == 0; !e.pageMoves {
					e.beforeSample = func() { e.publish(); e.page.Page.GPU.All = 2 }
				}
				load, rest := 3*second+halfSeconds(15*second), second+halfSeconds(5*second)
				f := e.turns(1+random.IntN(6), load, rest, 8*random.IntN(2)).findingOn(exporter)
				const format = "every %d, with load %d and rest %d: %s"
				Expect(f.Verdict).NotTo(Equal(result.Fail), format, e.interval, load, rest, f.Summary)
			}
		})

		It("fails memory that is more than the GPU ever had, from an agent that is slower than every stretch", func() {
			e = newDeviceExporter(17 * second)
			e.header.Agents[0].Interval = 17 * second
			e.mistake = memoryAs(times(2))
			Expect(e.turns(12, 15*second, 3*second, 0).findingOn(exporter)).To(failWith("more than the GPU had"))
		})

		It("names no scale that it took from a reading between levels", func() {
			for range 100 {
				anyExporter(10 * second)
				e.pageMoves = true
				e.mistake = memoryAs(times(2))
				f := e.turns(6, 15*second, 3*second, 0).findingOn(exporter)
				Expect(f.Summary).To(Or(ContainSubstring("moving 2 times"), Not(ContainSubstring("moving"))))
			}
		})

		DescribeTable("fails at any interval that the loads outlast", func(mistake func(*record.Figures)) {
			for range 20 {
				anyExporter(10 * second)
				e.pageMoves = true
				e.mistake = mistake
				f := e.turns(6, 15*second, 3*second, 8).findingOn(exporter)
				Expect(f.Verdict).To(Equal(result.Fail), "every %d: %s", e.interval, f.Summary)
			}
		},
			Entry("memory at zero", memoryAs(always(0))),
			Entry("memory that is frozen", memoryAs(always(480*mib))),
			Entry("half the memory", memoryAs(times(0.5))),
			Entry("twice the memory", memoryAs(times(2))),
			Entry("utilization at zero", busyAs(always(0))),
			Entry("a ratio as percent", busyAs(times(0.01))),
		)
	})

	It("never passes an exporter that froze before the last load, whatever its interval", func() {
		random := rand.New(rand.NewPCG(5, 6))
		seconds := func() record.Millis { return second * record.Millis(4+random.IntN(40)) }
		for range 100 {
			e = newDeviceExporter(intervals[random.IntN(len(intervals))])
			e.noise = 3 * random.Uint32N(2)
			e.header.Agents[0].Interval = e.interval * record.Millis(random.IntN(2))
			idle, load := seconds(), seconds()
			e.cycle(random.IntN(4), idle, load).wait(second)
			freeze()
			f := e.cycle(1+random.IntN(2), idle, load).findingOn(exporter)
			Expect(f.Verdict).NotTo(Equal(result.Pass), "every %d, with idle %d and load %d", e.interval, idle, load)
		}
	})

	DescribeTable("fails", func(mistake func(*record.Figures), phrases ...string) {
		e.mistake = mistake
		Expect(e.short(3)).To(failWith(phrases...))
	},
		Entry("memory at zero", memoryAs(always(0)), "used memory of GPU 0 is stuck at zero", "in phase load"),
		Entry("utilization at zero", busyAs(always(0)), "utilization of GPU 0 is stuck at zero", "NVML gave 60%"),
		Entry("memory at the reserved", memoryAs(always(480*mib)), "is frozen at 480 MiB"),
		Entry("utilization at the load's", busyAs(always(60)), "is frozen at 60%", "with no workers"),
		Entry("a ratio as percent", busyAs(times(0.01)), "wrong unit or scale", "0.01 times"),
		Entry("percent as a ratio", busyAs(times(100)), "wrong unit or scale", "100 times"),
		Entry("bytes as MiB", memoryAs(times(mib)), "wrong unit or scale"),
		Entry("MB as MiB", memoryAs(times(1.048576)), "wrong unit or scale", "1.049 times"),
		Entry("twice the memory", memoryAs(times(2)), "wrong unit or scale", "2 times"),
		Entry("too much to be reserved", memoryAs(plus(4096*mib)), "off by a constant"),
		Entry("free memory", memoryAs(func(v float64) float64 { return 80<<30 - v }), "falls as the true one rises"),
		Entry("DCGM's blank", busyAs(always(0x7ffffff0)), "cannot be true", "sentinel"),
		Entry("minus one", memoryAs(always(-1)), "cannot be true"),
		Entry("NaN", func(row *record.Figures) { row.GPUs[0] = record.GPUFigure{GPU: gpu0, NoNumber: true} }, "NaN"),
		Entry("one figure that is never there", func(row *record.Figures) {
			if row.Utilization {
				row.GPUs = nil
			}
		}, "utilization of GPU 0 is missing"),
		Entry("the load under a GPU outside the run", func(row *record.Figures) {
			row.GPUs = []record.GPUFigure{{GPU: gpu0}, {GPU: "3", Value: row.GPUs[0].Value}}
		}, "swapped", `under "3"`),
	)

	DescribeTable("fails a page that freezes", func(repeatsBefore, repeatsAfter int) {
		e.cycle(repeatsBefore, 20*second, 10*second)
		e.wait(2 * second)
		freeze()
		Expect(e.short(repeatsAfter)).To(failWith("frozen at 2 MiB"))
	},
		Entry("at the start, once it has stood for minutes", 0, 4),
		Entry("after one load", 1, 1),
		Entry("for only the last load of many", 30, 1),
	)

	It("fails a figure that is frozen from the start of a short run only if the interval is known", func() {
		e.wait(second)
		freeze()
		Expect(e.short(1)).To(And(beInconclusive("stuck or slow", "nothing shows how often"), advise("interval")))
		e.header.Agents[0].Interval = second
		Expect(e.findingOn(exporter)).To(failWith("frozen"))
	})

	It("takes the interval from the rest of the page", func() {
		e.pageMoves = true
		e.mistake = func(row *record.Figures) { row.GPUs[0].Value = 0 }
		Expect(e.short(1)).To(failWith("stuck at zero"))
	})

	It("takes it from three moves that are well apart, but not from the parts of one slow collection", func() {
		e = newDeviceExporter(10 * second)
		e.pageMoves = true
		e.mistake = func(row *record.Figures) {
			for i := range row.GPUs {
				row.GPUs[i].Value = 0
			}
		}
		Expect(e.cycle(1, 5*second, 15*second).wait(10 * second).findingOn(exporter)).To(failWith("stuck at zero"))

		e = newDeviceExporter(minute)
		e.beforeSample = func() {
			e.publish()
			e.page.Page.Moved = e.now <= 4*second && e.now%second == 0
		}
		Expect(e.short(1)).To(beInconclusive("stuck or slow"))
	})

	It("fails a figure that never moves while the other shows the loads, however slow the agent is", func() {
		for _, mistake := range []func(*record.Figures){memoryAs(always(0)), busyAs(always(0))} {
			e = newDeviceExporter(25 * second)
			e.pageMoves = true
			e.mistake = mistake
			f := e.cycle(12, 7*second, 15*second).findingOn(exporter)
			Expect(f).To(beInconclusive("stuck or slow"), "it always collects with no load")

			e = newDeviceExporter(30 * second)
			e.pageMoves = true
			e.mistake = mistake
			f = e.cycle(24, 5*second, 15*second).findingOn(exporter)
			Expect(f).To(failWith("stuck at zero", "moved with the load"))
		}
	})

	It("fails figures that are older than the interval explains", func() {
		e.header.Agents[0].Interval = second
		var queue [][]record.GPUFigure
		e.mistake = func(row *record.Figures) {
			const rowsBehind = 2 * 2 * 14 // two figures, twice a second
			queue = append(queue, row.GPUs)
			row.GPUs = queue[max(len(queue)-1-rowsBehind, (len(queue)-1)%2)]
		}
		Expect(e.short(3)).To(failWith("is stale", "about 14 s late"))
	})

	It("fails one GPU's series that go midway, and a series that comes and goes", func() {
		e = newDeviceExporter(500, gpu1)
		Expect(e.short(1)).To(And(passWith("2 GPUs"), HaveField("Notes", ContainElement(ContainSubstring("swapped")))))
		e.mistake = func(row *record.Figures) { row.GPUs = row.GPUs[:1] }
		Expect(e.short(1)).To(failWith("used memory of GPU 1 is gone"))

		e = newDeviceExporter(500)
		e.mistake = func(row *record.Figures) {
			if e.now%(2*second) == 0 {
				row.GPUs = nil
			}
		}
		Expect(e.short(1)).To(failWith("is gone", "readings"))
	})

	It("fails figures that are swapped between GPUs that differ", func() {
		e = newDeviceExporter(500, gpu1)
		e.addTenant(record.Tenant{PID: 77}, 9000, 0)
		e.mistake = func(row *record.Figures) { row.GPUs[0].GPU, row.GPUs[1].GPU = gpu1, gpu0 }
		Expect(e.short(2)).To(failWith("memory of GPU 0 is swapped", "follows GPU 1"))
	})

	It("allows for an empty page after a restart", func() {
		e.short(1)
		e.event(record.AgentRestarted, exporter, "was launched again")
		e.collected = nil
		e.pageAt = e.now + 10*second
		e.wait(11 * second)
		e.pageAt = e.now
		Expect(e.short(1)).To(passWith())
	})

	It("is inconclusive when the phases are too short for the interval, and passes with those it advises", func() {
		e = newDeviceExporter(30 * second)
		e.header.Agents[0].Interval = 30 * second
		Expect(e.short(4)).To(And(beInconclusive("collects every 30 s"), advise("68 s each")))

		for cacheAt := second; cacheAt <= 30*second; cacheAt += 4 * second {
			e = newDeviceExporter(30 * second)
			e.header.Agents[0].Interval = 30 * second
			e.cacheAt = cacheAt
			Expect(e.cycle(2, 68*second, 68*second).findingOn(exporter)).To(passWith())
		}
	})

	It("blames slowness, and not a stop, when the last poll comes just after the last scrape", func() {
		e = newDeviceExporter(minute)
		e.cycle(1, 55*second, 10*second).wait(40 * second)
		e.beforeSample = nil
		Expect(e.wait(500).findingOn(exporter)).To(beInconclusive("stuck or slow"))
	})

	It("is inconclusive with no figure, when reading stops, with no load, or under MIG", func() {
		e.mistake = func(row *record.Figures) { row.GPUs = nil }
		Expect(e.short(1)).To(beInconclusive("never gave the used memory"))

		e = newDeviceExporter(500)
		e.short(1)
		e.beforeSample = nil
		Expect(e.short(1)).To(beInconclusive("gave no used memory"))

		e = newDeviceExporter(500)
		Expect(e.wait(minute).findingOn(exporter)).To(beInconclusive("two different levels"))
		e.header.Node.GPUs[0].MIG = true
		Expect(e.short(1)).To(beInconclusive("MIG"))
	})

	It("does not pass a zero that NVML gives too, against the workers' word", func() {
		collect := e.driver
		e.driver = func(p *record.Poll) {
			p.Busy = 0
			collect(p)
		}
		Expect(e.short(2)).To(And(beInconclusive("NVML's own utilization"), advise("driver-check")))
	})

	It("judges a run that is longer than one batch to its end", func() {
		e.header.Sample = second
		e.cycle(20, 10*minute, 10*minute)
		Expect(e.findingOn(exporter)).To(passWith())
		e.mistake = busyAs(always(0))
		Expect(e.short(1)).To(failWith("utilization of GPU 0 is stuck at zero"))
	})
})
