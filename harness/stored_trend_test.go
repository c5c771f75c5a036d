package harness_test

import (
	"fmt"
	"math"
	"os"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/harness/result"
)

func analyzeText(text string, options harness.JudgeOptions) *result.Result {
	GinkgoHelper()
	r, err := harness.Analyze([]string{"-"}, strings.NewReader(text), harness.LogOptions{}, options)
	Expect(err).NotTo(HaveOccurred())
	Expect(r.Sources).To(HaveEach(HaveField("Error", "")))
	return r
}

func storedLog(name string) string {
	GinkgoHelper()
	text, err := os.ReadFile("testdata/logs/" + name)
	Expect(err).NotTo(HaveOccurred())
	return string(text)
}

// logOf has a header, and then a row every ten minutes. An empty row is left out.
func logOf(header string, rows int, row func(i int, when string) string) string {
	start := time.Date(2026, 3, 14, 0, 0, 0, 0, time.UTC)
	lines := []string{header}
	for i := range rows {
		lines = append(lines, row(i, start.Add(time.Duration(i)*10*time.Minute).Format(time.DateTime)))
	}
	return strings.Join(lines, "\n") + "\n"
}

func haveLogFinding(check string, verdict result.Verdict, phrase string) types.GomegaMatcher {
	return HaveField("Findings", ContainElement(And(
		HaveField("Check", check), HaveField("Verdict", verdict), HaveField("Summary", ContainSubstring(phrase)),
	)))
}

var _ = Describe("a log of a program that is killed again and again", func() {
	mebibytes := func(i int) float64 { return 100 + 17.6*float64(i%24) }
	docker := func(limit string) string {
		return logOf("", 480, func(i int, when string) string {
			return fmt.Sprintf("%s\nCONTAINER ID   NAME   CPU %%   MEM USAGE / LIMIT   MEM %%\n"+
				"9e511ecfe0f4   exporter   0.19%%   %.1fMiB / %s   1%%", when, mebibytes(i), limit)
		})
	}
	kubectl := logOf("", 480, func(i int, when string) string {
		return fmt.Sprintf("%s\nNAME CPU(cores) MEMORY(bytes)\nexporter 8m %.0fMi", when, mebibytes(i))
	})

	DescribeTable("fails, with the rate within a life",
		func(text func() string) {
			r := analyzeText(text(), harness.JudgeOptions{})
			Expect(r).To(haveLogFinding("leak", result.Fail, "exporter leaks memory: 106 MiB/h"))
		},
		Entry("from ps", func() string { return storedLog("oom-loop-ps.txt") }),
		Entry("from kubectl top", func() string { return kubectl }),
		Entry("from docker stats", func() string { return docker("512MiB") }),
		Entry("from docker stats with no limit", func() string { return docker("15.48GiB") }),
	)

	It("fails when a restart keeps most of its size, if the falls are at its limit", func() {
		text := logOf("time,rss_mib", 480, func(i int, when string) string {
			return fmt.Sprintf("%s,%d", when, 300+9*(i%24))
		})
		Expect(analyzeText(text, harness.JudgeOptions{Limit: 512 << 20})).To(haveLogFinding("leak", result.Fail, ""))
		Expect(analyzeText(text, harness.JudgeOptions{})).
			To(haveLogFinding("leak", result.Inconclusive, "restarts or garbage collections"))
	})

	It("does not pass under one PID, which an exec keeps", func() {
		text := logOf("time,pid,rss_mib", 480, func(i int, when string) string {
			return fmt.Sprintf("%s,77,%.0f", when, mebibytes(i))
		})
		Expect(analyzeText(text, harness.JudgeOptions{}).Verdict).To(Equal(result.Inconclusive))
	})

	It("is not taken for that when it is of a heap", func() {
		text := logOf("time,heap_used_mib", 480, func(i int, when string) string {
			return fmt.Sprintf("%s,%.0f", when, mebibytes(i))
		})
		Expect(analyzeText(text, harness.JudgeOptions{}).Verdict).To(Equal(result.Inconclusive))
	})
})

var _ = Describe("a log with a limit", func() {
	It("fails when it climbs to the limit and stays", func() {
		r := analyzeText(storedLog("at-limit-docker.txt"), harness.JudgeOptions{})
		Expect(r.Verdict).To(Equal(result.Fail))
		Expect(r).To(haveLogFinding("agent-limit", result.Fail, "exp reached its 512 MiB limit"))
		Expect(r).To(haveLogFinding("leak", result.Inconclusive, "at its limit"))
		Expect(r.Findings).To(ContainElement(HaveField("Next", ContainSubstring("page cache"))))
	})

	peaking := logOf("time,rss_mib,gpu_memory_mib", 100, func(i int, when string) string {
		if i == 30 {
			return when + ",300,9000"
		}
		return when + ",100,9000"
	})

	It("fails when one peak goes over a limit that is given", func() {
		r := analyzeText(peaking, harness.JudgeOptions{Limit: 256 << 20})
		Expect(r).To(haveLogFinding("agent-limit", result.Fail, "over its 256 MiB limit: its memory peaked at 300"))
	})

	It("passes under it, whatever its GPU memory", func() {
		Expect(analyzeText(peaking, harness.JudgeOptions{Limit: 512 << 20}).Verdict).To(Equal(result.Pass))
	})
})

var _ = Describe("a log with gaps", func() {
	verdictOf := func(header string, row func(i int) string) result.Verdict {
		text := logOf(header, 200, func(i int, when string) string {
			if cells := row(i); cells != "none" {
				return when + "," + cells
			}
			return ""
		})
		return analyzeText(text, harness.JudgeOptions{}).Verdict
	}
	either := func(first bool, a, b string) string {
		if first {
			return a
		}
		return b
	}

	It("is inconclusive when most of it is N/A", func() {
		r := analyzeText(storedLog("mostly-missing.csv"), harness.JudgeOptions{})
		Expect(r).To(haveLogFinding("leak", result.Inconclusive, "96% of its log is gaps"))
	})

	DescribeTable("is inconclusive",
		func(header string, row func(i int) string) {
			Expect(verdictOf(header, row)).To(Equal(result.Inconclusive))
		},
		Entry("with empty cells first", "time,rss_mib", func(i int) string { return either(i > 160, "100", "") }),
		Entry("with most cells missing all along", "time,rss_mib",
			func(i int) string { return either(i%5 == 0, "100", "N/A") }),
		Entry("with only its threads read", "time,rss_mib,threads",
			func(i int) string { return either(i < 40, "100,4", "N/A,4") }),
		Entry("with a hole of most of its time", "time,rss_mib",
			func(i int) string { return either(i < 20 || i > 180, "100", "none") }),
	)

	DescribeTable("passes",
		func(header string, row func(i int) string) { Expect(verdictOf(header, row)).To(Equal(result.Pass)) },
		Entry("with a few", "time,rss_mib", func(i int) string { return either(i%4 > 0, "100", "N/A") }),
		Entry("with a pod that was there for a part of it", "time,a_rss_mib,b_rss_mib",
			func(i int) string { return either(i < 40, "100,50", "100,") }),
		Entry("with pods that are sampled at different times", "time,a_rss_mib,b_rss_mib,c_rss_mib",
			func(i int) string { return []string{"100,,", ",50,", ",,70"}[i%3] }),
		Entry("with listings that were taken now and then", "time,rss_mib",
			func(i int) string { return either(i < 4 || i%60 == 0, "100", "none") }),
	)

	It("still fails a leak", func() {
		leaking := func(i int) string { return either(i < 40, fmt.Sprint(100+i), "N/A") }
		Expect(verdictOf("time,rss_mib", leaking)).To(Equal(result.Fail))
	})

	It("counts Prometheus's NaN", func() {
		var values []string
		for i := range 100 {
			value := math.NaN()
			if i < 20 {
				value = 100 << 20
			}
			values = append(values, fmt.Sprintf(`[%d,"%.0f"]`, 1700000000+60*i, value))
		}
		text := `{"data":{"result":[{"metric":{"__name__":"process_resident_memory_bytes"},"values":[` +
			strings.Join(values, ",") + `]}]}}`
		Expect(analyzeText(text, harness.JudgeOptions{})).To(haveLogFinding("leak", result.Inconclusive, "80%"))
	})
})

var _ = It("fails no stretch of a recorded sawtooth of Node's garbage collector that holds four teeth", func() {
	header, body, _ := strings.Cut(storedLog("trace-node-stable-cache.csv"), "\n")
	rows := strings.Split(strings.TrimSpace(body), "\n")
	for from := 0; from+200 <= len(rows); from += 20 {
		for to := from + 200; to <= len(rows); to += 20 {
			r := analyzeText(header+"\n"+strings.Join(rows[from:to], "\n")+"\n", harness.JudgeOptions{})
			Expect(r.Verdict).NotTo(Equal(result.Fail), "rows %d to %d", from, to)
		}
	}
})
