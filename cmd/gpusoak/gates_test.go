package main_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// onStored runs a command line in which @NAME stands for a stored run.
func onStored(line string) *invocation {
	GinkgoHelper()
	args := strings.Fields(line)
	for i, arg := range args {
		if name, isRun := strings.CutPrefix(arg, "@"); isRun {
			args[i] = storedRun(name)
		}
	}
	return launch(withoutDocker, args...)
}

var _ = Describe("a gate", func() {
	DescribeTable("gives its exit code and says why", func(line string, code int, why string) {
		gated := onStored(line)
		Expect(gated.code()).To(Equal(code))
		Expect(gated.stdout() + gated.stderr()).To(ContainSubstring(why))
	},
		Entry(nil, "report @watch-fds --only leak:memory", 0, "the verdict is fail, but --only leak:memory decides"),
		Entry(nil, "report @watch-fds --only leak:memory --only leak:fds", 1, "leaks file descriptors"),
		Entry(nil, "report @watch-steady --only leak:gpu_memory --inconclusive pass", 3, "no finding matches"),
		Entry(nil, "report @cut-killed --only agent-alive --inconclusive pass", 3, "did not reach its end"),
		Entry(nil, "fleet @watch-fds @watch-steady --only leak:memory", 0, "the verdict is fail"),
		Entry(nil, "compare @watch-steady @watch-fds --only leak:memory", 0, "no finding that counts got worse"),
		Entry(nil, "watch --only leek -- sleep 1", 2, "leak, agent-alive"),
		Entry(nil, "watch --only leak:ram -- sleep 1", 2, "memory, fds"),
		Entry(nil, "watch --only leak:series -- sleep 1", 2, "--scrape"),
		Entry(nil, "run driver-check --only agent-alive", 2, "does not make that check"),
		Entry(nil, "watch --resume . --only leak", 2, "not a run directory"),

		Entry(nil, "report --bisect @watch-steady", 0, "this commit is good"),
		Entry(nil, "report --bisect @faults-runaway", 1, "this commit is bad"),
		Entry(nil, "report --bisect @docker-oom --only leak", 1, "this commit is bad"),
		Entry(nil, "report --bisect @watch-no-terminal", 125, "did not start"),
		Entry(nil, "report --bisect @watch-no-terminal --only agent-alive", 1, "agent-alive fails"),
		Entry(nil, "report --bisect @watch-wrong-page --only leak", 125, "never answered"),
		Entry(nil, "watch --bisect -- ./missing", 125, "this commit is skipped"),
		Entry(nil, "watch --duraton 1m --bisect -- sleep 1", 128, "the bisection stops"),
		Entry(nil, "watch --bisct -- sleep 1", 128, "unknown flag"),
		Entry(nil, "watch --bisect", 128, "no agent to watch"),
		Entry(nil, "watch --bisect --inconclusive fail -- sleep 1", 128, "cannot go with"),
		Entry(nil, "watch --duraton 1m -- sleep --bisect", 2, "unknown flag"),

		Entry(nil, "compare --fixed @soak-process @soak-healthy", 0, "PASS fixed: 2 shown to be gone"),
		Entry(nil, "compare --fixed @watch-memory @watch-memory", 1, "FAIL not fixed: 1 still there"),
		Entry(nil, "compare --fixed @watch-memory @watch-accepted", 3, "INCONCLUSIVE not shown to be fixed"),
		Entry(nil, "compare --fixed @watch-steady @watch-steady", 3, "no fix to show"),
		Entry(nil, "compare --fixed @watch-threads @watch-fds --only leak:threads", 0, "PASS fixed"),
		Entry(nil, "compare --fixed @watch-memory @watch-steady --inconclusive pass", 2, "never passes"),
	)

	DescribeTable("has a JUnit failure only with exit code 1", func(line string, code int) {
		gated := onStored(line + " --format junit")
		Expect(gated.code()).To(Equal(code))
		Expect(strings.Contains(gated.stdout(), "<failure")).To(Equal(code == 1), gated.stdout())
	},
		Entry(nil, "report @watch-fds --only leak:memory", 0),
		Entry(nil, "report @watch-fds --only leak:fds", 1),
		Entry(nil, "report @watch-wrong-page --only leak:memory --inconclusive fail", 0),
		Entry(nil, "report @watch-steady --only leak:gpu_memory --inconclusive fail", 1),
		Entry(nil, "report @watch-no-terminal --bisect", 125),
		Entry(nil, "fleet @watch-fds @watch-steady --only leak:memory", 0),
		Entry(nil, "compare --fixed @watch-memory @watch-memory", 1),
	)

	It("refuses a fleet where it needs a run", func() {
		fleet := filepath.Join(newDir(), "fleet")
		Expect(invoke("fleet", storedRun("watch-memory"), "--out", fleet).code()).To(Equal(1))
		Expect(invoke("compare", "--fixed", fleet, fleet).stderr()).To(ContainSubstring("is a fleet"))
		Expect(invoke("compare", "--only", "leak", fleet, fleet).code()).To(Equal(2))
		Expect(invoke("report", "--bisect", fleet).code()).To(Equal(128))
	})
})

var _ = Describe("git bisect run", slow, func() {
	It("finds a planted leak past a commit that does not start", func() {
		repository := newDir()
		git := func(args ...string) string {
			cmd := exec.Command("git", args...)
			cmd.Dir = repository
			cmd.Env = append(os.Environ(), "LC_ALL=C", "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
			output, err := cmd.CombinedOutput()
			// With only skipped commits left, git gives an error and lists them.
			if !strings.Contains(string(output), "could be any of") {
				Expect(err).NotTo(HaveOccurred(), "git %v: %s", args, output)
			}
			return strings.TrimSpace(string(output))
		}
		commit := func(script string) string {
			Expect(os.WriteFile(filepath.Join(repository, "agent"), []byte("#!/bin/sh\n"+script), 0o755)).To(Succeed())
			git("add", "agent")
			git("-c", "user.name=spec", "-c", "user.email=spec@example.com", "commit", "--allow-empty", "-m", "change")
			return git("rev-parse", "HEAD")
		}
		healthy := "exec " + subject + " asleep\n"
		leaky := "exec " + subject + " gorge\n"
		git("init")
		good := commit(healthy)
		commit(healthy)
		broken := commit("if then\n")
		commit(healthy)
		planted := commit(leaky)
		git("bisect", "start", commit(leaky), good)

		out := filepath.Join(newDir(), "step")
		output := git("bisect", "run", gpusoak, "watch", "--bisect", "--duration", "4s", "--out", out, "--", "./agent")
		log := git("bisect", "log")
		Expect(log).To(ContainSubstring("git bisect skip " + broken))
		Expect(output).To(ContainSubstring("did not start"))
		Expect(filepath.Join(out+"-2", "result.json")).To(BeARegularFile())
		// A starved machine can leave a run inconclusive. That widens the answer, and never moves it.
		answer := "# first bad commit: [" + planted
		if strings.Count(log, "git bisect skip ") > 1 && !strings.Contains(log, answer) {
			answer = "# possible first bad commit: [" + planted
		}
		Expect(log).To(ContainSubstring(answer), output)
	})
})
