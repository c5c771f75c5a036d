package main_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
)

// podLog is two weeks of kubectl top, in which one pod gains 12 MiB a day.
func podLog() string {
	var log strings.Builder
	start := time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC)
	for _, day := range []int{0, 1, 3, 4, 7, 9, 12, 14} {
		fmt.Fprintln(&log, start.AddDate(0, 0, day).Format(time.UnixDate))
		fmt.Fprintf(&log, "$ kubectl top pod\nexporter-a 8m %dMi\nengine-b 1m 20Mi\n", 150+12*day)
	}
	return log.String()
}

// shortLog has too few samples to be judged.
const shortLog = "elapsed_s,fds\n0,4\n1,5\n2,6\n"

var _ = Describe("analyze", func() {
	It("judges each series of a pasted log, and says what it took the file for", func() {
		file := writeFile("top.txt", podLog())
		analysis := invoke("analyze", file, "--limit", "512Mi", "--format", "json")
		Expect(analysis.code()).To(Equal(1))
		r := analysis.printed()
		Expect(r.Sources).To(ConsistOf(And(
			HaveField("Name", file),
			HaveField("Format", ContainSubstring("kubectl")),
			HaveField("Samples", 16),
		)))
		Expect(r.Findings).To(ContainElement(And(HaveField("Subject", "engine-b"), HaveField("Verdict", result.Pass))))
		f := r.finding("leak memory")
		Expect(f).To(And(HaveField("Subject", "exporter-a"), HaveField("Source", file), HaveField("Samples", 8)))
		Expect(f.PerHour.Value).To(BeNumerically("~", 512<<10, 10<<10))
		Expect(f.Summary).To(ContainSubstring("limit in 16 days"))
		Expect(f.Summary).To(ContainSubstring("around 2026-04-01"))
	})

	It("reads gzip from standard input, and passes growth that is within a budget", func() {
		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		fmt.Fprint(packer, podLog())
		Expect(packer.Close()).To(Succeed())
		analysis := launch(func(cmd *exec.Cmd) { cmd.Stdin = &packed }, "analyze", "-", "--budget", "20MiB/d")
		Expect(analysis.code()).To(Equal(0))
	})

	It("names a bad file and judges the rest, but cannot pass", func() {
		good := writeFile("top.txt", podLog())
		bad := writeFile("notes.txt", "nothing to see\n")
		leaking := invoke("analyze", bad, good)
		Expect(leaking.code()).To(Equal(1))
		Expect(leaking.stderr()).To(ContainSubstring(bad))
		Expect(leaking.stdout()).To(ContainSubstring("exporter-a leaks memory"))
		tolerated := invoke("analyze", bad, good, "--budget", "20MiB/d", "--format", "json")
		Expect(tolerated.code()).To(Equal(2))
		Expect(tolerated.printed().Verdict).To(Equal(result.Inconclusive))
	})

	It("asks for --interval when a log has no times", func() {
		file := writeFile("top.txt", "NAME CPU(cores) MEMORY(bytes)\n"+strings.Repeat("pod 1m 64Mi\n", 12))
		Expect(invoke("analyze", file).stderr()).To(ContainSubstring("--interval"))
		Expect(invoke("analyze", file, "--interval", "1h").code()).To(Equal(0))
	})

	It("reads other text by the pattern that its refusal gives, and counts the rows that it left out", func() {
		text := "starting\n"
		for hour := range 12 {
			text += fmt.Sprintf("[2026-03-02 %02d:00:00] cpu=1.5%%,%dMiB, conns=4\n", hour, 100+10*hour)
		}
		file := writeFile("app.log", text+"[2026-03-02 12:00:00] cpu=1.5%,22")
		refused := invoke("analyze", file)
		Expect(refused.code()).To(Equal(2))
		_, advice, found := strings.Cut(refused.stderr(), "pass --pattern ")
		Expect(found).To(BeTrue())

		analysis := invoke("analyze", file, "--pattern", strings.Trim(advice, "'\n"))
		Expect(analysis.code()).To(Equal(1))
		report := strings.Join(strings.Fields(analysis.stdout()), " ")
		Expect(report).To(ContainSubstring("the program leaks memory: 10 MiB/h"))
		Expect(report).To(ContainSubstring("12 samples; 1 row left out; 1 other line skipped"))
	})

	It("does not speak of skipped lines when there are none", func() {
		report := invoke("analyze", writeFile("rss.csv", "t_s,rss_kb\n0,5\n9,6\n")).stdout()
		Expect(report).To(And(ContainSubstring("2 samples"), Not(ContainSubstring("skipped"))))
	})

	It("does not pass a log whose only series is too short to judge", func() {
		Expect(invoke("analyze", writeFile("fds.csv", shortLog)).code()).To(Equal(3))
	})

	It("saves its reports, and gives every sample as CSV", func() {
		dir := filepath.Join(newDir(), "out")
		analysis := invoke("analyze", writeFile("top.txt", podLog()), "--out", dir, "--format", "csv")
		Expect(analysis.code()).To(Equal(1))
		Expect(bytes.Count(analysis.output(), []byte("\n"))).To(Equal(1 + 16))
		Expect(filepath.Join(dir, "report.html")).To(BeARegularFile())
	})
})
