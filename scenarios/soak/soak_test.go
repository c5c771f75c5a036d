// Package soak_test runs every built-in scenario through the public matchers.
// It takes minutes, so it runs only for make soak.
package soak_test

import (
	"flag"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/gpusoak/gpusoak/harness/matchers"
	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/scenarios"
)

var (
	driver  = flag.String("driver", "", "run the built-ins on this driver: sim or nvidia")
	runtime = flag.String("runtime", "auto", "where their workers run")

	gpusoak string
)

func TestSoak(t *testing.T) {
	if *driver == "" {
		t.Skip("run it with make soak")
	}
	RegisterFailHandler(Fail)
	RunSpecs(t, "Built-in scenarios", Label("soak", "slow"))
}

var _ = BeforeSuite(func() {
	var err error
	gpusoak, err = gexec.Build("github.com/gpusoak/gpusoak/cmd/gpusoak")
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(gexec.CleanupBuildArtifacts)
})

func simulated() bool { return strings.HasPrefix(*driver, "sim") }

// soak runs the built-in that the spec is labelled with, and keeps the run only if the spec fails.
func soak(ctx SpecContext, length time.Duration, flags []string, command ...string) *matchers.Run {
	GinkgoHelper()
	if !simulated() {
		length *= 6 // a real GPU starts only about four processes a second
	}
	if !slices.Contains(flags, "--driver") {
		flags = slices.Concat(flags, []string{"--driver", *driver})
	}
	run, err := matchers.Soak(ctx, CurrentSpecReport().Labels()[0], matchers.Options{
		Binary: gpusoak, Duration: length, Progress: GinkgoWriter,
		Flags: append([]string{"--runtime", *runtime}, flags...),
	}, command...)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() {
		if !CurrentSpecReport().Failed() {
			Expect(os.RemoveAll(run.Dir)).To(Succeed())
		}
	})
	return run
}

func soakAgent(ctx SpecContext, length time.Duration, flags []string, agentFlags ...string) *matchers.Run {
	GinkgoHelper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Expect(err).NotTo(HaveOccurred())
	address := listener.Addr().String()
	Expect(listener.Close()).To(Succeed())
	flags = slices.Concat(flags, []string{"--name", "agent", "--scrape", "http://" + address + "/metrics"})
	command := append([]string{gpusoak, "sim-agent", "--warmup", "1s", "--listen", address}, agentFlags...)
	return soak(ctx, length, flags, command...)
}

func leakMemory(narrow ...matchers.Filter) OmegaMatcher {
	return matchers.Leak(append(narrow, matchers.Subject("agent"), matchers.Metric(result.Memory))...)
}

var _ = It("has specs for every built-in", func() {
	Expect(scenarios.Names()).To(ConsistOf("agent-leak", "churn-storm", "driver-check", "idle-holders", "nightly"))
})

var _ = Describe("agent-leak", Label("agent-leak"), func() {
	It("passes a healthy agent", func(ctx SpecContext) {
		Expect(soakAgent(ctx, 40*time.Second, nil)).To(matchers.Pass())
	})

	It("names the trigger of a leak", func(ctx SpecContext) {
		// Long enough for each rest to outlast the memory that the agent holds under load.
		run := soakAgent(ctx, 100*time.Second, nil, "--leak", "memory=128KiB/process")
		Expect(run).To(leakMemory(matchers.Trigger("process")))
	})
})

var _ = Describe("churn-storm", Label("churn-storm"), func() {
	It("passes a healthy agent", func(ctx SpecContext) {
		Expect(soakAgent(ctx, 25*time.Second, nil)).To(matchers.Pass())
	})

	It("fails a leaking agent", func(ctx SpecContext) {
		Expect(soakAgent(ctx, 25*time.Second, nil, "--leak", "memory=512KiB/second")).To(leakMemory())
	})
})

var _ = Describe("driver-check", Label("driver-check"), func() {
	It("passes a sound driver", func(ctx SpecContext) {
		Expect(soak(ctx, 25*time.Second, nil)).To(matchers.Pass())
	})

	It("fails a driver that mixes PID namespaces", func(ctx SpecContext) {
		if !simulated() {
			Skip("only the simulator can be an old driver")
		}
		run := soak(ctx, 20*time.Second, []string{"--driver", "sim:560.35.03"})
		Expect(run).To(matchers.FailCheck("pid-namespace", matchers.Subject("inside")))
	})
})

var _ = Describe("idle-holders", Label("idle-holders"), func() {
	var job string
	BeforeEach(func() {
		job = filepath.Join(GinkgoT().TempDir(), "job")
		output, err := exec.Command("cc", "-o", job, "testdata/job.c", "-ldl").CombinedOutput()
		Expect(err).NotTo(HaveOccurred(), "%s", output)
	})

	It("passes a job that cleans up", func(ctx SpecContext) {
		Expect(soak(ctx, 0, []string{"--grace", "5s"}, job)).To(matchers.Pass())
	})

	It("fails a job that leaves a holder", func(ctx SpecContext) {
		run := soak(ctx, 0, []string{"--grace", "5s"}, job, "orphan")
		Expect(run).To(matchers.FailCheck("idle-holder", matchers.Subject("job")))
	})
})

var _ = Describe("nightly", Label("nightly"), func() {
	// Its own budget of 10 MiB a day takes hours to rule out.
	budget := []string{"--budget", "500MiB/h"}

	It("passes a healthy agent", func(ctx SpecContext) {
		Expect(soakAgent(ctx, 90*time.Second, budget)).To(matchers.Pass())
	})

	It("fails a leaking agent", func(ctx SpecContext) {
		Expect(soakAgent(ctx, 40*time.Second, budget, "--leak", "memory=1MiB/second")).To(leakMemory())
	})
})
