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

// isolated runs a script in PID and mount namespaces of its own, with $0 for gpusoak and $1 for the subject.
func isolated(script string) *invocation {
	GinkgoHelper()
	return launch(func(cmd *exec.Cmd) {
		cmd.Path = must("which", "unshare")
		cmd.Args = []string{"unshare", "--pid", "--fork", "--kill-child", "--mount-proc"}
		if os.Geteuid() != 0 {
			cmd.Args = append(cmd.Args, "--map-root-user")
		}
		cmd.Args = append(cmd.Args, "sh", "-c", script, gpusoak, subject)
	})
}

// endlessPage answers well three times. After that it never finishes an answer, and writes more at each pause.
func endlessPage(more string, pause time.Duration) string {
	var requests atomic.Int32
	return serve(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "up 1\n")
		if requests.Add(1) <= 3 {
			return
		}
		for r.Context().Err() == nil {
			_, _ = io.WriteString(w, more)
			_ = http.NewResponseController(w).Flush()
			time.Sleep(pause)
		}
	})
}

var _ = Describe("a watch with a bad metrics page, or on a bad machine,", slow, Ordered, ContinueOnFailure, func() {
	runs := map[string]*invocation{}

	BeforeAll(func() {
		needsNamespaces()
		for name, page := range map[string]string{
			"hung":     serve(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }),
			"dripping": endlessPage("# more\n", 200*time.Millisecond),
			"endless":  endlessPage(strings.Repeat("# more\n", 50_000), 10*time.Millisecond),
			"dropping": serve(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }),
		} {
			runs[name] = watch("--scrape", page, "--scrape-timeout", "5s", "--", subject)
		}

		// A run of five minutes prints a line of progress every five seconds.
		runs["reused PID"] = isolated(`"$1" & agent=$!
"$0" watch --duration 5m --sample 500ms --pid $agent 2>progress & watcher=$!
until grep -qs left progress; do sleep 0.1; done
kill $agent; wait $agent
until echo $((agent - 1)) >/proc/sys/kernel/ns_last_pid || exit 2; "$1" fds & [ $! = $agent ]; do kill $!; done
lines=$(grep -c left progress)
until [ "$(grep -c left progress)" -ge $((lines + 2)) ]; do sleep 0.1; done
kill $watcher; wait $watcher`)
		runs["full disk"] = isolated(`mkdir disk && mount -t tmpfs -o size=8m none disk || exit
"$0" watch --duration 5m --sample 20ms --out disk/run -- "$1" fds 2>progress & watcher=$!
until "$0" report disk/run 2>&1 | grep -q "leaks file descriptors:"; do sleep 1; done
cat /dev/zero >disk/filler 2>/dev/null
wait $watcher; code=$?
cp -r disk/run kept; cat progress >&2; exit $code`)
	})

	DescribeTable("records the failed scrapes, and goes on sampling to its end", func(page string) {
		r := runs[page].result()
		Expect(r.Complete).To(BeTrue())
		runs[page].untilRows(ContainElement(HaveField("Scrape.Error", Not(BeEmpty()))))
		// A sampler that waited for each scrape to time out would have taken about five.
		Expect(r.finding("leak memory").Samples).To(BeNumerically(">", 25))
	},
		Entry(nil, "hung"),
		Entry(nil, "dripping"),
		Entry(nil, "endless"),
		Entry(nil, "dropping"),
	)

	It("does not take a process that reuses the agent's PID for the agent", func() {
		r := runs["reused PID"].result()
		Expect(r.failedChecks()).To(ConsistOf("agent-alive"))
		Expect(r.Agents).To(ConsistOf(HaveField("Restarts", 0)))
	})

	It("stops at a full disk, with an undamaged record and the report of what it had", func() {
		full := runs["full disk"]
		Expect(full.code()).To(Equal(2))
		Expect(full.stderr()).To(ContainSubstring("no space left on device"))
		kept := filepath.Join(full.home, "kept")
		Expect(filepath.Join(kept, "report.html")).To(BeARegularFile())
		r := report(kept)
		Expect(r).To(haveFinding(result.Fail, "leak fds", ""))
		Expect(r).To(haveFinding(result.Inconclusive, "run-valid", "the record could not be written"))
		Expect(r).NotTo(haveEvent("damage", ""))
	})
})

var _ = Describe("a watch of an unruly agent", slow, Ordered, ContinueOnFailure, func() {
	runs := map[string]*invocation{}

	BeforeAll(func() {
		runs["brood"] = keepWatching("--", subject, "brood", "fork", "fds")
		runs["flood"] = keepWatching("--", subject, "flood")
		runs["runaway"] = keepWatching("--limit", "64Mi", "--enforce-limit", "--", subject, "fork", "gorge")
		if os.Geteuid() == 0 {
			runs["changes user"] = keepWatching("--", subject, "nobody", "fork", "memory")
			// The reads that need root are those of the close looks, which begin a quarter of the way into a run.
			runs["another user's"] = launch(asNobody,
				"watch", "--duration", "16s", "--sample", "100ms", "--pid", pidOf(background(subject, "memory")))
		}
	})

	It("samples hundreds of children, and finds the one that leaks", func() {
		allChildren := And(HaveField("Metric", result.Children), HaveField("Level", 301.0))
		runs["brood"].until(
			haveFinding(result.Fail, "leak fds", ""),
			HaveField("Findings", ContainElement(allChildren)),
		)
		runs["brood"].stop()
	})

	It("caps the log of one that floods it", func() {
		const mostKept = 8<<20 + 100<<10
		run := runs["flood"]
		pid := regexp.MustCompile(`"text":"is PID (\d+)"`)
		record := await(run, func() ([]byte, error) {
			return os.ReadFile(filepath.Join(run.dir(), "rows-000001.jsonl"))
		}, MatchRegexp(pid.String()))
		written := func() (int, error) {
			counters, err := os.ReadFile(fmt.Sprintf("/proc/%s/io", pid.FindSubmatch(record)[1]))
			if err != nil {
				return 0, err
			}
			return strconv.Atoi(string(regexp.MustCompile(`wchar: (\d+)`).FindSubmatch(counters)[1]))
		}
		await(run, written, BeNumerically(">", 2*mostKept))
		run.stop()
		kept, _, _ := strings.Cut(must("du", "-sb", filepath.Join(run.dir(), "logs")), "\t")
		Expect(strconv.Atoi(kept)).To(And(BeNumerically(">", mostKept/3), BeNumerically("<", mostKept)))
	})

	It("stops one that outgrows an enforced limit", func() {
		Expect(runs["runaway"].result()).To(haveFinding(result.Fail, "agent-alive", "over its limit of 64 MiB"))
	})

	It("samples one that changes user", func() {
		needsRoot("change user")
		runs["changes user"].until(haveFinding(result.Fail, "leak memory", ""))
	})

	It("samples another user's without root, and records what it could not read", func() {
		needsRoot("act as another user")
		runs["another user's"].until(
			haveFinding(result.Fail, "leak memory", ""),
			haveEvent("read-failed", "permission denied"),
		)
	})
})

var _ = It("gives a user who is not root PID namespaces, through a user namespace", slow, func() {
	if os.Geteuid() != 0 {
		Skip("every other spec already runs without root")
	}
	doctor := launch(func(cmd *exec.Cmd) {
		asNobody(cmd)
		withoutDocker(cmd)
	}, "doctor")
	if !strings.Contains(doctor.stdout(), "ok PID namespaces") {
		Skip("this machine forbids unprivileged user namespaces")
	}
	// Only root can enter the directory that scenario would make.
	file := filepath.Join(scratch, "unprivileged.yaml")
	Expect(os.WriteFile(file, []byte("version: 1\nvantages: [inside]\n"+steadyLoad), 0o644)).To(Succeed())
	run := launch(asNobody, "run", file, "--driver", "sim:565.77", "--runtime", "namespace", "--", subject)
	run.until(haveFinding(result.Fail, "pid-namespace", ""))
})
