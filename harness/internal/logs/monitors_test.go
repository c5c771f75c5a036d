package logs_test

import (
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("nvidia-smi dmon", func() {
	DescribeTable("is read", readsAs("nvidia-smi-dmon"),
		Entry("with a repeated header and a gap", lines(
			"# gpu    sm   mem    fb  bar1", "# Idx     %     %    MB    MB",
			"    0    90    40   100     5", "    1     -     -     7     2",
			"    0    90    41     -     -", "    1     -     -     7     2",
			"# gpu    sm   mem    fb  bar1", "# Idx     %     %    MB    MB",
			"    0    90    42   120     5", "    1     -     -     7     2",
		), every15s, gpuMemory("GPU 0", 0, 100, 30, 120), gpuMemory("GPU 1", 0, 7, 15, 7, 30, 7)),
		Entry("with -o T, as CSV", lines("#Time, gpu, fb, bar1", " 23:59:59, 0, 100, 5", " 00:00:01, 0, 110, 5"),
			noOptions, gpuMemory("GPU 0", 0, 100, 2, 110)),
		Entry("as a spreadsheet saves that",
			lines(`"#Time";"gpu";"fb"`, `"#HH:MM:SS";"Idx";"MB"`, `"10:00:00";"0";"100"`),
			noOptions, gpuMemory("GPU 0", 0, 100)),
		Entry("with those columns rearranged",
			lines("fb, bar1, gpu, #Time", "MB, MB, Idx, #HH:MM:SS", "100, 5, 0, 10:00:00"),
			noOptions, gpuMemory("GPU 0", 0, 100)),
		Entry("with -o D, which gives no time", lines("#Date gpu fb", " 20260306 0 100", " 20260306 0 110"),
			every15s, gpuMemory("GPU 0", 0, 100, 15, 110)),
	)

	It("gives the date with -o DT", func() {
		log := read(lines("#Date Time gpu fb", " 20260306 10:00:00 0 100", " 20260308 10:00:00 0 110"), noOptions)
		Expect(curves(log)).To(ConsistOf(gpuMemory("GPU 0", 0, 100, 2*86400, 110)))
		Expect(log.Series[0].Start).To(Equal(time.Date(2026, 3, 6, 10, 0, 0, 0, time.UTC)))
	})

	It("is refused without -s m, whatever the unit", func() {
		options := every15s
		options.Unit = "MiB"
		refuses(lines("# gpu pwr sm mem", "# Idx W % %", "0 60 90 40", "0 60 90 41"), options, "line 1", "dmon -s um")
	})
})

var _ = DescribeTable("nvidia-smi pmon is read", readsAs("nvidia-smi-pmon"),
	Entry("with a series for each PID, though one follows another", lines(
		"#Time     gpu   pid  type  sm  mem    fb  command",
		"#HH:MM:SS Idx     #   C/G   %    %    MB  name",
		" 10:00:00   0     -     -   -    -     -  -",
		" 10:00:01   0    41     C  90   40   100  python",
		" 10:00:01   0    50     G   -    -     9  chrome --type=g",
		" 10:00:02   0    41     C  90   40   110  python",
		" 10:00:03   0    42     C  90   40    20  python",
	), noOptions,
		gpuMemory("python (pid 41)", 0, 100, 1, 110), gpuMemory("python (pid 42)", 0, 20), gpuMemory("chrome", 0, 9)),
)

var _ = Describe("dcgmi dmon", func() {
	DescribeTable("is read", readsAs("dcgmi-dmon"),
		Entry("with MIG instances, a gap and a name with spaces", lines(
			"#Entity   DVNAM          FBUSD   FBFRE",
			"ID                       MB      MB",
			"GPU 0     NVIDIA A100    100     900",
			"GPU-I 3   NVIDIA A100    N/A     N/A",
			"GPU 0     NVIDIA A100    110     890",
			"GPU-I 3   NVIDIA A100    7       993",
		), every15s, gpuMemory("GPU 0", 0, 100, 15, 110), gpuMemory("GPU-I 3", 15, 7)),
		Entry("from version 1", lines("# GPU   TMPTR   FBUSD", "  Id    C", "  0   40   100", "  0   41   110"),
			every15s, gpuMemory("GPU 0", 0, 100, 15, 110)),
	)

	It("gives FBTTL as the limit", func() {
		log := read(lines("#Entity FBTTL FBUSD", "GPU 0 1000 100"), every15s)
		Expect(log.Series[0].Limit).To(BeEquivalentTo(1000 * mib))
	})

	It("is refused without FBUSD", func() {
		refuses(lines("#Entity TMPTR MCUTL", "ID C", "GPU 0 40 9", "GPU 0 41 9"), every15s, "line 1", "-e 250,252")
	})
})

var _ = Describe("nvidia-smi -q", func() {
	It("gives the frame buffer of each GPU, and no other memory that is used", func() {
		report := func(clock, used string) string {
			return lines(
				"==============NVSMI LOG==============",
				"Timestamp                : Fri Mar  6 "+clock+" 2026",
				"GPU 00000000:07:00.0",
				"    MIG Device",
				"        FB Memory Usage", "            Total : 500 MiB", "            Used  : 3 MiB",
				"    FB Memory Usage", "        Total : 1000 MiB", "        Used  : "+used+" MiB",
				"    BAR1 Memory Usage", "        Total : 256 MiB", "        Used  : 2 MiB",
			)
		}
		log := read(report("10:00:00", "100")+report("10:00:10", "110"), noOptions)
		Expect(curves(log)).To(ConsistOf(gpuMemory("GPU 00000000:07:00.0", 0, 100, 10, 110)))
		Expect(log.Series[0].Limit).To(BeEquivalentTo(1000 * mib))
	})
})

func gpustatAnswer(clock, used string) string {
	return strings.NewReplacer("CLOCK", clock, "USED", used).Replace(`{
    "hostname": "box",
    "query_time": "2026-03-06TCLOCK.250000",
    "gpus": [
        {
            "index": 0,
            "name": "Tesla T4",
            "memory.used": USED,
            "memory.total": 1000,
            "processes": [
                {
                    "command": "python",
                    "full_command": [
                        "python",
                        "-c \"}\""
                    ],
                    "gpu_memory_usage": 90,
                    "cpu_memory_usage": 4096000,
                    "pid": 41
                }
            ]
        },
        {
            "index": 1,
            "memory.used": null,
            "processes": null
        }
    ]
}
`)
}

var _ = DescribeTable("gpustat is read", readsAs("gpustat"),
	Entry("with each user's processes added up", lines(
		"box  Fri Mar  6 10:00:00 2026  580.82.07",
		"[0] Tesla T4 | 41°C,  90 % |   100 /  1000 MB | ann(60M) bob(5M) ann(30M)",
		"[1] Tesla T4 |  ??°C,  ?? % |    ?? /    ?? MB | (Not Supported)",
		"box  Fri Mar  6 10:00:10 2026  580.82.07",
		"[0] Tesla T4 | 41°C,  90 % |   110 /  1000 MB | ann(70M) ann(30M)",
	), noOptions,
		gpuMemory("GPU 0", 0, 100, 10, 110), gpuMemory("ann", 0, 90, 10, 100), gpuMemory("bob", 0, 5)),
	Entry("with -a and -f", lines(
		"box  Fri 06 Mar 2026 10:00:00 AM UTC  580.82.07",
		"[0] Tesla T4 | 41°C, 30 %,  90 % (E: 0 %  D: 0 %), 60 / 70 W | 100 / 1000 MB | ann:python/41(90M)",
		" └─     41 (  99%,  4.0GB): python train.py",
	), noOptions, gpuMemory("GPU 0", 0, 100), gpuMemory("ann:python", 0, 90)),
	Entry("from an old version", lines(
		"box  Fri Mar  6 10:00:00 2026", "[0] Tesla K80 | 41'C,  90 % |   100 /  1000 MB |",
		"box  Fri Mar  6 10:00:10 2026", "[0] Tesla K80 | 41'C,  90 % |   110 /  1000 MB |",
	), noOptions, gpuMemory("GPU 0", 0, 100, 10, 110)),
	Entry("from two hosts", lines(
		"a  Fri Mar  6 10:00:00 2026  580.82.07", "[0] Tesla T4 | 41°C,  90 % |   100 /  1000 MB |",
		"b  Fri Mar  6 10:00:00 2026  580.82.07", "[0] Tesla T4 | 41°C,  90 % |     7 /  1000 MB |",
	), noOptions, gpuMemory("GPU 0 (a)", 0, 100), gpuMemory("GPU 0 (b)", 0, 7)),
	Entry("with --json in a loop", gpustatAnswer("10:00:00", "100")+gpustatAnswer("10:00:10", "110"),
		noOptions, gpuMemory("GPU 0", 0, 100, 10, 110), gpuMemory("python", 0, 90, 10, 90)),
)

var _ = DescribeTable("listings that carry the same second",
	func(text string, want ...curve) {
		Expect(curves(read(text, noOptions))).To(ConsistOf(want))
	},
	Entry("are spread when each row has the time", lines(
		"#Time gpu fb", "10:00:00 0 100", "10:00:00 1 7", "10:00:00 0 200", "10:00:00 1 8", "10:00:01 0 300",
	), gpuMemory("GPU 0", 0, 100, 0.5, 200, 1, 300), gpuMemory("GPU 1", 0, 7, 0.5, 8)),
	Entry("are spread when their GPUs have no index", lines(
		"10:00:00", "memory.used [MiB]", "100 MiB", "7 MiB",
		"10:00:00", "200 MiB", "8 MiB",
		"10:00:01", "300 MiB", "9 MiB",
	), gpuMemory("GPU 0", 0, 100, 0.5, 200, 1, 300), gpuMemory("GPU 1", 0, 7, 0.5, 8, 1, 9)),
	Entry("stay where they are when they are of other subjects",
		lines("10:00:00", "api 8m 10Mi", "10:00:00", "db 8m 20Mi", "10:00:01", "db 8m 21Mi"),
		memory("api", mib, 0, 10), memory("db", mib, 0, 20, 1, 21)),
	Entry("are not made up from times that have only minutes",
		lines("10:00", "api 8m 10Mi", "10:00", "api 8m 10Mi", "10:01", "api 8m 11Mi"),
		memory("api", mib, 0, 10, 60, 11)),
)
