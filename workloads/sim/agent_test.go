package sim_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	"github.com/gpusoak/gpusoak/workloads/sim"
)

type agent struct {
	*gexec.Session
	url string
}

// agent returns once the agent has tried NVML and been scraped once.
func (n node) agent(args ...string) agent {
	GinkgoHelper()
	args = append(args, "--listen=127.0.0.1:0", "--warmup=0", "--interval=20ms")
	a := agent{Session: launch(n.self("agent", args...))}
	Eventually(a.Session).Should(gbytes.Say("watching|no NVML"))
	a.url = string(regexp.MustCompile(`http://[^/]+`).Find(a.Out.Contents()))
	a.page()
	return a
}

func (a agent) get(path string) string {
	GinkgoHelper()
	response, err := http.Get(a.url + path)
	Expect(err).NotTo(HaveOccurred())
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	Expect(err).NotTo(HaveOccurred())
	return string(body)
}

func (a agent) page() string { return a.get("/metrics") }

func (a agent) leakedSeries() int { return strings.Count(a.page(), "sim_leaked_series{") }

func (a agent) residentKiB() int {
	build, ok := debug.ReadBuildInfo()
	if ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		Skip("the race detector's shadow memory swamps the agent's own")
	}
	return procStatus(a.Session, "RssAnon")
}

func (a agent) threads() int { return procStatus(a.Session, "Threads") }

func (a agent) descriptors() int { return countDescriptors(a.Command.Process.Pid) }

func countDescriptors(pid int) int {
	GinkgoHelper()
	entries, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	Expect(err).NotTo(HaveOccurred())
	return len(entries)
}

// procStatus reads a number from /proc/PID/status.
func procStatus(s *gexec.Session, field string) int {
	GinkgoHelper()
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.Command.Process.Pid))
	Expect(err).NotTo(HaveOccurred())
	value, err := strconv.Atoi(string(regexp.MustCompile(field + `:\s+(\d+)`).FindSubmatch(text)[1]))
	Expect(err).NotTo(HaveOccurred())
	return value
}

var _ = Describe("the running agent", slow, func() {
	It("exports each process for as long as it lives, and stops cleanly", func() {
		n := startDefault()
		a := n.agent()
		pid := n.host().worker(100, 80)
		Eventually(a.page).Should(And(
			ContainSubstring(`sim_process_gpu_memory_bytes{pid="%d",gpu="0"} %d`, pid, 618*mib),
			MatchRegexp(`sim_process_gpu_utilization_percent{pid="%d",gpu="0"} [1-9]`, pid),
			MatchRegexp(`\ngo_memstats_heap_inuse_bytes \d+\n`)))
		kill(pid)
		Eventually(a.page).ShouldNot(ContainSubstring("pid="))
		Eventually(a.Terminate()).Should(gexec.Exit(0))
	})

	It("holds memory while the GPU is busy, and is otherwise flat", func() {
		n := startDefault()
		a := n.agent()
		pid := n.host().worker(0, 0, "long-kernel")
		Eventually(a.page).Should(MatchRegexp(`utilization_percent{.*} [1-9]`))
		busy := a.residentKiB()
		kill(pid)
		Eventually(a.residentKiB).Should(BeNumerically("<", busy-1500))

		threads := a.threads()
		var sizes []int
		for range 40 {
			a.page()
			sizes = append(sizes, a.residentKiB())
			time.Sleep(50 * time.Millisecond)
		}
		Expect(slices.Max(sizes) - slices.Min(sizes)).To(BeNumerically("<", 700))
		Expect(a.threads()).To(Equal(threads))
	})

	DescribeTable("leaks for each scrape", func(leak string, measure func(agent) int, want, tolerance int) {
		a := startDefault().agent("--leak", leak+"/scrape")
		before := measure(a)
		for range 20 {
			a.page()
		}
		Expect(measure(a) - before).To(BeNumerically("~", want, tolerance))
	},
		Entry("memory", "memory=512KiB", agent.residentKiB, 20*512, 700),
		Entry("heap", "heap=0.5MiB", agent.residentKiB, 20*512, 1500),
		Entry("fds", "fds=0.5", agent.descriptors, 10, 1),
		Entry("threads", "threads=1", agent.threads, 20, 0),
		Entry("series, the measuring scrape included", "series=2", agent.leakedSeries, 42, 0),
	)

	It("names its heap leak in the heap profile", func() {
		a := startDefault().agent("--leak=heap=16MiB/scrape")
		Expect(a.get("/debug/pprof/heap?debug=1&gc=1")).To(ContainSubstring("leakOnHeap"))
	})

	It("leaks once for each new process, and by the busy second only under load", func() {
		n := startDefault()
		perProcess := n.agent("--leak=series=3/process")
		perLoad := n.agent("--leak=series=20/busy-second")
		host := n.host()
		host.worker(0, 0)
		host.worker(0, 0)
		Eventually(perProcess.leakedSeries).Should(Equal(6))
		Consistently(perLoad.leakedSeries, 300*time.Millisecond).Should(BeZero())

		host.worker(0, 50)
		Eventually(perLoad.leakedSeries).Should(BeNumerically(">=", 5))
		Eventually(perProcess.leakedSeries).Should(Equal(9))
	})

	It("says when it has no NVML, and still leaks by the second", func() {
		n := startDefault()
		Expect(n.Close()).To(Succeed())
		a := n.agent("--leak=series=20/second")
		Expect(a.Out.Contents()).To(ContainSubstring("no NVML"))
		Eventually(a.leakedSeries).Should(BeNumerically(">=", 5))
	})

	It("logs memory truly or as a running sum", func() {
		n := startDefault()
		host := n.host()
		first := host.worker(100, 0)
		second := host.worker(200, 0)
		truthful := n.agent("--log-memory", "true")
		summing := n.agent("--log-memory", "summed")
		Eventually(truthful.Session).Should(gbytes.Say("pid=%d used_mib=618\npid=%d used_mib=718\n", first, second))
		Eventually(summing.Session).Should(gbytes.Say("pid=%d used_mib=618\npid=%d used_mib=1336\n", first, second))
	})
})

var _ = Describe("the agent's command line", func() {
	It("prints its usage", func(ctx context.Context) {
		var out bytes.Buffer
		Expect(sim.Agent(ctx, []string{"--help"}, &out)).To(Succeed())
		Expect(out.String()).To(And(ContainSubstring("--leak WHAT=AMOUNT/TRIGGER"), ContainSubstring("Examples:")))
	})

	DescribeTable("rejects", func(ctx context.Context, arg, message string) {
		Expect(sim.Agent(ctx, []string{arg}, io.Discard)).To(MatchError(ContainSubstring(message)))
	},
		Entry(nil, "--leak=memory", "WHAT=AMOUNT/TRIGGER"),
		Entry(nil, "--leak=oil=1/second", "memory, heap, fds, threads or series"),
		Entry(nil, "--leak=fds=1/week", "second, busy-second, process or scrape"),
		Entry(nil, "--leak=fds=NaN/second", "bad count"),
		Entry(nil, "--leak=heap=-1MiB/second", "bad size"),
		Entry(nil, "--cache=3cups", "bad size"),
		Entry(nil, "--interval=0", "positive"),
		Entry(nil, "--log-memory=loud", "true or summed"),
		Entry(nil, "--colour", "unknown flag"),
		Entry(nil, "stray", "unexpected argument"),
	)
})
