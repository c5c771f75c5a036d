package native_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/trace/ledger"
)

func TestNative(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "native")
}

// These are as in testdata/stress.c.
const (
	threads, forks   = 4, 20
	calls, keptBytes = 20_000, 166
)

// account is what a ledger says that its process did.
type account struct{ liveBytes, liveBlocks, calls int64 }

func readAccount(path string) (sum account) {
	GinkgoHelper()
	l, err := ledger.Open(path)
	Expect(err).NotTo(HaveOccurred())
	defer l.Remove()
	Expect(l.InUse()).To(BeFalse())
	sites, _, err := l.Sites()
	Expect(err).NotTo(HaveOccurred())
	for _, held := range sites {
		sum.liveBytes += held.Bytes
		sum.liveBlocks += held.Blocks
	}
	counted, err := l.Calls()
	Expect(err).NotTo(HaveOccurred())
	Expect(counted).To(ConsistOf(HaveField("Name", "nvmlMadeUp")))
	sum.calls = counted[0].FirstGPU
	return sum
}

var _ = DescribeTable("the libraries, with threads and forks, count exactly and run clean", Label("slow"),
	func(ctx context.Context, flags ...string) {
		dir := GinkgoT().TempDir()
		stress := filepath.Join(dir, "stress")
		flags = append(flags, "-std=gnu11", "-O1", "-g", "-Wall", "-Werror", "-pthread", "-fno-sanitize-recover=all",
			"-o", stress, "testdata/stress.c", "src/audit.c", "-ldl")
		output, err := exec.Command("cc", flags...).CombinedOutput()
		Expect(err).NotTo(HaveOccurred(), "%s", output)

		controlPath := filepath.Join(dir, "control")
		control, err := ledger.CreateControl(controlPath, ledger.Settings{Trace: true, Speed: 10})
		Expect(err).NotTo(HaveOccurred())
		defer control.Close()
		Expect(control.SpeedUp(record.Monotonic())).To(Succeed())
		ledgers := GinkgoT().TempDir()
		// The sanitizers of older compilers do not know where a newer kernel puts things at random.
		cmd := exec.CommandContext(ctx, "setarch", "--addr-no-randomize", stress)
		cmd.Env = append(os.Environ(), "GPUSOAK_CONTROL="+controlPath, "GPUSOAK_LEDGERS="+ledgers,
			"ASAN_OPTIONS=detect_leaks=0", "TSAN_OPTIONS=halt_on_error=1")
		cmd.WaitDelay = time.Second
		output, err = cmd.CombinedOutput()
		Expect(string(output)).To(BeEmpty())
		Expect(err).NotTo(HaveOccurred())

		paths, _ := filepath.Glob(filepath.Join(ledgers, "*"))
		accounts := map[account]int{}
		for _, path := range paths {
			accounts[readAccount(path)]++
		}
		parent := account{liveBytes: threads * keptBytes, liveBlocks: threads, calls: threads * calls}
		child := account{liveBytes: keptBytes, liveBlocks: 1, calls: calls}
		Expect(accounts).To(Equal(map[account]int{parent: 1, child: forks}))
	},
	Entry("with no sanitizer", SpecTimeout(3*time.Minute)),
	Entry("under those for addresses and for C's rules", SpecTimeout(3*time.Minute), "-fsanitize=address,undefined"),
	Entry("under that for threads", SpecTimeout(3*time.Minute), "-fsanitize=thread"),
)
