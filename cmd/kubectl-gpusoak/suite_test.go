package main_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/gpusoak/gpusoak/harness/result"
)

// These specs use the built plugin as a user does.
func TestPlugin(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "kubectl gpusoak")
}

// patience is far more than anything here takes, even on a loaded machine.
const patience = 3 * time.Minute

var scratch, plugin string

var _ = BeforeSuite(func() {
	scratch = GinkgoT().TempDir()
	plugin = filepath.Join(scratch, "kubectl-gpusoak")
	must("go", "build", "-o", plugin, ".")
	DeferCleanup(func() { gexec.TerminateAndWait(patience) })
	SetDefaultEventuallyTimeout(patience)
	SetDefaultEventuallyPollingInterval(300 * time.Millisecond)
})

func must(command ...string) string {
	GinkgoHelper()
	var said strings.Builder
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stderr = &said
	output, err := cmd.Output()
	Expect(err).NotTo(HaveOccurred(), "%v: %s%s", command, output, &said)
	return strings.TrimSpace(string(output))
}

func newDir() string {
	GinkgoHelper()
	dir, err := os.MkdirTemp(scratch, "")
	Expect(err).NotTo(HaveOccurred())
	return dir
}

func writeFile(text string) string {
	GinkgoHelper()
	path := filepath.Join(newDir(), "given.yaml")
	Expect(os.WriteFile(path, []byte(text), 0o644)).To(Succeed())
	return path
}

// invocation is a process with a working directory of its own, and no cluster
// unless its command gives it one.
type invocation struct {
	*gexec.Session
	home string
}

func launch(command ...string) *invocation {
	GinkgoHelper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = newDir()
	cmd.Env = []string{"HOME=" + cmd.Dir, "PATH=" + scratch + ":" + os.Getenv("PATH")}
	session, err := gexec.Start(cmd, nil, nil)
	Expect(err).NotTo(HaveOccurred())
	return &invocation{session, cmd.Dir}
}

func offline(args ...string) *invocation {
	GinkgoHelper()
	return launch(slices.Concat([]string{plugin}, args)...)
}

func (i *invocation) code() int {
	GinkgoHelper()
	Eventually(i.Exited).Should(BeClosed(), func() string { return i.said() })
	GinkgoWriter.Printf("%v\n%s%.6000s\n", i.Command.Args, i.said(), i.Out.Contents())
	return i.ExitCode()
}

// said is its standard error so far.
func (i *invocation) said() string { return string(i.Err.Contents()) }

func (i *invocation) stdout() string {
	GinkgoHelper()
	Expect(i.code()).To(BeZero())
	return string(i.Out.Contents())
}

type judged struct{ result.Fleet }

// fleet is what it printed with --format json.
func (i *invocation) fleet(code int) (f judged) {
	GinkgoHelper()
	Expect(i.code()).To(Equal(code))
	Expect(json.Unmarshal(i.Out.Contents(), &f.Fleet)).To(Succeed())
	return f
}

func (f judged) node(name string) result.FleetNode {
	GinkgoHelper()
	at := slices.IndexFunc(f.Nodes, func(n result.FleetNode) bool { return n.Name == name })
	Expect(at).NotTo(Equal(-1), "the fleet lacks node %s", name)
	return f.Nodes[at]
}
