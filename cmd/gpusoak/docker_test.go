package main_test

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
)

// importImage makes an image of the suite's programs, which stands for a user's own.
func importImage(more ...string) string {
	GinkgoHelper()
	files := append([]string{gpusoak, subject, gpuJob}, more...)
	libraries := must(append([]string{"ldd"}, files...)...)
	for _, match := range regexp.MustCompile(`\s(/\S+) \(0x`).FindAllStringSubmatch(libraries, -1) {
		files = append(files, match[1])
	}
	slices.Sort(files)
	archive := filepath.Join(newDir(), "root.tar")
	must(append([]string{"tar", "-chf", archive, "--hard-dereference"}, slices.Compact(files)...)...)

	image := strings.ToLower(filepath.Base(scratch)) + ":own"
	must("docker", "import", archive, image)
	DeferCleanup(func() { must("docker", "rmi", "--force", image) })
	return image
}

// startContainer gives the container's whole name.
func startContainer(name string, args ...string) string {
	GinkgoHelper()
	name = filepath.Base(scratch) + "-" + name
	must(append([]string{"docker", "run", "--detach", "--network", "none", "--name", name}, args...)...)
	DeferCleanup(func() { must("docker", "rm", "--force", name) })
	return name
}

// inDocker lists the containers and images that carry the run's label.
func (i *invocation) inDocker() []string {
	const label = "dev.gpusoak.owner"
	containers := must("docker", "ps", "--all", "--quiet", "--filter", "label="+label)
	images := must("docker", "images", "--all", "--quiet", "--filter", "label="+label)
	var made []string
	for id := range strings.FieldsSeq(containers + "\n" + images) {
		// One of another run may be gone by now.
		owner, _ := exec.Command("docker", "inspect", "--format", `{{index .Config.Labels "`+label+`"}}`, id).Output()
		if strings.Contains(string(owner), " "+pidOf(i.Session)+" ") {
			made = append(made, id)
		}
	}
	return made
}

var _ = Describe("Docker", slow, Ordered, ContinueOnFailure, func() {
	var image string

	BeforeAll(func() {
		needsDocker()
		image = importImage()
	})

	stopCleanly := func(runs ...*invocation) {
		GinkgoHelper()
		for _, run := range runs {
			run.Terminate()
		}
		for _, run := range runs {
			run.result()
			Expect(run.inDocker()).To(BeEmpty())
		}
	}

	It("runs an agent's own image in the PID namespace that it asks for", func() {
		inNamespace := func(namespace string) *invocation {
			return simulate(scenario(`sample: 100ms
phases: [{name: churn, duration: 10m, churn: {rate: 4/s, lifetime: 500ms}}]
checks: [leak, agent-alive]
agents:
  - image: %q
    command: [%q, sim-agent, --warmup, 1s, --leak, fds=1/process]
    pid_namespace: %s
    network: none
    cap_add: [SYS_PTRACE]
    user: "1000"
    mounts: ["%s:/data:ro"]`, image, gpusoak, namespace, newDir()), "--runtime", "docker")
		}
		host := inNamespace("host")
		workers := inNamespace("workers")
		own := inNamespace("own")

		// The agent leaks only for the processes that it can see.
		host.until(haveFinding(result.Fail, "leak fds", ""))
		workers.until(haveFinding(result.Fail, "leak fds", ""))
		own.until(haveEvent("agent-blind", "PID namespace of its own"))
		stopCleanly(host, workers, own)
	})

	It("gives containers the driver of a gpusoak sim that it is inside", func() {
		doctor := launch(func(cmd *exec.Cmd) {
			cmd.Args = append([]string{gpusoak, "sim"}, cmd.Args...)
		}, "doctor")
		Expect(doctor.stdout()).To(MatchRegexp(`ok Docker .*GPU through the simulated driver`))
	})

	It("does not advise installing an engine that answers and cannot reach the GPU", func() {
		// Only the loader takes a semicolon for a separator, so the driver passes for one that containers lack.
		const hidden = `LD_LIBRARY_PATH="${LD_LIBRARY_PATH%%:*};" exec "$@"`
		doctor := launch(func(cmd *exec.Cmd) {
			cmd.Args = append([]string{gpusoak, "sim", "sh", "-c", hidden, "sh"}, cmd.Args...)
		}, "doctor")
		Expect(doctor.stdout()).To(MatchRegexp(`lacking Docker .*no container can reach the GPU.*The engine answers`))
		Expect(doctor.stdout()).NotTo(ContainSubstring("Install and start Docker"))
	})

	It("churns a container for each process, and records the container of an idle holder", func() {
		churn := simulate(scenario(`phases:
  - {name: churn, duration: 10m, churn: {rate: max, parallel: 2, lifetime: 100ms, containers: each}}`),
			"--runtime", "docker")
		job := simulate("idle-holders", "--grace", "2s", "--image", image, "--", gpuJob, "pool")

		churn.untilRows(haveWorkers("ready", 4))
		stopCleanly(churn)
		holders := job.result().Driver.Holders
		Expect(holders).To(ConsistOf(And(HaveField("Container", HaveLen(12)), HaveField("FromJob", true))))
		Expect(job.inDocker()).To(BeEmpty())
	})

	It("watches an image, a container, a process in one, and one that is OOM-killed and restarted", func() {
		launched := keepWatching("--image", image, "--", subject, "memory")
		oom := keepWatching("--container", startContainer("oom",
			"--memory", "200m", "--memory-swap", "200m", "--restart", "always", image, subject, "gorge"))
		limited := keepWatching("--container",
			startContainer("limited", "--memory", "200m", image, subject, "fork", "memory"))
		matched := keepWatching("--match", "subject fds",
			"--container", startContainer("matched", image, subject, "fds"))

		launched.until(haveFinding(result.Fail, "leak memory", ""))
		limited.until(haveFinding(result.Fail, "leak memory", "200 MiB cgroup"))
		Expect(matched.until(haveFinding(result.Fail, "leak fds", "")).Agents).To(HaveLen(1))
		oom.until(haveFinding(result.Fail, "agent-alive", "OOM-killed"), haveEvent("agent-restarted", ""))
		stopCleanly(launched, oom, limited, matched)
	})

	It("says clearly what is missing", func() {
		Expect(watch("--image", "no-such-image:1").stderr()).To(ContainSubstring("no-such-image:1 is not on this node"))
		Expect(watch("--container", "no-such-container").stderr()).To(ContainSubstring("no such container"))
		dead := launch(withoutDocker, "run", "driver-check", "--driver", "sim", "--runtime", "docker")
		Expect(dead.code()).To(Equal(2))
		Expect(dead.stderr()).To(MatchRegexp(`no Docker engine answers at .*dead\.sock`))
	})

	It("is cleaned after a kill: by the run's janitor, or by clean, which spares what is in use", func() {
		bystander := startContainer("bystander", image, subject)
		file := scenario(steadyLoad + "vantages: [inside]")
		killed := simulate(file, "--runtime", "docker")
		orphaned := simulate(file, "--runtime", "docker")
		live := simulate(file, "--runtime", "docker")
		for _, run := range []*invocation{killed, orphaned, live} {
			run.untilRows(haveWorkers("ready", 2))
		}

		killed.Kill()
		Eventually(killed.inDocker, patience, time.Second).Should(BeEmpty())

		janitor, err := strconv.Atoi(must("pgrep", "--parent", pidOf(orphaned.Session), "--full", "__janitor"))
		Expect(err).NotTo(HaveOccurred())
		Expect(syscall.Kill(janitor, syscall.SIGKILL)).To(Succeed())
		Eventually(orphaned.Kill().Exited).Should(BeClosed())
		Expect(orphaned.inDocker()).NotTo(BeEmpty())
		Expect(invoke("clean").stdout()).To(And(
			ContainSubstring("removed container"),
			ContainSubstring("removed image"),
			ContainSubstring("removed directory"),
		))
		Expect(orphaned.inDocker()).To(BeEmpty())

		Expect(must("docker", "ps", "--quiet", "--filter", "name="+bystander)).NotTo(BeEmpty())
		Expect(live.inDocker()).NotTo(BeEmpty())
		Expect(live.stop().Events).To(BeEmpty())
		Expect(live.inDocker()).To(BeEmpty())
	})
})
