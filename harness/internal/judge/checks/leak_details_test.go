package checks_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

var _ = Describe("a leak in an agent that restarts, or in a run that stops early,", func() {
	var p *fakeAgent
	var lives int
	BeforeEach(func() {
		p = watchAlone(catalog.LeakCheck, record.Agent{AllowRestarts: true})
		lives = 0
	})
	// live loads 80 MiB by the age of 4 s, and gains so many KiB a second in a function. It has details as a run would.
	live := func(span record.Millis, function string, kibibytes int64) {
		lives++
		began := p.now
		p.beforeSample = func() {
			age := int64((p.now - began) / second)
			grow(p.root(), kibibytes)
			if age <= 4 {
				grow(p.root(), 20<<10)
			}
			if age > 1 && age&(age-1) == 0 {
				heap := []record.Share{
					{Name: "main.load", Amount: 20 * mib * min(age, 4)},
					{Name: function, Amount: age * kibibytes << 10},
				}
				detail := record.Detail{Life: lives, Age: p.now - began, Functions: heap}
				detail.Mappings = []record.Share{{Name: "anonymous mappings", Amount: record.Sum(heap)}}
				p.add(record.Row{Detail: &detail})
			}
		}
		p.wait(span)
	}
	restart := func() {
		p.exit(launchedExit)
		p.comeBack()
	}
	memory := func() result.Finding { return p.findingOnMetric(result.Memory) }

	It("is located, without the start-up, though it may be a warm-up", func() {
		p.header.Planned = 7 * 24 * 60 * minute
		live(8*minute, "main.hoard", 64)
		p.killed = true
		Expect(memory()).To(And(
			HaveField("Rule", "excused"),
			haveDetail("Where it grew: anonymous mappings +12 MiB."),
			haveDetail("profiles/): main.hoard +12 MiB."),
		))
	})

	It("is located in the life that leaked, and not in a longer one or in short ones that were starting", func() {
		live(5*minute, "main.hoard", 256)
		restart()
		live(9*minute, "main.calm", 1)
		for range 8 {
			restart()
			live(5*second, "main.brief", 0)
		}
		Expect(memory()).To(And(Not(HaveField("Verdict", result.Pass)), haveDetail("profiles/): main.hoard +48 MiB.")))
	})

	It("is not located where the pass is only withheld", func() {
		live(8*minute, "main.calm", 1)
		p.killed = true
		Expect(memory()).To(And(beInconclusive("So far"), Not(haveDetail("Where it grew"))))
	})

	DescribeTable("fails in workers that are recycled with exit code 0", func(metric result.Metric) {
		for range 12 {
			worker := p.fork("worker", 10)
			p.beforeSample = func() {
				grow(worker, 200)
				worker[record.Descriptors]++
			}
			p.wait(minute)
			p.exitNewest(finished)
		}
		Expect(p.findingOnMetric(metric)).To(failWith())
	}, Entry(nil, result.Memory), Entry(nil, result.Descriptors))
})
