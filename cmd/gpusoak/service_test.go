package main_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/gpusoak/gpusoak/harness/result"
)

// cgroup is the directory of a real control group that a spec has made below the suite's own.
type cgroup string

// newCgroup makes one of that version. Under version 1 it has the memory controller.
func newCgroup(version int) cgroup {
	GinkgoHelper()
	needsRoot("make cgroups")
	own, err := os.ReadFile("/proc/self/cgroup")
	Expect(err).NotTo(HaveOccurred())
	line, mounts := `(?m):memory:(.*)$`, []string{"/sys/fs/cgroup/memory"}
	if version == 2 {
		line, mounts = `(?m)^0::(.*)$`, []string{"/sys/fs/cgroup/unified", "/sys/fs/cgroup"}
	}
	path := regexp.MustCompile(line).FindStringSubmatch(string(own))
	for _, mount := range mounts {
		if _, err := os.Stat(mount + "/cgroup.procs"); err != nil || path == nil {
			continue
		}
		if dir, err := os.MkdirTemp(mount+path[1], "gpusoak-spec-"); err == nil {
			DeferCleanup(cgroup(dir).remove)
			return cgroup(dir)
		}
	}
	lacks(fmt.Sprintf("a writable hierarchy of cgroup v%d", version))
	return ""
}

func (c cgroup) pids() []string {
	listed, _ := os.ReadFile(string(c) + "/cgroup.procs") // one that is gone has none
	return strings.Fields(string(listed))
}

// start runs a script in the group, and waits until the group has so many processes.
func (c cgroup) start(script string, processes int) *gexec.Session {
	GinkgoHelper()
	Expect(os.MkdirAll(string(c), 0o755)).To(Succeed())
	session, err := gexec.Start(exec.Command("sh", "-c",
		`echo $$ > "$0/cgroup.procs"; exec >/dev/null 2>&1; `+script, string(c)), nil, nil)
	Expect(err).NotTo(HaveOccurred())
	Eventually(func() (string, error) {
		return os.Readlink("/proc/" + pidOf(session) + "/exe")
	}).Should(Equal(subject))
	Eventually(c.pids).Should(HaveLen(processes))
	return session
}

// remove kills what the spec started in the group.
func (c cgroup) remove() {
	Eventually(func() error {
		for _, word := range c.pids() {
			pid, _ := strconv.Atoi(word)
			_ = syscall.Kill(pid, syscall.SIGKILL) // it may have ended
		}
		return os.Remove(string(c))
	}).Should(Or(Succeed(), MatchError(os.ErrNotExist)))
}

// continued is a watch of a cgroup whose command is given again and again, as by a unit file.
type continued struct {
	home string
	args []string
}

func newContinued(c cgroup, args ...string) continued {
	flags := "watch --duration 8s --sample 100ms --format json --continue --out gpusoak-runs/run --cgroup " + string(c)
	return continued{home: newDir(), args: append(strings.Fields(flags), args...)}
}

func (c continued) start(more ...string) *invocation {
	GinkgoHelper()
	return launch(func(cmd *exec.Cmd) { cmd.Dir = c.home }, append(c.args, more...)...)
}

var _ = Describe("a service", slow, func() {
	idle := func() string { return "exec " + subject + " asleep" }
	restarted := haveEvent("agent-restarted", "")

	// As systemd does, its restart removes the group and makes it again. It is not yet up when gpusoak comes back.
	healthy := func(c cgroup, address string) {
		main := c.start(idle(), 1)
		watch := newContinued(c, "--allow-restarts", "--listen", address)
		run := watch.start()
		run.recordsOn(time.Second)
		Eventually(func() ([]byte, error) {
			page, err := http.Get("http://" + address + "/metrics")
			if err != nil {
				return nil, err
			}
			defer page.Body.Close()
			return io.ReadAll(page.Body)
		}).Should(MatchRegexp(`(?s)agent_memory_bytes\{.*agent_fds\{.*agent_threads\{\S+ 1\n.*agent_cpu_percent\{`))
		main.Terminate().Wait(patience)
		c.remove()
		c.start(idle(), 1)
		run.until(restarted)
		run.Kill().Wait(patience)
		c.remove()

		run = watch.start()
		Eventually(run.stderrSoFar).Should(ContainSubstring("waiting up to"))
		c.start(idle(), 1)
		r := run.printed()
		Expect(r).To(And(HaveField("Complete", true), haveEvent("resumed", "killed"),
			haveFinding(result.Pass, "agent-alive", "restarted 1 time")))
		Expect(r.finding("agent-alive").Notes).To(ContainElement(ContainSubstring("was not running, 1 time")))
		Expect(r.failures()).To(BeEmpty())
		Expect(run.stderr()).To(MatchRegexp(`, fds \d+, threads 1, children 0, mappings \d+`))
	}

	leakingOrphan := func(c cgroup) {
		main := c.start(subject+" daemon memory; "+idle(), 2)
		watch := newContinued(c)
		run := watch.start()
		run.recordsOn(time.Second)
		main.Terminate().Wait(patience)
		c.start(idle(), 2)
		run.until(restarted)
		run.Kill().Wait(patience)

		run = watch.start()
		Expect(run.printed()).To(And(HaveField("Complete", true),
			haveFinding(result.Fail, "leak memory", "daemon memory"),
			haveFinding(result.Fail, "agent-alive", `ended \(PID `+pidOf(main)+`\)`)))
		again := watch.start()
		Expect(again.code()).To(Equal(1))
		Expect(again.printed()).To(Equal(run.printed()))
		other := watch.start("--budget", "1GiB/h")
		Expect(other.code()).To(Equal(2))
		Expect(other.stderr()).To(MatchRegexp(`differ from the run's.*1GiB/h`))
	}

	// The worker is in a group below the one that has the limit.
	overLimit := func(c cgroup) {
		Expect(os.WriteFile(string(c)+"/memory.limit_in_bytes", []byte("16M"), 0o644)).To(Succeed())
		Expect(os.WriteFile(string(c)+"/memory.swappiness", []byte("0"), 0o644)).To(Succeed())
		c.start(idle(), 1)
		run := keepWatching("--cgroup", strings.TrimPrefix(string(c), "/sys/fs/cgroup/memory"))
		run.recordsOn(0)
		inner := cgroup(filepath.Join(string(c), "inner"))
		DeferCleanup(inner.remove)
		inner.start("exec "+subject+" memory memory memory memory memory memory memory memory", 1)
		run.until(haveFinding(result.Fail, "agent-alive", "OOM-killed"))
		Expect(run.stop().finding("agent-limit").Summary).To(ContainSubstring("its cgroup's limit of 16 MiB"))
	}

	It("is followed by its cgroup, of either version, through a restart and a kill of gpusoak", func() {
		cases := map[cgroup]func(cgroup){newCgroup(1): overLimit}
		for version := 1; version <= 2; version++ {
			address := freeAddress()
			cases[newCgroup(version)] = func(c cgroup) { healthy(c, address) }
			cases[newCgroup(version)] = leakingOrphan
		}
		var all sync.WaitGroup
		for c, follow := range cases {
			all.Go(func() {
				defer GinkgoRecover()
				follow(c)
			})
		}
		all.Wait()
	})

	It("can be watched by the example unit, which systemd finds no fault in", func() {
		if _, err := exec.LookPath("systemd-analyze"); err != nil {
			lacks("systemd-analyze")
		}
		const name = "gpusoak-watch@.service"
		unit, err := os.ReadFile("../../docs/examples/" + name)
		Expect(err).NotTo(HaveOccurred())
		installed := strings.Replace(string(unit), "ExecStart=gpusoak ", "ExecStart="+gpusoak+" ", 1)
		Expect(must("systemd-analyze", "verify", writeFile(name, installed))).NotTo(ContainSubstring("gpusoak"))
	})
})
