package checks_test

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"

	"github.com/klauspost/compress/zstd"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

// recorded is a line of testdata/nvml-580.jsonl.zst, which was taken on an H200
// with driver 580.178.04: a case's workers, or NVML's answers on the host.
type recorded struct {
	Workers []struct {
		PID  int   `json:"pid"`
		MiB  int64 `json:"alloc_mib"`
		Duty int   `json:"duty"`
	} `json:"workers"`
	Now     uint64 `json:"now_us"`
	Since   uint64 `json:"since_us"`
	Samples []struct {
		PID    uint32 `json:"pid"`
		Stamp  uint64 `json:"ts_us"`
		SM     uint32 `json:"sm"`
		Memory uint32 `json:"mem"`
	} `json:"samples"`
	Busy    uint32 `json:"device_util"`
	Used    uint64 `json:"used_bytes"`
	Running []struct {
		PID   uint32 `json:"pid"`
		Bytes uint64 `json:"used_bytes"`
	} `json:"running"`
}

func (line recorded) poll(at record.Millis) *record.Poll {
	p := &record.Poll{Vantage: record.Host, GPU: gpu0, From: at, To: at, Since: line.Since, Used: line.Used, Busy: line.Busy}
	for _, s := range line.Samples {
		p.Samples = append(p.Samples, record.Sample(s))
	}
	for _, e := range line.Running {
		p.Processes = append(p.Processes, record.Listed(e))
	}
	return p
}

// replay keeps the spacing of the polls within each case. The recording has no
// empty GPU, so the one poll that stands for a baseline is made up.
func replay(doctor func(*record.Poll), checks ...string) *run {
	GinkgoHelper()
	packed, err := os.ReadFile("testdata/nvml-580.jsonl.zst")
	Expect(err).NotTo(HaveOccurred())
	text, err := zstd.NewReader(bytes.NewReader(packed))
	Expect(err).NotTo(HaveOccurred())
	defer text.Close()

	r := newRun(checks...).wait(200)
	var previous uint64
	for lines, index := json.NewDecoder(text), 0; lines.More(); {
		var line recorded
		Expect(lines.Decode(&line)).To(Succeed())
		if line.Workers == nil {
			if previous > 0 {
				r.now += record.Millis(line.Now/1000 - previous/1000)
			}
			previous = line.Now
			p := line.poll(r.now)
			doctor(p)
			r.add(record.Row{Poll: p})
			continue
		}
		r.stopAll()
		r.now, previous, index = r.now+second, 0, index+1
		r.begin(record.Phase{Index: index, Workers: len(line.Workers)})
		for _, w := range line.Workers {
			r.start(record.Worker{PID: w.PID, Bytes: w.MiB * mib, Duty: w.Duty})
		}
		r.now += second
	}
	r.stopAll()
	return r
}

var _ = Describe("the recording of a healthy driver", func() {
	untouched := func(*record.Poll) {}

	DescribeTable("passes", func(check, subject string, phrases ...string) {
		Expect(replay(untouched, check).about(subject)).To(passWith(phrases...))
	},
		Entry(nil, catalog.PIDListedCheck, record.Host),
		Entry(nil, catalog.PIDNamespaceCheck, record.Host, "both give host PIDs"),
		Entry(nil, catalog.ProcessMemoryCheck, record.Host, "518 MiB of context"),
		Entry(nil, catalog.DeviceMemoryCheck, record.Host),
		Entry(nil, catalog.UtilizationCheck, record.Host, "3 turns", "added up", "idle workers got 0"),
		Entry(nil, catalog.DriverHealthCheck, "driver", "616 polls"),
		Entry(nil, catalog.RunValidCheck, "run", "13 workers"),
	)

	It("fails no check", func() {
		findings := replay(untouched, everyCheck...).judge().Findings
		Expect(findings).NotTo(ContainElement(Or(HaveField("Verdict", result.Fail), HaveField("Summary", ContainSubstring("crashed")))))
		for _, check := range everyCheck {
			Expect(findings).To(ContainElement(HaveField("Check", check)))
		}
	})

	DescribeTable("fails once it is doctored", func(doctor func(*record.Poll), check, phrase string) {
		Expect(replay(doctor, check).about(record.Host)).To(failWith(phrase))
	},
		Entry("summed", runningSum, catalog.ProcessMemoryCheck, "summed"),
		Entry("swapped", swapEnds, catalog.ProcessMemoryCheck, "swapped"),
		Entry("zero memory", giveEach(0), catalog.ProcessMemoryCheck, "zero"),
		Entry("ghost memory", ghost, catalog.DeviceMemoryCheck, "no listed process"),
		Entry("zero utilization", sampleAs(0), catalog.UtilizationCheck, "zero utilization"),
		Entry("halved utilization", func(p *record.Poll) {
			for i := range p.Samples {
				p.Samples[i].SM /= 2
			}
		}, catalog.UtilizationCheck, "only busy worker"),
		Entry("a missing worker", func(p *record.Poll) {
			p.Processes = slices.DeleteFunc(p.Processes, func(e record.Listed) bool { return e.PID == 2030 })
		}, catalog.PIDListedCheck, "PID 2030"),
		Entry("a stale PID", func(p *record.Poll) { p.Processes = append(p.Processes, record.Listed{PID: 1979}) }, catalog.PIDListedCheck, "still lists PID 1979"),
	)
})
