package run

import (
	"context"
	"errors"
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/bubble"
	"github.com/gpusoak/gpusoak/harness/internal/run/fake"
	"github.com/gpusoak/gpusoak/harness/internal/run/program"
)

// The processes of a run's first program.
const (
	keeperPID = 100
	jobPID    = 101
	orphanPID = 102
)

func holding(pid uint32) record.Poll {
	return record.Poll{Processes: []record.Listed{{PID: pid, Bytes: 1 << 20}}}
}

func computing(pid uint32) record.Poll {
	poll := holding(pid)
	poll.Samples = []record.Sample{{PID: pid, SM: 80}}
	return poll
}

var succeeded = program.End{OK: true, Text: "exited with code 0"}

// In these specs the job starts at 1 s, after the baseline, and NVML is polled every 0.2 s.
var _ = Describe("a job that runs as load", func() {
	const scenario = "rest: 2s\nphases: [{name: train, duration: 10s, job: {command: [train]}}]"

	bubble.It("is stopped with its phase", func() {
		n := newNode(scenario)
		n.run()
		Expect(n.record.Events()).To(HaveExactElements(
			"1 job-started train: the job started",
			"11 job-stopped train: the job was still running when its time was up",
		))
		Expect(n.launcher.Program(0).Stopped).To(Equal(11.0))
	})

	bubble.It("does not shorten its phase by failing", func() {
		n := newNode(scenario)
		bubble.At(2.5, func() { n.launcher.Program(0).End(program.End{Text: "exited with code 7"}) })
		n.run()
		Expect(n.record.Events()[1:]).To(HaveExactElements("2.5 job-failed train: the job exited with code 7"))
		Expect(n.stages()).To(HaveExactElements("1 active train 1", "11 rest train 1", "13 settle", "13 end"))
	})

	bubble.It("ends the run with an error if it cannot be started", func() {
		n := newNode(scenario)
		n.launcher.OnLaunch = func(*fake.Program) error { return errors.New("no such file") }
		const message = `start the job of phase "train": no such file`
		Expect(n.try(context.Background())).To(MatchError(message))
		Expect(n.stages()).To(HaveExactElements("1 active train 1", "1 end: "+message))
	})
})

// The grace is 2 s, to which the runner adds a margin of 1 s.
var _ = Describe("a job that is waited for", func() {
	const scenario = "grace: 2s\nrest: 1s\nphases: [{name: train, duration: 60s, job: {command: [train], wait: true}}]"
	const quiet = "job-quiet train: the job is alive but has used neither GPU nor CPU for 2s"

	// leaveOrphan has the job exit at 4.1 s, and leave a process that NVML sees so.
	leaveOrphan := func(n *node, poll record.Poll) {
		bubble.At(4.1, func() {
			n.proc.Spawn(orphanPID, keeperPID, "loader")
			n.answer(poll)
			n.launcher.Program(0).EndFirstProcess(succeeded)
		})
	}

	DescribeTable("ends its phase after it exits", func(left record.Poll, rest string) {
		bubble.Run(func() {
			n := newNode(scenario)
			leaveOrphan(n, left)
			n.run()
			Expect(n.record.Events()[1:]).To(HaveExactElements("4.1 job-succeeded train: the job exited with code 0"))
			Expect(n.stages()[1]).To(Equal(rest))
			Expect(n.record.Header.Planned).To(BeZero())
		})
	},
		Entry("by the time to settle, if it left nothing on the GPU", record.Poll{}, "6.6 rest train 1"),
		Entry("by the grace, if it left an idle process", holding(orphanPID), "7.35 rest train 1"),
		Entry("by three graces, if it left a busy one", computing(orphanPID), "13.1 rest train 1"),
	)

	bubble.It("has what it left named as its orphan, and not stopped until the run ends", func() {
		n := newNode(scenario)
		leaveOrphan(n, holding(orphanPID))
		n.run()
		Expect(fake.All[record.Tenant](n.record)).To(Equal([]record.Tenant{
			{PID: orphanPID, Start: 5, Command: "loader", Parent: "none: it is an orphan", FromJob: true},
		}))
		Expect(n.launcher.Program(0).Stopped).To(Equal(n.record.End.At.Seconds()))
	})

	DescribeTable("and does not exit", func(behave func(*node), event string) {
		bubble.Run(func() {
			n := newNode(scenario)
			behave(n)
			n.run()
			Expect(n.record.Events()[1:]).To(HaveExactElements(event))
		})
	},
		Entry("is quiet a grace after it took GPU memory", func(n *node) {
			bubble.At(1.1, func() { n.answer(holding(jobPID)) })
		}, "5 "+quiet),
		Entry("is quiet a grace after it last computed", func(n *node) {
			bubble.At(1.1, func() { n.answer(computing(jobPID)) })
			bubble.At(10.5, func() { n.answer(holding(jobPID)) })
		}, "14 "+quiet),
		Entry("is quiet a grace after it last used the CPU", func(n *node) {
			bubble.At(1.1, func() { n.answer(holding(jobPID)) })
			bubble.At(3.5, func() { n.proc.Run(jobPID, func(p *fake.Process) { p.CPUMillis = 500 }) })
		}, "7 "+quiet),
		Entry("is quiet a grace after a child that was too brief to be seen used the CPU", func(n *node) {
			bubble.At(1.1, func() { n.answer(holding(jobPID)) })
			bubble.At(3.5, func() { n.proc.Run(jobPID, func(p *fake.Process) { p.ReapedCPUMillis = 500 }) })
		}, "7 "+quiet),
		Entry("is not quiet before it has used the GPU, whoever else holds memory", func(n *node) {
			n.answer(holding(fake.InitPID))
		}, "61 job-stopped train: the job was still running when its time was up"),
		Entry("is not quiet while the GPU is busy and the driver cannot say with what", func(n *node) {
			poll := holding(jobPID)
			poll.Utilization.Error = record.NotSupported
			poll.Busy = 90
			bubble.At(1.1, func() { n.answer(poll) })
		}, "61 job-stopped train: the job was still running when its time was up"),
	)

	bubble.It("is only a wait of one grace when it has no command", func() {
		n := newNode("grace: 2s\nphases: [{name: look, job: {wait: true}}]")
		n.run()
		Expect(n.stages()).To(HaveExactElements("1 active look 1", "4 settle", "4 end"))
		Expect(n.record.Events()).To(BeEmpty())
	})
})

var _ = Describe("tenants", func() {
	const scenario = "phases: [{name: load, duration: 10s, workers: [{memory: 1MiB}]}]"

	bubble.It("are recorded at first sight and when they die, and do not include workers", func() {
		n := newNode(scenario)
		n.proc.Spawn(50, fake.InitPID, "python serve.py")
		bubble.At(2.1, func() { n.answer(record.Poll{Processes: []record.Listed{{PID: 50}, {PID: firstWorkerPID}}}) })
		bubble.At(5.1, func() { n.proc.Exit(50) })
		bubble.At(6.1, func() { n.answer(record.Poll{}) })
		n.run()
		Expect(fake.Times[record.Tenant](n.record)).To(Equal([]float64{2.2, 5.2}))
		Expect(fake.All[record.Tenant](n.record)).To(Equal([]record.Tenant{
			{PID: 50, Start: 3, Command: "python serve.py", Parent: "init (PID 1)"},
			{PID: 50, Absent: true},
		}))
	})

	bubble.It("that have a GPU open are recorded at the end, without the observers", func() {
		hasGPUOpen := func(p *fake.Process) { p.Targets = []string{"/dev/nvidia0", "/dev/null"} }
		n := newNode(scenario)
		n.proc.Spawn(50, fake.InitPID, "python", hasGPUOpen)
		n.proc.Spawn(51, fake.SelfPID, "gpusoak __observer socket", hasGPUOpen)
		n.proc.Spawn(52, fake.InitPID, "private", func(p *fake.Process) { p.DetailErr = os.ErrPermission })
		n.run()
		Expect(fake.All[record.Openers](n.record)).To(Equal([]record.Openers{{
			Processes: []record.Tenant{{PID: 50, Start: 3, Command: "python", Parent: "init (PID 1)"}},
			Hidden:    1,
		}}))
	})
})
