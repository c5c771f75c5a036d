package main_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
)

func needsDocker() {
	GinkgoHelper()
	if exec.Command("docker", "version").Run() != nil {
		lacks("a Docker engine and its client (set DOCKER_HOST, or see .ci/run)")
	}
}

// importImage makes an image of the suite's programs, as a user's own would be.
func importImage() string {
	GinkgoHelper()
	files := []string{gpusoak, subject, gpuJob}
	for _, match := range regexp.MustCompile(`\s(/\S+) \(0x`).FindAllStringSubmatch(must(append([]string{"ldd"}, files...)...), -1) {
		files = append(files, match[1])
	}
	archive, image := filepath.Join(newDir(), "root.tar"), strings.ToLower(filepath.Base(scratch))+":own"
	must(append([]string{"tar", "-chf", archive, "--hard-dereference"}, slices.Compact(slices.Sorted(slices.Values(files)))...)...)
	must("docker", "import", archive, image)
	DeferCleanup(func() { must("docker", "rmi", "--force", image) })
	return image
}

func startContainer(name string, args ...string) string {
	GinkgoHelper()
	name = filepath.Base(scratch) + "-" + name
	must(append([]string{"docker", "run", "--detach", "--network", "none", "--name", name}, args...)...)
	DeferCleanup(func() { must("docker", "rm", "--force", name) })
	return name
}

// madeBy lists the containers and images that carry a run's label.
func madeBy(run *invocation) func() []string {
	return func() []string {
		ids := strings.Fields(must("docker", "ps", "--all", "--quiet", "--filter", "label=dev.gpusoak.owner") + "\n" +
			must("docker", "images", "--all", "--quiet", "--filter", "label=dev.gpusoak.owner"))
		var made []string
		for _, id := range ids {
			// One of another run may be gone by now.
			owner, _ := exec.Command("docker", "inspect", "--format", `{{index .Config.Labels "dev.gpusoak.owner"}}`, id).Output()
			if strings.Contains(string(owner), fmt.Sprintf(" %d ", run.Command.Process.Pid)) {
				made = append(made, id)
			}
		}
		return made
	}
}

var _ = Describe("Docker", alone, Ordered, ContinueOnFailure, func() {
	const load = `sample: 100ms
phases: [{name: churn, duration: 10s, churn: {rate: 4/s, lifetime: 500ms}}]
checks: [leak, agent-alive]
`
	runs := map[string]*invocation{}
	var image string

	BeforeAll(func() {
		needsDocker()
		image = importImage()
		for _, namespace := range []string{"host", "workers", "own"} {
			runs[namespace] = simulate(scenario(load+`agents:
  - {image: %q, command: [%q, sim-agent, --warmup, 1s, --leak, fds=1/process], pid_namespace: %s, network: none, cap_add: [SYS_PTRACE], user: "1000", mounts: ["%s:/data:ro"]}`,
				image, gpusoak, namespace, newDir()), "--runtime", "docker")
		}
		runs["each"] = simulate(scenario("phases: [{name: churn, duration: 6s, churn: {rate: max, parallel: 2, lifetime: 100ms, containers: each}}]"), "--runtime", "docker")
		runs["job"] = simulate("idle-holders", "--grace", "2s", "--image", image, "--", gpuJob, "pool")
		runs["image"] = watch("--image", image, "--", subject, "memory")
		runs["limited"] = watch("--container", startContainer("limited", "--memory", "200m", image, subject, "fork", "memory"))
		runs["matched"] = watch("--container", startContainer("matched", image, subject, "fds"), "--match", "subject fds")
		runs["oom"] = watch("--container", startContainer("oom", "--memory", "200m", "--memory-swap", "200m", "--restart", "always", image, subject, "gorge"))
	})

	It("runs an agent's own image where it sees the workers", func() {
		for _, namespace := range []string{"host", "workers"} {
			Expect(runs[namespace].result().failures()).To(ContainElement("leak fds"), namespace)
		}
	})

	It("does not pass an agent whose PID namespace hides the workers", func() {
		Expect(runs["own"].code()).To(Equal(3))
		Expect(runs["own"].result().finding("leak memory").Verdict).To(Equal(result.Inconclusive))
		Expect(runs["own"].result().finding("run-valid").Summary).To(ContainSubstring("PID namespace of its own"))
	})

	It("churns a container for each process", func() {
		Expect(runs["each"].code()).To(Equal(0))
		Expect(runs["each"].result().Counts.Processes).To(BeNumerically(">=", 2))
	})

	It("names the container of an idle holder", func() {
		Expect(runs["job"].result().Driver.Holders).To(ConsistOf(And(HaveField("Container", HaveLen(12)), HaveField("FromJob", true))))
	})

	It("watches an image with no GPU, a container, and a process in one", func() {
		Expect(runs["image"].result().failures()).To(ConsistOf("leak memory"))
		Expect(runs["limited"].result().finding("leak memory").Limit).To(And(HaveField("Bytes", float64(200<<20)), HaveField("From", "cgroup")))
		Expect(runs["matched"].result().failures()).To(ConsistOf("leak fds"))
		Expect(runs["matched"].result().Agents).To(HaveLen(1))
	})

	It("follows a container through an OOM kill and a restart", func() {
		r := runs["oom"].result()
		Expect(r.finding("agent-alive")).To(And(HaveField("Verdict", result.Fail), HaveField("Summary", ContainSubstring("OOM-killed"))))
		Expect(r.Agents[0].Restarts).To(BeNumerically(">=", 1))
	})

	It("leaves no container or image of a run that ended", func() {
		for name, run := range runs {
			run.code()
			Expect(madeBy(run)()).To(BeEmpty(), name)
		}
	})

	It("says clearly what is missing", func() {
		Expect(watch("--image", "no-such-image:1").stderr()).To(ContainSubstring("no-such-image:1 is not on this node"))
		Expect(watch("--container", "no-such-container").stderr()).To(ContainSubstring("no such container"))
		dead := launch(withEnv("DOCKER_HOST=unix://"+newDir()+"/dead.sock"), "run", "driver-check", "--driver", "sim", "--runtime", "docker")
		Expect(dead.code()).To(Equal(2))
		Expect(dead.stderr()).To(MatchRegexp(`no Docker engine answers at .*dead\.sock`))
	})

	It("cleans up after a kill: by itself, or with clean, which spares a live run", func() {
		start := func() *invocation { return driverCheck("docker", healthy, "--duration", "5m") }
		killed, orphaned, live := start(), start(), start()
		for _, run := range []*invocation{killed, orphaned, live} {
			run.underWay()
		}
		janitor := must("pgrep", "--parent", strconv.Itoa(orphaned.Command.Process.Pid), "--full", "__janitor")
		pid, err := strconv.Atoi(janitor)
		Expect(err).NotTo(HaveOccurred())
		Expect(syscall.Kill(pid, syscall.SIGKILL)).To(Succeed())
		Eventually(orphaned.Kill().Exited).Should(BeClosed())
		killed.Kill()
		Eventually(madeBy(killed), "30s").Should(BeEmpty())

		Expect(madeBy(orphaned)()).NotTo(BeEmpty())
		Expect(invoke("clean").stdout()).To(And(ContainSubstring("removed container"), ContainSubstring("removed image"), ContainSubstring("removed directory")))
		Expect(madeBy(orphaned)()).To(BeEmpty())
		Expect(madeBy(live)()).NotTo(BeEmpty())
		Expect(must("docker", "ps", "--quiet", "--filter", "name="+filepath.Base(scratch)+"-matched")).NotTo(BeEmpty())

		live.Signal(os.Interrupt)
		Expect(live.result().Events).To(BeEmpty())
		Expect(madeBy(live)()).To(BeEmpty())
	})
})
