package scenarios_test

import (
	"encoding/binary"
	"math"
	"os"
	"strings"
	"time"
	"unicode/utf16"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/scenarios"
)

const (
	contractFile = "testdata/contract-v1.yaml"
	everyKeyFile = "testdata/every-key.yaml"

	// minimal is two lines long, so what a spec appends starts on line 3.
	minimal = "version: 1\nphases: [{name: idle, duration: 1m}]\n"
)

func load(nameOrPath string) *scenarios.Scenario {
	GinkgoHelper()
	scenario, err := scenarios.Load(nameOrPath)
	Expect(err).NotTo(HaveOccurred())
	return scenario
}

func parse(text string) *scenarios.Scenario {
	GinkgoHelper()
	scenario, err := scenarios.Parse("dir/soak.yaml", []byte(text))
	Expect(err).NotTo(HaveOccurred(), text)
	return scenario
}

func read(path string) string {
	GinkgoHelper()
	data, err := os.ReadFile(path)
	Expect(err).NotTo(HaveOccurred())
	return string(data)
}

func inUTF16(order binary.AppendByteOrder, mark string) func(string) string {
	return func(text string) string {
		var data []byte
		for _, unit := range utf16.Encode([]rune(mark + text)) {
			data = order.AppendUint16(data, unit)
		}
		return string(data)
	}
}

var _ = Describe("Parse", func() {
	It("keeps the meaning of format version 1", func() {
		Expect(load(contractFile)).To(Equal(&scenarios.Scenario{
			Version: 1, Name: "exporter-under-churn",
			Sample: time.Second, Repeat: 5, Rest: 10 * time.Second, Grace: 10 * time.Second,
			Agents: []scenarios.Agent{{
				Name:    "exporter",
				Program: scenarios.Program{Command: []string{"nvitop-exporter", "--port", "8000"}},
				Scrape:  "http://127.0.0.1:8000/metrics",
				Budget:  scenarios.Budget{PerHour: 5 << 20 / 24.0},
				Limit:   512 << 20,
			}},
			Phases: []scenarios.Phase{
				{Name: "warm-up", Duration: 30 * time.Second, Warmup: true, Churn: &scenarios.Churn{
					Rate: 2, Parallel: 10, Lifetime: 1500 * time.Millisecond, Memory: 4 << 20, Exits: []string{"clean"},
				}},
				{Name: "idle", Duration: time.Minute},
				{Name: "load", Duration: time.Minute, Workers: []scenarios.Worker{
					{Memory: 256 << 20, Duty: 30}, {Memory: 512 << 20},
				}},
				{Name: "churn", Duration: time.Minute, Churn: &scenarios.Churn{
					Rate: scenarios.Rate(math.Inf(1)), Parallel: 10, Lifetime: 1500 * time.Millisecond,
					Memory: 4 << 20, Duty: 5, Exits: []string{"clean", "sigterm", "sigkill"},
				}},
				{Name: "scrape", Duration: time.Minute, Scrapes: 20},
				{Name: "train", Duration: 5 * time.Minute, Job: &scenarios.Job{
					Program: scenarios.Program{Command: []string{"python", "train.py"}},
				}},
			},
			Checks: []string{"leak", "agent-alive", "run-valid"},
		}))
	})

	It("fills in defaults, and takes an empty list for none", func() {
		Expect(parse("version: 1\nagents:\nchecks: []\nphases: [{duration: 1m}]")).To(Equal(&scenarios.Scenario{
			Version: 1, Name: "soak", Sample: time.Second, Repeat: 1, Grace: 10 * time.Second,
			Phases: []scenarios.Phase{{Name: "phase-1", Duration: time.Minute}},
		}))
	})

	It("keeps a zero that is written out", func() {
		scenario := load(everyKeyFile)
		Expect(scenario.Grace).To(BeZero())
		Expect(scenario.Phases[2].Churn.Lifetime).To(BeZero())
	})

	It("reads percentages and lists of budgets", func() {
		scenario := load(everyKeyFile)
		Expect(scenario.Phases[2].Workers[0].Duty).To(Equal(30))
		Expect(scenario.Budget).To(Equal(scenarios.Budget{PerHour: 5 << 20 / 24.0, PerProcess: 1024}))
	})

	It("takes one word for a list of one, in any letter case", func() {
		Expect(parse(minimal + "checks: LEAK").Checks).To(Equal([]string{"leak"}))
	})

	It("keeps the exact text of scalars", func() {
		agent := parse(minimal + `agents:
  - command: [x, 535.10, 08000, 0x1F, 1e3, 1_000, +1, True, no, null, ~, .inf, 2024-01-02, !!str 1.0, '']
    env: {A: 010, B: null, 1.0: off}
    version: 535.10`).Agents[0]
		const words = "x 535.10 08000 0x1F 1e3 1_000 +1 True no null ~ .inf 2024-01-02 1.0 "
		Expect(agent.Command).To(Equal(strings.Split(words, " ")))
		Expect(agent.Env).To(Equal(map[string]string{"A": "010", "B": "null", "1.0": "off"}))
		Expect(agent.Version).To(Equal("535.10"))
	})

	It("keeps colons and tabs inside text, also within braces", func() {
		const keys = "image: a:1, mounts: [/a:/b:ro], command: [http://host:80/, a\tb, \"c\td\"]"
		agent := parse(agent(keys)).Agents[0]
		Expect(agent.Program).To(Equal(scenarios.Program{
			Image: "a:1", Mounts: []string{"/a:/b:ro"}, Command: []string{"http://host:80/", "a\tb", "c\td"},
		}))
	})

	It("reads bare ports, URL queries and JSON's escapes, which not every YAML parser does", func() {
		const keys = `command: [x, :9400, "a\/\ud83d\ude00"], scrape: http://localhost/metrics?a=b`
		agent := parse(agent(keys)).Agents[0]
		Expect(agent.Command).To(Equal([]string{"x", ":9400", "a/😀"}))
		Expect(agent.Scrape).To(Equal("http://localhost/metrics?a=b"))
	})

	It("reads a script in a block", func() {
		const agents = "agents:\n  - command:\n      - sh\n      - -c\n      - |\n        a # b\n        \tc\n"
		agent := parse(minimal + agents).Agents[0]
		Expect(agent.Command).To(Equal([]string{"sh", "-c", "a # b\n\tc\n"}))
	})

	DescribeTable("names an agent",
		func(keys, name string) {
			Expect(parse(minimal + "agents: [{" + keys + "}]").Agents[0].Name).To(Equal(name))
		},
		Entry(nil, "command: [/usr/bin/nvitop, -m]", "nvitop"),
		Entry(nil, "command: [python3.12, -u, -m, gpustat]", "gpustat"),
		Entry(nil, "command: [python, tools/watch.py]", "watch"),
		Entry(nil, "command: [python, -c, pass]", "python"),
		Entry(nil, `image: "registry:5000/k8s/dcgm-exporter:4.2", command: [--debug]`, "dcgm-exporter"),
		Entry(nil, "pid: 42", "pid-42"),
		Entry(nil, "pod: app=dcgm-exporter", "dcgm-exporter"),
		Entry(nil, "pod: 'app!=web'", "app!=web"),
		Entry(nil, "container: monitor", "monitor"),
		Entry(nil, "container: monitor, match: engine", "engine"),
	)

	It("numbers default names that would clash", func() {
		Expect(parse(minimal + "agents: [{command: [a]}, {command: [a]}, {name: a, pid: 1}]").Agents).To(
			HaveExactElements(HaveField("Name", "a-2"), HaveField("Name", "a-3"), HaveField("Name", "a")))
	})

	It("expands a preset into the figures that are not given", func() {
		const agent = "agents: [{pid: 1, scrape: 'http://localhost/', accuracy: {preset: nvitop-exporter}}]"
		preset := parse(minimal + agent).Agents[0].Accuracy
		Expect(preset.Memory).To(Equal(scenarios.Figure{
			Metric: "process_gpu_memory_MiB", PIDLabel: "pid", Unit: "MiB",
		}))
		Expect(preset.Utilization).To(Equal(scenarios.Figure{
			Metric: "process_gpu_sm_utilization_Percentage", PIDLabel: "pid", Unit: "percent",
		}))

		mixed := load(everyKeyFile).Agents[0].Accuracy
		Expect(mixed.Memory).To(Equal(scenarios.Figure{Metric: "used_bytes", PIDLabel: "process_id", Unit: "B"}))
		Expect(mixed.Utilization).To(Equal(preset.Utilization))
	})

	It("resolves anchors, aliases and merge keys: own keys win, then the first source's", func() {
		phases := parse(`version: 1
x-slow: &slow {duration: 1m, scrapes: 1/s}
x-fast: &fast
  scrapes: 9/s
  churn: {rate: &rate 2/s}
phases:
  - duration: 5s
    <<: [*slow, *fast]
  - {<<: *fast, duration: 1s, scrapes: *rate}
`).Phases
		Expect(phases[0].Duration).To(Equal(5 * time.Second))
		Expect([]scenarios.Rate{phases[0].Scrapes, phases[1].Scrapes}).To(Equal([]scenarios.Rate{1, 2}))
		Expect(phases[0].Churn).To(Equal(phases[1].Churn))

		phases[0].Churn.Exits[0] = "sigkill"
		Expect(phases[1].Churn.Exits).To(Equal([]string{"clean"}), "phases share nothing")
	})

	DescribeTable("gives the same result for a file saved with",
		func(save func(string) string) {
			Expect(parse(save(read(contractFile)))).To(Equal(load(contractFile)))
		},
		Entry("a byte-order mark", func(text string) string { return "\ufeff" + text }),
		Entry("CRLF", strings.NewReplacer("\n", "\r\n").Replace),
		Entry("CR", strings.NewReplacer("\n", "\r").Replace),
		Entry("trailing spaces and tabs", strings.NewReplacer("\n", " \t\n").Replace),
		Entry("lines of blanks", strings.NewReplacer("\n", "\n\t \n").Replace),
		Entry("tabs after colons", strings.NewReplacer(": ", ":\t").Replace),
		Entry("no last line end", strings.TrimSpace),
		Entry("document markers", func(text string) string { return "%YAML 1.2\n---\n" + text + "...\n" }),
		Entry("a marker at each end", func(text string) string { return "# title\n---\n" + text + "---\n" }),
		Entry("UTF-16LE", inUTF16(binary.LittleEndian, "\ufeff")),
		Entry("UTF-16BE", inUTF16(binary.BigEndian, "\ufeff")),
		Entry("UTF-16LE and no mark", inUTF16(binary.LittleEndian, "")),
	)

	It("reads JSON", func() {
		const text = `{
	"version":1,
	"phases": [
		{"name": "idle", "duration": "1m"}
	]
}`
		Expect(parse(text)).To(Equal(parse(minimal)))
	})
})
