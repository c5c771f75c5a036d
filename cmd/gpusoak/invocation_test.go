package main_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
)

// invocation is a gpusoak process, with a working directory of its own.
type invocation struct {
	*gexec.Session
	home string
}

// invoke starts gpusoak and does not wait for it.
func invoke(args ...string) *invocation {
	GinkgoHelper()
	return launch(func(*exec.Cmd) {}, args...)
}

// launch is invoke with a chance to change the command first. The process is ended
// with the spec, or with the container if it was started in BeforeAll.
func launch(prepare func(*exec.Cmd), args ...string) *invocation {
	GinkgoHelper()
	cmd := exec.Command(gpusoak, args...)
	cmd.Dir = newDir()
	cmd.Env = os.Environ()
	prepare(cmd)
	session, err := gexec.Start(cmd, nil, nil)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() {
		select {
		case <-session.Terminate().Exited:
		case <-time.After(time.Minute):
			session.Kill()
		}
	})
	return &invocation{session, cmd.Dir}
}

func withEnv(entries ...string) func(*exec.Cmd) {
	return func(cmd *exec.Cmd) { cmd.Env = append(cmd.Env, entries...) }
}

// withoutDocker points DOCKER_HOST at a socket that does not exist.
func withoutDocker(cmd *exec.Cmd) {
	cmd.Env = append(cmd.Env, "DOCKER_HOST=unix://"+filepath.Join(cmd.Dir, "dead.sock"))
}

// code waits for the process to exit, as do the other methods that give its output.
func (i *invocation) code() int {
	GinkgoHelper()
	Eventually(i.Exited).Should(BeClosed())
	GinkgoWriter.Printf("%v\n%.4000s\n%.4000s\n", i.Command.Args, i.Err.Contents(), i.Out.Contents())
	return i.ExitCode()
}

// output is standard output as it was written.
func (i *invocation) output() []byte {
	GinkgoHelper()
	i.code()
	return i.Out.Contents()
}

// stdout is standard output on one line, so that a phrase is found even where it was wrapped.
func (i *invocation) stdout() string {
	GinkgoHelper()
	return strings.Join(strings.Fields(string(i.output())), " ")
}

func (i *invocation) stderr() string {
	GinkgoHelper()
	i.code()
	return i.stderrSoFar()
}

// stderrSoFar does not wait for the process to exit.
func (i *invocation) stderrSoFar() string { return string(i.Err.Contents()) }

// printed is the result on standard output.
func (i *invocation) printed() judged {
	GinkgoHelper()
	return decode(i.output())
}
