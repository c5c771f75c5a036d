package checks_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

var _ = DescribeTable("the memory of a service whose orphan outlasts its restart",
	func(mainGains, orphanGains int64, away record.Millis, want OmegaMatcher) {
		p := watchAlone(catalog.LeakCheck, record.Agent{InCgroup: true, AllowRestarts: true})
		main := p.root()
		orphan := p.fork("helper", 5)
		p.beforeSample = func() {
			grow(main, mainGains)
			grow(orphan, orphanGains)
		}
		p.wait(100 * second)
		p.add(record.Row{Tick: &record.Tick{Gone: []int{1}}})
		p.processes = p.processes[1:]
		p.add(record.Row{Event: &record.Event{Kind: record.AgentExited, Subject: exporter, End: &record.AgentEnd{}}})
		p.wait(away)
		p.add(record.Row{Event: &record.Event{Kind: record.AgentRestarted, Subject: exporter}})
		main = p.fork(exporter, 50)
		p.wait(12 * second)
		Expect(p.findingOnMetric(result.Memory)).To(want)
	},
	Entry("fails if the main process leaks", int64(200), int64(0), 3*second, failWith()),
	Entry("fails if that is long away, too", int64(200), int64(0), 9*second, failWith()),
	Entry("fails if the orphan leaks", int64(0), int64(200), 3*second, failWith()),
	Entry("passes if neither does", int64(0), int64(0), 9*second, passWith()),
)
