package checks_test

import (
	"maps"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

var _ = Describe("memory-limit", func() {
	const (
		alone  = "limit in memory"
		shared = "shared limit in memory"
		// Any other answer is the error that the worker ends with.
		granted, refused, notStarted = "granted", "refused", "not started"
	)
	type answers map[record.Trial]string
	var r *run
	var limit int64 // in MiB
	BeforeEach(func() {
		r = newRun(catalog.MemoryLimitCheck, catalog.RunValidCheck)
		limit = 8192
	})

	allocate := func(gpu string, trial record.Trial, mebibytes int64, answer string) {
		if answer == notStarted {
			return
		}
		w := r.launch(record.Worker{GPU: gpu, Trial: trial, Bytes: mebibytes * mib})
		r.wait(400)
		switch {
		case answer == refused:
			r.step(w, record.Worker{State: record.Ended, Refused: true})
		case answer != granted:
			r.step(w, record.Worker{State: record.Ended, Error: answer})
		case trial == record.UnderLimit:
			r.step(w, record.Worker{State: record.Ready})
			r.workers = append(r.workers, w)
		default:
			for _, state := range []record.WorkerState{record.Ready, record.Stopping, record.Ended} {
				r.step(w, record.Worker{State: state})
			}
		}
	}
	// trial takes, for each GPU, the answers that differ from those of a limiter that works.
	trial := func(changes ...answers) {
		r.begin(record.Phase{Name: "memory", MemoryLimit: limit * mib})
		under := max(limit-1024, limit/8)
		for i, gpu := range r.header.Node.GPUs {
			given := answers{
				record.Control: granted, record.OverLimit: refused,
				record.UnderLimit: granted, record.TogetherOver: refused,
			}
			maps.Copy(given, changes[i])
			allocate(gpu.UUID, record.Control, limit+32+1024, given[record.Control])
			allocate(gpu.UUID, record.OverLimit, limit+32, given[record.OverLimit])
			allocate(gpu.UUID, record.UnderLimit, under, given[record.UnderLimit])
			allocate(gpu.UUID, record.TogetherOver, limit+32-under, given[record.TogetherOver])
		}
		r.wait(3 * second).stopAll()
		r.rest(0)
	}

	It("passes a limiter that works, and no refusal counts as a failed worker", func() {
		trial(nil)
		Expect(r.judge().Findings).To(HaveExactElements(
			passWith("8 GiB holds", "GPU 0", "given 7 GiB", "32 MiB over the limit was refused"),
			passWith("is shared", "held 7 GiB"),
			And(passWith(), HaveField("Summary", Not(ContainSubstring("failed")))),
		))
	})

	DescribeTable("judges one process", func(changes answers, verdict OmegaMatcher) {
		trial(changes)
		Expect(r.findingOn(alone)).To(verdict)
		Expect(r.judge().Findings).NotTo(ContainElement(HaveField("Subject", shared)))
	},
		Entry("given too much", answers{record.OverLimit: granted}, failWith("does not hold", "32 MiB more")),
		Entry("given too much on a GPU that is nearly full",
			answers{record.Control: refused, record.OverLimit: granted}, failWith("does not hold")),
		Entry("given too little", answers{record.UnderLimit: refused}, failWith("is not reached", "refused 7 GiB")),
		Entry("killed under the limit", answers{record.UnderLimit: "ended by SIGSEGV"}, failWith("SIGSEGV")),
		Entry("killed over it", answers{record.OverLimit: "ended by SIGKILL"}, failWith("not told out of memory")),
		Entry("on a GPU that refuses anyway", answers{record.Control: refused}, beInconclusive("without the limiter")),
		Entry("on a GPU too small for any",
			answers{record.Control: refused, record.UnderLimit: refused}, beInconclusive("without the limiter")),
		Entry("with a control that fails", answers{record.Control: "cuInit: no"}, beInconclusive("not all")),
		Entry("never tried over the limit", answers{record.OverLimit: notStarted}, beInconclusive("not all")),
		Entry("never tried under it", answers{record.UnderLimit: notStarted}, beInconclusive("not all")),
		Entry("lost with its container", answers{record.OverLimit: record.ContainerEnded}, beInconclusive("not all")),
	)

	DescribeTable("judges two processes apart from one", func(answer string, verdict OmegaMatcher) {
		trial(answers{record.TogetherOver: answer})
		Expect(r.findingOn(alone)).To(passWith())
		Expect(r.findingOn(shared)).To(verdict)
	},
		Entry(nil, granted, And(failWith("is not shared"), advise("accept"))),
		Entry(nil, "ended by SIGABRT", failWith("SIGABRT")),
		Entry(nil, notStarted, beInconclusive("not all")),
	)

	It("is inconclusive when a tenant takes memory after the control", func() {
		r.everyStep = func() {
			if r.lastID == 2 && len(r.tenants) == 0 {
				r.addTenant(record.Tenant{PID: 77}, 70_000, 0)
			}
		}
		trial(nil)
		Expect(r.findingOn(alone)).To(beInconclusive("another process took memory"))
	})

	It("says what a small limit cannot show", func() {
		limit = 1024
		trial(answers{record.TogetherOver: notStarted})
		Expect(r.findingOn(alone)).To(And(passWith(), HaveField("Notes", ConsistOf(ContainSubstring("too small")))))
		trial(answers{record.UnderLimit: refused, record.TogetherOver: notStarted})
		Expect(r.findingOn(alone)).To(beInconclusive("with a CUDA context"))
	})

	It("fails on any GPU in any repeat, and names each GPU", func() {
		r.withSecondGPU()
		trial(nil, nil)
		Expect(r.findingOn(alone)).To(And(passWith("On GPU 0 and GPU 1,"), HaveField("Details", BeEmpty())))
		trial(nil, answers{record.OverLimit: granted})
		trial(nil, nil)
		Expect(r.findingOn(alone)).To(And(failWith("GPU 1"), haveDetail("On GPU 0, the limit of 8 GiB holds")))
	})

	It("is inconclusive with no limit", func() {
		Expect(r.phase(threeWorkers()...).judge().Findings[0]).To(beInconclusive("no phase with a memory limit"))
	})
})
