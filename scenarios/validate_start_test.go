package scenarios_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/scenarios"
)

func parseWith(keys string) (*scenarios.Scenario, error) {
	return scenarios.Parse("s.yaml", []byte("version: 1\nphases: [{duration: 1s}]\n"+keys))
}

var _ = Describe("a scenario that is about to run", func() {
	DescribeTable("opens, and is refused, with an agent", func(agent, cause string) {
		s, err := parseWith("agents: [" + agent + "]")
		Expect(err).NotTo(HaveOccurred())
		Expect(s.Validate()).To(MatchError(And(ContainSubstring(cause), Not(ContainSubstring("sesame")))))
	},
		Entry(nil, "{command: [docker, run, --rm, img, serve, 'a b']}",
			"let gpusoak launch the image with: gpusoak watch --image img -- serve 'a b'"),
		Entry(nil, "{command: [ssh, node, poll, 'http://u:sesame@db/?token=sesame']}",
			"gpusoak watch -- poll 'http://***@db/?***'"),
		Entry(nil, "{pid: 1, scrape: 'http://u:p@sesame/sesame@127.0.0.1:1/metrics'}", "write / as %2F"),
		Entry(nil, "{pid: 1, scrape: 'http://u:12/sesame@127.0.0.1:1/metrics'}", "write / as %2F"),
		Entry(nil, "{pid: 1, scrape: 'http://***@127.0.0.1:1/metrics'}", "put the secret back"),
		Entry(nil, "{pid: 1, pprof: 'http://127.0.0.1:1/?token=***'}", "put the secret back"),
	)

	DescribeTable("may have the address", func(address string) {
		s, err := parseWith(fmt.Sprintf("agents: [{pid: 1, scrape: %q}]", address))
		Expect(err).NotTo(HaveOccurred())
		Expect(s.Validate()).To(Succeed())
	},
		Entry(nil, "http://u:p@ss%2F@127.0.0.1:1/metrics"),
		Entry(nil, "http://localhost:1/a@b"),
		Entry(nil, "http://u:p@node:1/probe?target=a@b"),
	)

	It("may have a client as its job", func() {
		s, err := scenarios.Parse("s.yaml", []byte("version: 1\nphases: [{duration: 1s, job: {command: [ssh, a, b]}}]"))
		Expect(err).NotTo(HaveOccurred())
		Expect(s.Validate()).To(Succeed())
	})

	It("keeps a wrapper's name for an agent in a file", func() {
		s, err := parseWith("agents: [{command: [sh, -c, 'python3 exporter.py']}]")
		Expect(err).NotTo(HaveOccurred())
		Expect(s.Agents[0].Name).To(Equal("sh"))
		Expect(s.Agents[0].ProgramName()).To(Equal("exporter"))
	})
})

var _ = DescribeTable("the error for a bad address leaves its secret out",
	func(address, secret string) {
		_, err := parseWith(fmt.Sprintf("agents: [{pid: 1, scrape: %q}]", address))
		Expect(err).To(MatchError(And(ContainSubstring("not an http"), Not(ContainSubstring(secret)))))
	},
	Entry(nil, "http://u:sesame/sesame@127.0.0.1:1/metrics", "sesame"),
	Entry(nil, "http://u:sesame?sesame@127.0.0.1:1/metrics", "sesame"),
	Entry(nil, "http://u:99999/x@127.0.0.1:1/metrics", "99999"),
	Entry(nil, "u:sesame@127.0.0.1:1/metrics", "sesame"),
	Entry(nil, "127.0.0.1:1/metrics?token=sesame", "sesame"),
	Entry(nil, "ftp://127.0.0.1/?token=sesame@sesame", "sesame"),
)

var _ = Describe("a scenario's regular expressions", func() {
	ignoring := func(pattern string, count int) error {
		_, err := parseWith("ignore:\n" + strings.Repeat("  - '"+pattern+"'\n", count))
		return err
	}

	DescribeTable("are refused once, when together they are too large", func(pattern string, count int) {
		err := ignoring(pattern, count)
		Expect(err).To(MatchError(ContainSubstring("may have 100000 characters")))
		Expect(err.Error()).NotTo(ContainSubstring("\n"))
	},
		Entry("by repeats", "("+strings.Repeat("a", 60)+"){1000}", 5000),
		Entry("by length", strings.Repeat("a?", 175_000), 1),
		Entry("by Unicode classes", strings.Repeat(`\pL`, 1000), 100),
		Entry("by ranges in either case", "(?i)"+strings.Repeat(`[B-\x{1E942}]`, 1000), 25),
	)

	It("may be a thousand ordinary ones", func() {
		Expect(ignoring(`(?i)^/opt/\w+/bin/serve --port \d{1,5}$`, 1000)).To(Succeed())
	})
})
