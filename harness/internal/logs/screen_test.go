package logs_test

import (
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

const (
	screenRule  = "+-------------------------------+----------------------+----------------------+"
	screenTitle = "| NVIDIA-SMI 470.82.01    Driver Version: 470.82.01    CUDA Version: 11.4     |"
)

// screens gives two screens, ten seconds apart. USED stands for 100 in the first, and 110 in the second.
func screens(body ...string) string {
	var all string
	for i := range 2 {
		date := fmt.Sprintf("Fri Mar  6 10:00:%d0 2026       ", i)
		all += lines(date, screenRule, screenTitle,
			"| Fan  Temp  Perf  Pwr:Usage/Cap|         Memory-Usage | GPU-Util  Compute M. |")
		all += strings.ReplaceAll(lines(body...), "USED", fmt.Sprint(100+10*i)) + lines(screenRule)
	}
	return all
}

const (
	firstGPU      = "|   0  Tesla T4            Off  | 00000000:00:1E.0 Off |                    0 |"
	firstGPUUsage = "| N/A   41C    P0    26W /  70W |    USEDMiB / 15109MiB |      0%      Default |"
)

var _ = Describe("nvidia-smi's screen", func() {
	growing := func(subject string) curve { return gpuMemory(subject, 0, 100, 10, 110) }

	DescribeTable("is read", readsAs("nvidia-smi-screen"),
		Entry("from driver 295, whose MB are MiB", screens(
			"| 0.  Tesla M2090               | 0000:02:00.0  Off    |         0          0 |",
			"|  N/A    N/A  P0    77W / 225W |   2%  USEDMB / 5375MB |    0%     Default    |",
			"| Compute processes:                                               GPU Memory |",
			"|  0.  4141     ./solver                                              USEDMB  |",
		), noOptions, growing("GPU 0"), growing("solver")),
		Entry("from driver 340, which cannot list a GeForce's processes", screens(
			"|   0  GeForce GT 640      Off  | 0000:01:00.0     N/A |                  N/A |",
			"| 30%   35C  N/A     N/A /  N/A |    USEDMiB /  2047MiB |     N/A      Default |",
			"|    0            Not Supported                                               |",
		), noOptions, growing("GPU 0")),
		Entry("from driver 418, with a process on two GPUs", screens(
			firstGPU, firstGPUUsage, screenRule,
			"|   1  Tesla T4            Off  | 00000000:00:1F.0 Off |                    0 |",
			"|ERR!   38C    P8   ERR! /  70W |      7MiB / 15109MiB |      0%      Default |",
			"|    0      4141      C   /usr/bin/python3                           USEDMiB |",
			"|    1      4141      C   /usr/bin/python3                               5MiB |",
		), noOptions, growing("GPU 0"), gpuMemory("GPU 1", 0, 7, 10, 7),
			growing("python3 (GPU 0)"), gpuMemory("python3 (GPU 1)", 0, 5, 10, 5)),
		Entry("from driver 470, with shortened names", screens(
			firstGPU, firstGPUUsage,
			"|                               |                      |                  N/A |",
			"|    0   N/A  N/A      4141      C   ...a3/envs/train/bin/python    USEDMiB |",
			"|    0   N/A  N/A      4142    C+G   ray::Worker.run                    9MiB |",
		), noOptions, growing("GPU 0"), growing("python"), gpuMemory("ray::Worker.run", 0, 9, 10, 9)),
		Entry("with no processes", screens(
			firstGPU, firstGPUUsage,
			"|  No running processes found                                                 |",
		), noOptions, growing("GPU 0")),
		Entry("on Windows, where processes have no figure", screens(
			"|   0  NVIDIA GeForce RTX 3080      WDDM  |   00000000:01:00.0  On |                  N/A |",
			"|  0%   45C    P8             21W /  320W |     USEDMiB /  10240MiB |      2%      Default |",
			`|    0   N/A  N/A      4141    C+G   C:\Windows\explorer.exe                     N/A      |`,
		), noOptions, growing("GPU 0")),
		Entry("with MIG devices, but not their BAR1 memory", screens(
			"|   0  NVIDIA A100-SXM...  On   | 00000000:07:00.0 Off |                   On |",
			"| N/A   30C    P0    52W / 400W |                  N/A |     N/A      Default |",
			"|  0    1   0   0  |    USEDMiB / 20096MiB | 42      0 |  3   0    2    0    0 |",
			"|                  |      4MiB / 32767MiB |           |                       |",
			"|  0    2   0   1  |     11MiB / 20096MiB | 42      0 |  3   0    2    0    0 |",
			"|    0    1    0       4141      C   python                         USEDMiB |",
		), noOptions, growing("GPU 0 MIG 0"), gpuMemory("GPU 0 MIG 1", 0, 11, 10, 11), growing("python")),
		Entry("under watch, and in a loop with date",
			strings.ReplaceAll(screens(firstGPU, firstGPUUsage), "Fri Mar",
				"Every 10.0s: nvidia-smi    box: Fri Mar  6 09:59:00 2026\nFri Mar  6 09:59:01 UTC 2026\nFri Mar"),
			noOptions, growing("GPU 0")),
		Entry("after grep, with a time before each line", lines(
			"10:00:00 | N/A   41C    P0    26W /  70W |    100MiB / 15109MiB |      0%      Default |",
			"10:00:00 | N/A   41C    P0    26W /  70W |      7MiB / 15109MiB |      0%      Default |",
			"10:00:10 | N/A   41C    P0    26W /  70W |    110MiB / 15109MiB |      0%      Default |",
			"10:00:10 | N/A   41C    P0    26W /  70W |      7MiB / 15109MiB |      0%      Default |",
		), noOptions, growing("GPU 0"), gpuMemory("GPU 1", 0, 7, 10, 7)),
	)

	It("gives the total as the GPU's limit, and none to a process", func() {
		log := read(screens(firstGPU, firstGPUUsage, "|    0      4141      C   python    USEDMiB |"), noOptions)
		Expect(log.Series).To(HaveExactElements(HaveField("Limit", 15109.0*mib), HaveField("Limit", 0.0)))
		Expect(log.Skipped).To(BeZero())
	})

	It("is left out where it stands once above a program's own log", func() {
		screen, _, _ := strings.Cut(screens(firstGPU, firstGPUUsage), "Fri Mar  6 10:00:10")
		log := read(screen+strings.Repeat("Memory usage: 5 MiB\n", 8), every15s)
		Expect(log.Series).To(ConsistOf(And(HaveField("Subject", "Memory usage"), HaveField("Values", HaveLen(8)))))
		Expect(log.LeftOut).To(Equal(1))
	})

	Describe("printed several times a second", func() {
		screen := func(second, used string) string {
			return lines("Fri Mar  6 10:00:"+second+" 2026", firstGPU, strings.ReplaceAll(firstGPUUsage, "USED", used))
		}
		all := []string{screen("00", "100"), screen("00", "200"), screen("01", "300"), screen("02", "400"),
			screen("02", "500"), screen("02", "600"), screen("02", "700")}
		spread := gpuMemory("GPU 0", 0, 100, 0.5, 200, 1, 300, 2, 400, 2.25, 500, 2.5, 600, 2.75, 700)

		It("gives a sample for each screen, spread over the second", func() {
			log := read(strings.Join(all, ""), noOptions)
			Expect(curves(log)).To(ConsistOf(spread))
			Expect(log.LeftOut).To(BeZero())
			Expect(log.Notes).To(ConsistOf(ContainSubstring("spread evenly")))
		})

		It("gives the same samples newest first", func() {
			reversed := slices.Clone(all)
			slices.Reverse(reversed)
			Expect(curves(read(strings.Join(reversed, ""), noOptions))).To(ConsistOf(spread))
		})

		It("gives them once when the log is pasted twice", func() {
			log := read(strings.Repeat(strings.Join(all, ""), 2), noOptions)
			Expect(curves(log)).To(ConsistOf(spread))
			Expect(log.LeftOut).To(Equal(len(all)))
		})
	})

	It("is refused as watch drew it on a terminal", func() {
		refuses("\x1b[?1049h\x1b[H\x1b[2JEvery 2.0s: nvidia-smi\x1b[3;1H"+screens(firstGPU, firstGPUUsage),
			noOptions, "watch 'COMMAND >> FILE'")
	})
})
