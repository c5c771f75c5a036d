package logs_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("nvidia-smi", func() {
	const header = "timestamp, name, index, memory.used [MiB], memory.free [MiB], temperature.gpu"

	DescribeTable("is read", readsAs("nvidia-smi"),
		Entry("with nounits, gaps and a repeated header", lines(
			header,
			"2026/03/06 10:00:00.000, NVIDIA H100, 0, 100, 900, 40",
			"2026/03/06 10:00:00.002, NVIDIA H100, 1, [N/A], [Not Supported], 40",
			header,
			"2026/03/06 10:00:10.000, NVIDIA H100, 0, 110, 890, 41",
			"2026/03/06 10:00:10.002, NVIDIA H100, 1, 7, 993, 41",
		), noOptions, gpuMemory("GPU 0", 0, 100, 10, 110), gpuMemory("GPU 1", 0, 7)),
		Entry("for several GPUs, with no index and no header", lines(
			"2026/03/06 10:00:00.000, 9 %, 100 MiB",
			"2026/03/06 10:00:00.002, 0 %, 7 MiB",
			"2026/03/06 10:00:10.000, 9 %, 110 MiB",
			"2026/03/06 10:00:10.002, 0 %, 7 MiB",
		), noOptions, gpuMemory("GPU 0", 0, 100, 10, 110), gpuMemory("GPU 1", 0, 7, 10, 7)),
		Entry("for processes", lines(
			"pid, process_name, used_gpu_memory [MiB]",
			"41, /opt/bin/python, 100 MiB",
			"41, /opt/bin/python, 102 MiB",
		), every15s, gpuMemory("python", 0, 100, 15, 102)),
		Entry("under a header that a dashboard could have written too",
			lines("Time,memory.used [MiB] node1", "10:00:00,100", "10:00:10,110"),
			noOptions, gpuMemory("memory.used [MiB] node1", 0, 100, 10, 110)),
	)

	It("gives the GPU's size as the limit", func() {
		log := read(lines("memory.total [MiB], memory.used [MiB]", "1000 MiB, 10 MiB", "1000 MiB, 11 MiB"), every15s)
		Expect(curves(log)).To(ConsistOf(gpuMemory("the GPU", 0, 10, 15, 11)))
		Expect(log.Series[0].Limit).To(BeEquivalentTo(1000 * mib))
	})

	DescribeTable("is refused", refuses,
		Entry("with two sizes and no header", lines("2026/03/06 10:00:00.000, Tesla T4, 100 MiB, 1000 MiB"),
			noOptions, `--column 3 for "100 MiB"`, `--column 4 for "1000 MiB"`),
		Entry("for GPUs in turn with no times",
			lines("memory.used [MiB]", "100 MiB", "7 MiB", "101 MiB", "7 MiB", "102 MiB", "7 MiB"),
			every15s, "in turn"),
		Entry("for GPUs in turn with gaps", lines(
			"timestamp, memory.used [MiB]",
			"2026/03/06 10:00:00.000, 100",
			"2026/03/06 10:00:00.002, 7",
			"2026/03/06 10:00:10.000, 110",
			"2026/03/06 10:00:10.002, [N/A]",
			"2026/03/06 10:00:20.000, 120",
			"2026/03/06 10:00:20.002, 7",
		), noOptions, "in turn"),
	)
})
