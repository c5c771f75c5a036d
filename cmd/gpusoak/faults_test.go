package main_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
)

const nobody = 65534

func asNobody(cmd *exec.Cmd) {
	Expect(os.Chown(cmd.Dir, nobody, nobody)).To(Succeed())
	cmd.Env = append(cmd.Env, "HOME="+cmd.Dir, "XDG_CACHE_HOME="+cmd.Dir, "TMPDIR=/tmp")
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
}

func needsRoot(why string) {
	GinkgoHelper()
	if os.Geteuid() != 0 {
		Skip("only root can " + why)
	}
}

// isolated runs a script in PID and mount namespaces of its own, with $0 for gpusoak and $1 for the subject.
func isolated(script string) *invocation {
	GinkgoHelper()
	return launch(func(cmd *exec.Cmd) {
		cmd.Path, cmd.Args = must("which", "unshare"), []string{"unshare", "--pid", "--fork", "--kill-child", "--mount-proc"}
		if os.Geteuid() != 0 {
			cmd.Args = append(cmd.Args, "--map-root-user")
		}
		cmd.Args = append(cmd.Args, "sh", "-c", script, gpusoak, subject)
	})
}

// endlessPage answers well ten times, and after that writes more at each pause for ever.
func endlessPage(more string, pause time.Duration) string {
	var answered atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "up 1\n")
		for endless := answered.Add(1) > 10; endless && r.Context().Err() == nil; time.Sleep(pause) {
			_, _ = io.WriteString(w, more)
			_ = http.NewResponseController(w).Flush()
		}
	}))
	DeferCleanup(server.Close)
	return server.URL
}

var _ = Describe("a run among faults", alone, Ordered, ContinueOnFailure, func() {
	runs := map[string]*invocation{}
	var abandoned marked

	BeforeAll(func() {
		needsNamespaces()
		abandoned = markedRun("churn-storm", "--", subject, "stubborn")
		abandoned.underWay()
		abandoned.Interrupt()
		Eventually(func() string { return string(abandoned.Err.Contents()) }).Should(ContainSubstring("Ctrl-C again"))
		abandoned.Interrupt()

		runs["brood"] = watch("--", subject, "brood")
		runs["leaking brood"] = watch("--", subject, "brood", "fork", "fds")
		runs["flood"] = watch("--", subject, "flood")
		runs["runaway"] = watch("--limit", "64Mi", "--enforce-limit", "--", subject, "fork", "gorge")
		runs["dripping page"] = watch("--duration", "18s", "--scrape", endlessPage("# more\n", 200*time.Millisecond), "--", subject)
		runs["endless page"] = watch("--duration", "18s", "--scrape", endlessPage(strings.Repeat("# more\n", 50_000), 10*time.Millisecond), "--", subject)
		runs["reused PID"] = isolated(`"$1" & agent=$!
"$0" watch --duration 12s --sample 500ms --pid $agent 2>progress & watcher=$!
until grep -q left progress; do sleep 0.1; done
kill $agent; wait $agent
until echo $((agent - 1)) >/proc/sys/kernel/ns_last_pid || exit 2; "$1" fds & [ $! = $agent ]; do kill $!; done
wait $watcher`)
		runs["full disk"] = isolated(`mkdir disk && mount -t tmpfs -o size=8m none disk || exit
"$0" watch --duration 10m --sample 20ms --out disk/run -- "$1" fds 2>progress & watcher=$!
until [ "$(grep -c left progress)" = 2 ]; do sleep 0.1; done
cat /dev/zero >disk/filler 2>/dev/null
wait $watcher; code=$?
cp -r disk/run kept; cat progress >&2; exit $code`)
		if os.Geteuid() == 0 {
			runs["other user's"] = launch(asNobody, "watch", "--duration", "14s", "--pid", strconv.Itoa(background(subject, "memory").Command.Process.Pid))
			runs["changes user"] = watch("--", subject, "nobody", "fork", "memory")
		}
	})

	It("leaves at once at a second Ctrl-C, while its keeper still waits for the agent", func() {
		Expect(abandoned.code()).To(Equal(3))
		Expect(abandoned.leftovers()).NotTo(BeEmpty())
	})

	It("samples hundreds of children, and finds the one that leaks", func() {
		Expect(runs["brood"].code()).To(Equal(0))
		Expect(runs["brood"].result().finding("leak children").Level).To(BeEquivalentTo(300))
		Expect(runs["leaking brood"].result().failures()).To(ContainElement("leak fds"))
	})

	It("caps the log of an agent that floods it", func() {
		Expect(runs["flood"].code()).To(Equal(0))
		kib, _, _ := strings.Cut(must("du", "-sk", filepath.Join(runs["flood"].dir(), "logs")), "\t")
		Expect(strconv.Atoi(kib)).To(BeNumerically("~", 6<<10, 2100))
	})

	It("stops an agent that outgrows an enforced limit, and fails it", func() {
		r := runs["runaway"].result()
		Expect(r.finding("agent-alive")).To(And(HaveField("Verdict", result.Fail), HaveField("Summary", ContainSubstring("over its limit of 64 MiB"))))
		Expect(r.Run.Seconds).To(BeNumerically("<", 12))
	})

	DescribeTable("ends on time with a page that never does, and does not pass it", func(name string) {
		r := runs[name].result()
		Expect(r.Complete).To(BeTrue())
		Expect(r.finding("agent-alive")).To(And(HaveField("Verdict", result.Fail), HaveField("Summary", ContainSubstring("stopped answering"))))
		Expect(r.finding("leak memory").Samples).To(BeNumerically(">", 100))
	}, Entry(nil, "dripping page"), Entry(nil, "endless page"))

	It("does not take a process that reuses the agent's PID for the agent", func() {
		r := runs["reused PID"].result()
		Expect(r.failures()).To(ConsistOf("agent-alive"))
		Expect(r.Agents).To(ConsistOf(HaveField("Restarts", 0)))
	})

	It("stops at a full disk, with a whole record and the report of what it had", func() {
		full := runs["full disk"]
		Expect(full.code()).To(Equal(2))
		Expect(full.stderr()).To(ContainSubstring("no space left on device"))
		kept := filepath.Join(full.home, "kept")
		r := invoke("report", kept, "--format", "json").printed()
		Expect(r.failures()).To(ConsistOf("leak fds"))
		Expect(r.finding("run-valid").Summary).To(ContainSubstring("the record could not be written"))
		Expect(r.Events).NotTo(ContainElement(kindOf("damage")))
		Expect(filepath.Join(kept, "report.html")).To(BeARegularFile())
	})

	It("judges another user's agent without root, and says what it could not read", func() {
		needsRoot("act as another user")
		r := runs["other user's"].result()
		Expect(r.failures()).To(ConsistOf("leak memory"))
		Expect(r.Events).To(ContainElement(And(kindOf("read-failed"), HaveField("Text", ContainSubstring("permission denied")))))
	})

	It("samples and stops an agent that changes user", func() {
		needsRoot("change user")
		Expect(runs["changes user"].result().failures()).To(ConsistOf("leak memory"))
		killed := markedRun("churn-storm", "--", subject, "nobody", "daemon", "fork")
		killed.underWay()
		killed.Kill()
		Eventually(killed.leftovers, "30s").Should(BeEmpty())
	})

	It("has killed an agent that ignores SIGTERM, with gpusoak long gone", func() {
		Eventually(abandoned.leftovers, "30s").Should(BeEmpty())
	})
})
