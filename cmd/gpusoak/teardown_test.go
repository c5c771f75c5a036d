package main_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
)

// marked is a run whose processes and scratch files can be told from all others.
type marked struct {
	*invocation
	temp string
}

func markedRun(args ...string) marked {
	GinkgoHelper()
	temp := newDir()
	return marked{launch(withEnv("TMPDIR="+temp), append([]string{"run", "--driver", "sim", "--runtime", "process"}, args...)...), temp}
}

func (m marked) leftovers() (found []string) {
	environs, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, path := range environs {
		if environ, _ := os.ReadFile(path); bytes.Contains(environ, []byte("TMPDIR="+m.temp+"\x00")) {
			found = append(found, filepath.Dir(path))
		}
	}
	files, _ := filepath.Glob(m.temp + "/*")
	return append(found, files...)
}

var _ = Describe("the end of a run", func() {
	interrupt := func(signal syscall.Signal) marked {
		run := markedRun("agent-leak", "--", subject, "daemon", "fork")
		run.underWay()
		Eventually(run.leftovers).Should(ContainElement(Satisfy(func(path string) bool {
			command, _ := os.ReadFile(path + "/cmdline")
			return bytes.Contains(command, []byte("__worker"))
		})))
		run.Signal(signal)
		return run
	}

	DescribeTable("by a signal writes a report that cannot pass, and leaves nothing", func(signal syscall.Signal) {
		run := interrupt(signal)
		Expect(run.code()).To(Equal(3))
		Expect(run.result().Complete).To(BeFalse())
		Expect(run.result().Findings).NotTo(ContainElement(HaveField("Verdict", result.Pass)))
		Expect(run.leftovers()).To(BeEmpty())
	}, Entry(nil, syscall.SIGINT), Entry(nil, syscall.SIGTERM))

	It("by SIGKILL leaves nothing but a record that can be judged", func() {
		run := interrupt(syscall.SIGKILL)
		Eventually(run.leftovers, "30s").Should(BeEmpty())
		report := invoke("report", run.dir())
		Expect(report.code()).To(Equal(3))
		Expect(report.stdout()).To(ContainSubstring("gpusoak was killed"))
		Expect(filepath.Join(run.dir(), "report.html")).To(BeARegularFile())
	})

	It("leaves nothing after flat-out churn", func() {
		run := markedRun("churn-storm", "--duration", "8s")
		Expect(run.code()).To(Equal(0))
		Expect(run.result().Counts.Processes).To(BeNumerically(">", 50))
		Expect(run.leftovers()).To(BeEmpty())
	})

	It("is not brought on by a hang-up or a closed pipe", func() {
		run := launch(func(cmd *exec.Cmd) {
			cmd.Path, cmd.Args = "/bin/sh", []string{"sh", "-c", `"$0" watch --duration 4s -- "$1" 2>&1 | true`, gpusoak, subject}
		})
		hungUp := watch("--duration", "4s", "--", subject)
		hungUp.underWay()
		hungUp.Signal(syscall.SIGHUP)
		Expect(hungUp.result().Complete).To(BeTrue())
		Expect(run.result().Complete).To(BeTrue())
	})
})

var _ = Describe("a user who is not root", func() {
	It("gets PID namespaces through a user namespace", func() {
		if os.Geteuid() != 0 {
			Skip("every other spec already runs without root")
		}
		if !strings.Contains(launch(asNobody, "doctor").stdout(), "ok PID namespaces") {
			Skip("this machine forbids unprivileged user namespaces")
		}
		file := filepath.Join(scratch, "unprivileged.yaml")
		text := fmt.Sprintf("version: 1\nvantages: [inside]\nagents: [{command: [%q]}]\nsample: 100ms\nphases: [{name: load, duration: 5s, workers: [{memory: 64MiB, duty: 40}]}]", subject)
		Expect(os.WriteFile(file, []byte(text), 0o644)).To(Succeed())
		run := launch(asNobody, "run", file, "--driver", "sim:565.77", "--runtime", "namespace")
		Expect(run.result().failures()).To(ConsistOf("pid-namespace"))
	})
})
