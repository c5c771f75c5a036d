package main_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
)

// fast asks for little, so that a busy machine reaches most of it.
func fast(args ...string) []string {
	return append([]string{"--trace=false", "--speed", "10", "--duration", "15s"}, args...)
}

func timers() string {
	GinkgoHelper()
	return buildTraced("timers", "cc", "-o", tracedSources+"timers.c", "-pthread", "-ldl")
}

func haveSpeed(reached OmegaMatcher, pattern string) OmegaMatcher {
	return HaveField("Agents", ConsistOf(And(
		HaveField("Speed.Reached", reached), HaveField("Speed.Summary", MatchRegexp(pattern)))))
}

// spedUp is more than an agent reaches with one of the seven waits of timers.c left slow.
func spedUp() OmegaMatcher {
	return haveSpeed(BeNumerically(">", 5), `of the 10 asked for.* polls a second`)
}

var _ = describeTraced("a fast clock",
	tracedCase{"shortens every kind of wait", func() []string { return fast("--", timers(), "each") }, spedUp},
	tracedCase{"resets a timerfd", func() []string { return fast("--", timers(), "timerfd") }, spedUp},
	tracedCase{"resets an interval timer", func() []string { return fast("--", timers(), "alarm") }, spedUp},
	tracedCase{"speeds Go up", func() []string { return fast("--", goExporter(), "clean", "500") }, spedUp},
	tracedCase{
		"speeds Python's Event.wait up",
		func() []string { return fast(agentCommand(pythonExporter("clean", "500")...)...) },
		spedUp,
	},
	tracedCase{
		"leaves the time of day true, and says so of an agent that goes by it",
		func() []string { return fast("--", timers(), "wall") },
		func() OmegaMatcher { return haveSpeed(Equal(1.0), "did not speed up.*--fast-wall-clock") },
	},
	tracedCase{
		"speeds that agent up on request",
		func() []string { return fast("--fast-wall-clock", "--", timers(), "wall") },
		spedUp,
	},
	tracedCase{
		"fills a cache, which is then listed",
		func() []string { return fast("--trace", "--duration", "25s", "--", cExporter(), "ring", "200", "200") },
		func() OmegaMatcher {
			cache := And(HaveField("Function", "take_sample"), HaveField("Bytes", BeNumerically("==", 200*166)))
			return HaveField("Findings", ContainElement(And(
				HaveField("Verdict", result.Pass), HaveField("Caches", ContainElement(cache)))))
		},
	},
)
