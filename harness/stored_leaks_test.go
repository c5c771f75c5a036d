package harness_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/scenarios"
)

var _ = Describe("a stored soak", func() {
	It("of the demo fails for the planted leak alone", func() {
		r := judgeStored("soak-demo")
		r.expectFailures("leak memory")
		f := r.finding("leak memory", result.Fail)
		Expect(f.Subject).To(Equal("leaky"))
		Expect(f.Trigger).To(HaveField("Name", "process"))
		Expect(f.Trigger.PerEvent.Value).To(BeNumerically("~", 400<<10, 40<<10))
		Expect(r.finding("leak memory", result.Pass).Subject).To(Equal("healthy"))
	})

	It("passes an agent that warms up, fills a cache and holds memory under load", func() {
		r := judgeStored("soak-healthy")
		r.expectPass()
		Expect(r.Counts).To(Equal(result.Counts{Processes: 142, Scrapes: 400}))
		Expect(r.finding("leak memory", result.Pass).Summary).To(ContainSubstring("per GPU process"))
	})

	DescribeTable("names the trigger of a leak, and the cost of each event",
		func(trigger string, plantedKiB int, failures ...string) {
			r := judgeStored("soak-" + trigger)
			r.expectFailures(failures...)
			f := r.finding("leak memory", result.Fail)
			planted := float64(plantedKiB << 10)
			Expect(f.Trigger).To(HaveField("Name", trigger))
			Expect(f.Trigger.PerEvent.Value).To(BeNumerically("~", planted, 0.15*planted))
		},
		Entry(nil, "time", 400, "leak memory"),
		Entry(nil, "load", 4096, "leak memory"),
		Entry(nil, "process", 128, "leak memory", "leak series"),
		Entry(nil, "scrape", 100, "leak memory"),
	)

	It("counts the series that each process leaves", func() {
		f := judgeStored("soak-process").finding("leak series", result.Fail)
		Expect(f.Trigger).To(HaveField("Name", "process"))
		Expect(f.Trigger.PerEvent.Value).To(BeNumerically("~", 3, 0.5))
	})

	DescribeTable("holds a leak against a budget", func(name, text string, verdict result.Verdict) {
		budget, err := scenarios.ParseBudget(text)
		Expect(err).NotTo(HaveOccurred())
		r := judgeStoredWith(name, harness.JudgeOptions{Budget: budget})
		Expect(r.findings()).To(ContainElement(And(
			HaveField("Name", "leak memory"),
			HaveField("Subject", r.Agents[0].Name),
			HaveField("Verdict", verdict),
		)))
	},
		Entry(nil, "soak-process", "1MiB/process", result.Pass),
		Entry(nil, "soak-process", "16KiB/process", result.Fail),
		Entry(nil, "watch-memory", "100GiB/h", result.Pass),
		Entry(nil, "watch-memory", "100MiB/h", result.Fail),
	)

	It("blames NVML, and not the agent, when the library leaks", func() {
		r := judgeStored("soak-nvml")
		r.expectFailures("leak memory")
		Expect(r.finding("leak memory", result.Fail).Subject).To(ContainSubstring("NVML"))
		// The agent never calls NVML, so the run says nothing of it.
		Expect(r.finding("leak memory", result.Inconclusive).Summary).To(ContainSubstring("subject gave no sign"))
	})
})

var _ = Describe("a stored watch", func() {
	DescribeTable("passes, and says what that rules out", func(name string) {
		r := judgeStored(name)
		r.expectPass()
		f := r.finding("leak memory", result.Pass)
		Expect(f.RulesOut).To(BeNumerically(">", 0))
		Expect(f.Summary).To(ContainSubstring("no leak faster than"))
	},
		Entry(nil, "watch-steady"),
		Entry(nil, "watch-sawtooth"),
		Entry(nil, "watch-terminal"),
		Entry(nil, "watch-live"),
		Entry(nil, "faults-flood"),
		Entry(nil, "faults-brood"),
	)

	const (
		inTheHeap = `the heap \(malloc\)`
		inAChild  = `processes that grew: PID \d+`
		inDevNull = `/dev/null \+\d+`
	)
	DescribeTable("fails, and says where the first of its failures grows",
		func(name, where string, failures ...string) {
			r := judgeStored(name)
			r.expectFailures(failures...)
			Expect(r.finding(failures[0], result.Fail).Text).To(MatchRegexp(where))
		},
		Entry(nil, "watch-memory", inTheHeap, "leak memory"),
		Entry(nil, "watch-fds", inDevNull, "leak fds"),
		Entry(nil, "watch-threads", `leaks threads`, "leak threads", "leak memory"),
		Entry(nil, "watch-zombies", `\d+ zombies`, "leak children"),
		Entry(nil, "watch-forked-memory", inAChild, "leak memory"),
		Entry(nil, "watch-forked-fds", inAChild, "leak fds"),
		Entry(nil, "watch-forked-threads", inAChild, "leak threads", "leak memory"),
		Entry(nil, "watch-other-checks", inTheHeap, "leak memory"),
		Entry(nil, "watch-daemon", inTheHeap, "leak memory"),
		Entry(nil, "watch-go-heap", `in the Go heap.*functions whose Go heap grew most.*agent`,
			"leak memory", "leak series"),
		Entry(nil, "watch-go-heap", `families that grew: sim_\w+ \+\d+.*labels that gained`,
			"leak series", "leak memory"),
		Entry(nil, "faults-leaking-brood", inAChild, "leak fds"),
		Entry(nil, "faults-changes-user", inAChild, "leak memory"),
		Entry(nil, "attached-pid", inTheHeap, "leak memory"),
		Entry(nil, "docker-image", inTheHeap, "leak memory"),
		Entry(nil, "docker-matched", inDevNull, "leak fds"),
		Entry(nil, "docker-host", `leaks file descriptors`, "leak fds"),
		Entry(nil, "docker-workers", `leaks file descriptors`, "leak fds"),
	)

	It("measures the rate, and forecasts the limit from it", func() {
		const (
			plantedPerHour = 64 << 10 * 10 * 3600
			limit          = 1 << 30
		)
		f := judgeStored("watch-memory").finding("leak memory", result.Fail)
		Expect(f.PerHour.Value).To(BeNumerically("~", plantedPerHour, 0.05*plantedPerHour))
		Expect(f.Limit.Hours).To(BeNumerically("~", (limit-f.Level)/f.PerHour.Value, 0.01))
	})

	It("forecasts against the limit of a container's cgroup", func() {
		r := judgeStored("docker-limited")
		r.expectFailures("leak memory")
		forecast := r.finding("leak memory", result.Fail).Limit
		Expect(forecast).To(And(HaveField("Bytes", float64(200<<20)), HaveField("From", "cgroup")))
	})

	It("counts hundreds of children", func() {
		Expect(judgeStored("faults-brood").finding("leak children", result.Pass).Level).To(BeEquivalentTo(300))
	})

	It("shows an accepted finding without failing", func() {
		r := judgeStored("watch-accepted")
		Expect(r.Verdict).To(Equal(result.Pass))
		Expect(r.finding("leak memory", result.Fail).Accepted).To(Equal("reported upstream"))
	})

	It("blames the one of two matches that leaks", func() {
		r := judgeStored("attached-pattern")
		r.expectFailures("leak fds")
		Expect(r.Agents).To(HaveLen(2))
		Expect(r.Agents).To(ContainElement(And(
			HaveField("Name", r.finding("leak fds", result.Fail).Subject),
			HaveField("Command", ContainSubstring("fds")),
		)))
	})

	It("judges another user's agent, and says what could not be read", func() {
		r := judgeStored("faults-other-users")
		r.expectFailures("leak memory")
		Expect(r.Events).To(ContainElement(And(
			HaveField("Kind", "read-failed"),
			HaveField("Text", ContainSubstring("permission denied")),
		)))
	})
})
