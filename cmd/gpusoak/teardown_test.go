package main_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
)

// tagged is a run whose processes and scratch files can be told from all others by their TMPDIR.
type tagged struct {
	*invocation
	temp string
}

func taggedRun(args ...string) tagged {
	GinkgoHelper()
	temp := newDir()
	args = append([]string{"run", "--driver", "sim", "--runtime", "process"}, args...)
	return tagged{launch(withEnv("TMPDIR="+temp), args...), temp}
}

// leftovers lists the run's processes and scratch files.
func (t tagged) leftovers() []string {
	found, _ := filepath.Glob(t.temp + "/*")
	environments, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, path := range environments {
		environment, _ := os.ReadFile(path) // the process may have ended
		if bytes.Contains(environment, []byte("TMPDIR="+t.temp+"\x00")) {
			found = append(found, filepath.Dir(path))
		}
	}
	return found
}

var _ = Describe("the end of a run", slow, func() {
	// signalled has workers, and an agent that has left its parent and its session.
	signalled := func(signal syscall.Signal, firstModes ...string) tagged {
		args := slices.Concat([]string{"agent-leak", "--", subject}, firstModes, []string{"daemon", "fork"})
		run := taggedRun(args...)
		run.untilRows(haveWorkers("ready", 2))
		Expect(run.leftovers()).NotTo(BeEmpty())
		run.Signal(signal)
		return run
	}

	DescribeTable("by a signal writes a report that cannot pass, and leaves nothing", func(signal syscall.Signal) {
		run := signalled(signal)
		Expect(run.code()).To(Equal(3))
		r := run.result()
		Expect(r.Complete).To(BeFalse())
		Expect(r.Findings).To(HaveEach(HaveField("Verdict", result.Inconclusive)))
		Expect(run.leftovers()).To(BeEmpty())
	},
		Entry(nil, syscall.SIGINT),
		Entry(nil, syscall.SIGTERM),
	)

	It("by SIGKILL leaves nothing but a record that can be judged, even of an agent that changed user", func() {
		var modes []string
		if os.Geteuid() == 0 {
			modes = []string{"nobody"}
		}
		run := signalled(syscall.SIGKILL, modes...)
		Eventually(run.leftovers, patience, recordPoll).Should(BeEmpty())
		Expect(report(run.dir())).To(haveFinding(result.Inconclusive, "run-valid", "gpusoak was killed"))
	})

	It("leaves nothing after flat-out churn", func() {
		run := taggedRun("churn-storm")
		run.untilRows(haveWorkers("ended", 100))
		r := run.stop()
		Expect(r.failures()).To(BeEmpty())
		Expect(r.finding("run-valid").Summary).To(ContainSubstring("it was interrupted"))
		Expect(run.leftovers()).To(BeEmpty())
	})

	It("is not brought on by a hang-up or a closed pipe", func() {
		piped := launch(func(cmd *exec.Cmd) {
			cmd.Path = "/bin/sh"
			cmd.Args = []string{"sh", "-c", `"$0" watch --duration 3s -- "$1" 2>&1 | true`, gpusoak, subject}
		})
		hungUp := keepWatching("--", subject)
		hungUp.underWay()
		hungUp.Signal(syscall.SIGHUP)
		hungUp.recordsOn(2 * time.Second)
		Expect(piped.result().Complete).To(BeTrue())
	})
})
