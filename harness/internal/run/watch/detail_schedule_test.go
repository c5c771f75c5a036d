package watch_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/bubble"
	"github.com/gpusoak/gpusoak/harness/internal/run/fake"
	"github.com/gpusoak/gpusoak/harness/internal/run/scrape"
	"github.com/gpusoak/gpusoak/harness/internal/run/watch"
)

// profiler serves heap profiles that say when they were taken, unless it hangs.
type profiler struct {
	client
	hangs bool
}

func (p profiler) Heap(ctx context.Context, _ string) (scrape.Heap, error) {
	if p.hangs {
		<-ctx.Done()
		return scrape.Heap{}, ctx.Err()
	}
	return scrape.Heap{Raw: fmt.Append(nil, bubble.Now())}, nil
}

// leakUntil has a process gain 1 MiB in the middle of each second.
func (n *node) leakUntil(pid int, seconds float64) {
	for at := float64(int(bubble.Now())) + 0.5; at < seconds; at++ {
		bubble.Until(at)
		n.proc.Run(pid, func(p *fake.Process) { p.RSS += 1024 })
	}
	bubble.Until(seconds)
}

func (n *node) startProfiled(dir string, with profiler) {
	spec := restartable(launched)
	spec.Pprof = page
	n.config.Dir = dir
	n.edges.NewClient = func(scrape.Target) (watch.Client, error) { return with, nil }
	n.start(spec)
}

// profilesIn gives the contents of each file by its name.
func profilesIn(dir string) map[string]string {
	found := map[string]string{}
	paths, _ := filepath.Glob(filepath.Join(dir, record.ProfileDir, "*"))
	for _, path := range paths {
		data, err := os.ReadFile(path)
		Expect(err).NotTo(HaveOccurred())
		found[filepath.Base(path)] = string(data)
	}
	return found
}

var _ = Describe("details by the clock", func() {
	bubble.It("come as a growing agent's age doubles, and then each hour", func() {
		n := newNode()
		n.start(attached)
		n.leakUntil(attachedPID, 11_400)
		n.stopAt(11_400.2)
		Expect(fake.Times[record.Detail](n.record)).
			To(Equal([]float64{2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 7696, 11_296}))
	})

	bubble.It("stop after the first while it does not grow", func() {
		n := newNode()
		n.start(attached)
		bubble.Until(40)
		n.leakUntil(attachedPID, 50)
		n.stopAt(300.5)
		Expect(fake.Times[record.Detail](n.record)).To(Equal([]float64{2, 64}))
	})

	DescribeTable("start over when the process that has most of its memory ends", func(status, lives int) {
		bubble.Run(func() {
			n := newNode()
			n.proc.Spawn(11, attachedPID, "server", func(p *fake.Process) { p.RSS = 50 << 10 })
			n.start(attached)
			bubble.Until(20.5)
			n.proc.ExitWith(11, status)
			bubble.Until(30.5)
			n.watcher.Stop(true)
			details := fake.All[record.Detail](n.record)
			Expect(details[len(details)-1].Life).To(Equal(lives))
		})
	}, Entry("by a signal", int(syscall.SIGKILL), 2), Entry("but not as a helper that finished", 0, 1))

	bubble.It("are few for an agent that restarts all the time", func() {
		n := newNode()
		n.start(restartable(launched))
		for life := range 150 {
			bubble.Until(4*float64(life) + 3.7)
			n.launcher.Program(life).End(endBy(record.Exit{}))
		}
		n.stopAt(600.5)
		Expect(len(fake.All[record.Detail](n.record))).To(BeNumerically("~", 24+10, 1))
	})

	bubble.It("hold an interrupted run up for two seconds at most", func() {
		interrupted := make(chan struct{})
		n := newNode()
		n.config.Interrupted = interrupted
		n.startProfiled(GinkgoT().TempDir(), profiler{hangs: true})
		bubble.Until(1.5)
		close(interrupted)
		n.watcher.Stop(true)
		Expect(fake.Times[record.Detail](n.record)).To(Equal([]float64{3.5}))
		Expect(n.launcher.Program(0).Stopped).To(Equal(3.5))
	})
})

var _ = Describe("the files of heap profiles", func() {
	bubble.It("are a baseline after the start-up and the latest, at any moment", func() {
		dir := GinkgoT().TempDir()
		n := newNode()
		n.startProfiled(dir, profiler{})
		n.leakUntil(launchedPID, 3.2)
		Expect(profilesIn(dir)).To(Equal(map[string]string{"agent-early.pb.gz": "2"}))
		n.leakUntil(launchedPID, 100.2)
		Expect(profilesIn(dir)).To(Equal(map[string]string{"agent-early.pb.gz": "16", "agent-late.pb.gz": "64"}))
		n.stopAt(100.4)
	})

	bubble.It("keep the longest life's pair through many restarts and a resumption", func() {
		dir := GinkgoT().TempDir()
		n := newNode()
		n.startProfiled(dir, profiler{})
		for life := range 7 {
			n.leakUntil(n.launcher.Program(life).PID, 70.2+10*float64(life))
			n.launcher.Program(life).End(endBy(record.Exit{}))
			bubble.Until(71 + 10*float64(life))
		}
		n.stopAt(132)
		resumed := newNode()
		resumed.startProfiled(dir, profiler{})
		resumed.leakUntil(launchedPID, 137.2)
		resumed.stopAt(137.4)
		Expect(profilesIn(dir)).To(And(
			HaveLen(2*(1+record.EarlierProfiles)),
			HaveKeyWithValue("agent-early.pb.gz", "134"), HaveKeyWithValue("agent-late.pb.gz", "136"),
			HaveKeyWithValue("agent-early.1.pb.gz", "16"), HaveKeyWithValue("agent-late.1.pb.gz", "64"),
		))
	})
})
