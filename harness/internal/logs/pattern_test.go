package logs_test

import (
	"fmt"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"mvdan.cc/sh/v3/shell"

	"github.com/gpusoak/gpusoak/harness/internal/logs"
)

func matching(pattern string) logs.Options {
	return logs.Options{Pattern: pattern}
}

var _ = Describe("--pattern", func() {
	DescribeTable("reads", readsAs("pattern"),
		Entry("a value, a time and a name, and nothing else", lines(
			"api at 10:00:00 holds 100 MiB", "db at 10:00:00 holds 7 MiB", "rss=900MiB",
			"api at 10:00:10 holds 1.5 GiB",
		), matching(`(?P<name>\w+) at (?P<time>\S+) holds (?P<value>.*)`),
			memory("api", mib, 0, 100, 10, 1536), memory("db", mib, 0, 7)),
		Entry("a unit that stands apart, under date lines", lines("10:00:00", "(MiB) 100", "10:00:10", "(GiB) 2"),
			matching(`\((?P<unit>\w+)\) (?P<value>\d+)`), memory("the program", mib, 0, 100, 10, 2048)),
		Entry("bare numbers with --unit, after the line's time", lines("[10:00:00] n=100", "[10:00:10] n=0"),
			logs.Options{Pattern: `n=(?P<value>\d+)`, Unit: "KiB"}, memory("the program", kib, 0, 100, 10, 0)),
		Entry("each GPU on a line", lines("10:00:00 0:100MiB 1:7MiB", "10:00:10 0:110MiB 1:7MiB"),
			matching(` (?P<gpu>\d):(?P<value>\w+)`),
			gpuMemory("GPU 0", 0, 100, 10, 110), gpuMemory("GPU 1", 0, 7, 10, 7)),
		Entry("either of two spellings", lines("10:00:00 has 100MiB", "10:00:10 110MiB held"),
			matching(`has (?P<value>\w+)|(?P<value>\w+) held`), memory("the program", mib, 0, 100, 10, 110)),
	)

	It("reads a running total from a group that --trigger names", func() {
		log := read(sixRows("TIME #BUSY 9MiB"), logs.Options{
			Pattern:  `#(?P<steps>\d+) (?P<value>\w+)`,
			Triggers: []string{"steps"},
		})
		Expect(log.Series[0].Totals).To(Equal(totals{"step": busy}))
	})

	It("counts a match that is no sample", func() {
		log := read(lines("10:00:00 has 5MiB", "hello", "10:00:05 has lots", "10:00:10 has 6MiB"),
			matching(`has (?P<value>\w+)`))
		Expect(log).To(And(HaveField("Samples", 2), HaveField("Skipped", 2), HaveField("LeftOut", 1)))
		Expect(log.Notes).To(ContainElement(ContainSubstring(`line 3: "lots"`)))
	})

	DescribeTable("is refused", refuses,
		Entry("when it is no regular expression", "x\n", matching(`(?P<value>\d`), "--pattern", "missing closing )"),
		Entry("with no value", "x\n", matching(`(\d+)`), "(?P<value>"),
		Entry("with an unknown group", "x\n", matching(`(?P<value>\d+) (?P<when>\S+)`), `"when"`),
		Entry("beside --column", "x\n",
			logs.Options{Pattern: `(?P<value>\d+)`, ValueColumns: []string{"1"}}, "--column"),
		Entry("when it matches no line", "got 25 items\n", matching(`has (?P<value>\d+)`), "no line", "got 25 items"),
		Entry("when its values have no unit", "10:00 has 25\n", matching(`has (?P<value>\d+)`), "--unit"),
	)
})

// proposedPattern captures the figure that a refusal asks about, and the flag as it would be pasted into a shell.
var proposedPattern = regexp.MustCompile(`if "(.*?)" is the memory in use, pass (--pattern '.*?')( ;|$)`)

// fourTimes fills a line for four moments. In it, NOW is the minute, and USED goes from 100 to 103.
func fourTimes(line string) string {
	var all string
	for i := range 4 {
		all += strings.NewReplacer("NOW", fmt.Sprintf("0%d", i), "USED", fmt.Sprint(100+i)).Replace(lines(line))
	}
	return all
}

var _ = Describe("a refusal", func() {
	growing := []float64{0, 100, 60, 101, 120, 102, 180, 103}
	level := []float64{0, 7, 60, 7, 120, 7, 180, 7}

	// Each log's memory is the figure that starts with 100, in MiB, once a minute.
	DescribeTable("shows a line, and its advice gives the right answer", func(text string, want ...curve) {
		_, refusal := logs.Read(strings.NewReader(text), noOptions)
		Expect(refusal).To(MatchError(MatchRegexp(`^line \d+: .* such as ".*100`)))
		var options logs.Options
		for _, offer := range proposedPattern.FindAllStringSubmatch(refusal.Error(), -1) {
			if strings.HasPrefix(offer[1], "100") {
				flag, err := shell.Fields(offer[2], nil)
				Expect(err).NotTo(HaveOccurred())
				options.Pattern = flag[1]
			}
		}
		if strings.Contains(refusal.Error(), "add --unit") {
			options.Unit = "MiB"
		}
		if strings.Contains(refusal.Error(), "add --interval") {
			options.Interval = 4 * every15s.Interval
		}
		Expect(curves(read(text, options))).To(ConsistOf(want), refusal.Error())
	},
		Entry("for a size with no label",
			fourTimes("[2026-03-06 10:NOW:00.250][INFO][1] State cpu=1.50%,USEDMiB, conns=1,0"),
			memory("the program", mib, growing...)),
		Entry("for a time in the middle", fourTimes("INFO [Fri Mar  6 10:NOW:00 2026] it's holding USED MiB now"),
			memory("the program", mib, growing...)),
		Entry("for a time at the end",
			fourTimes("USED MiB @ 2026-03-06T10:NOW:00Z"),
			memory("the program", mib, growing...)),
		Entry("for a label after the size, beside a peak", fourTimes("10:NOW:00 peak 900 MiB, USED MiB resident"),
			memory("the program", mib, growing...)),
		Entry("for one of two sizes", fourTimes("10:NOW:00 900MiB USEDMiB"), memory("the program", mib, growing...)),
		Entry("for names", fourTimes("10:NOW:00 api-1 USEDMiB\n10:NOW:00 db 7MiB"),
			memory("api-1", mib, growing...), memory("db", mib, level...)),
		Entry("for GPUs", fourTimes("10:NOW:00 GPU 0 -> USED MiB\n10:NOW:00 GPU 1 -> 7 MiB"),
			gpuMemory("GPU 0", growing...), gpuMemory("GPU 1", level...)),
		Entry("for GPUs and their sizes",
			fourTimes("10:NOW:00 GPU 0: USED MiB / 900 MiB\n10:NOW:00 GPU 1: 7 MiB / 900 MiB"),
			gpuMemory("GPU 0", growing...), gpuMemory("GPU 1", level...)),
		Entry("for a peak, beside the time that is left", fourTimes("Epoch: [0] eta: 1:59:10 max mem: USED"),
			memory("the program", mib, growing...)),
		Entry("for a progress bar", fourTimes("1/9 USEDMiB 8/8 [00:03<00:00, 2.3it/s]"),
			memory("the program", mib, growing...)),
		Entry("for a bare number, and no times", fourTimes("round NOW done\nmemory -> USED"),
			memory("the program", mib, growing...)),
		Entry("for lines that outnumber a figure which is called memory",
			lines("memory: 900 MiB")+fourTimes("10:NOW:00 holding USED MiB\n10:NOW:00 holding USED MiB"),
			memory("the program", mib, growing...)),
		Entry("for lines under dates, after a size that stands once",
			lines("model is 900 MiB")+fourTimes("10:NOW:00\nholding USED MiB"),
			memory("the program", mib, growing...)),
	)

	It("says that a peak is one", func() {
		refuses(fourTimes("10:NOW:00 iter: NOW max_mem: USEDM"), noOptions, "--pattern", "calls it a peak")
	})

	DescribeTable("proposes no unit", func(text string) {
		_, refusal := logs.Read(strings.NewReader(text), every15s)
		Expect(refusal).To(MatchError(ContainSubstring("--unit")))
		Expect(refusal).NotTo(MatchError(MatchRegexp(`--unit \w*B\b`)))
	},
		Entry(nil, "rss: 104857600\n"),
		Entry(nil, "t_s,memory\n0,4096\n"),
		Entry(nil, "memory -> 4096\n"),
		Entry(nil, "Mem: 2015 31 1901 0 83 1971\n"),
	)
})
