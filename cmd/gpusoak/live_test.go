package main_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/gpusoak/gpusoak/harness"
)

// slow marks the specs that start real runs. They show that what happens gets
// recorded. Which verdict a record deserves is settled on stored records, in the
// specs of package harness.
//
// To hold on a busy machine, most of them start a run that would go on for long,
// wait until its record shows what they are after, and stop it. A container starts
// a few runs together in BeforeAll, because a run is mostly waiting.
var slow = Label("slow")

// The programs of testdata, which are compiled for the first slow spec.
var subject, gpuJob, shim string

var _ = BeforeEach(func() {
	if subject != "" || !slices.Contains(CurrentSpecReport().Labels(), "slow") {
		return
	}
	compile := func(name string, args ...string) string {
		path := filepath.Join(scratch, name)
		must(append([]string{"cc", "-o", path}, args...)...)
		return path
	}
	gpuJob = compile("job", "-std=gnu11", "testdata/job.c", "-ldl")
	shim = compile("shim.so", "-shared", "-fPIC", "testdata/shim.c", "-ldl")
	subject = compile("subject", "-O0", "-pthread", "testdata/subject.c")
})

const (
	// untilStopped is the length of a run that its spec ends.
	untilStopped = "10m"
	// contextBytes is what the simulated driver adds to each process's own GPU memory.
	contextBytes = 518 << 20
	// recordPoll is how often a spec reads a record, which is written once a second.
	recordPoll = 250 * time.Millisecond
)

// watch starts a watch that is long enough to find a leak of the subject's.
func watch(args ...string) *invocation {
	GinkgoHelper()
	return invoke(append([]string{"watch", "--duration", "10s", "--sample", "100ms"}, args...)...)
}

// keepWatching starts a watch that goes on until it is stopped.
func keepWatching(args ...string) *invocation {
	GinkgoHelper()
	return watch(append([]string{"--duration", untilStopped}, args...)...)
}

// simulate runs a scenario on the simulated driver.
func simulate(name string, args ...string) *invocation {
	GinkgoHelper()
	return invoke(append([]string{"run", name, "--driver", "sim"}, args...)...)
}

// dir waits until the run has a record, and gives its directory.
func (i *invocation) dir() string {
	GinkgoHelper()
	headers := await(i, func() ([]string, error) {
		return filepath.Glob(filepath.Join(i.home, "gpusoak-runs", "*", "header.json"))
	}, HaveLen(1))
	return filepath.Dir(headers[0])
}

// underWay waits for the first line of progress.
func (i *invocation) underWay() {
	GinkgoHelper()
	await(i, func() (string, error) { return i.stderrSoFar(), nil }, MatchRegexp(`\| \w+ (left|so far)`))
}

// result waits for the run to end, and gives the result that it saved.
func (i *invocation) result() judged {
	GinkgoHelper()
	Expect(i.code()).NotTo(Equal(2))
	data, err := os.ReadFile(filepath.Join(i.dir(), "result.json"))
	Expect(err).NotTo(HaveOccurred())
	return decode(data)
}

// stop ends the run with a SIGTERM, and gives its result.
func (i *invocation) stop() judged {
	GinkgoHelper()
	i.Terminate()
	return i.result()
}

// until waits for the result so far to match, and gives that result.
func (i *invocation) until(matchers ...OmegaMatcher) judged {
	GinkgoHelper()
	dir := i.dir()
	return await(i, func() (judged, error) {
		r, err := harness.Judge(dir, harness.JudgeOptions{})
		if err != nil {
			return judged{}, err
		}
		return judged{*r}, nil
	}, And(matchers...))
}

// recordsOn waits until the record has grown by that much from now.
func (i *invocation) recordsOn(more time.Duration) {
	GinkgoHelper()
	now := i.until().Run.Seconds
	i.until(HaveField("Run.Seconds", BeNumerically(">", now+more.Seconds())))
}

// untilRows waits for the rows so far to match, and gives them.
func (i *invocation) untilRows(matchers ...OmegaMatcher) []row {
	GinkgoHelper()
	dir := i.dir()
	return await(i, func() ([]row, error) { return readRows(dir) }, And(matchers...))
}

// await reads something of a run until it matches. It gives up early if the run has exited.
func await[T any](run *invocation, read func() (T, error), matcher OmegaMatcher) T {
	GinkgoHelper()
	var value T
	var err error
	Eventually(func() bool {
		exited := run.ExitCode() != -1
		value, err = read()
		matched, _ := matcher.Match(value) // an error in matching is reported below
		return exited || (matched && err == nil) || time.Since(CurrentSpecReport().StartTime) > patience
	}, 2*patience, recordPoll).Should(BeTrue())
	Expect(err).NotTo(HaveOccurred())
	Expect(value).To(matcher, "%v\n%s", run.Command.Args, run.stderrSoFar())
	return value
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

// hasNamespaces remembers a yes, as asking takes a second.
var hasNamespaces bool

func needsNamespaces() {
	GinkgoHelper()
	hasNamespaces = hasNamespaces || strings.Contains(launch(withoutDocker, "doctor").stdout(), "ok PID namespaces")
	if !hasNamespaces {
		lacks("PID namespaces (gpusoak doctor says why)")
	}
}

func hasDocker() bool { return exec.Command("docker", "version").Run() == nil }

func needsDocker() {
	GinkgoHelper()
	if !hasDocker() {
		lacks("a Docker engine and its client (set DOCKER_HOST, or see .ci/run)")
	}
}

func needsRoot(why string) {
	GinkgoHelper()
	if os.Geteuid() != 0 {
		lacks("root, which alone can " + why)
	}
}

var usedAddresses = map[string]bool{}

// freeAddress is a loopback address that nothing listens on, and that no other spec was given.
func freeAddress() string {
	GinkgoHelper()
	for {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		Expect(err).NotTo(HaveOccurred())
		address := listener.Addr().String()
		listener.Close()
		if !usedAddresses[address] {
			usedAddresses[address] = true
			return address
		}
	}
}

// serve starts a web server that ends with the spec or its container, and gives its URL.
func serve(handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	DeferCleanup(server.Close)
	return server.URL
}

// background starts a program that ends with the spec or its container.
func background(command ...string) *gexec.Session {
	GinkgoHelper()
	session, err := gexec.Start(exec.Command(command[0], command[1:]...), nil, nil)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() { session.Kill() })
	return session
}

func pidOf(session *gexec.Session) string { return strconv.Itoa(session.Command.Process.Pid) }
