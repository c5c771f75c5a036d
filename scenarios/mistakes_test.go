package scenarios_test

import (
	"fmt"
	"math"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/scenarios"
)

func mistakes(text string) []string {
	GinkgoHelper()
	scenario, err := scenarios.Parse("s.yaml", []byte(text))
	Expect(err).To(HaveOccurred())
	Expect(scenario).To(BeNil())
	return strings.Split(err.Error(), "\n")
}

// These put keys on line 3.
func agent(keys string) string { return minimal + "agents: [{" + keys + "}]" }
func phase(keys string) string { return "version: 1\nphases:\n  - {duration: 1m, " + keys + "}" }
func figure(keys string) string {
	return agent("command: [x], scrape: 'http://localhost/', accuracy: {memory: {" + keys + "}}")
}

// aliasBomb nests aliases so that they stand for 10^levels values.
func aliasBomb(levels int, level string) string {
	text := minimal + "x-0: &a0 {k: v}\n"
	for i := range levels {
		alias := fmt.Sprintf("*a%d", i)
		text += fmt.Sprintf("x-%d: &a%d %s\n", i+1, i+1, strings.ReplaceAll(level, "@", alias))
	}
	return text
}

const groups = `pattern: '(?P<pid>\d+) (?P<value>\d+)', unit: B`

var _ = DescribeTable("one mistake gives one line, with its place and cause",
	func(text string, line int, cause string) {
		Expect(mistakes(text)).To(HaveExactElements(And(HavePrefix("s.yaml:%d: ", line), ContainSubstring(cause))))
	},
	func(_ string, _ int, cause string) string { return cause },

	Entry(nil, "", 1, "the file is empty"),
	Entry(nil, "# only a comment\n---\n", 1, "the file is empty"),
	Entry(nil, "just prose", 1, `found "just prose" where "key: value" pairs belong`),
	Entry(nil, minimal+"---\n"+minimal, 4, "a second YAML document"),
	Entry(nil, minimal+"---\n---\nrest: 1s", 5, "a second YAML document"),
	Entry(nil, "version: 1\nphases:\n\t- duration: 1m", 3, "indented with a tab"),
	Entry(nil, "version: 1\nphases:\n  - name: a\n\tduration: 1m", 4, "indented with a tab"),
	Entry(nil, "version: 1\nphases:\n\u00a0\u00a0- duration: 1m", 3, "no-break spaces"),
	Entry(nil, "name:\u00a0a\n"+minimal, 1, "a no-break space"),
	Entry(nil, "```yaml\n"+minimal, 1, "Markdown code fence"),
	Entry(nil, minimal+"name: caf\xe9", 3, "save the file as UTF-8"),
	Entry(nil, "\xff\xfev\x00e", 1, "UTF-16 but is cut short"),
	Entry(nil, minimal+"name: \x1b[2J", 3, "control character U+001B"),
	Entry(nil, minimal+"checks: [leak", 3, "not valid YAML"),
	Entry(nil, minimal+"name: \"open", 3, "not valid YAML"),
	Entry(nil, minimal+"name: *gone", 3, `the alias "*gone" has no anchor`),
	Entry(nil, minimal+"x-a: &a [*a]", 3, `the alias "*a" has no anchor`),
	Entry(nil, minimal+"name: !env NAME", 3, `the tag "!env" is not supported`),
	Entry(nil, minimal+"inject: {<<: 1}", 3, "<< takes a mapping"),
	Entry(nil, aliasBomb(30, "[@, @, @, @, @, @, @, @, @, @]"), 8, "aliases expand to more than"),
	Entry(nil, minimal+"x-a: "+strings.Repeat("[", 5000), 3, "nested more than 32 deep"),
	Entry(nil, minimal+"x-a:\n  "+strings.Repeat("- ", 5000)+"a", 4, "nested more than 32 deep"),
	Entry(nil, minimal+"x-a: ["+strings.Repeat("a,", 20_000)+"]", 3, "more than 20000 keys"),
	Entry(nil, minimal+strings.Repeat("#", 1<<20), 1, "larger than 1 MiB"),

	Entry(nil, "phases: [{duration: 1m}]", 1, `version: missing; start the file with "version: 1"`),
	Entry(nil, "future: key\nversion: 2", 2, "format 2 and this gpusoak reads format 1; upgrade"),
	Entry(nil, "version: 0\nphases: [{duration: 1m}]", 1, "0 is not a format version; use 1"),
	Entry(nil, "version: 1", 1, "at least one phase"),
	Entry(nil, minimal+"repaet: 2", 3, `unknown key "repaet" (did you mean repeat?); the keys here are version, name,`),
	Entry(nil, "version: 1\nphases:\n  - durtion: 1m", 3, "did you mean duration?"),
	Entry(nil, phase("name:a"), 3, `unknown key "name:a" (put a space after the colon)`),
	Entry(nil, minimal+"rest: 1s\nrest: 2s", 4, `duplicate key "rest", first given on line 3`),
	Entry(nil, minimal+"repeat: 1.7", 3, `repeat: "1.7" is not a whole number; use 1 to`),
	Entry(nil, minimal+"repeat: 0", 3, "0 is out of range; use 1 to"),
	Entry(nil, minimal+"repeat: 99999999999999999999", 3, "too large"),
	Entry(nil, minimal+"repeat: [1]", 3, "found a list where a number belongs"),
	Entry(nil, minimal+"repeat: 1000000\nrest: 10000w", 2, "too long; the most is 3650d"),
	Entry(nil, minimal+"rest: 10", 3, `"10" is not a duration: it has no unit; write it like`),
	Entry(nil, minimal+"rest:\ngrace: 1s", 3, "found nothing where a value such as 30s belongs"),
	Entry(nil, minimal+"sample: 0s", 3, "use 10ms or more"),
	Entry(nil, minimal+"budget: 0MiB/d", 3, "above zero"),
	Entry(nil, minimal+"budget: [1,5MiB/d]", 3, "is not a budget"),
	Entry(nil, minimal+"agents: {pid: 1}", 3, "found a mapping where a list belongs"),
	Entry(nil, minimal+"checks:\n  - leak\n  - leaks", 5,
		`checks[1]: unknown value "leaks" (did you mean leak?); use leak, agent-alive,`),
	Entry(nil, minimal+"checks: [leak, leak]", 3, "listed twice"),
	Entry(nil, minimal+"vantages: [neighbor]", 3, "did you mean neighbour?"),
	Entry(nil, minimal+"ignore: ['a(']", 3, "missing closing )"),
	Entry(nil, minimal+"ignore: ['']", 3, "matches everything"),
	Entry(nil, minimal+"inject: {preload: /a b.so}", 3, "name one library"),
	Entry(nil, minimal+"accept: [{check: leak}]", 3, "accept[0].reason: missing"),
	Entry(nil, minimal+"accept: [{reason: r}]", 3, "accept[0].check: missing"),
	Entry(nil, minimal+"accept: [{check: run-valid, reason: r}]", 3, "run-valid cannot be accepted"),
	Entry(nil, minimal+"accept: [{check: leak, metric: rss, reason: r}]", 3, "use memory, fds,"),

	Entry(nil, agent("name: a"), 3, "nothing says which program"),
	Entry(nil, agent("command: [a], pid: 1"), 3, "command and pid cannot be combined"),
	Entry(nil, agent("image: a, container: b"), 3, "image and container cannot be combined"),
	Entry(nil, agent("pid: 1, match: a"), 3, "pid and match cannot be combined"),
	Entry(nil, agent("pid: 0"), 3, "0 is out of range"),
	Entry(nil, agent("command: nvitop --port 8000"), 3, `write [nvitop, --port, "8000"]`),
	Entry(nil, agent("command: 'a | b'"), 3, `write [sh, "-c", "a | b"]`),
	Entry(nil, agent("command: ['']"), 3, "name is empty"),
	Entry(nil, agent(`command: [a, "\0"]`), 3, "NUL"),
	Entry(nil, agent("command: [a, {b: c}]"), 3, "put quotes around text"),
	Entry(nil, agent("command: [a], env: [A=1]"), 3, `"NAME: value" pairs`),
	Entry(nil, agent("command: [a], env: {A=1: b}"), 3, "cannot name a variable"),
	Entry(nil, agent("command: [a], user: 'a:b:c'"), 3, "is not a user"),
	Entry(nil, agent("command: [a], tty: maybe"), 3, "neither true nor false"),
	Entry(nil, agent("command: [a], pod: app=b"), 3, "command and pod cannot be combined"),
	Entry(nil, agent("pod: ' '"), 3, "is not a label selector"),
	Entry(nil, agent("pod: 'app: b'"), 3, "is not a label selector"),
	Entry(nil, agent("match: a, namespace: b"), 3, "namespace: only an agent that is named by its pod"),
	Entry(nil, agent("pod: app=a, namespace: ../b"), 3, "is not a namespace"),
	Entry(nil, agent("service: a, container: b"), 3, "service and container cannot be combined"),
	Entry(nil, agent("service: a, cgroup: b"), 3, "service and cgroup cannot be combined"),
	Entry(nil, agent("service: /system.slice/a"), 3, "is a path"),
	Entry(nil, agent("service: 'a*'"), 3, "is not a unit's name"),
	Entry(nil, agent("service: a.timer"), 3, "has no processes"),
	Entry(nil, agent("cgroup: a/../b"), 3, "is not a cgroup's path"),
	Entry(nil, agent("command: [a], network: none"), 3, "network: only a container"),
	Entry(nil, agent("pid: 1, tty: true"), 3, "tty: an agent that is already running"),
	Entry(nil, agent("container: a, env: {A: b}"), 3, "env: an agent that is already running"),
	Entry(nil, agent("match: '*a'"), 3, "is not a regular expression"),
	Entry(nil, agent("image: a b"), 3, "not an image reference"),
	Entry(nil, agent("image: a, mounts: [/data]"), 3, "is not a mount"),
	Entry(nil, agent("image: a, cap_add: [A B]"), 3, "is not a capability"),
	Entry(nil, agent("image: a, network: ｈｏｓｔ"), 3, "is not a network"),
	Entry(nil, agent("image: a, network: Host"), 3, "write host"),
	Entry(nil, agent("image: a, pid_namespace: private"), 3, "use host, workers or own"),
	Entry(nil, agent("pid: 1, scrape: 'localhost:9400/metrics'"), 3, "not an http or https URL"),
	Entry(nil, agent("pid: 1, pprof: 'http://localhost:94000/'"), 3, "use 1 to 65535"),
	Entry(nil, agent("pid: 1, limit: 512"), 3, "it has no unit"),
	Entry(nil, minimal+"agents:\n- {name: a, pid: 1}\n- {name: a, pid: 2}", 5, `"a" is already the name of agents[0]`),

	Entry(nil, agent("pid: 1, accuracy: {preset: nvitop}"), 3, "did you mean nvitop-exporter?"),
	Entry(nil, agent("pid: 1, accuracy: {preset: nvitop-exporter}"), 3, "scrape: missing"),
	Entry(nil, agent("pid: 1, accuracy: {memory: {"+groups+"}}"), 3, "give file or command"),
	Entry(nil, figure("unit: B"), 3, "exactly one of metric"),
	Entry(nil, figure("metric: m, "+groups), 3, "exactly one of metric"),
	Entry(nil, figure("metric: m"), 3, "unit: missing; use B, KiB,"),
	Entry(nil, figure("metric: m, unit: percent"), 3, "use B, KiB,"),
	Entry(nil, figure("metric: 'm{a}', unit: B"), 3, "give the name alone"),
	Entry(nil, figure("metric: m, unit: B, file: f"), 3, "file: a metric is read from"),
	Entry(nil, figure("pattern: '(?P<pid>.)', unit: B"), 3, "no group named value"),
	Entry(nil, figure("pattern: '(?P<value>.)', unit: B"), 3, "no group named pid or gpu"),
	Entry(nil, figure("metric: m, unit: B, pid_label: p, gpu_label: g"), 3, "cannot be combined"),
	Entry(nil, figure(groups+", gpu_label: g"), 3, "from its group gpu"),
	Entry(nil, agent("command: [a], accuracy: {preset: hami-core}"), 3, "move accuracy under inject"),
	Entry(nil, figure(groups+", pid_label: p"), 3, "from its group pid"),
	Entry(nil, figure(groups+", file: f, command: [c]"), 3, "file and command cannot be combined"),

	Entry(nil, "version: 1\nphases:\n  - name: a", 3, "needs a duration"),
	Entry(nil, phase("name: a")+"\n  - {name: a, duration: 1s}", 4, `"a" is already the name of phases[0]`),
	Entry(nil, phase("workers: [{memory: 1g, duty: 101}]"), 3, "101 is out of range; use 0 to 100"),
	Entry(nil, phase("workers: [{memory: 1g, duty: 0.3}]"), 3, "write it like 30 or 30%"),
	Entry(nil, phase("workers: [{duty: 3}]"), 3, "needs memory"),
	Entry(nil, phase("workers: [{memory: 1g, container: a/b}]"), 3, "cannot name a container"),
	Entry(nil, phase("churn: {}"), 3, "needs a rate"),
	Entry(nil, phase("churn: {rate: max, parallel: 0}"), 3, "use 1 to 1024"),
	Entry(nil, phase("churn: {rate: max, exits: []}"), 3, "at least one of"),
	Entry(nil, phase("churn: {rate: max, exits: [kill]}"), 3, "did you mean sigkill?"),
	Entry(nil, phase("churn: {rate: max, containers: own}"), 3, "use shared or each"),
	Entry(nil, phase("scrapes: 1/9w"), 3, "use 1/week to"),
	Entry(nil, phase("job: {}"), 3, "needs a command or an image"),
	Entry(nil, phase("job: {command: [a], cap_add: [A]}"), 3, "job.cap_add: only a container"),
	Entry(nil, phase("utilization_cap: 10"), 3, "nothing would enforce the cap"),
	Entry(nil, phase("utilization_cap: 100")+"\ninject: {preload: /l.so}", 3, "100 is out of range; use 1 to 99"),
	Entry(nil, phase("utilization_cap: 0")+"\ninject: {preload: /l.so}", 3, "0 is out of range; use 1 to 99"),
	Entry(nil, phase("utilization_cap: 10, churn: {rate: max}")+"\ninject: {preload: /l.so}", 3, "to another phase"),
	Entry(nil, phase("cap_tolerance: 5"), 3, "no cap to exceed"),
	Entry(nil, phase("utilization_cap: 10, cap_tolerance: 0")+injected, 3, "0 is out of range; use 1 to 98"),
	Entry(nil, phase("utilization_cap: 60, cap_tolerance: 40")+injected, 3, "keep their sum under 100"),
	Entry(nil, phase("memory_limit: 2GiB"), 3, "nothing would enforce the limit"),
	Entry(nil, phase("memory_limit: 512MiB")+injected, 3, "use 1GiB or more"),
	Entry(nil, phase("memory_limit: 2GiB, utilization_cap: 10")+injected, 3, "to another phase"),
	Entry(nil, phase("memory_limit: 2GiB, churn: {rate: max}")+injected, 3, "to another phase"),

	Entry(nil, minimal+"inject: {accuracy: {preset: hami-core}}", 3, "nothing would write figures"),
	Entry(nil, library("preset: hami"), 3, "use hami-core"),
	Entry(nil, library("preset: dcgm-exporter"), 3, "move accuracy to that agent"),
	Entry(nil, library("preset: hami-core, interval: 1s"), 3, "only an agent's figures"),
	Entry(nil, library("memory: {metric: m, unit: B}"), 3, "metric: these figures are read from the workers' output"),
	Entry(nil, library("memory: {file: f, "+groups+"}"), 3, "file: these figures are read from"),
	Entry(nil, library("memory: {pattern: '(?P<gpu>.)(?P<value>.)', unit: B}"), 3, "must be of processes"),
)

const injected = "\ninject: {preload: /l.so}"

func library(accuracy string) string {
	return minimal + "inject: {preload: /l.so, accuracy: {" + accuracy + "}}"
}

var _ = Describe("a file with several mistakes", func() {
	It("has them all reported, in the order of their lines", func() {
		const text = "version: 1\nchecks: [lek]\nrest: 5\nrest: 6\nphases:\n  - name: a\n    colour: red"
		Expect(mistakes(text)).To(HaveExactElements(
			HavePrefix("s.yaml:2: checks[0]:"), HavePrefix("s.yaml:3: rest:"), HavePrefix("s.yaml:4: duplicate"),
			HavePrefix("s.yaml:6: phases[0].duration:"), HavePrefix("s.yaml:7: phases[0]: unknown key")))
	})
	It("does not flood the terminal", func() {
		lines := mistakes(minimal + "checks: [" + strings.Repeat("x, ", 99) + "x]")
		Expect(lines).To(HaveLen(26))
		Expect(lines[25]).To(Equal("and 75 more"))
	})
	It("cannot send the terminal escapes", func() {
		const template = minimal + "@: 1\nrest: @\nchecks: [@]\nignore: [@]\n" +
			`agents: [{command: @, env: {@: [], "=\e": b}, scrape: @}]`
		text := strings.ReplaceAll(template, "@", `"\e[2J\u202e"`)
		_, err := scenarios.Parse("\x1b[2J.yaml", []byte(text))
		Expect(err).To(MatchError(And(ContainSubstring(`\x1b[2J\u202e`), MatchRegexp(`^[ -~\n]+$`))))
	})
})

var _ = Describe("Validate", func() {
	It("accepts an agent that was added in code", func() {
		scenario := load("agent-leak")
		scenario.Agents = append(scenario.Agents, scenarios.Agent{PID: 1}, scenarios.Agent{Match: "exporter"})
		Expect(scenario.Validate()).To(Succeed())
	})
	DescribeTable("names the key, with no file or line",
		func(change func(*scenarios.Scenario), start string) {
			scenario := load(contractFile)
			change(scenario)
			Expect(scenario.Validate()).To(MatchError(HavePrefix(start)))
		},
		Entry(nil, func(s *scenarios.Scenario) { s.Phases = nil }, "phases: a scenario needs"),
		Entry(nil, func(s *scenarios.Scenario) { s.Rest = -1 }, "rest: -1ns is negative"),
		Entry(nil, func(s *scenarios.Scenario) { s.Agents[0].PID = 1 }, "agents[0]: command and pid"),
		Entry(nil, func(s *scenarios.Scenario) { s.Agents[0].Limit = -1 }, "agents[0].limit: "),
		Entry(nil, func(s *scenarios.Scenario) { s.Budget.PerHour = math.NaN() }, "budget: "),
		Entry(nil, func(s *scenarios.Scenario) { s.Budget.PerScrape = -1 }, "budget: "),
		Entry(nil, func(s *scenarios.Scenario) { s.Phases[1].Scrapes = scenarios.Rate(math.NaN()) },
			"phases[1].scrapes: "),
	)
})
