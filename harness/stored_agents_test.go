package harness_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
)

var _ = Describe("the agent of a stored run", func() {
	DescribeTable("fails agent-alive, with the cause", func(name, cause string, otherFailures ...string) {
		r := judgeStored(name)
		r.expectFailures(append(otherFailures, "agent-alive")...)
		Expect(r.finding("agent-alive", result.Fail).Summary).To(MatchRegexp(cause))
	},
		Entry(nil, "watch-no-terminal", "code 9.*this needs a terminal"),
		Entry(nil, "faults-runaway", "over its limit of 64 MiB", "leak memory", "agent-limit"),
		Entry(nil, "docker-oom", "OOM-killed", "leak memory", "agent-limit"),
	)

	DescribeTable("fails when its page stops answering, and is sampled to the end", func(name string) {
		r := judgeStored(name)
		r.expectFailures("agent-alive")
		Expect(r.Complete).To(BeTrue())
		Expect(r.finding("agent-alive", result.Fail).Summary).To(ContainSubstring("stopped answering"))
		Expect(r.finding("leak memory", result.Pass).Samples).To(BeNumerically(">", 100))
	},
		Entry(nil, "watch-hung-page"),
		Entry(nil, "faults-dripping-page"),
		Entry(nil, "faults-endless-page"),
	)

	It("cannot be judged when its page never answered", func() {
		judgeStored("watch-wrong-page").expectInconclusive("agent-alive", "never answered")
	})

	DescribeTable("fails for a restart, and is judged across it", func(name string) {
		r := judgeStored(name)
		r.expectFailures("agent-alive")
		Expect(r.Complete).To(BeTrue())
		Expect(r.Agents).To(ConsistOf(HaveField("Restarts", 1)))
		Expect(r.finding("leak memory", result.Pass).Samples).To(BeNumerically(">", 80))
	},
		Entry(nil, "attached-pid-restarted"),
		Entry(nil, "attached-pattern-restarted"),
	)

	It("is counted as restarted after an OOM kill", func() {
		Expect(judgeStored("docker-oom").Agents).To(ConsistOf(HaveField("Restarts", BeNumerically(">=", 1))))
	})

	It("is not counted as restarted when another program takes its PID", func() {
		r := judgeStored("faults-reused-pid")
		r.expectFailures("agent-alive")
		Expect(r.Agents).To(ConsistOf(HaveField("Restarts", 0)))
	})

	It("does not pass when its PID namespace hides the workers", func() {
		r := judgeStored("docker-own")
		r.expectInconclusive("run-valid", "PID namespace of its own")
		Expect(r.finding("leak memory", result.Inconclusive).Subject).To(Equal(r.Agents[0].Name))
	})

	It("is not blamed for a Docker engine that restarts", func() {
		r := judgeStored("engine-restarted-run")
		r.expectInconclusive("agent-alive", "says nothing about it")
		Expect(r.Complete).To(BeTrue())
		Expect(r.finding("agent-alive", result.Inconclusive).Subject).To(Equal("boxed"))
		Expect(r.finding("agent-alive", result.Pass).Subject).To(Equal("outside"))
		Expect(r.Phases).To(ContainElement(And(HaveField("Repeat", 8), HaveField("Processes", 1))))

		judgeStored("engine-restarted-watch").expectInconclusive("agent-alive", "says nothing about it")
	})

	for _, group := range []string{"sharing-", "sharing-docker-"} {
		DescribeTable("has its figures checked", func(name string, want result.Verdict, words string) {
			r := judgeStored(name)
			Expect(r.Verdict).To(Equal(want))
			Expect(r.finding("agent-accuracy", want).Text).To(ContainSubstring(words))
		},
			Entry(nil, group+"log-true", result.Pass, "matched the workers' allocations"),
			Entry(nil, group+"log-summed", result.Fail, "summed"),
			Entry(nil, group+"command", result.Fail, "summed"),
			Entry(nil, group+"page-in-b", result.Pass, "matched a lone worker's duty"),
			Entry(nil, group+"page-in-kib", result.Fail, "not each allocation plus the same overhead"),
		)
	}
})
