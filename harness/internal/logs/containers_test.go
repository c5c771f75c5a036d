package logs_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/logs"
)

var _ = DescribeTable("kubectl top", readsAs,
	Entry("with no header, prose, and pods that come and go", `We saw this on 2025-01-01 10:00:00 too, and the limit is 512Mi
Sat May  2 08:00:00 UTC 2026
# kubectl top po -n gpu
exporter-a 8m 155Mi
old 1m 3Mi
limit is 512Mi
Mon May 11 08:00:00 UTC 2026
$ kubectl top po -n gpu | grep -v NAME
new 1m 4Mi
exporter-a 8m 194Mi
`, none, "kubectl-top", memory("exporter-a", mib, 0, 155, 9*86400, 194), memory("old", mib, 0, 3), memory("new", mib, 0, 4)),
	Entry("with -A and --containers", `NAMESPACE POD NAME CPU(cores) MEMORY(bytes)
gpu p1 exporter 8m 10Mi
gpu p2 exporter 8m 20Mi
gpu p2 proxy 1m 5Mi
`, every15s, "kubectl-top", memory("exporter (p1)", mib, 0, 10), memory("exporter (p2)", mib, 0, 20), memory("proxy", mib, 0, 5)),
	Entry("of nodes", "NAME CPU(cores) CPU% MEMORY(bytes) MEMORY%\nn1 80m 2% 900Mi 11%\nn1 80m 2% 950Mi 12%\n",
		every15s, "kubectl-top", memory("n1", mib, 0, 900, 15, 950)),
	Entry("under watch, quoted", `> Every 2.0s: kubectl top pod     box: Sat May  2 08:00:00 2026
> api 8m 10Mi
> Every 2.0s: kubectl top pod     box: Sat May  2 09:00:00 2026
> api 8m 11Mi
`, none, "kubectl-top", memory("api", mib, 0, 10, 3600, 11)),
	Entry("with elapsed times in prose", "At 0h:\napi 8m 10Mi\nAfter 2 hours:\napi 8m 11Mi\n", none, "kubectl-top", memory("api", mib, 0, 10, 7200, 11)),
)

var _ = DescribeTable("a log with no times", refuses,
	Entry("of rows only", "NAME CPU(cores) MEMORY(bytes)\napi 8m 10Mi\napi 8m 11Mi\n", none, "line 2", "no times", "--interval"),
	Entry("with one date at the top", "Sat May  2 08:00:00 UTC 2026\napi 8m 10Mi\napi 8m 11Mi\napi 8m 12Mi\n", none, "no times", "--interval"),
	Entry("with dates in an unknown language", "2 touko 2026 08:00:00\napi 8m 10Mi\n3 touko 2026 09:00:00\napi 8m 11Mi\n", none, "no times"),
)

const dockerHeader = "CONTAINER ID   NAME   CPU %     MEM USAGE / LIMIT   MEM %     NET I/O   BLOCK I/O   PIDS\n"

var _ = Describe("docker stats", func() {
	It("gives the limit, restarts and four digits, from a stream", func() {
		frame := func(row string) string { return "\x1b[2J\x1b[H" + dockerHeader + row + "\x1b[K\n" }
		log := read(frame("aaaaaaaaaaaa api 0.33% 30.5MiB / 512MiB 6.04% 1kB / 2kB 0B / 0B 1")+
			frame("aaaaaaaaaaaa api 0.33% 31MiB / 512MiB 6.04% 1kB / 2kB 0B / 0B 1")+
			frame("bbbbbbbbbbbb api 0.33% 12.25MiB / 512MiB 6.04% 1kB / 2kB 0B / 0B 1"), every15s)
		Expect(curves(log)).To(ConsistOf(memory("api", mib, 0, 30.5, 15, 31, 30, 12.25)))
		Expect(log.Series[0].Limit).To(BeEquivalentTo(512 * mib))
		Expect(log.Series[0].Restarts).To(Equal([]float64{30}))
		Expect(log.Series[0].Quantum).To(BeNumerically("~", 0.01*mib, 1))
	})

	DescribeTable("reads", readsAs,
		Entry("no value as a gap, even with no times", dockerHeader+`aaaaaaaaaaaa api 0.3% 1.125GiB / 2GiB 6% 0B / 0B 0B / 0B 1
aaaaaaaaaaaa api -- -- / -- -- -- -- --
aaaaaaaaaaaa api 0.0% 0B / 0B 0% 0B / 0B 0B / 0B 0
aaaaaaaaaaaa api 0.3% 1.25GiB / 2GiB 6% 0B / 0B 0B / 0B 1
`, every15s, "docker-stats", memory("api", gib, 0, 1.125, 45, 1.25)),
		Entry("an old version", "CONTAINER CPU % MEM USAGE/LIMIT MEM % NET I/O\napi 1.0% 10.5 GB/135.3 GB 7.8% 0 B/0 B\napi 1.0% 10.75 GB/135.3 GB 7.8% 0 B/0 B\n",
			every15s, "docker-stats", memory("api", 1e9, 0, 10.5, 15, 10.75)),
		Entry("rows through grep", "10:00:00 aaaaaaaaaaaa api 0.3% 30MiB / 2GiB 6% 0B / 0B 0B / 0B 1\n10:00:09 aaaaaaaaaaaa api 0.3% 31MiB / 2GiB 6% 0B / 0B 0B / 0B 1\n",
			none, "docker-stats", memory("api", mib, 0, 30, 9, 31)),
		Entry("JSON", `{"CPUPerc":"1%","ID":"aa","MemPerc":"6%","MemUsage":"30MiB / 2GiB","Name":"api","NetIO":"1kB / 0B"}
{"CPUPerc":"1%","ID":"aa","MemPerc":"6%","MemUsage":"31MiB / 2GiB","Name":"api","NetIO":"2kB / 0B"}
`, every15s, "docker-stats", memory("api", mib, 0, 30, 15, 31)),
	)
})

var _ = Describe("nvidia-smi", func() {
	gpu := func(name string, pairs ...float64) curve { return of(name, "gpu_memory", mib, pairs...) }

	DescribeTable("reads", readsAs,
		Entry("nounits, with gaps and a repeated header", `timestamp, name, index, memory.used [MiB], memory.free [MiB], temperature.gpu
2026/03/06 10:00:00.000, NVIDIA H100, 0, 100, 900, 40
2026/03/06 10:00:00.002, NVIDIA H100, 1, [N/A], [Not Supported], 40
timestamp, name, index, memory.used [MiB], memory.free [MiB], temperature.gpu
2026/03/06 10:00:10.000, NVIDIA H100, 0, 110, 890, 41
2026/03/06 10:00:10.002, NVIDIA H100, 1, 7, 993, 41
`, none, "nvidia-smi", gpu("GPU 0", 0, 100, 10, 110), gpu("GPU 1", 0, 7)),
		Entry("several GPUs with no index and no header", `2026/03/06 10:00:00.000, 9 %, 100 MiB
2026/03/06 10:00:00.002, 0 %, 7 MiB
2026/03/06 10:00:10.000, 9 %, 110 MiB
2026/03/06 10:00:10.002, 0 %, 7 MiB
`, none, "nvidia-smi", gpu("GPU 0", 0, 100, 10, 110), gpu("GPU 1", 0, 7, 10, 7)),
		Entry("processes", "pid, process_name, used_gpu_memory [MiB]\n41, /opt/bin/python, 100 MiB\n41, /opt/bin/python, 102 MiB\n",
			every15s, "nvidia-smi", gpu("python", 0, 100, 15, 102)),
	)

	It("takes the GPU's size for the limit", func() {
		log := read("memory.total [MiB], memory.used [MiB]\n1000 MiB, 10 MiB\n1000 MiB, 11 MiB\n", logs.Options{Interval: time.Minute})
		Expect(curves(log)).To(ConsistOf(gpu("memory.used [MiB]", 0, 10, 60, 11)))
		Expect(log.Series[0].Limit).To(BeEquivalentTo(1000 * mib))
	})

	DescribeTable("refuses", refuses,
		Entry("GPUs in turn with no times", "memory.used [MiB]\n100 MiB\n7 MiB\n101 MiB\n7 MiB\n102 MiB\n7 MiB\n", every15s, "in turn"),
		Entry("GPUs in turn with gaps", `timestamp, memory.used [MiB]
2026/03/06 10:00:00.000, 100
2026/03/06 10:00:00.002, 7
2026/03/06 10:00:10.000, 110
2026/03/06 10:00:10.002, [N/A]
2026/03/06 10:00:20.000, 120
2026/03/06 10:00:20.002, 7
`, none, "in turn"),
		Entry("its screen", "Fri Mar  6 10:00:00 2026\n| NVIDIA-SMI 580.1  Driver Version: 580.1 |\n| N/A 40C P0 | 100MiB / 1000MiB | 0% |\n", none, "line 2", "--query-gpu"),
	)
})
