package watch_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/bubble"
	"github.com/gpusoak/gpusoak/harness/internal/run/fake"
)

var _ = Describe("an agent's use of the driver", func() {
	const seconds = 40
	loadNVML := func(p *fake.Process) {
		p.Files = map[string]string{"maps": "7f00-7f10 r-xp 0 08:01 7 /usr/lib/libnvidia-ml.so.580.178.04\n"}
	}
	nothing := func(*fake.Process) {}

	// follow has the agent do something at each period, and gives the events, those for the run's end last.
	follow := func(n *node, period int, do func(second int)) []string {
		for second := period; second < seconds; second += period {
			bubble.At(float64(second)+0.3, func() { do(second) })
		}
		n.start(attached)
		bubble.Until(0.1)
		ctx, cancel := context.WithTimeout(context.Background(), seconds*time.Second)
		defer cancel()
		for _, event := range n.watcher.WatchDriverUse(ctx, 4*time.Second) {
			n.record.Append(record.Row{Event: &event})
		}
		n.stopAt(seconds + 1)
		return n.eventsAfterStart()
	}

	DescribeTable("is recorded", func(change func(*fake.Process), period int, events ...any) {
		bubble.Run(func() {
			n := newNode()
			n.proc.Run(attachedPID, change)
			Expect(follow(n, period, func(int) { n.proc.Run(attachedPID, nothing) })).To(HaveExactElements(events...))
		})
	},
		Entry("by its library", loadNVML, 1, HaveSuffix("agent-uses-driver agent: uses libnvidia-ml.so")),
		Entry("by a device file", func(p *fake.Process) { p.Targets = []string{"/dev/nvidiactl"} }, 1,
			HaveSuffix("uses /dev/nvidia")),
		Entry("with the period of one that sleeps long", loadNVML, 10,
			HaveSuffix("uses libnvidia-ml.so"),
			HaveSuffix("agent-wakes agent: uses the CPU in bursts, about every 10 s")),
		Entry("as none for a busy program without it", nothing, 1,
			ContainSubstring("agent-ignores-driver agent: was not")),
		Entry("as none for one that loads it and sleeps", loadNVML, seconds, ContainSubstring("did no work")),
	)

	DescribeTable("is found in children that no sample sees", func(command string, change func(*fake.Process)) {
		bubble.Run(func() {
			n := newNode()
			Expect(follow(n, 1, func(second int) {
				n.proc.Run(attachedPID, nothing)
				n.proc.Spawn(1000+second, attachedPID, command, change)
				time.Sleep(20 * time.Millisecond)
				n.proc.Exit(1000 + second)
			})).To(HaveExactElements(ContainSubstring("agent-uses-driver")))
		})
	}, Entry(nil, "nvidia-smi -q", nothing), Entry(nil, "probe", loadNVML))
})
