package run

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = DescribeTable("the checks of a scenario", func(scenario, want string) {
	Expect(chooseChecks(parse(scenario))).To(Equal(strings.Fields(want)))
},
	Entry("with an agent", withAgent+"phases: [{duration: 1s}]", "leak agent-alive run-valid"),
	Entry("with an agent's figures",
		"agents: [{pid: 9, scrape: 'http://localhost/', accuracy: {memory: {metric: m, unit: B}}}]\n"+
			"phases: [{duration: 1s, workers: [{memory: 1MiB}]}]",
		"leak agent-alive agent-accuracy memory-release driver-health run-valid"),
	Entry("with brief workers",
		"vantages: [inside]\nphases: [{duration: 2s, workers: [{memory: 1MiB}, {memory: 2MiB}]}]",
		"leak memory-release driver-health run-valid"),
	Entry("with steady workers of one size",
		"phases: [{duration: 2.5s, workers: [{memory: 1MiB, duty: 50}, {memory: 1MiB}]}]",
		"leak pid-listed device-memory memory-release driver-health run-valid"),
	Entry("with busy workers of two sizes, seen from inside",
		"vantages: [inside]\nphases: [{duration: 5s, workers: [{memory: 1MiB, duty: 50}, {memory: 2MiB}]}]",
		"leak pid-listed pid-namespace process-memory device-memory utilization "+
			"memory-release driver-health run-valid"),
	Entry("with busy workers beside a job",
		"phases: [{duration: 5s, workers: [{memory: 1MiB, duty: 50}], job: {command: [train]}}]",
		"leak pid-listed device-memory memory-release driver-health run-valid"),
	Entry("with fast churn", "phases: [{duration: 9s, churn: {rate: 1/s, lifetime: 1s}}]",
		"leak memory-release driver-health run-valid"),
	Entry("with slow churn", "phases: [{duration: 9s, churn: {rate: 1/s, lifetime: 1.5s}}]",
		"leak pid-listed memory-release driver-health run-valid"),
	Entry("with a cap", "inject: {env: {LIMIT: '20'}}\nphases: [{duration: 30s, utilization_cap: 20}]",
		"leak utilization memory-release driver-health run-valid"),
	Entry("with a job that is waited for", "phases: [{job: {command: [train], wait: true}}]",
		"idle-holder driver-health run-valid"),
	Entry("with an idle budget, and checks that would not judge it",
		"idle_budget: 1GiB-h\nchecks: [driver-health]\nphases: [{job: {command: [train], wait: true}}]",
		"driver-health idle-holder run-valid"),
	Entry("with an idle budget for the node as it is",
		"idle_budget: 1GiB-h\nchecks: [idle-holder]\nphases: [{duration: 1m}]", "idle-holder run-valid"),
	Entry("that names its own", withAgent+"checks: [leak]\nphases: [{duration: 1s}]", "leak run-valid"),
)

var _ = DescribeTable("a scenario needs an agent", func(scenario string) {
	Expect(chooseChecks(parse(scenario))).Error().To(MatchError(HavePrefix("there is no agent to watch")))
},
	Entry("when it has no load", "phases: [{duration: 1s}]"),
	Entry("when it checks that one stays alive",
		"checks: [agent-alive]\nphases: [{duration: 1s, workers: [{memory: 1MiB}]}]"),
)

var _ = DescribeTable("an idle budget that nothing would judge is refused", func(scenario string) {
	Expect(chooseChecks(parse("idle_budget: 1GiB-h\n" + scenario))).Error().To(
		MatchError(HavePrefix("the idle budget would not be judged")))
},
	Entry("with no job", withAgent+"phases: [{duration: 1s}]"),
	Entry("with a job that is not waited for", "phases: [{duration: 1s, job: {command: [train]}}]"),
)
