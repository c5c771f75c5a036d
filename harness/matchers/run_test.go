package matchers_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/gpusoak/gpusoak/harness/matchers"
)

const module = "github.com/gpusoak/gpusoak"

func TestMatchers(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Matchers")
}

// buildGpusoak names a fresh binary in $GPUSOAK for a group of specs.
func buildGpusoak() {
	binary, err := gexec.Build(module + "/cmd/gpusoak")
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(gexec.CleanupBuildArtifacts)
	GinkgoT().Setenv("GPUSOAK", binary)
}

// goCommand works offline and without cgo.
func goCommand(dir string, args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOPROXY=off", "GOWORK=off", "GOFLAGS=-mod=mod")
	output, err := cmd.CombinedOutput()
	return string(output), err
}

var _ = Describe("running gpusoak", Label("slow"), Ordered, ContinueOnFailure, func() {
	BeforeAll(buildGpusoak)

	It("gives its complaint as an error, and leaves no directory", func(ctx SpecContext) {
		temp := GinkgoT().TempDir()
		GinkgoT().Setenv("TMPDIR", temp)
		Expect(matchers.Soak(ctx, "no-such-scenario", matchers.Options{})).Error().
			To(MatchError(And(ContainSubstring("exit status 2"), ContainSubstring("no-such-scenario"))))
		Expect(os.ReadDir(temp)).To(BeEmpty())
	})

	It("prefers the option to the variable, and says how to name the binary", func(ctx SpecContext) {
		Expect(matchers.Watch(ctx, matchers.Options{Binary: "no-such-binary"})).Error().
			To(MatchError(ContainSubstring("$GPUSOAK")))
		Expect(matchers.Watch(ctx, matchers.Options{Binary: "true"})).Error().
			To(MatchError(ContainSubstring("gave no result")))
	})

	It("stops the agent and keeps the report when the context ends", func(spec SpecContext) {
		dir := GinkgoT().TempDir()
		ctx, cancel := context.WithCancel(spec)
		var pid int
		go func() {
			defer GinkgoRecover()
			defer cancel()
			Eventually(func() (err error) {
				text, _ := os.ReadFile(filepath.Join(dir, "logs", "sleep.log"))
				pid, err = strconv.Atoi(strings.TrimSpace(string(text)))
				return err
			}).WithTimeout(30 * time.Second).Should(Succeed())
		}()
		run, err := matchers.Watch(ctx, matchers.Options{Dir: dir, Duration: time.Hour}, "sh", "-c",
			"echo $$; exec sleep 100")
		Expect(err).To(MatchError(context.Canceled))
		Expect(run.Complete).To(BeFalse())
		Expect(filepath.Join(dir, "report.html")).To(BeARegularFile())
		Expect(syscall.Kill(pid, 0)).To(MatchError(syscall.ESRCH))
	}, SpecTimeout(time.Minute))

	It("works from another module, where it passes a sound program and fails readably for one that leaks", func() {
		root, err := filepath.Abs("../..")
		Expect(err).NotTo(HaveOccurred())
		dir := GinkgoT().TempDir()
		Expect(os.CopyFS(dir, os.DirFS("testdata/consumer"))).To(Succeed())
		// Its versions and sums come from gpusoak's own module, so they cannot go stale.
		for _, name := range []string{"go.mod", "go.sum"} {
			data, err := os.ReadFile(filepath.Join(root, name))
			Expect(err).NotTo(HaveOccurred())
			Expect(os.WriteFile(filepath.Join(dir, name), data, 0o644)).To(Succeed())
		}
		Expect(
			goCommand(dir, "mod", "edit", "-module=example.com/consumer", "-require="+module+"@v0.0.0",
				"-replace="+module+"="+root),
		).To(BeEmpty())

		imports, err := goCommand(dir, "list", "-deps", module+"/harness/matchers")
		Expect(err).NotTo(HaveOccurred(), imports)
		Expect(strings.Fields(imports)).To(ContainElement(module + "/harness/result"))
		Expect(imports).NotTo(MatchRegexp(module+`/(workloads|harness/internal/run)`), "the matchers run the binary")

		GinkgoT().Setenv("TMPDIR", GinkgoT().TempDir())
		output, err := goCommand(dir, "test", "-count=1", "-vet=off", ".", "-ginkgo.no-color")
		Expect(err).To(HaveOccurred(), output)
		Expect(output).To(And(
			ContainSubstring("1 Passed | 1 Failed"),
			ContainSubstring("[FAIL] the server [It] when it keeps every request"),
			ContainSubstring("Did not expect a leak of memory."),
			MatchRegexp(`server leaks memory: [\d.]+ [MG]iB/h`),
			ContainSubstring("Next: "),
			MatchRegexp(`Report: /\S+/report.html`),
		))
	})
})
