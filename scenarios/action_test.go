package scenarios_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/scenarios"
)

var _ = Describe("an action", func() {
	read := func(agents, action string) (*scenarios.Scenario, error) {
		text := "version: 1\nagents: [" + agents + "]\nphases: [{duration: 1s, action: {" + action + "}}]"
		s, err := scenarios.Parse("a.yaml", []byte(text))
		if err != nil {
			return nil, err
		}
		if err := s.Validate(); err != nil {
			return nil, err
		}
		return s, nil
	}
	const launched = "{name: a, command: [a], tty: true}"

	DescribeTable("gets its defaults, and is written so that it reads back", func(action, name string, rate int) {
		s, err := read(launched, action)
		Expect(err).NotTo(HaveOccurred())
		Expect(s.Phases[0].Action).To(And(HaveField("Name", name), HaveField("Rate", BeEquivalentTo(rate))))
		Expect(scenarios.Parse("a.yaml", s.YAML())).To(Equal(s))
	},
		Entry(nil, `request: "http://h/x", body: "{}", headers: {A: b}`, "request", 20),
		Entry(nil, "name: reload, rate: 2/s, signal: sighup, agent: a", "reload", 2),
		Entry(nil, "signal: 10", "signal", 5),
		Entry(nil, `keys: "\e[A\r"`, "keys", 5),
		Entry(nil, "resize: true", "resize", 5),
		Entry(nil, "resize: [80x24, 200X60]", "resize", 5),
		Entry(nil, "command: [sh, -c, 'true'], parallel: 2", "action", 5),
	)

	DescribeTable("is refused", func(agents, action, cause string) {
		Expect(read(agents, action)).Error().To(MatchError(ContainSubstring(cause)))
	},
		Entry(nil, launched, "rate: 1/s", "nothing says what the action does"),
		Entry(nil, launched, "signal: HUP, keys: q", "signal and keys cannot be combined"),
		Entry(nil, launched, "signal: HOP", `"HOP" is not a signal`),
		Entry(nil, launched, "signal: STOP", "freeze"),
		Entry(nil, launched, "signal: HUP, rate: 0", "above zero"),
		Entry(nil, launched, "signal: HUP, name: load", "cannot name an action"),
		Entry(nil, launched, "signal: HUP, name: min", "cannot name an action"),
		Entry(nil, launched, "signal: HUP, body: x", "only a request has this"),
		Entry(nil, launched, "signal: HUP, parallel: 2", "only a request or a command"),
		Entry(nil, launched, "signal: HUP, agent: b", `no agent is called "b"`),
		Entry(nil, launched, "resize: [80x24, 80x24]", "no resize"),
		Entry(nil, launched, "resize: 80", "not a terminal's size"),
		Entry(nil, launched, "request: /work", "not an http or https URL"),
		Entry(nil, launched, `request: "http://h", headers: {A: "b\nc"}`, "HTTP does not allow"),
		Entry(nil, launched, `request: "http://h", headers: {Authorization: "***"}`, "put the secret back"),
		Entry(nil, "{pid: 7}", "signal: HUP", "only what it started"),
		Entry(nil, "{command: [a]}", "keys: q", "no terminal"),
		Entry(nil, "{command: [a]}, {command: [b]}", "signal: HUP", "there are 2 agents"),
		Entry(nil, "{command: [a], budget: 1KiB/reload}", "signal: HUP", "nor the name of an action"),
		Entry(nil, "{command: [a], budget: 1KiB/request}", "signal: HUP", "nor the name of an action"),
	)

	It("shares its default name only with one that does the same", func() {
		s, err := scenarios.Parse("a.yaml", []byte(`version: 1
phases:
  - {duration: 1s, action: {request: "http://h/a", rate: max}}
  - {duration: 1s, action: {request: "http://h/b"}}
  - {duration: 1s, action: {request: "http://h/a"}}`))
		Expect(err).NotTo(HaveOccurred())
		Expect(s.Phases).To(HaveExactElements(
			HaveField("Action.Name", "request"),
			HaveField("Action.Name", "request-2"),
			HaveField("Action.Name", "request"),
		))
	})

	It("has a budget that compares equal however it was put together", func() {
		budget := func(text string) scenarios.Budget {
			parsed, err := scenarios.ParseBudget(text)
			Expect(err).NotTo(HaveOccurred())
			return parsed
		}
		joined := budget("2KiB/reload, 1KiB/request").With(budget("3KiB per Reload"))
		Expect(joined).To(BeIdenticalTo(budget("1KiB/request, 3KiB/reload")))
		Expect(joined.PerAction()).To(Equal(map[string]float64{"reload": 3072, "request": 1024}))
	})
})

var _ = DescribeTable("an idle budget", func(text string, want OmegaMatcher) {
	amount, _ := scenarios.ParseByteHours(text)
	Expect(amount).To(want)
},
	Entry(nil, "2GiB-h", BeEquivalentTo(2<<30)),
	Entry(nil, "2 GiB hours", BeEquivalentTo(2<<30)),
	Entry(nil, "30GiB-min", BeEquivalentTo(1<<29)),
	Entry("is no rate", "2GiB/h", BeZero()),
	Entry("is no size", "2GiB", BeZero()),
)
