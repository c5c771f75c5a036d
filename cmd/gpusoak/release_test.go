package main_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

const releaseScript = "../../.ci/release"

var _ = Describe("a release", slow, Ordered, ContinueOnFailure, func() {
	var out, root string

	// withoutCompiler is the doctor's report where nothing can be compiled and nothing is cached.
	withoutCompiler := func(binary string) string {
		empty := newDir()
		env := []string{"PATH=" + empty, "HOME=" + empty, "DOCKER_HOST=unix://" + filepath.Join(empty, "docker.sock")}
		return launch(func(cmd *exec.Cmd) {
			cmd.Path = binary
			cmd.Env = env
		}, "doctor").stdout()
	}

	BeforeAll(func() {
		bin := newDir()
		out = newDir()
		Expect(os.Link(gpusoak, filepath.Join(bin, "gpusoak"))).To(Succeed())
		// The plugin is only copied, so any program spares the time of linking it.
		Expect(os.Link(subject, filepath.Join(bin, "kubectl-gpusoak"))).To(Succeed())
		lines := strings.Split(must(releaseScript, "archive", bin, out), "\n")
		archive := lines[len(lines)-1]
		must("tar", "-xf", archive, "-C", out)
		root = strings.TrimSuffix(archive, ".tar.gz")
	})

	It("has checksums that hold, completions, licences and the glibc that it needs", func() {
		Expect(must("env", "-C", out, "sha256sum", "--check", "SHA256SUMS")).To(HaveSuffix(".tar.gz: OK"))
		listed := must("env", "-C", root, "sha256sum", "--check", "SHA256SUMS")
		for _, file := range []string{
			"bin/gpusoak", "completions/gpusoak", "_gpusoak", "gpusoak.fish", "examples/gpusoak-watch@.service",
			"third-party/uplot/LICENSE", "third-party/go/LICENSE", "NOTICE.nvml.h",
		} {
			Expect(listed).To(ContainSubstring(file + ": OK"))
		}
		Expect(listed).To(MatchRegexp(`spf13/cobra@v[\d.]+/LICENSE.txt: OK`))
		Expect(os.ReadFile(filepath.Join(root, "VERSION"))).To(MatchRegexp(`needs glibc 2\.\d+ or later`))
	})

	It("has the simulator and the tracer with no compiler, even through a link, which a bare binary lacks", func() {
		link := filepath.Join(newDir(), "gpusoak")
		Expect(os.Symlink(filepath.Join(root, "bin", "gpusoak"), link)).To(Succeed())
		Expect(withoutCompiler(link)).To(And(ContainSubstring("ok simulator"), ContainSubstring("ok tracer")))
		Expect(withoutCompiler(gpusoak)).To(
			And(ContainSubstring("lacking simulator"), ContainSubstring("lacking tracer")))
	})

	It("has an image that loads, has the simulator, and finds a driver that is mounted into it", func() {
		needsDocker()
		file := filepath.Join(out, "image.tar")
		image := "localhost/" + strings.ToLower(filepath.Base(scratch)) + ":release"
		must(releaseScript, "image", scratch, file, image)
		must("docker", "load", "--input", file)
		DeferCleanup(func() { must("docker", "rmi", "--force", image) })
		doctor := func(args ...string) string {
			args = slices.Concat([]string{"run", "--rm", "--network", "none"}, args, []string{image, "doctor"})
			output, _ := exec.Command("docker", args...).CombinedOutput()
			return strings.Join(strings.Fields(string(output)), " ")
		}
		Expect(doctor()).To(And(ContainSubstring("ok simulator"), ContainSubstring("libnvidia-ml.so.1: cannot open")))
		nvml, _ := filepath.Glob(filepath.Join(root, "lib/gpusoak/sim/*libnvidia-ml.so.1"))
		Expect(nvml).To(HaveLen(1))
		// With no simulator behind it, the library loads and answers as NVIDIA's does without its kernel module.
		Expect(doctor("--volume", nvml[0]+":/usr/lib64/libnvidia-ml.so.1:ro")).To(MatchRegexp(`(?i)driver.not.loaded`))
	})
})
