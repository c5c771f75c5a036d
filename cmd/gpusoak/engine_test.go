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

// slowEngine is a DOCKER_HOST that leads to the specs' engine, and delays the start of each container.
func slowEngine(delay time.Duration) string {
	GinkgoHelper()
	host := must("docker", "context", "inspect", "--format", "{{.Endpoints.docker.Host}}")
	dial := func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("unix", strings.TrimPrefix(host, "unix://"))
	}
	server := &http.Server{ReadHeaderTimeout: patience, Handler: &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme = "http"
			r.Out.URL.Host = "engine"
			if strings.HasSuffix(r.In.URL.Path, "/start") {
				time.Sleep(delay)
			}
		},
		Transport: &http.Transport{DialContext: dial},
		ErrorLog:  log.New(GinkgoWriter, "", 0),
	}}
	socket := filepath.Join(newDir(), "socket")
	listener, err := net.Listen("unix", socket)
	Expect(err).NotTo(HaveOccurred())
	go func() { _ = server.Serve(listener) }() // it ends when it is closed
	DeferCleanup(server.Close)
	return "unix://" + socket
}

// startEngine starts a Docker engine that keeps all of its state in dir, and waits until it answers at DOCKER_HOST.
func startEngine(dockerd, dir string) *gexec.Session {
	GinkgoHelper()
	engine, err := gexec.Start(exec.Command(dockerd,
		"--host", os.Getenv("DOCKER_HOST"),
		"--pidfile", dir+"/pid", "--data-root", dir+"/data", "--exec-root", dir+"/exec",
		"--bridge=none", "--iptables=false", "--ip-forward=false", "--ip-masq=false",
	), nil, GinkgoWriter)
	Expect(err).NotTo(HaveOccurred())
	Eventually(hasDocker, patience, "250ms").Should(BeTrue())
	return engine
}

var _ = Describe("a Docker engine", slow, Ordered, ContinueOnFailure, func() {
	var delayed *invocation

	BeforeAll(func() {
		needsDocker()
		// The phase is shorter than the delay, so it has workers only if their containers were started before it.
		file := scenario(`vantages: [inside, neighbour]
phases:
  - {name: load, duration: 3500ms, workers: [{memory: 64MiB}, {memory: 256MiB}, {memory: 512MiB, container: second}]}
checks: [pid-listed]`)
		host := slowEngine(4 * time.Second)
		delayed = launch(withEnv("DOCKER_HOST="+host), "run", file, "--driver", "sim", "--runtime", "docker")
	})

	It("that restarts is recorded as the cause, is used again, and is left clean", func() {
		needsRoot("start an engine")
		dockerd, err := exec.LookPath("dockerd")
		if err != nil {
			lacks("dockerd on the PATH, to start an engine that may be restarted")
		}
		dir := newDir()
		GinkgoT().Setenv("DOCKER_HOST", "unix://"+filepath.Join(dir, "socket"))
		engine := startEngine(dockerd, dir)
		DeferCleanup(func() { engine.Terminate().Wait(patience) })

		image := importImage()
		container := startContainer("always", "--restart", "always", "--init", image, subject)
		attached := keepWatching("--container", container)
		run := simulate(scenario(`sample: 250ms
vantages: [inside]
agents: [{name: boxed, image: %q, command: [%q], network: none}, {name: outside, command: [%[2]q]}]
repeat: 200
rest: 500ms
phases: [{name: load, duration: 1500ms, workers: [{memory: 64MiB}]}]`, image, subject), "--runtime", "docker")
		attached.underWay()
		run.untilRows(haveWorkers("ready", 1))

		engine.Terminate().Wait(patience)
		lost := haveEvent("agent-lost", "Docker engine went down")
		attached.until(lost)
		before := run.until(lost).Counts.Processes
		engine = startEngine(dockerd, dir)

		attached.until(haveEvent("agent-restarted", ""))
		run.until(HaveField("Counts.Processes", BeNumerically(">", before)))
		Expect(attached.stop().Verdict).To(Equal(result.Inconclusive))
		Expect(run.stop().Verdict).To(Equal(result.Inconclusive))
		Expect(run.inDocker()).To(BeEmpty())
	})

	It("that is slow to start containers takes no time from a phase", func() {
		Expect(delayed.code()).To(Equal(0))
		Expect(delayed.result().Phases).To(ConsistOf(HaveField("Processes", 3)))
		Expect(delayed.inDocker()).To(BeEmpty())
	})
})
