package survey

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/observer"
	"github.com/gpusoak/gpusoak/workloads"
)

var _ = Describe("a survey of a faulty library", Ordered, ContinueOnFailure, func() {
	var seen *recorded
	BeforeAll(func() {
		dir := GinkgoT().TempDir()
		library := filepath.Join(dir, observer.LibraryName)
		printed, err := exec.Command("cc", "-shared", "-fPIC", "-o", library, "testdata/faulty.c").CombinedOutput()
		Expect(err).NotTo(HaveOccurred(), "%s", printed)
		self, err := os.Executable()
		Expect(err).NotTo(HaveOccurred())
		pool, err := workloads.Open(workloads.Config{Executable: self})
		Expect(err).NotTo(HaveOccurred())
		defer pool.Close()

		seen = newRecorded()
		process := workloads.Process{OnHost: true, Env: []string{"LD_LIBRARY_PATH=" + dir}}
		Run(context.Background(), Config{
			Start:    observer.InPool(pool),
			Vantages: []Vantage{{record.Host, process}},
			GPUs:     []string{"GPU-1a"},
			Repeat:   time.Millisecond,
			Append:   seen.add,
		})
	})
	lastRound := func(call string) record.CallRound {
		GinkgoHelper()
		Expect(seen.costs).To(HaveKey(call))
		rounds := seen.costs[call].Rounds
		return rounds[len(rounds)-1]
	}

	It("blames a crash on its call, and goes on to the end", func() {
		Expect(seen.faults).To(ConsistOf(And(
			HaveField("Call", "nvmlDeviceGetBrand"), HaveField("Text", ContainSubstring("SIGABRT")))))
		Expect(seen.answers).To(HaveLen(len(loadTable().Functions) - 1))
		Expect(seen.cuts).To(ConsistOf(""))
	})

	It("passes each function its inputs, and reads its outputs", func() {
		Expect(seen.answers["nvmlDeviceGetHandleBySerial"].Status).To(Equal(record.StatusSuccess))
		Expect(seen.answers["nvmlDeviceGetName"].Status).To(Equal(record.StatusNoSymbol))
		Expect(seen.answers["nvmlDeviceGetPowerUsage"].Values).To(
			ConsistOf(record.CallValue{Name: "power", Number: 70000}))
		Expect(seen.answers["nvmlDeviceGetGpcClkVfOffset"].Values).To(ConsistOf(HaveField("Number", -1.0)))
		Expect(seen.answers["nvmlDeviceGetMemoryInfo_v2"].Values).To(ContainElements(
			record.CallValue{Name: "total", Number: 1 << 40},
			record.CallValue{Name: "used", Kind: record.UnavailableValue}))
		Expect(seen.costs["nvmlDeviceGetMemoryInfo_v2"].Changed).To(BeZero(), "the version is written for each call")
	})

	It("keeps a serial number out of the record", func() {
		Expect(seen.answers["nvmlDeviceGetSerial"].Values).To(ConsistOf(HaveField("Text", "xxx")))
	})

	DescribeTable("measures the heap that is kept", func(call string, bytes int) {
		round := lastRound(call)
		Expect(round.Heap).To(BeEquivalentTo(bytes * round.Calls))
	},
		Entry("on a path that fails", "nvmlDeviceGetFanSpeed", 112),
		Entry("by starting and stopping", "nvmlInit_v2+nvmlShutdown", 1008),
		Entry("and not what is set up once", "nvmlDeviceGetPowerUsage", 0),
	)

	It("measures descriptors, and stops before they run out", func() {
		round := lastRound("nvmlDeviceGetIrqNum")
		Expect(round.Descriptors).To(And(Equal(round.Calls), BeNumerically("<=", spentDescriptors)))
	})

	It("counts the calls that begin to fail", func() {
		Expect(seen.costs["nvmlDeviceGetBoardId"]).To(And(
			HaveField("Changed", BeNumerically(">=", 3)), HaveField("ChangedTo", record.CallStatus("UNKNOWN"))))
	})
})
