package watch_test

import (
	"context"
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/bubble"
	"github.com/gpusoak/gpusoak/harness/internal/run/fake"
	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
	"github.com/gpusoak/gpusoak/harness/internal/run/watch"
)

// fresh is the reading of a process as fake.Proc spawns it.
func fresh(id int64) record.Reading {
	return record.Reading{
		record.ProcessID: id, record.RSS: 1000, record.Anonymous: 1000, record.Descriptors: 3, record.Threads: 1,
	}
}

func changed(readings ...record.Reading) record.Tick { return record.Tick{Changed: readings} }

var _ = Describe("sampling", func() {
	bubble.It("ticks once a sample, and records a reading only when it changed", func() {
		n := newNode()
		n.start(attached)
		bubble.Until(1.5)
		n.proc.Run(attachedPID, func(p *fake.Process) {
			p.Usage = proc.Usage{Stat: p.Stat, RSS: 1, Anonymous: 2, File: 3, Shared: 4, Swap: 5, Descriptors: 6}
			p.Threads = 7
			p.CPUMillis = 8
			p.State = 'T'
		})
		n.stopAt(3.5)
		Expect(fake.Times[record.Tick](n.record)).To(Equal([]float64{0, 1, 2, 3}))
		Expect(fake.All[record.Tick](n.record)).To(Equal([]record.Tick{
			changed(fresh(1)), {}, changed(record.Reading{1, 1, 2, 3, 4, 5, 6, 7, 8, record.Stopped}), {},
		}))
	})

	bubble.It("repeats an unchanged reading at every 300th tick", func() {
		n := newNode()
		n.start(attached)
		n.stopAt(300.5)
		ticks := fake.All[record.Tick](n.record)
		Expect(ticks[1:300]).To(HaveEach(record.Tick{}))
		Expect(ticks[300]).To(Equal(changed(fresh(1))))
	})

	bubble.It("follows forks, keeps an orphan, and leaves other processes out", func() {
		n := newNode()
		n.proc.Spawn(11, attachedPID, "older child")
		n.start(attached)
		bubble.Until(0.5)
		n.proc.Spawn(12, 11, "grandchild")
		n.proc.Spawn(13, 12, "great-grandchild")
		n.proc.Spawn(20, fake.InitPID, "bystander")
		bubble.Until(1.5)
		n.proc.Exit(12)
		n.proc.Run(13, func(p *fake.Process) { p.Parent = fake.InitPID })
		bubble.Until(2.5)
		Expect(n.watcher.Levels()).To(Equal([]watch.Level{{Name: "agent", Bytes: 3000 << 10, Processes: 3}}))
		Expect(n.watcher.Owns(13)).To(BeTrue())
		Expect(n.watcher.Owns(20)).To(BeFalse())
		n.stopAt(2.5)
		Expect(n.recordedPIDs()).To(Equal([]int{attachedPID, 11, 12, 13}))
		Expect(fake.All[record.Tick](n.record)).To(Equal([]record.Tick{
			changed(fresh(1), fresh(2)), changed(fresh(3), fresh(4)), {Gone: []int{3}},
		}))
	})

	bubble.It("gives a child that reuses a child's PID an ID of its own", func() {
		n := newNode()
		n.proc.Spawn(11, attachedPID, "first")
		n.start(attached)
		bubble.Until(0.5)
		n.proc.Spawn(11, attachedPID, "second")
		n.stopAt(1.5)
		Expect(fake.All[record.Tick](n.record)[1]).To(Equal(record.Tick{
			Changed: []record.Reading{fresh(3)}, Gone: []int{2},
		}))
	})

	bubble.It("counts a zombie child, with no memory", func() {
		n := newNode()
		n.proc.Spawn(11, attachedPID, "child", becomeZombie)
		n.start(attached)
		n.stopAt(0.5)
		zombie := record.Reading{record.ProcessID: 2, record.State: record.Zombie}
		Expect(fake.All[record.Tick](n.record)).To(Equal([]record.Tick{changed(fresh(1), zombie)}))
	})

	bubble.It("describes a process again, under its ID, when it runs a new program", func() {
		n := newNode()
		n.start(attached)
		bubble.Until(0.5)
		n.proc.Run(attachedPID, func(p *fake.Process) {
			p.Name = "python"
			p.Command = "python main.py"
		})
		n.stopAt(2.5)
		Expect(fake.All[record.Process](n.record)).To(Equal([]record.Process{
			{ID: 1, PID: attachedPID, Start: 3, Command: "exporter"},
			{ID: 1, PID: attachedPID, Start: 3, Command: "python main.py"},
		}))
	})

	bubble.It("records a failed read as one event and as unknown values, never as zeros", func() {
		n := newNode()
		n.start(attached)
		bubble.Until(0.5)
		n.proc.Run(attachedPID, func(p *fake.Process) { p.ReadErr = os.ErrPermission })
		bubble.Until(2.5)
		n.proc.Run(attachedPID, func(p *fake.Process) { p.ReadErr = nil })
		n.stopAt(3.5)
		Expect(n.eventsAfterStart()).To(HaveExactElements(
			"1 read-failed agent: a process of its tree could not be read: PID 10: permission denied"))
		unknown := record.Reading{1, -1, -1, -1, -1, -1, -1, -1, -1, record.Alive}
		Expect(fake.All[record.Tick](n.record)).To(Equal([]record.Tick{
			changed(fresh(1)), changed(unknown), {}, changed(fresh(1)),
		}))
	})

	bubble.It("reads the cgroup at every tenth tick, and records it when it changed", func() {
		n := newNode()
		n.proc.SetCgroup(proc.CgroupMemory{Bytes: 5, Limit: 9})
		n.start(attached)
		bubble.Until(10.5)
		n.proc.SetCgroup(proc.CgroupMemory{Bytes: 6, Limit: 9})
		n.stopAt(30.5)
		Expect(fake.Times[record.Cgroup](n.record)).To(Equal([]float64{0, 20}))
		Expect(fake.All[record.Cgroup](n.record)).To(Equal([]record.Cgroup{{Bytes: 5, Limit: 9}, {Bytes: 6, Limit: 9}}))
	})

	bubble.It("numbers processes on from a resumed run's last", func() {
		n := newNode()
		Expect(n.find(attached)).To(Succeed())
		Expect(n.watcher.Start(context.Background(), n.record, nil, 41)).To(Succeed())
		n.stopAt(0.5)
		Expect(fake.All[record.Tick](n.record)).To(Equal([]record.Tick{changed(fresh(42))}))
	})
})
