package run

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

var _ = Describe("the calls that the simulator does not model", func() {
	const exporter, itsChild, top, observer = 10, 11, 20, 30
	var calls *unmodelledCalls
	var members map[int]string
	var events []string

	BeforeEach(func() {
		members = map[int]string{exporter: "exporter"}
		events = nil
		calls = &unmodelledCalls{
			lineage: func(pid int) []int { return []int{pid, pid / 10 * 10} },
			owners: func(pids []int) (names []string) {
				for _, pid := range pids {
					if members[pid] != "" {
						names = append(names, members[pid])
					}
				}
				return names
			},
			event: func(_ record.EventKind, agent, text string) { events = append(events, agent+" "+text) },
		}
		calls.start()
	})

	It("are named once for each agent, and not at all for another process", func() {
		calls.add(exporter, "nvmlB")
		calls.add(itsChild, "nvmlA")
		calls.add(observer, "nvmlC")
		calls.flush()
		calls.add(itsChild, "nvmlB")
		calls.stop()
		calls.add(exporter, "nvmlD")
		calls.flush()
		Expect(events).To(ConsistOf(HavePrefix("exporter called nvmlA and nvmlB, which")))
	})

	It("are kept for an agent that has ended since, and for one that was not yet known", func() {
		calls.add(exporter, "nvmlA")
		calls.add(top, "nvmlA")
		members = map[int]string{top: "top"}
		calls.stop()
		Expect(events).To(HaveExactElements(HavePrefix("exporter called nvmlA,"), HavePrefix("top called nvmlA,")))
	})
})
