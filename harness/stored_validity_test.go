package harness_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/zstd"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/harness/result"
)

var _ = Describe("the workers of a stored run", func() {
	DescribeTable("are counted, and let it pass", func(name string, processes int) {
		r := judgeStored(name)
		r.expectPass()
		Expect(r.Counts.Processes).To(Equal(processes))
	},
		Entry(nil, "workers-seed-1", 20),
		Entry(nil, "workers-three-gpus", 6),
		Entry(nil, "workers-flat-out", 430),
		Entry(nil, "docker-each", 20),
		Entry(nil, "engine-slow", 3),
	)

	It("give their phase its rate of churn", func() {
		Expect(judgeStored("workers-seed-1").Phases[0].ChurnRate).To(BeNumerically("~", 5, 0.5))
	})

	DescribeTable("are on the one GPU that was chosen", func(name string) {
		r := judgeStored(name)
		r.expectPass()
		Expect(r.Node.GPUs).To(ConsistOf(HaveField("Index", 2)))
		Expect(r.Driver.Workers).To(HaveEach(HaveField("GPU", r.Node.GPUs[0].UUID)))
	},
		Entry(nil, "workers-one-of-three"),
		Entry(nil, "workers-cudas-first"),
	)

	It("can be the user's own job", func() {
		r := judgeStored("workers-job")
		r.expectPass()
		Expect(r.Phases[0].Processes).To(Equal(1))
	})

	DescribeTable("make it inconclusive if they did not run as asked", func(name, reason string) {
		judgeStored(name).expectInconclusive("run-valid", reason)
	},
		Entry(nil, "workers-too-large", "OUT_OF_MEMORY"),
		Entry(nil, "workers-too-fast", "of the 20 asked for"),
		Entry(nil, "workers-job-without-gpu", "never used a GPU"),
	)
})

var _ = Describe("a stored run that was cut off", func() {
	DescribeTable("passes nothing", func(name, reason string) {
		r := judgeStored(name)
		r.expectInconclusive("run-valid", reason)
		Expect(r.Complete).To(BeFalse())
		Expect(r.Findings).To(HaveEach(HaveField("Verdict", result.Inconclusive)))
	},
		Entry(nil, "cut-interrupted", "it was interrupted"),
		Entry(nil, "cut-killed", "gpusoak was killed"),
	)

	It("blames nobody for a minute in which gpusoak itself was stopped", func() {
		r := judgeStored("cut-stopped-for-a-minute")
		r.expectInconclusive("run-valid", "samples of the agents are missing")
		Expect(r.Complete).To(BeTrue())
	})

	It("is judged whole once it is resumed", func() {
		r := judgeStored("cut-resumed")
		r.expectFailures("leak fds")
		Expect(r.Complete).To(BeTrue())
		Expect(r.Events).To(ConsistOf(HaveField("Kind", "resumed")))
	})

	It("still fails what it proved before the disk filled", func() {
		r := judgeStored("faults-full-disk")
		r.expectFailures("leak fds")
		Expect(r.finding("run-valid", result.Inconclusive).Summary).To(ContainSubstring("record could not be written"))
		Expect(r.Events).To(BeEmpty())
	})

	It("opens, and neither passes nor fails, wherever a power cut tears a healthy record", func() {
		const healthy = "testdata/runs/workers-three-gpus/"
		header, err := os.ReadFile(healthy + "header.json")
		Expect(err).NotTo(HaveOccurred())
		compressed, err := os.ReadFile(healthy + "rows-000001.jsonl.zst")
		Expect(err).NotTo(HaveOccurred())
		decoder, err := zstd.NewReader(nil)
		Expect(err).NotTo(HaveOccurred())
		defer decoder.Close()
		rows, err := decoder.DecodeAll(compressed, nil)
		Expect(err).NotTo(HaveOccurred())
		dir := GinkgoT().TempDir()
		Expect(os.WriteFile(filepath.Join(dir, "header.json"), header, 0o644)).To(Succeed())

		for seed := range uint64(50) {
			random := rand.New(rand.NewPCG(seed, 0))
			kept := random.IntN(len(rows))
			zeros := 4096 * random.IntN(2) // a block that was allocated and never written
			torn := make([]byte, kept+zeros)
			copy(torn, rows[:kept])
			Expect(os.WriteFile(filepath.Join(dir, "rows-000001.jsonl"), torn, 0o644)).To(Succeed())

			r, err := harness.Judge(dir, harness.JudgeOptions{})
			Expect(err).NotTo(HaveOccurred(), "seed %d", seed)
			Expect(r.Complete).To(BeFalse(), "seed %d", seed)
			Expect(r.Findings).To(HaveEach(HaveField("Verdict", result.Inconclusive)), "seed %d", seed)
		}
	})
})
