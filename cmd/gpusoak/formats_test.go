package main_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/reports"
)

// expectCodeInEach runs a command in each of the formats at once, and expects one exit code of all.
func expectCodeInEach(formats []string, code int, command string, args ...string) {
	GinkgoHelper()
	invocations := map[string]*invocation{}
	for _, format := range formats {
		invocations[format] = invoke(append([]string{command, "--format", format}, args...)...)
	}
	for format, i := range invocations {
		Expect(i.code()).To(Equal(code), "%s --format %s", command, format)
	}
}

var _ = Describe("the exit code, in every format,", func() {
	DescribeTable("of report follows the verdict and --inconclusive", func(name, inconclusive string, code int) {
		expectCodeInEach(reports.Formats(), code, "report", storedRun(name), "--inconclusive", inconclusive)
	},
		Entry(nil, "watch-steady", "keep", 0),
		Entry(nil, "watch-steady", "fail", 0),
		Entry(nil, "watch-memory", "keep", 1),
		Entry(nil, "watch-memory", "pass", 1),
		Entry(nil, "watch-wrong-page", "keep", 3),
		Entry(nil, "watch-wrong-page", "fail", 1),
		Entry(nil, "watch-wrong-page", "pass", 0),
		Entry(nil, "driver-nvml-leak", "keep", 1),
	)

	It("of analyze follows the verdict", func() {
		leaking := writeFile("top.txt", podLog())
		expectCodeInEach(reports.Formats(), 1, "analyze", leaking)
		expectCodeInEach(reports.Formats(), 0, "analyze", leaking, "--budget", "20MiB/d")
		expectCodeInEach(reports.Formats(), 3, "analyze", writeFile("fds.csv", shortLog))
	})

	It("of compare, history and fleet follows the verdict", func() {
		good := storedRun("driver-570.172.08")
		bad := storedRun("driver-560.35.03")
		expectCodeInEach(reports.OverviewFormats(), 1, "compare", good, bad)
		expectCodeInEach(reports.OverviewFormats(), 3, "history", good)
		expectCodeInEach(reports.OverviewFormats(), 0, "fleet", good)
	})

	It("of a run follows the verdict", slow, func() {
		expectCodeInEach(reports.Formats(), 1, "watch", "--", subject, "terminal")
		// Without the leak check, a pass needs only an agent that stays up.
		alive := scenario(`agents: [{command: [%q]}]
phases: [{name: rest, duration: 2s}]
checks: [agent-alive]`, subject)
		expectCodeInEach(reports.Formats(), 0, "run", alive)
	})
})
