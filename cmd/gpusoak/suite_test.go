package main_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// These specs use the built binary as a user does. The quick ones give it stored
// records and logs, and start no run. The slow ones start real runs: see live_test.go.
func TestCommand(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "gpusoak")
}

// patience is far more than anything here takes, even on a busy machine.
const patience = 3 * time.Minute

var (
	scratch string // a directory that every user can read, for all that the suite makes
	gpusoak string // the path of the built binary
)

var _ = BeforeSuite(func() {
	// A scheduler's choice of this machine's GPUs would hide the simulated ones.
	Expect(os.Unsetenv("CUDA_VISIBLE_DEVICES")).To(Succeed())
	Expect(os.Unsetenv("CUDA_DEVICE_ORDER")).To(Succeed())

	var err error
	scratch, err = os.MkdirTemp("", "gpusoak-specs-")
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(os.RemoveAll, scratch)
	Expect(os.Chmod(scratch, 0o755)).To(Succeed())
	gpusoak = filepath.Join(scratch, "gpusoak")
	must("go", "build", "-o", gpusoak, ".")
	SetDefaultEventuallyTimeout(patience)
	SetDefaultEventuallyPollingInterval(20 * time.Millisecond)
})

// must runs a command that has to succeed, and gives its output.
func must(command ...string) string {
	GinkgoHelper()
	output, err := exec.Command(command[0], command[1:]...).CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), "%v: %s", command, output)
	return strings.TrimSpace(string(output))
}

func newDir() string {
	GinkgoHelper()
	dir, err := os.MkdirTemp(scratch, "")
	Expect(err).NotTo(HaveOccurred())
	return dir
}

// writeFile makes a file in a new directory, and gives its path.
func writeFile(name, text string) string {
	GinkgoHelper()
	path := filepath.Join(newDir(), name)
	Expect(os.WriteFile(path, []byte(text), 0o644)).To(Succeed())
	return path
}

// scenario writes a scenario file from all that follows its version, and gives its path.
func scenario(format string, values ...any) string {
	GinkgoHelper()
	return writeFile("scenario.yaml", "version: 1\n"+fmt.Sprintf(format, values...))
}

// copyOf copies a directory to a new one of the given name, and gives the copy's path.
func copyOf(dir, name string) string {
	GinkgoHelper()
	path := filepath.Join(newDir(), name)
	Expect(os.CopyFS(path, os.DirFS(dir))).To(Succeed())
	return path
}

// storedRun copies one of the harness's stored records, since gpusoak report writes to a run's directory.
func storedRun(name string) string {
	GinkgoHelper()
	return copyOf("../../harness/testdata/runs/"+name, name)
}

// editHeader replaces text that a run's header must have.
func editHeader(run, old, replacement string) {
	GinkgoHelper()
	path := filepath.Join(run, "header.json")
	header, err := os.ReadFile(path)
	Expect(err).NotTo(HaveOccurred())
	Expect(header).To(ContainSubstring(old))
	edited := strings.Replace(string(header), old, replacement, 1)
	Expect(os.WriteFile(path, []byte(edited), 0o644)).To(Succeed())
}
