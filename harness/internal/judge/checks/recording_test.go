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
	p := &record.Poll{
		Vantage: record.Host,
		GPU:     gpu0,
		From:    at,
		To:      at,
		Since:   line.Since,
		Used:    line.Used,
		Busy:    line.Busy,
	}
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
func replay(corrupt func(*record.Poll), checks ...string) *run {
	GinkgoHelper()
	packed, err := os.ReadFile("testdata/nvml-580.jsonl.zst")
	Expect(err).NotTo(HaveOccurred())
	text, err := zstd.NewReader(bytes.NewReader(packed))
	Expect(err).NotTo(HaveOccurred())
	defer text.Close()

	r := newRun(checks...).wait(200)
	var previous uint64
	var index int
	for lines := json.NewDecoder(text); lines.More(); {
		var line recorded
		Expect(lines.Decode(&line)).To(Succeed())
		if line.Workers == nil {
			if previous > 0 {
				r.now += record.Millis(line.Now/1000 - previous/1000)
			}
			previous = line.Now
			p := line.poll(r.now)
			corrupt(p)
			r.add(record.Row{Poll: p})
			continue
		}
		r.stopAll()
		r.now += second
		previous = 0
		index++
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
		Expect(replay(untouched, check).findingOn(subject)).To(passWith(phrases...))
	},
		Entry(nil, catalog.PIDListedCheck, record.Host),
		Entry(nil, catalog.PIDNamespaceCheck, record.Host, "both give host PIDs"),
		Entry(nil, catalog.ProcessMemoryCheck, record.Host, "518 MiB of context"),
		Entry(nil, catalog.DeviceMemoryCheck, record.Host),
		Entry(nil, catalog.UtilizationCheck, record.Host, "3 turns", "added up", "idle workers got 0"),
		Entry(nil, catalog.DriverHealthCheck, "driver", "616 polls"),
		Entry(nil, catalog.IdleHolderCheck, "node"),
		Entry(nil, catalog.RunValidCheck, "run", "13 workers"),
	)

	DescribeTable("is inconclusive where it has no evidence", func(check, subject, phrase string) {
		Expect(replay(untouched, check).findingOn(subject)).To(beInconclusive(phrase))
	},
		Entry(nil, catalog.AgentAliveCheck, "run", "no agent"),
		Entry(nil, catalog.AgentAccuracyCheck, "run", "no agent"),
		Entry(nil, catalog.PIDNamespaceCheck, record.Inside, "not observed from inside"),
		Entry(nil, catalog.MemoryReleaseCheck, record.Host, "after the last worker ended"),
		Entry(nil, catalog.IdleHolderCheck, "unowned memory", "hardly polled"),
	)

	It("is inconclusive on leaks, as its observer's own memory was not recorded", func() {
		findings := replay(untouched, catalog.LeakCheck).judge().Findings
		Expect(findings).To(HaveEach(HaveField("Verdict", result.Inconclusive)))
	})

	DescribeTable("fails once it is corrupted", func(corrupt func(*record.Poll), check, phrase string) {
		Expect(replay(corrupt, check).findingOn(record.Host)).To(failWith(phrase))
	},
		Entry("summed", runningSum, catalog.ProcessMemoryCheck, "summed"),
		Entry("swapped", swapEnds, catalog.ProcessMemoryCheck, "swapped"),
		Entry("zero memory", giveEach(0), catalog.ProcessMemoryCheck, "zero"),
		Entry("unowned memory", addUnownedMemory, catalog.DeviceMemoryCheck, "no listed process"),
		Entry("zero utilization", sampleAs(0), catalog.UtilizationCheck, "zero utilization"),
		Entry("halved utilization", func(p *record.Poll) {
			for i := range p.Samples {
				p.Samples[i].SM /= 2
			}
		}, catalog.UtilizationCheck, "only busy worker"),
		Entry("a missing worker", func(p *record.Poll) {
			p.Processes = slices.DeleteFunc(p.Processes, func(e record.Listed) bool { return e.PID == 2030 })
		}, catalog.PIDListedCheck, "PID 2030"),
		Entry("a stale PID", func(p *record.Poll) {
			p.Processes = append(p.Processes, record.Listed{PID: 1979})
		}, catalog.PIDListedCheck, "still lists PID 1979"),
	)
})
