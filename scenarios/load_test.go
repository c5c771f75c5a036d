package scenarios_test

import (
	"io/fs"
	"os"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/scenarios"
)

var _ = Describe("Load", func() {
	It("suggests the nearest built-in and lists them all", func() {
		for _, name := range []string{"agent_leak", "leak", "agent-leak.yaml"} {
			Expect(scenarios.Load(name)).Error().To(MatchError(HaveSuffix(
				"(did you mean agent-leak?); " +
					"the built-ins are agent-leak, churn-storm, driver-check, idle-holders and nightly")))
		}
		Expect(scenarios.Source("nighty")).Error().To(MatchError(ContainSubstring("did you mean nightly?")))
	})

	It("says why a path cannot be read", func() {
		Expect(scenarios.Load("testdata/gone.yaml")).Error().To(MatchError(fs.ErrNotExist))
		Expect(scenarios.Load("testdata")).Error().To(MatchError("read scenario testdata: is a directory"))
	})

	It("prefers a built-in to a file of its name", func() {
		GinkgoT().Chdir(GinkgoT().TempDir())
		Expect(os.WriteFile("nightly", []byte(minimal), 0o600)).To(Succeed())
		Expect(load("nightly").Repeat).To(BeNumerically(">", 1))
		Expect(load("./nightly").Repeat).To(Equal(1))
	})
})

var _ = Describe("the built-ins", func() {
	DescribeTable("are commented and described, and leave agents to the command line",
		func(name string, length time.Duration) {
			scenario := load(name)
			Expect(scenario.Name).To(Equal(name))
			Expect(scenario.Description).To(MatchRegexp(`^.{20,110}$`))
			Expect(scenario.Agents).To(BeEmpty())
			Expect(scenario.Length()).To(Equal(length))
			Expect(scenarios.Source(name)).To(HavePrefix("# "))
		},
		Entry(nil, "agent-leak", 8*time.Minute+34*time.Second),
		Entry(nil, "churn-storm", 5*time.Minute),
		Entry(nil, "driver-check", 2*time.Minute),
		Entry(nil, "idle-holders", time.Duration(0)),
		Entry(nil, "nightly", 8*time.Hour+19*time.Minute+9*time.Second),
	)

	It("end churn-storm's processes at once", func() {
		Expect(load("churn-storm").Phases).To(HaveEach(HaveField("Churn.Lifetime", BeZero())))
	})

	It("make nightly of driver-check and eight hours of agent-leak", func() {
		nightly := load("nightly")
		driver := load("driver-check")
		leak := load("agent-leak")
		for i := range driver.Phases {
			driver.Phases[i].Once = true
		}
		Expect(nightly.Vantages).To(Equal(driver.Vantages))
		Expect(nightly.Phases[:len(driver.Phases)]).To(Equal(driver.Phases))

		nightly.Phases = nightly.Phases[len(driver.Phases):]
		Expect(nightly.Length()).To(Equal(8 * time.Hour))
		Expect(nightly.Phases).To(HaveLen(len(leak.Phases)))
		for i, want := range leak.Phases {
			want.Duration *= 6
			if want.Warmup {
				want.Duration = nightly.Phases[i].Duration
			}
			Expect(nightly.Phases[i]).To(Equal(want))
		}
		Expect(scenarios.ParseBudget("10MiB/d")).To(Equal(nightly.Budget))
		Expect(nightly.Checks).To(BeEmpty())
	})
})
