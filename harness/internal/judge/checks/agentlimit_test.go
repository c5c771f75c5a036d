package checks_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

var _ = Describe("agent-limit", func() {
	var p *fakeAgent
	BeforeEach(func() {
		p = watchAlone(catalog.AgentLimitCheck, record.Agent{Limit: 64 * mib})
		p.hold(record.Holding{})
	})
	limit := func() result.Finding { return p.wait(minute).findingOn(exporter) }
	mapFiles := func(mebibytes int64) {
		p.root()[record.RSS] += mebibytes << 10
		p.root()[record.File] += mebibytes << 10
	}

	It("passes under a given limit, whatever files are mapped", func() {
		mapFiles(100)
		Expect(limit()).To(passWith("at most 50 MiB", "64 MiB"))
	})

	It("fails one sample over it", func() {
		p.wait(minute)
		grow(p.root(), 20<<10)
		p.wait(second)
		grow(p.root(), -20<<10)
		Expect(limit()).To(failWith("70 MiB", "61 s into the run", "limit of 64 MiB"))
	})

	It("counts files in memory", func() {
		p.hold(record.Holding{MemoryFiles: []record.Share{{Name: "memfd:spool", Amount: 20 * mib}}})
		Expect(limit()).To(failWith("70 MiB"))
	})

	It("counts the pages of forks once, and those of other programs each", func() {
		for range 4 {
			p.spawn(record.Process{Command: "exporter", Parent: 1, Forked: true}, 50)
		}
		Expect(limit()).To(passWith("at most 50 MiB"))
		p.fork("other", 50)
		Expect(limit()).To(failWith("100 MiB"))
	})

	It("holds only the largest process of a released record to it, which does not say what is shared", func() {
		p.rows = p.rows[:1]
		p.fork("exporter", 50)
		Expect(limit()).To(passWith())
		p.fork("exporter", 70)
		Expect(limit()).To(failWith("70 MiB"))
	})

	DescribeTable("judges a cgroup's limit", func(mebibytes int64, want OmegaMatcher) {
		p.add(record.Row{Cgroup: &record.Cgroup{Bytes: mebibytes * mib, Limit: mebibytes * mib}})
		Expect(limit()).To(want)
	},
		Entry("that page cache fills", int64(60), passWith("cgroup's limit of 60 MiB")),
		Entry("that it fills itself", int64(51), failWith("cgroup's limit of 51 MiB")),
	)

	DescribeTable(
		"judges a process's use",
		func(resource record.Resource, most int64, used []int64, want OmegaMatcher) {
			mapFiles(10)
			for _, amount := range used {
				p.wait(second).
					add(record.Row{Ceiling: &record.Ceiling{ID: 1, Resource: resource, Used: amount, Limit: most}})
			}
			Expect(limit()).To(want)
		},
		Entry(nil, record.OpenFiles, int64(256), []int64{200}, passWith()),
		Entry(nil, record.OpenFiles, int64(256), []int64{200, 255}, failWith("255 descriptors", "256")),
		Entry(nil, record.AddressSpace, int64(100*mib), []int64{90 * mib, 91 * mib}, passWith()),
		Entry(nil, record.AddressSpace, int64(100*mib), []int64{99 * mib}, failWith("99 MiB of address space")),
		Entry(nil, record.AddressSpace, int64(100*mib), []int64{81 * mib, 91 * mib}, failWith("91 MiB")),
		Entry(nil, record.DataSize, int64(100*mib), []int64{99 * mib}, failWith("99 MiB of data")),
		Entry(nil, record.Tasks, int64(20), []int64{15}, passWith()),
		Entry(nil, record.Tasks, int64(20), []int64{15, 20}, failWith("20 threads")),
		Entry(nil, record.Tmpfs, int64(2*mib), []int64{2 * mib}, failWith("tmpfs of 2 MiB")),
		Entry(nil, record.PeakResident, int64(64*mib), []int64{70 * mib}, passWith()),
		Entry(nil, record.PeakResident, int64(64*mib), []int64{110 * mib}, failWith("peaked at 100 MiB")),
	)

	It("is inconclusive when part of the tree was not sampled", func() {
		p.event(record.TreeUnseen, exporter, "too few descriptors")
		Expect(limit()).To(beInconclusive("too few descriptors"))
	})

	It("comes with agent-alive", func() {
		p.header.Checks = []string{catalog.AgentAliveCheck}
		grow(p.root(), 20<<10)
		Expect(p.wait(minute).judge().Findings).To(ContainElement(And(HaveField("Check", "agent-limit"), failWith())))
	})
})
