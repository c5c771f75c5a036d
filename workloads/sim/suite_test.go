package sim_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/gpusoak/gpusoak/workloads/sim"
)

const (
	mib        = 1 << 20
	contextMiB = 518

	// roleVariable makes the test binary an agent or a probe: a process can load only one NVML.
	roleVariable = "SIM_TEST_ROLE"
)

// slow marks specs that wait on the real clock, or need root, namespaces or other programs.
var slow = Label("slow")

// workerPath is testdata/worker.c, compiled.
var workerPath string

func TestMain(m *testing.M) {
	switch os.Getenv(roleVariable) {
	case "agent":
		ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
		err := sim.Agent(ctx, os.Args[1:], os.Stdout)
		stop()
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(2)
		}
	case "probe":
		serveProbe()
	default:
		m.Run()
	}
}

func TestSim(t *testing.T) {
	RegisterFailHandler(Fail)
	// Specs wait for events. This limit only ends one that has failed, so it suits the busiest machine.
	SetDefaultEventuallyTimeout(2 * time.Minute)
	SetDefaultEventuallyPollingInterval(25 * time.Millisecond)
	RunSpecs(t, "Simulator")
}

var _ = BeforeSuite(func() {
	dir := GinkgoT().TempDir()
	Expect(os.Chmod(dir, 0o755)).To(Succeed())
	workerPath = filepath.Join(dir, "worker")
	libraryDir := startDefault().LibraryDir()
	compile := exec.Command("cc", "testdata/worker.c", "-o", workerPath, "-pthread", "-L"+libraryDir, "-lcuda")
	out, err := compile.CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), "%s", out)
})

// node is a running driver, and the way to start programs on it.
type node struct{ *sim.Driver }

func start(c sim.Config) node {
	GinkgoHelper()
	if c.Dir == "" {
		c.Dir = GinkgoT().TempDir()
	}
	driver, err := sim.Start(c)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(driver.Close)
	return node{driver}
}

func startDefault() node {
	GinkgoHelper()
	return start(sim.Config{})
}

func startWithFault(fault string) node {
	GinkgoHelper()
	return start(sim.Config{Faults: []string{fault}})
}

// command has an environment of its own, so that no CUDA variable of the caller's reaches it.
func (n node) command(path string, args ...string) *exec.Cmd {
	cmd := exec.Command(path, args...)
	cmd.Env = []string{"LD_LIBRARY_PATH=" + n.LibraryDir()}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd
}

// self is a command that runs this test binary in a role.
func (n node) self(role string, args ...string) *exec.Cmd {
	GinkgoHelper()
	path, err := os.Executable()
	Expect(err).NotTo(HaveOccurred())
	cmd := n.command(path, args...)
	cmd.Env = append(cmd.Env, roleVariable+"="+role)
	return cmd
}

// launch starts a command, and kills its whole process group when the spec ends.
func launch(cmd *exec.Cmd) *gexec.Session {
	GinkgoHelper()
	session, err := gexec.Start(cmd, GinkgoWriter, GinkgoWriter)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() {
		if session.ExitCode() == -1 {
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		}
		Eventually(session).Should(gexec.Exit())
	})
	return session
}

// skipUnlessCI skips a spec that this machine cannot run; CI must run them all.
func skipUnlessCI(why string) {
	GinkgoHelper()
	if os.Getenv("GPUSOAK_CI") == "1" {
		Fail(why)
	}
	Skip(why)
}
