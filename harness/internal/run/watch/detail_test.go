package watch_test

import (
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/bubble"
	"github.com/gpusoak/gpusoak/harness/internal/run/fake"
	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
)

var _ = Describe("an agent's detail", func() {
	// detailWithChild takes one detail of an agent that has a child.
	detailWithChild := func(child func(*fake.Process)) (*node, record.Detail) {
		n := newNode()
		n.proc.Run(attachedPID, func(p *fake.Process) {
			p.Targets = []string{"socket:[1]", "/proc/1234/stat"}
			p.Mappings = []proc.Mapping{{Name: "[heap]", Bytes: 10}, {Name: "/lib/libc.so.600", Bytes: 20}}
		})
		n.proc.Spawn(11, attachedPID, "child", child)
		n.start(attached)
		bubble.Until(0.5)
		n.watcher.RequestDetail()
		n.stopAt(0.6)
		Expect(fake.Times[record.Detail](n.record)).To(Equal([]float64{0.5}))
		return n, fake.All[record.Detail](n.record)[0]
	}

	bubble.It("sums descriptors and mappings by kind over its tree, the largest first", func() {
		_, detail := detailWithChild(func(p *fake.Process) {
			p.Targets = []string{"socket:[2]"}
			p.Mappings = []proc.Mapping{{Name: "[heap]", Bytes: 30}}
		})
		Expect(detail.Descriptors).
			To(Equal([]record.Share{{Name: "sockets", Amount: 2}, {Name: "/proc/N/stat", Amount: 1}}))
		Expect(detail.Mappings).To(Equal([]record.Share{
			{Name: "the heap (malloc)", Amount: 40}, {Name: "mappings of /lib/libc.so.600", Amount: 20},
		}))
	})

	bubble.It("has no sums when one process cannot be read", func() {
		n, detail := detailWithChild(func(p *fake.Process) { p.DetailErr = os.ErrPermission })
		Expect(detail).To(And(HaveField("Descriptors", BeEmpty()), HaveField("Mappings", BeEmpty())))
		Expect(n.eventsAfterStart()).To(HaveExactElements(
			"0.5 read-failed agent: the kinds of its descriptors could not be read: permission denied",
			"0.5 read-failed agent: its memory mappings could not be read: permission denied",
		))
	})

	bubble.It("has no mappings when reading them would stall a large process", func() {
		n, detail := detailWithChild(func(p *fake.Process) { p.RSS = 3 << 20 })
		Expect(detail.Mappings).To(BeEmpty())
		Expect(detail.Descriptors).To(HaveLen(2))
		Expect(n.eventsAfterStart()).To(HaveExactElements(HaveSuffix("would stall a process of over 2 GiB")))
	})

	bubble.It("has sums, among many processes, only once the agent has grown", func() {
		n := newNode()
		for pid := range 20 {
			n.proc.Spawn(100+pid, fake.InitPID, "exporter", func(p *fake.Process) {
				p.Mappings = []proc.Mapping{{Name: "[heap]", Bytes: 10}}
			})
		}
		n.start(matched)
		bubble.Until(0.5)
		n.watcher.RequestDetail()
		bubble.Until(0.6)
		n.proc.Run(100, func(p *fake.Process) { p.RSS += 300 })
		bubble.Until(1.5)
		n.watcher.RequestDetail()
		n.stopAt(1.6)
		var read record.Detail
		Expect(fake.All[record.Detail](n.record)).To(ContainElement(HaveField("Mappings", Not(BeEmpty())), &read))
		Expect(read.Agent).To(Equal(1))
	})

	bubble.It("has its page's families and a heap profile", func() {
		spec := scraped
		spec.Pprof = page
		n := newNode()
		n.config.Dir = GinkgoT().TempDir()
		n.serve(after(0, "up 1", nil))
		n.start(spec)
		bubble.Until(0.5)
		n.watcher.RequestDetail()
		bubble.Until(1.5)
		n.watcher.Stop(true)
		Expect(fake.All[record.Detail](n.record)).To(And(HaveLen(2), HaveEach(And(
			HaveField("Families", []record.Share{{Name: "up", Amount: 1}}),
			HaveField("Functions", []record.Share{{Name: "main.hoard", Amount: 7}}),
			HaveField("AtRest", true),
		))))
		Expect(filepath.Glob(filepath.Join(n.config.Dir, record.ProfileDir, "*"))).
			To(HaveExactElements(HaveSuffix("/agent-early.pb.gz"), HaveSuffix("/agent-late.pb.gz")))
	})
})
