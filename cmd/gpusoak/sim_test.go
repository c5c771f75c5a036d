package main_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
)

var _ = Describe("gpusoak sim", Ordered, ContinueOnFailure, func() {
	var monitor string
	BeforeAll(func() {
		monitor = filepath.Join(newDir(), "monitor")
		must("cc", "testdata/unmodelled.c", "-o", monitor, "-ldl")
	})

	It("runs a command on the chosen driver, names what is not modelled, and leaves nothing", func() {
		const script = `"$0"; echo "$LD_LIBRARY_PATH"; exit 7`
		run := invoke("sim", "--driver", "sim:565.77", "--", "sh", "-c", script, monitor)
		Expect(run.code()).To(Equal(7))
		version, path, _ := strings.Cut(run.stdout(), " ")
		Expect(version).To(Equal("565.77"))
		Expect(filepath.SplitList(path)[0]).NotTo(BeAnExistingFile())
		Expect(run.stderr()).To(HaveSuffix("declined them: nvmlDeviceClearAccountingPids\n"))
	})

	DescribeTable("exits as a shell does", func(want int, args ...string) {
		Expect(invoke(append([]string{"sim"}, args...)...).code()).To(Equal(want))
	},
		Entry("for a signal", 137, "sh", "-c", "kill -KILL $$"),
		Entry("for no such command", 127, "no-such-command"),
		Entry("for a file that cannot be run", 126, "/dev/null"),
		Entry("but with 2 for an unknown fault", 2, "--fault", "fire", "true"),
		Entry("and for the real driver", 2, "--driver", "nvidia", "true"),
	)

	It("passes a signal on, with the driver still there", func() {
		run := invoke("sim", "sh", "-c", `trap '"$0"; exit 5' TERM; echo ready; while :; do sleep 0.02; done`, monitor)
		Eventually(run.Out).Should(gbytes.Say("ready"))
		run.Signal(syscall.SIGTERM)
		Expect(run.code()).To(Equal(5))
		Expect(run.stdout()).To(Equal("ready 580.178.04"))
	})

	It("keeps the driver for a daemon that outlives the command, and no longer", slow, func() {
		const daemon = `until [ -e go ]; do sleep 0.02; done; "$0" >version`
		run := invoke("sim", "sh", "-c", `echo "$LD_LIBRARY_PATH"; (`+daemon+`) >/dev/null 2>&1 &`, monitor)
		Expect(run.code()).To(BeZero())
		Expect(os.WriteFile(filepath.Join(run.home, "go"), nil, 0o644)).To(Succeed())
		Expect(run.stderr()).To(ContainSubstring("the simulated driver stays"))
		Eventually(os.ReadFile).WithArguments(filepath.Join(run.home, "version")).Should(BeEquivalentTo("580.178.04\n"))
		Eventually(filepath.SplitList(run.stdout())[0]).ShouldNot(BeAnExistingFile())
	})

	It("marks a run inside it as simulated, and a run names its agent's unmodelled calls", slow, func() {
		arguments := []string{"watch", "--duration", "2s", "--sample", "100ms", "--format", "json"}
		inside := launch(func(cmd *exec.Cmd) {
			cmd.Args = append([]string{gpusoak, "sim"}, cmd.Args...)
		}, append(arguments, "--", monitor, "wait")...)
		own := invoke(append(arguments, "--driver", "sim", "--", monitor, "wait")...)
		Expect(inside.printed().Simulated).To(BeTrue())
		Expect(own.printed()).To(haveEvent("not-modelled", "called nvmlDeviceClearAccountingPids, which"))
	})
})
