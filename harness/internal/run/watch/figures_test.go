package watch_test

import (
	"os"
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/bubble"
	"github.com/gpusoak/gpusoak/harness/internal/run/fake"
	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/scenarios"
)

const (
	ourGPU   = "GPU-1fd89a44-079d-cd47-8163-a3367c24e411"
	otherGPU = "GPU-aaaabbbb-1111-2222-3333-444455556666"
)

func parseScenario(text string) *scenarios.Scenario {
	s, err := scenarios.Parse("s.yaml", []byte("version: 1\nphases: [{duration: 1m}]\n"+text))
	ExpectWithOffset(1, err).NotTo(HaveOccurred())
	return s
}

var _ = Describe("an agent's figures of GPUs", func() {
	onGPU := func() *node {
		n := newNode()
		n.config.GPUs = []result.GPU{{UUID: ourGPU, Index: 2}}
		return n
	}
	ours := func(value float64) []record.GPUFigure { return []record.GPUFigure{{GPU: ourGPU, Value: value}} }

	DescribeTable("are read from the page of", func(preset, body string, memory, utilization []record.GPUFigure) {
		bubble.Run(func() {
			n := onGPU()
			n.serve(after(0, body, nil))
			s := parseScenario("agents: [{pid: 10, scrape: '" + page + "', accuracy: {preset: " + preset + "}}]")
			n.start(s.Agents...)
			n.stopAt(0.5)
			Expect(fake.All[record.Figures](n.record)).To(Equal([]record.Figures{
				{Whole: true, OfGPUs: true, GPUs: memory},
				{Whole: true, OfGPUs: true, GPUs: utilization, Utilization: true},
			}))
		})
	},
		Entry("dcgm-exporter, with a GPU outside the run", "dcgm-exporter", `
DCGM_FI_DEV_FB_USED{gpu="2",UUID="`+ourGPU+`",device="nvidia2",modelName="NVIDIA H200",Hostname="h"} 615
DCGM_FI_DEV_FB_USED{gpu="3",UUID="`+otherGPU+`",device="nvidia3",modelName="NVIDIA H200",Hostname="h"} 1
DCGM_FI_DEV_GPU_UTIL{gpu="2",UUID="`+ourGPU+`",device="nvidia2",modelName="NVIDIA H200",Hostname="h"} 60`,
			append(ours(615<<20), record.GPUFigure{GPU: otherGPU, Value: 1 << 20}), ours(60)),
		Entry("dcgm-exporter, with its old labels and a series for each pod", "dcgm-exporter", `
DCGM_FI_DEV_FB_USED{uuid="`+ourGPU+`",pod_name="a"} 900
DCGM_FI_DEV_FB_USED{uuid="`+ourGPU+`",pod_name="b"} 900
DCGM_FI_DEV_GPU_UTIL{uuid="`+ourGPU+`",pod_name="a"} 70
DCGM_FI_DEV_GPU_UTIL{uuid="`+ourGPU+`",pod_name=""} 60`, ours(900<<20), ours(60)),
		Entry("dcgm-exporter, with NaN and a missing series", "dcgm-exporter",
			`DCGM_FI_DEV_FB_USED{UUID="`+ourGPU+`"} NaN`, []record.GPUFigure{{GPU: ourGPU, NoNumber: true}}, nil),
		Entry("nvidia_gpu_exporter", "nvidia_gpu_exporter", `
nvidia_smi_memory_used_bytes{uuid="1FD89A44-079d-cd47-8163-a3367c24e411"} 1.048576e+09
nvidia_smi_memory_used_bytes{uuid="no GPU's name"} 1
nvidia_smi_utilization_gpu_ratio{uuid="1fd89a44-079d-cd47-8163-a3367c24e411"} 0.5`, ours(1000<<20), ours(50)),
	)

	bubble.It("are read by index with a pattern", func() {
		path := filepath.Join(GinkgoT().TempDir(), "log")
		spec := attached
		spec.Accuracy.Memory = scenarios.Figure{Pattern: `^(?P<gpu>\d), (?P<value>.+)$`, File: path, Unit: "kB"}
		n := onGPU()
		n.start(spec)
		bubble.Until(0.5)
		Expect(os.WriteFile(path, []byte("2, 1\n0, [N/A]\n2, 5\n"), 0o644)).To(Succeed())
		n.stopAt(1.5)
		Expect(fake.All[record.Figures](n.record)).To(HaveExactElements(record.Figures{
			OfGPUs: true, GPUs: []record.GPUFigure{{GPU: "0", NoNumber: true}, {GPU: ourGPU, Value: 5000}},
		}))
	})

	DescribeTable("have the interval", func(keys, accuracy string, want time.Duration) {
		n := newNode()
		s := parseScenario("agents: [{scrape: '" + page + "', " + keys + ", accuracy: {" + accuracy + "}}]")
		Expect(n.find(s.Agents...)).To(Succeed())
		Expect(n.watcher.Agents()[0].Interval.Duration()).To(Equal(want))
	},
		Entry(nil, "command: [dcgm-exporter, -c, 100]", "preset: dcgm-exporter, interval: 5s", 5*time.Second),
		Entry(nil, "command: [/bin/dcgm-exporter, -f, x, -c, 100]", "preset: dcgm-exporter", 100*time.Millisecond),
		Entry(nil, "command: [sh, -c, 'dcgm-exporter --collect-interval=2000']", "preset: dcgm-exporter",
			2*time.Second),
		Entry(nil, "command: [sh, -c, 'dcgm-exporter & ping -c 3 h']", "preset: dcgm-exporter", time.Duration(0)),
		Entry(nil, "command: [taskset, -c, 3, dcgm-exporter]", "preset: dcgm-exporter", time.Duration(0)),
		Entry(nil, "command: [x], env: {DCGM_EXPORTER_INTERVAL: 1000}", "preset: dcgm-exporter", time.Second),
		Entry(nil, "command: [x, --collect.interval=15s]", "preset: nvidia_gpu_exporter", 15*time.Second),
	)
})

var _ = Describe("an injected library's figures", func() {
	bubble.It("are read from HAMi-core's two kinds of line, over all GPUs, and not from before the run", func() {
		const prefix = "[HAMI-core Info(37:140640805562176:multiprocess_memory_limit.c:348)]: "
		n := newNode()
		n.config.Library = parseScenario("inject: {preload: /l.so, accuracy: {preset: hami-core}}").Inject.Accuracy
		n.config.WorkersLog = filepath.Join(GinkgoT().TempDir(), "workers.log")
		var log string
		write := func(line string) {
			log += prefix + line + "\n"
			Expect(os.WriteFile(n.config.WorkersLog, []byte(log), 0o644)).To(Succeed())
		}
		write("dev=0 pid=3 host pid=3 i=1")
		n.start()
		write("dev=0 pid=7 host pid=4242 i=543162368")
		write("dev=0 pid=7 host pid=4242 i=811597824")
		write("set_gpu_device_memory_monitor_lockfree:4242 0 811597824->1623195648")
		bubble.Until(0.3)
		write("dev=1 pid=7 host pid=4242 i=0")
		n.stopAt(1)
		row := func(line string, bytes float64) record.Figures {
			return record.Figures{Agent: record.Library, Line: line, Values: []record.Figure{{PID: 4242, Value: bytes}}}
		}
		Expect(fake.All[record.Figures](n.record)).To(HaveExactElements(
			row("host pid", 811597824), row("set_gpu_device_memory_monitor", 1623195648), row("host pid", 811597824)))
	})
})
