package main_test

import (
	"context"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/gpusoak/gpusoak/harness/result"
)

// slowEngine is a DOCKER_HOST for the specs' engine at which each container takes longer to start.
func slowEngine(delay time.Duration) string {
	GinkgoHelper()
	engine := strings.TrimPrefix(must("docker", "context", "inspect", "--format", "{{.Endpoints.docker.Host}}"), "unix://")
	server := &http.Server{ReadHeaderTimeout: patience, Handler: &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			if r.Out.URL.Scheme, r.Out.URL.Host = "http", "engine"; strings.HasSuffix(r.In.URL.Path, "/start") {
				time.Sleep(delay)
			}
		},
		Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", engine) }},
		ErrorLog:  log.New(GinkgoWriter, "", 0),
	}}
	socket := filepath.Join(newDir(), "socket")
	listener, err := net.Listen("unix", socket)
	Expect(err).NotTo(HaveOccurred())
	go func() { _ = server.Serve(listener) }() // it ends when it is closed
	DeferCleanup(server.Close)
	return "unix://" + socket
}

var _ = Describe("a Docker engine that is slow", func() {
	It("takes no time from a phase", func() {
		needsDocker()
		run := launch(withEnv("DOCKER_HOST="+slowEngine(4*time.Second)), "run", scenario(`vantages: [inside, neighbour]
phases: [{name: load, duration: 4s, workers: [{memory: 64MiB}, {memory: 256MiB}, {memory: 512MiB, container: second}]}]
checks: [pid-listed, process-memory]`), "--driver", "sim", "--runtime", "docker")
		Expect(run.code()).To(Equal(0))
		Expect(madeBy(run)()).To(BeEmpty())
	})
})

var _ = Describe("a Docker engine that restarts", func() {
	It("costs a run its pass, blames no agent or driver, and is left clean", func() {
		needsRoot("start an engine")
		dockerd, err := exec.LookPath("dockerd")
		if err != nil {
			lacks("dockerd on the PATH, to start an engine that may be restarted")
		}
		dir := newDir()
		GinkgoT().Setenv("DOCKER_HOST", "unix://"+filepath.Join(dir, "socket"))
		var engine *gexec.Session
		start := func() {
			engine, err = gexec.Start(exec.Command(dockerd, "--host", os.Getenv("DOCKER_HOST"), "--pidfile", dir+"/pid", "--data-root", dir+"/data", "--exec-root", dir+"/exec",
				"--bridge=none", "--iptables=false", "--ip-forward=false", "--ip-masq=false"), nil, GinkgoWriter)
			Expect(err).NotTo(HaveOccurred())
			Eventually(func() error { return exec.Command("docker", "version").Run() }, patience, "250ms").Should(Succeed())
		}
		start()
		DeferCleanup(func() { engine.Terminate().Wait(patience) })

		image := importImage()
		attached := watch("--duration", "28s", "--container", startContainer("always", "--restart", "always", "--init", image, subject))
		attached.underWay()
		run := simulate(scenario(`sample: 250ms
vantages: [inside]
agents: [{name: boxed, image: %q, command: [%q], network: none}, {name: outside, command: [%[2]q]}]
repeat: 8
rest: 1s
phases: [{name: load, duration: 2s, workers: [{memory: 64MiB}]}]`, image, subject), "--runtime", "docker")
		Eventually(func() string { return string(run.Err.Contents()) }).Should(MatchRegexp(`\d+ processes`))
		engine.Terminate().Wait(patience)
		start()

		Expect(run.code()).To(Equal(3))
		r := run.result()
		Expect(r.Complete).To(BeTrue())
		Expect(r.Findings).To(ContainElements(
			And(HaveField("Check", "agent-alive"), HaveField("Subject", "boxed"), HaveField("Summary", ContainSubstring("says nothing about it"))),
			And(HaveField("Check", "agent-alive"), HaveField("Subject", "outside"), HaveField("Verdict", result.Pass))))
		Expect(r.Phases).To(ContainElement(And(HaveField("Repeat", 8), HaveField("Processes", 1))), "workers run again once the engine is back")
		Expect(madeBy(run)()).To(BeEmpty())
		Expect(attached.code()).To(Equal(3))
	})
})
