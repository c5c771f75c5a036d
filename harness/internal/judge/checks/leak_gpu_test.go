package checks_test

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

var _ = Describe("an agent's GPU memory", func() {
	const rootPID, childPID, gpu1 = 901, 902, "GPU-1"
	var p *fakeAgent
	BeforeEach(func() {
		r := newRun(catalog.LeakCheck)
		r.header.Sample = second
		p = r.watch(record.Agent{})
	})
	finding := func() result.Finding {
		GinkgoHelper()
		return p.findingOnMetric(result.GPUMemory)
	}
	hold := func(pid uint32, mebibytes uint64) *tenant { return p.addTenant(record.Tenant{PID: pid}, mebibytes, 0) }
	leak := func(t *tenant) { p.beforeSample = func() { t.bytes += 2 * mib } }
	onGPU := HaveField("Metric", result.GPUMemory)
	// onSecondGPU has the root hold memory on another GPU too.
	onSecondGPU := func(answer func(*record.Poll)) {
		p.header.Node.GPUs = append(p.header.Node.GPUs, result.GPU{UUID: gpu1, Index: 1})
		p.withDriver(func(poll *record.Poll) {
			if poll.GPU == gpu1 {
				poll.Processes = []record.Listed{{PID: rootPID, Bytes: 1000 * mib}}
				answer(poll)
			}
		})
	}

	It("fails when one process grows, which it names and charts", func() {
		p.fork("worker", 10)
		hold(rootPID, 1000)
		leak(hold(childPID, 600))
		onSecondGPU(func(*record.Poll) {})
		Expect(p.wait(2 * minute).judge().Verdict).To(Equal(result.Fail))
		Expect(finding()).To(And(failWith("GPU memory", "7.03 GiB/h"), haveDetail("PID 902 (worker) on GPU 0 +")))
		Expect(finding()).NotTo(haveDetail("901"))

		chart := p.chartOf(catalog.GPUMemory)
		Expect(chart.Values[0]).To(BeEquivalentTo(2600 * mib))
		Expect(chart.Parts).To(HaveExactElements(
			And(HaveField("Name", HavePrefix("PID 901")), HaveField("Values", HaveEach(BeEquivalentTo(2000*mib)))),
			HaveField("Name", "PID 902 (worker)"),
		))
		for i, value := range chart.Values {
			Expect(chart.Parts[1].Values[i]).To(Equal(value - 2000*mib))
		}
	})

	It("has parts that add up, in a long run of many processes", func() {
		leak(hold(rootPID, 1000))
		for range 20 {
			p.fork("worker", 1)
			helper := hold(uint32(900+p.lastID), 600)
			p.wait(5 * minute).removeTenant(helper)
			p.endNewest()
		}
		chart := p.chartOf(catalog.GPUMemory)
		Expect(chart.Parts).To(And(HaveLen(9), ContainElement(HaveField("Name", "other processes"))))
		for i, value := range chart.Values {
			for _, part := range chart.Parts {
				value -= part.Values[i]
			}
			Expect(value).To(BeNumerically("~", 0, 1))
		}
	})

	It("passes a caching allocator that levels off", func() {
		cache := hold(rootPID, 700)
		for _, pause := range []record.Millis{1, 1, 2, 2, 3, 5, 8, 13} {
			p.wait(pause * second)
			cache.bytes += 20 * mib
		}
		p.wait(3 * minute)
		Expect(finding()).To(And(passWith("860 MiB"), HaveField("Notes", BeEmpty())))
	})

	It("holds back the run's pass when it grew late and that is not settled", func() {
		cache := hold(rootPID, 700)
		for _, pause := range []record.Millis{80, 30} {
			p.wait(pause * second)
			cache.bytes += 64 * mib
		}
		Expect(p.wait(10 * second).judge().Verdict).To(Equal(result.Inconclusive))
		Expect(finding()).To(beInconclusive())
	})

	It("tells a monitor that it holds a context, unless it works there", func() {
		context := hold(rootPID, 518)
		p.wait(minute)
		Expect(finding()).To(And(passWith(), HaveField("Notes", ConsistOf(MatchRegexp("518 MiB.* CUDA context")))))
		context.duty = 20
		p.wait(second)
		Expect(finding().Notes).To(BeEmpty())
	})

	It("is not judged for an agent that never used the GPU, whoever else leaks", func() {
		leak(hold(7000, 600))
		p.add(record.Row{Detail: &record.Detail{Descriptors: []record.Share{{Name: "/dev/nvidia-uvm", Amount: 2}}}})
		out := p.wait(minute).judge()
		Expect(out.Findings).NotTo(ContainElement(onGPU))
		Expect(out.Series).NotTo(ContainElement(onGPU))
	})

	It("does not count a process that was given the PID of one that ended", func() {
		p.fork("worker", 1)
		p.wait(second)
		p.endNewest()
		leak(hold(childPID, 600))
		Expect(p.wait(minute).judge().Findings).NotTo(ContainElement(onGPU))
	})

	It("is zero once the agent has given it all back", func() {
		context := hold(rootPID, 600)
		p.wait(10 * second).removeTenant(context)
		p.wait(minute)
		Expect(finding()).To(And(passWith(), HaveField("Level", BeZero())))
	})

	DescribeTable(
		"has no sample where a part is unknown",
		func(spoil func(*record.Poll)) {
			hold(rootPID, 600)
			onSecondGPU(func(poll *record.Poll) {
				if p.now > 10*second && p.now <= 40*second {
					spoil(poll)
				}
			})
			p.wait(2 * minute)
			Expect(p.chartOf(catalog.GPUMemory).Values).To(And(HaveLen(90), HaveEach(BeEquivalentTo(1600*mib))))
			Expect(finding()).To(And(beInconclusive("unknown in 30 of 120 polls"), haveDetail("Samples are missing")))
		},
		Entry("a list that failed", func(poll *record.Poll) { poll.List.Error, poll.Processes = "Unknown Error", nil }),
		Entry(
			"a figure that is not available",
			func(poll *record.Poll) { poll.Processes[0].Bytes = record.Unavailable },
		),
		Entry("a figure of zero", func(poll *record.Poll) { poll.Processes[0].Bytes = 0 }),
	)

	It("does not pass when the polls stop", func() {
		hold(rootPID, 600)
		p.wait(minute).silent = record.Host
		p.wait(minute)
		Expect(finding()).To(beInconclusive("its samples end"))
	})

	DescribeTable("is said to be unknown for an agent with a CUDA context", func(why string, hide func()) {
		hide()
		p.wait(minute)
		for _, detail := range []record.Detail{
			{Mappings: []record.Share{{Name: "mappings of /dev/nvidia-uvm", Amount: 2 * mib}}},
			{Descriptors: []record.Share{{Name: "/dev/nvidia-uvm", Amount: 4}}},
		} {
			p.rows = slices.DeleteFunc(p.rows, func(row record.Row) bool { return row.Detail != nil })
			p.add(record.Row{Detail: &detail})
			Expect(finding()).To(And(beInconclusive(why), HaveField("Advisory", false)))
		}
	},
		Entry(nil, "gpusoak ran in a container", func() {
			p.header.Nested = true
			leak(hold(7000, 600))
		}),
		Entry(nil, "NVML was never read", func() { p.silent = record.Host }),
		Entry(nil, "listed none of its processes", func() {}),
		Entry(nil, "no permission", func() {
			p.withDriver(func(poll *record.Poll) { poll.List.Error = record.NoPermission })
		}),
		Entry(nil, "without a figure", func() { hold(rootPID, 0) }),
	)
})
