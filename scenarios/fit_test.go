package scenarios_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/scenarios"
)

const day = 24 * time.Hour

func fitted(scenario *scenarios.Scenario, total time.Duration) *scenarios.Scenario {
	GinkgoHelper()
	result := *scenario
	Expect(result.Fit(total)).To(Succeed())
	Expect(result.Length()).To(BeNumerically("~", total, time.Millisecond), "%s", scenario.YAML())
	Expect(result.Validate()).To(Succeed())
	return &result
}

// anyLength is spread evenly over the orders of magnitude from least to most.
func anyLength(random *rand.Rand, least, most time.Duration) time.Duration {
	return time.Duration(float64(least) * math.Pow(float64(most)/float64(least), random.Float64()))
}

func anyTiming(random *rand.Rand) *scenarios.Scenario {
	scenario := &scenarios.Scenario{Version: 1, Sample: time.Second, Repeat: 1 + random.IntN(3)*random.IntN(30)}
	scenario.Rest = time.Duration(random.IntN(2)) * anyLength(random, 100*time.Millisecond, 10*time.Minute)
	for range 1 + random.IntN(5) {
		phase := scenarios.Phase{
			Duration: anyLength(random, 10*time.Millisecond, day),
			Warmup:   random.IntN(4) == 0,
			Once:     random.IntN(4) == 0,
		}
		if random.IntN(12) == 0 {
			phase.Duration = 0
			phase.Job = &scenarios.Job{Wait: true}
		}
		scenario.Phases = append(scenario.Phases, phase)
	}
	return scenario
}

var _ = Describe("Length", func() {
	It("counts warm-up and once phases one time, and a rest after every phase", func() {
		Expect(load(everyKeyFile).Length()).To(Equal((95 + 35 + 10 + 4*(65+5)) * time.Second))
	})
})

var _ = Describe("Fit", func() {
	It("changes nothing when the length is already right", func() {
		Expect(fitted(load("churn-storm"), 5*time.Minute)).To(Equal(load("churn-storm")))
	})

	It("leaves a copy of the scenario alone", func() {
		scenario := load("agent-leak")
		fitted(scenario, 20*time.Second)
		Expect(scenario).To(Equal(load("agent-leak")))
	})

	DescribeTable("shortens, keeping rests and churn useful",
		func(name string, total time.Duration, repeats int) {
			scenario := fitted(load(name), total)
			Expect(scenario.Repeat).To(Equal(repeats))
			Expect(scenario.Rest).To(BeNumerically(">=", max(500*time.Millisecond, 4*scenario.Sample)))
			Expect(scenario.Sample).To(BeNumerically(">=", 100*time.Millisecond))
			for _, phase := range scenario.Phases {
				if phase.Churn != nil {
					Expect(phase.Churn.Lifetime).To(BeNumerically("<=", phase.Duration/3))
				}
			}
		},
		Entry(nil, "agent-leak", 5*time.Minute, 5),
		Entry(nil, "agent-leak", 40*time.Second, 4),
		Entry(nil, "agent-leak", 17*time.Second, 4),
		Entry(nil, "churn-storm", 20*time.Second, 4),
		Entry(nil, "driver-check", 20*time.Second, 1),
		Entry(nil, "nightly", 2*time.Hour, 10),
	)

	It("keeps the once phases and the warm-up's share when it drops repeats", func() {
		scenario := fitted(load("nightly"), time.Hour)
		Expect(scenario.Phases[:7]).To(Equal(load("nightly").Phases[:7]))
		Expect(scenario.Phases[7].Duration).To(BeNumerically("~", 6*time.Minute, time.Minute))
	})

	It("names the limits, and then changes nothing", func() {
		scenario := load("agent-leak")
		Expect(scenario.Fit(16 * time.Second)).
			To(MatchError(`16s is too short for scenario "agent-leak"; the least is 17s`))
		Expect(scenario.Fit(-time.Hour)).To(MatchError(ContainSubstring("too short")))
		Expect(scenario.Fit(math.MaxInt64)).To(MatchError(HaveSuffix("the most is 3650d")))
		Expect(scenario).To(Equal(load("agent-leak")))
		Expect(new(scenarios.Scenario).Fit(time.Hour)).To(MatchError(ContainSubstring("no phases")))
	})

	DescribeTable("lengthens with repeats as well as longer phases",
		func(total, warmup, rest time.Duration) {
			scenario := fitted(load("agent-leak"), total)
			Expect(scenario.Length()).To(Equal(total))
			Expect(scenario.Repeat).To(BeNumerically(">", 5))
			Expect(scenario.Phases[0].Duration).To(BeNumerically("~", warmup, warmup/100))
			Expect(scenario.Rest).To(BeNumerically("~", rest, time.Second))
			Expect(scenario.Phases[3].Duration).To(BeNumerically(">", time.Minute))
			Expect(scenario.Phases[3].Duration).To(BeNumerically("<", 6*time.Minute))
			Expect(scenario.Sample).To(Equal(time.Second))
		},
		Entry(nil, time.Hour, 6*time.Minute, 28*time.Second),
		Entry(nil, 8*time.Hour, 48*time.Minute, 150*time.Second),
		Entry(nil, 30*day, time.Hour, 150*time.Second),
	)

	It("does not stretch once phases beside repeated ones", func() {
		Expect(fitted(load("nightly"), 3*day).Phases[:7]).To(Equal(load("nightly").Phases[:7]))
	})

	It("only stretches a scenario that does not repeat", func() {
		scenario := fitted(load("driver-check"), 20*time.Minute)
		Expect(scenario.Repeat).To(Equal(1))
		Expect(scenario.Phases[0].Duration).To(Equal(150 * time.Second))
	})

	It("makes the total the limit of a job that is waited for", func() {
		Expect(fitted(load("idle-holders"), 90*time.Second).Phases[0].Duration).To(Equal(90 * time.Second))

		phases := fitted(parse(phase("name: idle")+"\n  - job: {wait: true}"), time.Hour).Phases
		Expect(phases[0].Duration).To(Equal(time.Minute))
		Expect(phases[1].Duration).To(Equal(59 * time.Minute))
	})

	It("reaches any total from the least that it names, within the floors", func() {
		random := rand.New(rand.NewPCG(1, 2))
		for range 1500 {
			scenario := anyTiming(random)
			_, named, _ := strings.Cut(scenario.Fit(0).Error(), "the least is ")
			least, err := scenarios.ParseDuration(named)
			Expect(err).NotTo(HaveOccurred())

			slightlyLonger := max(least, scenario.Length()+time.Second)
			for _, total := range []time.Duration{least, anyLength(random, least, 3000*day), slightlyLonger} {
				result := fitted(scenario, total)
				Expect(result.Repeat).To(BeNumerically(">=", min(scenario.Repeat, 4)))
				Expect(result.Rest).To(BeNumerically(">=", min(scenario.Rest, 500*time.Millisecond)))
				Expect(result.Rest).To(BeNumerically("<=", max(scenario.Rest, 150*time.Second)))
				for i, phase := range result.Phases {
					floor := max(1, min(scenario.Phases[i].Duration, 500*time.Millisecond))
					Expect(phase.Duration).To(BeNumerically(">=", floor))
				}
			}
		}
	})
})
