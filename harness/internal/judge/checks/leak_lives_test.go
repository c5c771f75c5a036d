package checks_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

var (
	killed   = record.Exit{Signal: "SIGKILL"}
	finished = record.Exit{}
)

var _ = Describe("an agent's short lives", func() {
	var p *fakeAgent
	BeforeEach(func() {
		p = watchAlone(catalog.LeakCheck, record.Agent{})
		p.header.Sample = 200
	})
	memory := func() result.Finding {
		GinkgoHelper()
		return p.findingOnMetric(result.Memory)
	}
	// children runs one after another, each of which gains 2 MiB a second. The run ends in the middle of one more.
	children := func(count int, life record.Millis, end func()) {
		for i := range count + 1 {
			child := p.fork(fmt.Sprintf("collect %x1", i*7919), 2)
			p.beforeSample = func() { grow(child, 400) }
			if i == count {
				p.wait(life * 3 / 4)
				return
			}
			p.wait(life)
			end()
		}
	}

	DescribeTable("fail when each is killed, though the parent is larger", func(count int, life record.Millis) {
		children(count, life, func() { p.exitNewest(killed) })
		Expect(memory()).To(And(failWith("GiB/h"), haveDetail(fmt.Sprintf("SIGKILL, %d times", count))))
	}, Entry(nil, 3, 12*second), Entry(nil, 20, 3*second), Entry(nil, 200, 2*second))

	DescribeTable("pass when each is a helper that exits with 0", func(count int, life record.Millis) {
		children(count, life, func() { p.exitNewest(finished) })
		Expect(memory()).To(And(passWith(), noteThat("exited with code 0")))
	}, Entry(nil, 2, 15*second), Entry(nil, 8, 5*second))

	It("do not hide a parent that leaks beside its helpers", func() {
		children(12, 5*second, func() {
			p.exitNewest(finished)
			grow(p.root(), 500)
		})
		Expect(memory()).To(failWith())
	})

	It("are inconclusive when the record does not say how they ended", func() {
		children(8, 5*second, p.endNewest)
		Expect(memory()).To(beInconclusive("does not say whether it was killed"))
	})

	It("are inconclusive when they are the program itself, which a shell runs again", func() {
		p.becomeShell()
		children(8, 5*second, func() { p.exitNewest(finished) })
		Expect(memory()).To(beInconclusive("exited with code 0, 8 times"))
	})

	It("pass when a helper is now and then killed as it starts", func() {
		for range 5 {
			child := p.fork("probe", 1)
			p.beforeSample = func() { grow(child, 400) }
			p.wait(2 * second)
			p.exitNewest(killed)
			p.wait(30 * second)
		}
		Expect(memory()).To(passWith())
	})

	It("fail when the agent starts anew by exec", func() {
		p.beforeSample = func() { grow(p.root(), 400) }
		for range 12 {
			p.wait(4 * second).
				add(record.Row{Process: &record.Process{ID: 1, PID: 901, Command: "exporter", Exec: true}})
			grow(p.root(), 50<<10-p.root()[record.RSS])
		}
		Expect(memory()).To(failWith("GiB/h"))
	})

	It("fail when each hands its memory to a fork and exits with 0", func() {
		p.beforeSample = func() { grow(p.root(), 40) }
		for range 15 {
			p.wait(4 * second)
			parent := p.root()
			heir := p.spawn(record.Process{Command: "exporter", Parent: p.lastID, Forked: true}, 0)
			grow(heir, parent[record.RSS])
			p.wait(200)
			p.processes = []*record.Reading{heir, parent}
			p.exitNewest(finished)
		}
		Expect(memory()).To(failWith())
	})
})
