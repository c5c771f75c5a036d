package main_test

import (
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
)

var _ = Describe("a watch with an action", slow, Ordered, ContinueOnFailure, func() {
	const cost = 512 << 10
	const secret, bodySecret = "hunter2hunter2", "sw0rdfish99"
	runs := map[string]*invocation{}
	var events string

	start := func(name string, args ...string) {
		runs[name] = watch(append([]string{"--duration", "16s", "--action-rate", "10/s"}, args...)...)
	}
	// leaking gives the command of a program that keeps the cost for each event from a source.
	leaking := func(source string) []string { return []string{"--", events, source, strconv.Itoa(cost)} }
	request := func(name string, bytes int) {
		address := freeAddress()
		_, port, _ := net.SplitHostPort(address)
		start(name, "--request", "http://"+address+"/work", "--request-header", "Authorization: Bearer "+secret,
			"--request-body", `{"api_key": "`+bodySecret+`"}`,
			"--", "sh", "-c", `sleep 1; exec "$@"`, "sh", events, port, strconv.Itoa(bytes))
	}

	BeforeAll(func() {
		events = filepath.Join(newDir(), "events")
		must("cc", "-static", "-o", events, "testdata/events.c")
		request("request", cost)
		request("healthy", 0)
		start("failing", "--duration", "10s", "--request", serve(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusMethodNotAllowed)
		}), "--", events, "deaf", "0")
		start("elsewhere", "--request", serve(func(http.ResponseWriter, *http.Request) {}), "--", events, "deaf", "0")
		start("signal", "--signal", "HUP", "--",
			"bash", "-c", `trap true EXIT; "$0" signal "$1"`, events, strconv.Itoa(cost))
		start("sigwait", append([]string{"--signal", "HUP"}, leaking("sigwait")...)...)
		start("command", append([]string{"--action", "kill -HUP $GPUSOAK_PID"}, leaking("signal")...)...)
		start("keys", append([]string{"--tty", "--keys", "r"}, leaking("keys")...)...)
		start("resize", append([]string{"--tty", "--resize", "--stop-signal", "INT"}, leaking("resize")...)...)
		if !hasDocker() {
			return
		}
		archive := filepath.Join(newDir(), "root.tar")
		must("tar", "-chf", archive, events)
		image := must("docker", "import", archive)
		DeferCleanup(func() { must("docker", "rmi", "--force", image) })
		inImage := func(source string, args ...string) {
			args = slices.Concat(args, []string{"--image", image, "--tty", "--stop-signal", "INT"}, leaking(source))
			start(source+" in an image", args...)
		}
		inImage("signal", "--signal", "HUP")
		inImage("keys", "--keys", "r")
		inImage("resize", "--resize")
	})

	names := func(name, trigger string) {
		GinkgoHelper()
		f := runs[name].result().finding("leak memory")
		Expect(f.Trigger).To(HaveField("Name", trigger), f.Summary)
		Expect(f.Trigger.PerEvent.Value).To(BeNumerically("~", cost, cost/4))
		Expect(runs[name].stdout()).To(ContainSubstring("Growth by phase"))
	}
	logOf := func(name string) ([]byte, error) {
		runs[name].code()
		return os.ReadFile(filepath.Join(runs[name].dir(), "logs", "events.log"))
	}

	DescribeTable("names it, with its cost", names,
		Entry("for a server that is slow to start", "request", "request"),
		Entry("for a program behind a shell", "signal", "signal"),
		Entry(nil, "sigwait", "signal"),
		Entry(nil, "command", "action"),
		Entry(nil, "keys", "keys"),
		Entry(nil, "resize", "resize"),
	)

	It("reaches a program in a container, and stops that with the chosen signal", func() {
		needsDocker()
		for _, source := range []string{"signal", "keys", "resize"} {
			names(source+" in an image", source)
		}
		Expect(logOf("resize in an image")).To(ContainSubstring("exited in order"))
	})

	It("stops a program with the chosen signal, and else with SIGTERM", func() {
		Expect(logOf("resize")).To(ContainSubstring("exited in order"))
		Expect(logOf("keys")).NotTo(ContainSubstring("exited in order"))
	})

	It("passes a healthy server, and keeps its credential out of the run's files", func() {
		Expect(runs["healthy"].code()).To(BeZero())
		files, _ := filepath.Glob(filepath.Join(runs["healthy"].dir(), "*.*"))
		Expect(files).To(ContainElement(HaveSuffix("scenario.yaml")))
		for _, file := range files {
			Expect(os.ReadFile(file)).NotTo(Or(ContainSubstring(secret), ContainSubstring(bodySecret)), file)
		}
	})

	It("is inconclusive when another server answers", func() {
		Expect(runs["elsewhere"].result()).To(haveFinding(result.Inconclusive, "run-valid", "no agent listens on port"))
		Expect(runs["healthy"].result()).NotTo(haveEvent("answered-elsewhere", ""))
	})

	It("is inconclusive when the requests fail", func() {
		Expect(runs["failing"].code()).To(Equal(3))
		Expect(runs["failing"].result()).To(haveFinding(result.Inconclusive, "run-valid", "HTTP status 405"))
	})
})
