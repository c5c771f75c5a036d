package main_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
)

// haveNote matches a result in which some finding has a note like that.
func haveNote(pattern string) OmegaMatcher {
	return HaveField("Findings", ContainElement(HaveField("Notes", ContainElement(MatchRegexp(pattern)))))
}

// dirIn makes a directory on the file system of another.
func dirIn(parent string) string {
	GinkgoHelper()
	dir, err := os.MkdirTemp(parent, "gpusoak-specs-")
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(os.RemoveAll, dir)
	return dir + "/"
}

func buildAwkward() string {
	GinkgoHelper()
	awkward := filepath.Join(newDir(), "awkward")
	must("cc", "-static", "-o", awkward, "testdata/awkward.c")
	return awkward
}

var _ = Describe("a program whose RSS misleads", slow, Ordered, ContinueOnFailure, func() {
	runs := map[string]*invocation{}

	BeforeAll(func() {
		needsRoot("to hear of closed files and of forks")
		awkward := buildAwkward()
		start := func(name string, args ...string) {
			runs[name] = watch(append([]string{"--duration", "15s"}, args...)...)
		}
		for _, mode := range []string{
			"memfd", "segments", "dropped_pages", "killed_child", "exec_again", "relay",
			"descriptor_ceiling", "address_ceiling", "shared_cache", "helper",
		} {
			start(mode, "--", awkward, mode)
		}
		for _, mode := range []string{"closed_files", "unmapped_files"} {
			start(mode, "--", awkward, mode, dirIn("/dev/shm"))
		}
		for _, mode := range []string{"log_file", "reopened_log", "mapped_log"} {
			start(mode, "--", awkward, mode, dirIn("/var/tmp")+"log")
		}
		start("large", "--limit", "64MiB", "--", awkward, "large")
		start("peak", "--limit", "64MiB", "--", awkward, "peak")
		start("forks", "--limit", "100Mi", "--enforce-limit", "--", awkward, "forks")
		start("crash", "--", "sh", "-c", `"$0" crash & sleep 100`, awkward)
		start("crash loop", "--", "sh", "-c", `while :; do "$0" crash; done`, awkward)

		escaping := exec.Command("unshare", "--pid", "--fork", "--kill-child", "sh", "-c", `"$0" escape; true`, awkward)
		Expect(escaping.Start()).To(Succeed())
		DeferCleanup(func() {
			Expect(escaping.Process.Signal(syscall.SIGKILL)).To(Succeed())
			_ = escaping.Wait() // it was killed
		})
		var pid []byte
		Eventually(func() (err error) {
			pid, err = exec.Command("pgrep", "--full", "--exact", awkward+" escape", "--oldest").Output()
			return err
		}).Should(Succeed())
		start("escape", "--pid", strings.TrimSpace(string(pid)))
	})

	DescribeTable("fails", func(name, failure, words string) {
		Expect(runs[name].code()).To(Equal(1))
		Expect(runs[name].result()).To(haveFinding(result.Fail, failure, words))
	},
		Entry(nil, "memfd", "leak memory", `memfd:spool \+`),
		Entry(nil, "segments", "leak memory", `System V shared memory \+`),
		Entry(nil, "dropped_pages", "leak memory", `shared anonymous memory \+`),
		Entry(nil, "closed_files", "leak memory", `files in /dev/shm/`),
		Entry(nil, "unmapped_files", "leak memory", `files in /dev/shm/`),
		Entry(nil, "killed_child", "leak memory", `SIGKILL`),
		Entry(nil, "exec_again", "leak memory", `from each start`),
		Entry(nil, "relay", "leak memory", `leaks memory`),
		Entry(nil, "descriptor_ceiling", "agent-limit", `descriptors open, and may have 64`),
		Entry(nil, "address_ceiling", "agent-limit", `address space, and may have 32 MiB`),
		Entry(nil, "large", "agent-limit", `held 100 MiB`),
		Entry(nil, "peak", "agent-limit", `limit of 64 MiB`),
		Entry(nil, "crash", "agent-alive", `SIGSEGV`),
		Entry(nil, "crash loop", "agent-alive", `awkward crash.*SIGSEGV`),
		Entry(nil, "escape", "leak children", `sleep 60`),
	)

	DescribeTable("passes, with a note", func(name, note string) {
		Expect(runs[name].code()).To(Equal(0))
		Expect(runs[name].result()).To(haveNote(note))
	},
		Entry(nil, "log_file", `MiB/h to /var/tmp/.*/log1`),
		Entry(nil, "reopened_log", `MiB/h to /var/tmp/.*/log1`),
		Entry(nil, "mapped_log", `RSS grows.*mapped files`),
		Entry(nil, "shared_cache", `RSS grows.*pages that they share`),
		Entry(nil, "helper", `exited with code 0`),
	)

	It("is not stopped for the pages that its forks share", func() {
		Expect(runs["forks"].code()).To(Equal(0))
	})
})

var _ = Describe("a program with more processes than gpusoak has descriptors for", slow, func() {
	It("is inconclusive", func() {
		dir := newDir()
		watching := exec.Command("sh", "-c", `ulimit -n 1024; exec "$@"`, "sh",
			gpusoak, "watch", "--duration", "5s", "--out", dir, "--", buildAwkward(), "zombies")
		output, _ := watching.CombinedOutput()
		Expect(watching.ProcessState.ExitCode()).To(Equal(3), string(output))
		Expect(report(dir)).To(haveFinding(result.Inconclusive, "leak memory", "ulimit -n"))
	})
})

var _ = Describe("a container whose working set grows", slow, Ordered, ContinueOnFailure, func() {
	runs := map[string]*invocation{}

	BeforeAll(func() {
		needsRoot("to hear of closed files and of forks")
		needsDocker()
		dir := filepath.Dir(buildAwkward())
		archive := filepath.Join(newDir(), "root.tar")
		must("tar", "-cf", archive, "-C", dir, "awkward")
		image := must("docker", "import", archive)
		DeferCleanup(func() { must("docker", "rmi", "--force", image) })
		for mode, path := range map[string]string{"sockets": "", "closed_files": "/dev/shm/", "reread_log": "/log"} {
			name := startContainer(mode, "--shm-size", "1g", image, "/awkward", mode, path)
			runs[mode] = watch("--duration", "15s", "--container", name)
		}
		full := startContainer("full", "--shm-size", "1m", image, "/awkward", "fill", "/dev/shm/")
		runs["full"] = watch("--container", full)
	})

	It("fails agent-limit once its /dev/shm is full", func() {
		Expect(runs["full"].result()).To(haveFinding(result.Fail, "agent-limit", "tmpfs of 1 MiB"))
	})

	It("fails for socket buffers", func() {
		Expect(runs["sockets"].result()).To(haveFinding(result.Fail, "leak memory", "kernel memory"))
	})

	It("fails for files in tmpfs", func() {
		Expect(runs["closed_files"].result()).To(haveFinding(result.Fail, "leak memory", "files in /dev/shm"))
	})

	It("does not fail for page cache, and is told which file that is", func() {
		r := runs["reread_log"].result()
		Expect(r.failedChecks()).To(BeEmpty())
		Expect(r).To(haveNote(`working set.*active page cache.*/log1 \+`))
		Expect(r.Series).To(ContainElement(HaveField("Metric", result.Metric("working_set"))))
	})
})
