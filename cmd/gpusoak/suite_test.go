package main_test

import (
	"encoding/json"
	"fmt"
	"net"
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

// These specs use the built binary as a user does. A run is mostly waiting, so
// each group starts all of its runs at once, and its specs then look at them.
func TestCommand(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "gpusoak")
}

// patience is far more than any run here takes, even on a loaded machine.
const patience = 3 * time.Minute

// alone marks a group whose runs take most of two CPUs, or are judged on their
// timing. make test runs no other suite beside it: the kernel shares CPU between
// sessions and cgroups, so dozens of keepers leave the plugin's whole cluster too
// little to poll NVML, and the cluster in turn blurs these runs' phases.
var alone = Label("alone")

// What the suite builds, in a directory that every user can read.
var scratch, gpusoak, subject, gpuJob, shim string

var _ = BeforeSuite(func() {
	var err error
	scratch, err = os.MkdirTemp("", "gpusoak-specs-")
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(os.RemoveAll, scratch)
	DeferCleanup(func() { gexec.TerminateAndWait(patience) })
	Expect(os.Chmod(scratch, 0o755)).To(Succeed())
	gpusoak, subject, gpuJob, shim = filepath.Join(scratch, "gpusoak"), filepath.Join(scratch, "subject"), filepath.Join(scratch, "job"), filepath.Join(scratch, "shim.so")
	must("go", "build", "-o", gpusoak, ".")
	must("cc", "-O0", "-pthread", "-o", subject, "testdata/subject.c")
	must("cc", "-std=gnu11", "-o", gpuJob, "testdata/job.c", "-ldl")
	must("cc", "-shared", "-fPIC", "-o", shim, "testdata/shim.c", "-ldl")
	SetDefaultEventuallyTimeout(patience)
	SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
})

func must(command ...string) string {
	GinkgoHelper()
	output, err := exec.Command(command[0], command[1:]...).CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), "%v: %s", command, output)
	return strings.TrimSpace(string(output))
}

// lacks skips a spec for want of something, unless CI is meant to have it.
func lacks(what string) {
	GinkgoHelper()
	if os.Getenv("GPUSOAK_CI") == "1" {
		Fail("CI lacks " + what)
	}
	fmt.Fprintln(os.Stderr, "skipping specs: this machine lacks "+what)
	Skip("this machine lacks " + what)
}

func needsNamespaces() {
	GinkgoHelper()
	if !strings.Contains(strings.Join(strings.Fields(invoke("doctor").stdout()), " "), "ok PID namespaces") {
		lacks("PID namespaces (gpusoak doctor says why)")
	}
}

// invocation is a gpusoak process, with a working directory of its own.
type invocation struct {
	*gexec.Session
	home string
}

func newDir() string {
	GinkgoHelper()
	dir, err := os.MkdirTemp(scratch, "")
	Expect(err).NotTo(HaveOccurred())
	return dir
}

func launch(prepare func(*exec.Cmd), args ...string) *invocation {
	GinkgoHelper()
	cmd := exec.Command(gpusoak, args...)
	cmd.Dir = newDir()
	cmd.Env = os.Environ()
	prepare(cmd)
	session, err := gexec.Start(cmd, nil, nil)
	Expect(err).NotTo(HaveOccurred())
	return &invocation{session, cmd.Dir}
}

func invoke(args ...string) *invocation {
	GinkgoHelper()
	return launch(func(*exec.Cmd) {}, args...)
}

func withEnv(entries ...string) func(*exec.Cmd) {
	return func(cmd *exec.Cmd) { cmd.Env = append(cmd.Env, entries...) }
}

func (i *invocation) code() int {
	GinkgoHelper()
	Eventually(i.Exited).Should(BeClosed())
	GinkgoWriter.Printf("%v\n%s%s\n", i.Command.Args, i.Err.Contents(), i.Out.Contents())
	return i.ExitCode()
}

// stdout and stderr are unwrapped, so that a phrase can be sought across lines.
func (i *invocation) stdout() string {
	GinkgoHelper()
	i.code()
	return strings.Join(strings.Fields(string(i.Out.Contents())), " ")
}

func (i *invocation) stderr() string {
	GinkgoHelper()
	i.code()
	return string(i.Err.Contents())
}

// dir is the run directory that it made by default.
func (i *invocation) dir() string {
	GinkgoHelper()
	var dirs []string
	Eventually(func() []string {
		dirs, _ = filepath.Glob(filepath.Join(i.home, "gpusoak-runs", "*"))
		return dirs
	}).Should(HaveLen(1))
	return dirs[0]
}

// underWay waits for the first line of progress.
func (i *invocation) underWay() {
	GinkgoHelper()
	Eventually(func() string { return string(i.Err.Contents()) }).Should(MatchRegexp(`\| \w+ (left|so far)`))
}

func (i *invocation) result() judged {
	GinkgoHelper()
	Expect(i.code()).NotTo(Equal(2))
	data, err := os.ReadFile(filepath.Join(i.dir(), "result.json"))
	Expect(err).NotTo(HaveOccurred())
	return decode(data)
}

// printed is the result on standard output.
func (i *invocation) printed() judged {
	GinkgoHelper()
	i.code()
	return decode(i.Out.Contents())
}

type judged struct{ result.Result }

func decode(data []byte) (r judged) {
	GinkgoHelper()
	Expect(json.Unmarshal(data, &r.Result)).To(Succeed())
	return r
}

// failures names what failed: each check once, and for a leak its metric.
func (r judged) failures() []string {
	var names []string
	for _, f := range r.Findings {
		if name := strings.TrimSpace(f.Check + " " + string(f.Metric)); f.Verdict == result.Fail && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// finding is the first of that name, a failed one if there is any.
func (r judged) finding(name string) result.Finding {
	GinkgoHelper()
	var found []result.Finding
	for _, f := range r.Findings {
		if strings.TrimSpace(f.Check+" "+string(f.Metric)) != name {
			continue
		}
		if f.Verdict == result.Fail {
			return f
		}
		found = append(found, f)
	}
	Expect(found).NotTo(BeEmpty(), "no finding is %q", name)
	return found[0]
}

func told(f result.Finding) string {
	return f.Summary + " " + strings.Join(f.Details, " ") + " " + f.Next
}

func writeFile(name, text string) string {
	GinkgoHelper()
	path := filepath.Join(newDir(), name)
	Expect(os.WriteFile(path, []byte(text), 0o644)).To(Succeed())
	return path
}

func scenario(format string, values ...any) string {
	GinkgoHelper()
	return writeFile("scenario.yaml", "version: 1\n"+fmt.Sprintf(format, values...))
}

var usedPorts = map[string]bool{}

func freeAddress() string {
	GinkgoHelper()
	for {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		Expect(err).NotTo(HaveOccurred())
		address := listener.Addr().String()
		listener.Close()
		if !usedPorts[address] {
			usedPorts[address] = true
			return address
		}
	}
}

// background starts a program that the spec's container ends.
func background(command ...string) *gexec.Session {
	GinkgoHelper()
	session, err := gexec.Start(exec.Command(command[0], command[1:]...), nil, nil)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() { session.Kill() })
	return session
}
