package main_test

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"io"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/reports"
)

// hostileName would run as a formula, a script or a terminal command if a report did not escape it.
const hostileName = "=cmd|<script>alert(\"x\")</script>\x1b[31m'&"

var _ = Describe("report", func() {
	DescribeTable("prints the reason for a verdict, and exits by it", func(name string, code int, words string) {
		printed := invoke("report", storedRun(name))
		Expect(printed.code()).To(Equal(code))
		Expect(printed.stdout()).To(ContainSubstring(words))
	},
		Entry(nil, "watch-steady", 0, "no leak faster than"),
		Entry(nil, "watch-accepted", 0, "reported upstream"),
		Entry(nil, "driver-535.104.12", 0, "cannot resolve"),
		Entry(nil, "sharing-cap-holds", 0, "cap of 20% holds"),
		Entry(nil, "sharing-log-true", 0, "matched the workers' allocations"),
		Entry(nil, "sharing-page-in-b", 0, "matched a lone worker's duty"),
		Entry(nil, "sharing-cap-broken", 1, "cap of 20% does not hold"),
		Entry(nil, "sharing-log-summed", 1, "summed"),
		Entry(nil, "sharing-page-in-kib", 1, "agent-accuracy"),
		Entry(nil, "driver-mig", 3, "MIG is enabled"),
		Entry(nil, "driver-mps", 3, "MPS"),
		Entry(nil, "driver-unsupported", 3, "not supported"),
		Entry(nil, "driver-no-containers", 3, "--runtime namespace"),
		Entry(nil, "driver-tenant", 3, "another process was using"),
		Entry(nil, "cut-killed", 3, "gpusoak was killed"),
	)

	It("folds routine passes away, and shows them with --verbose", func() {
		run := storedRun("watch-steady")
		routine := report(run).finding("leak threads").Summary
		Expect(invoke("report", run).stdout()).To(And(ContainSubstring("--verbose"), Not(ContainSubstring(routine))))
		Expect(invoke("report", run, "--verbose").stdout()).To(ContainSubstring(routine))
	})

	It("judges a run again under another budget", func() {
		Expect(invoke("report", storedRun("watch-memory"), "--budget", "100GiB/h").code()).To(Equal(0))
		leaking := storedRun("soak-process")
		Expect(report(leaking, "--budget", "1MiB/process").failures()).To(ConsistOf("leak series"))
		Expect(report(leaking, "--budget", "16KiB/process").failures()).To(ConsistOf("leak memory", "leak series"))
	})

	It("writes the reports that a killed run lacks, unless it judges under other terms", func() {
		run := storedRun("cut-killed")
		Expect(invoke("report", run, "--budget", "1MiB/h").code()).To(Equal(3))
		Expect(filepath.Join(run, "result.json")).NotTo(BeAnExistingFile())

		printed := invoke("report", run, "--format", "json").output()
		Expect(os.ReadFile(filepath.Join(run, "result.json"))).To(Equal(printed))
		Expect(filepath.Join(run, "report.txt")).To(BeARegularFile())
		Expect(filepath.Join(run, "report.html")).To(BeARegularFile())
	})

	It("opens a bundle as it does the run, but for the host's name", func() {
		run := storedRun("watch-memory")
		archive := filepath.Join(newDir(), "run.tar.gz")
		Expect(invoke("bundle", run, "--out", archive).code()).To(Equal(0))
		fromBundle := report(archive)
		fromRun := report(run)
		Expect(fromBundle.finding("leak memory").PerHour).To(Equal(fromRun.finding("leak memory").PerHour))
		Expect(fromBundle.Node.Host).NotTo(Equal(fromRun.Node.Host))
	})

	It("says in every format that a run was simulated", func() {
		run := storedRun("soak-demo")
		for _, format := range reports.Formats() {
			Expect(invoke("report", run, "--format", format).stdout()).To(MatchRegexp(`(?i)simulated`), format)
		}
	})

	It("keeps a hostile name as text in every format", func() {
		run := storedRun("watch-memory")
		quoted, err := json.Marshal(hostileName)
		Expect(err).NotTo(HaveOccurred())
		editHeader(run, `"name": "subject"`, `"name": `+string(quoted))
		Expect(report(run).finding("leak memory").Subject).To(Equal(hostileName))

		printed := map[string][]byte{}
		for _, format := range reports.Formats() {
			printed[format] = invoke("report", run, "--format", format).output()
			Expect(printed[format]).To(And(ContainSubstring("alert"), Not(ContainSubstring("\x1b"))), format)
		}
		Expect(printed["html"]).NotTo(ContainSubstring("<script>alert"))
		Expect(printed["csv"]).NotTo(MatchRegexp(`,"?=cmd`))
		tokens := xml.NewDecoder(bytes.NewReader(printed["junit"]))
		for err == nil {
			_, err = tokens.Token()
		}
		Expect(err).To(MatchError(io.EOF))
	})
})
