package checks_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

// failCalls makes every call of a poll fail, at the vantages given.
func failCalls(message string, vantages ...string) func(*record.Poll) {
	return func(p *record.Poll) {
		for _, vantage := range vantages {
			if p.Vantage == vantage {
				failed := record.Call{Error: message}
				p.List, p.Memory, p.Utilization, p.Rates = failed, failed, failed, failed
			}
		}
	}
}

var _ = Describe("driver-health, on a node in trouble", func() {
	var r *run
	BeforeEach(func() { r = newRun(catalog.DriverHealthCheck).withVantages(record.Inside).phase(threeWorkers()...) })

	It("fails one answer that a GPU is lost, and says so once, before what follows from it", func() {
		r.add(record.Row{Event: &record.Event{Kind: record.Xid, Code: 79, Text: "Xid 79"}})
		r.event(record.GPULost, record.Host, record.LossOf("GPU 0 ("+gpu0+")", record.ListCall).Text)
		r.withDriver(failCalls(record.Lost, record.Host, record.Inside)).wait(200)
		r.event(record.GPULost, record.Inside, record.LossOf("GPU 0", "nvmlDeviceGetHandleByIndex").Text)
		f := r.findingOn("driver")
		Expect(f).To(And(failWith(gpu0+") is lost", "10 s into the run"), advise("reboot")))
		Expect(f.Details).To(ConsistOf(ContainSubstring("Xid 79")))
	})

	DescribeTable("judges a GPU that gives no polls", func(kind record.EventKind, vantage string, want OmegaMatcher) {
		r.event(kind, vantage, "GPU 3 is gone")
		Expect(r.findingOn("driver")).To(want)
	},
		Entry("lost, and not of the run", record.GPULost, record.Host, failWith("GPU 3")),
		Entry("broken", record.GPUBroken, record.Host, failWith("GPU 3")),
		Entry("not for a container to open", record.GPUBroken, record.Inside, passWith()),
		Entry("gone from a container", record.GPUUnseen, record.Inside, failWith("GPU 3")),
		Entry("never in a container", record.GPUUnseen, record.Neighbour, beInconclusive("GPU 3")),
	)

	It("passes no other check of NVML once a GPU of the run is lost, but does if another is", func() {
		r = newRun(catalog.MemoryReleaseCheck).phase(threeWorkers()...)
		r.event(record.GPULost, record.Host, record.LossOf("GPU 3", record.MemoryCall).Text)
		Expect(r.findingOn(record.Host)).To(passWith())
		r.event(record.GPULost, record.Host, record.LossOf(gpu0, record.MemoryCall).Text)
		Expect(r.findingOn(record.Host)).To(And(beInconclusive(gpu0+" was lost"), advise("reboot")))
	})

	It("blames no scenario for a run that had no GPU to begin on", func() {
		r = newRun(catalog.PIDListedCheck, catalog.DriverHealthCheck, catalog.RunValidCheck).withVantages(record.Inside)
		r.header.Node.GPUs = nil
		r.end = &record.End{Cut: "a GPU is missing"}
		r.event(record.GPULost, record.Host, record.LossOf("GPU 0", record.MemoryCall).Text)
		Expect(r.judge().Findings).To(ConsistOf(
			failWith("GPU 0 is lost", "before the load"),
			And(beInconclusive("could not begin"), advise("driver-health")),
			And(beInconclusive("stopped early"), advise("reboot")),
		))
	})

	It("still judges a run that needs no GPU when one is lost", func() {
		r = newRun(catalog.AgentAliveCheck)
		r.header.Node.GPUs = nil
		before := r.wait(second).judge().Findings
		r.event(record.GPULost, record.Host, record.LossOf("GPU 0", record.ListCall).Text)
		Expect(r.judge().Findings).To(And(Not(BeEmpty()), Equal(before)))
	})

	It("does not clear NVML of leaks at a vantage where its calls only failed", func() {
		r = newRun(catalog.LeakCheck).withVantages(record.Inside)
		r.withDriver(failCalls(record.UnknownError, record.Inside)).everyStep = func() {
			for _, vantage := range r.header.Vantages {
				r.add(record.Row{Observer: &record.Observer{Vantage: vantage, Native: mib, Descriptors: 9, Threads: 9}})
			}
		}
		r.begin(record.Phase{})
		findings := r.wait(2 * minute).judge().Findings
		Expect(findings).To(HaveEach(Or(
			And(HaveField("Subject", ContainSubstring(record.Host)), passWith()),
			And(HaveField("Subject", ContainSubstring(record.Inside)), beInconclusive("NVML failed in")),
		)))
		Expect(findings).To(HaveLen(6))
	})

	It("tells a container that has lost its devices from a driver that fails everywhere", func() {
		r.withDriver(failCalls(record.UnknownError, record.Inside)).wait(second)
		Expect(r.findingOn("driver")).To(And(failWith("running container", "inside"), advise("systemd")))
		r.withDriver(failCalls(record.UnknownError, record.Host, record.Inside)).wait(second)
		Expect(r.findingOn("driver")).To(And(failWith("Unknown Error"), advise("dmesg")))
	})

	DescribeTable("judges a failed wait for Xids", func(message string, span record.Millis, want OmegaMatcher) {
		r.withDriver(func(p *record.Poll) { p.XidError = message }).wait(span)
		Expect(r.findingOn("driver")).To(want)
	},
		Entry(nil, record.UnknownError, second, failWith(record.XidCall, "unheard")),
		Entry(nil, record.UnknownError, record.Millis(200), And(passWith(), haveDetail("once or twice"))),
		Entry(nil, record.Lost, record.Millis(200), failWith("A GPU is lost")),
		Entry(nil, record.NotSupported, second, passWith("cannot be listened for")),
	)

	DescribeTable("judges an Xid", func(code int, want OmegaMatcher) {
		r.add(record.Row{Event: &record.Event{Kind: record.Xid, Code: code, Text: "Xid"}})
		Expect(r.findingOn("driver")).To(want)
	},
		Entry(nil, 63, And(passWith(), haveDetail("says to ignore"))),
		Entry(nil, 106, And(passWith(), haveDetail("test message"))),
		Entry(nil, 107, And(passWith(), haveDetail("test message"))),
		Entry(nil, 64, failWith("Xid")),
		Entry(nil, 92, failWith("Xid")),
	)

	DescribeTable("counts replies that outgrew their buffer", func(ofTen int, churn bool, want OmegaMatcher) {
		r.withDriver(func(p *record.Poll) {
			if int(p.From/200)%10 < ofTen {
				p.Utilization.Error = record.Raced
			}
		})
		r.begin(record.Phase{Churn: churn})
		Expect(r.wait(minute).findingOn("driver")).To(want)
	},
		Entry("now and then", 1, false, And(passWith(), haveDetail("dropped in 30 of"))),
		Entry("mostly, under churn", 8, true, And(passWith(), haveDetail("dropped in 240 of"))),
		Entry("often, with no churn", 5, false, failWith("more than churn explains")),
		Entry("always", 10, true, failWith(record.UtilizationCall, "dropped in 300 of")),
	)
})

var _ = DescribeTable("GPU memory that is a NUMA node fails no check", func(check, subject string) {
	r := newRun(check).wait(2 * second)
	r.header.Node.GPUs[0].NUMA = true
	Expect(r.phase(threeWorkers()...).findingOn(subject)).To(passWith())
	Expect(r.withDriver(addUnownedMemory).phase(threeWorkers()...).findingOn(subject)).To(beInconclusive("NUMA node"))
	r.header.Node.GPUs[0].NUMA = false
	Expect(r.findingOn(subject)).To(failWith("MiB"))
},
	Entry(nil, catalog.MemoryReleaseCheck, record.Host),
	Entry(nil, catalog.DeviceMemoryCheck, record.Host),
	Entry(nil, catalog.IdleHolderCheck, "unowned memory"),
)

var _ = DescribeTable("the advice for failed workers follows from their error", func(failure, advice string) {
	r := newRun(catalog.RunValidCheck)
	r.begin(record.Phase{Workers: 1})
	r.step(r.launch(workerOf(64, 0)), record.Worker{State: record.Ended, Error: failure})
	Expect(r.rest(0).findingOn("run")).To(And(beInconclusive(failure), advise(advice)))
},
	Entry(nil, "cuMemAlloc: CUDA_ERROR_OUT_OF_MEMORY", "Free the GPU"),
	Entry(nil, "cuDevicePrimaryCtxRetain: CUDA_ERROR_DEVICE_UNAVAILABLE", "exclusive"),
	Entry(nil, "cuModuleLoadData: CUDA_ERROR_JIT_COMPILER_NOT_FOUND", "ptxjitcompiler"),
	Entry(nil, "cuInit: CUDA_ERROR_UNKNOWN", "driver-health"),
)
