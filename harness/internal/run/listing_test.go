package run

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/bubble"
	"github.com/gpusoak/gpusoak/harness/internal/run/fake"
	"github.com/gpusoak/gpusoak/harness/internal/run/observer"
	"github.com/gpusoak/gpusoak/harness/internal/run/program"
	"github.com/gpusoak/gpusoak/workloads"
)

var _ = Describe("a run with no load, on a node with a driver", func() {
	const watch = withAgent + "phases: [{name: watch, duration: 200s}]\n"

	// runOn counts the observers that were started, and checks that nothing of them is left, in the record or open.
	runOn := func(n *node, openErr error) (observers int) {
		pools := 0
		open := func(launcher program.Launcher, config *workloads.Config) (edges, error) {
			opened, err := n.open(launcher, config)
			opened.openListing = func() (observer.Starter, func(), error) {
				if openErr != nil {
					return nil, nil, openErr
				}
				pools++
				return fake.Observers(func(child *fake.Observer) error {
					observers++
					return n.observe(child)
				}), func() { pools-- }, nil
			}
			return opened, err
		}
		r := &runner{Config: n.config, record: n.record}
		Expect(r.run(context.Background(), open)).To(Succeed())
		Expect(n.stages()).To(HaveExactElements("0 active watch 1", "200 end"))
		Expect(n.record.Events()).NotTo(ContainElement(ContainSubstring(record.Host)))
		Expect(r.header.Node.GPUs).To(BeEmpty())
		Expect(pools).To(BeZero())
		return observers
	}

	bubble.It("records the process lists of every GPU", func() {
		n := newNode(watch)
		n.addGPU()
		Expect(runOn(n, nil)).To(Equal(1))
		polls := fake.All[record.Poll](n.record)
		Expect(len(polls)).To(BeNumerically("~", 2*200, 2))
		Expect(polls).To(HaveEach(HaveField("Vantage", record.Host)))
	})

	DescribeTable("tries a driver that does not work only once", func(script func(*fake.Observer) error) {
		bubble.Run(func() {
			n := newNode(watch)
			n.observe = script
			Expect(runOn(n, nil)).To(Equal(1))
		})
	},
		Entry("it fails", func(*fake.Observer) error { return errors.New("nvmlInit: driver not loaded") }),
		Entry("it hangs", func(child *fake.Observer) error {
			child.Hang("nvmlInit")
			return nil
		}),
		Entry("it has no GPU", func(child *fake.Observer) error {
			child.Serve(observer.Facts{}, nil)
			return nil
		}),
	)

	bubble.It("replaces an observer that had worked", func() {
		n := newNode(watch)
		n.observe = func(child *fake.Observer) error {
			child.Send(observer.Message{Poll: &observer.TimedPoll{}})
			child.Sleep(150 * time.Second)
			return errors.New("it crashed")
		}
		Expect(runOn(n, nil)).To(BeNumerically(">", 1))
	})

	bubble.It("goes on when no observer can be started", func() {
		Expect(runOn(newNode(watch), errors.New("no scratch directory"))).To(BeZero())
	})

	bubble.It("leaves the driver alone when leaks are not checked", func() {
		Expect(runOn(newNode(watch+"checks: [agent-alive]"), nil)).To(BeZero())
	})
})

var _ = DescribeTable("the process lists are polled as seldom as a verdict allows",
	func(scenario string, want time.Duration) {
		Expect(listingInterval(parse(withAgent + scenario))).To(Equal(want))
	},
	Entry(nil, "phases: [{name: a, duration: 5s}]", 200*time.Millisecond),
	Entry(nil, "phases: [{name: a, duration: 10m}]", 3*time.Second),
	Entry(nil, "phases: [{name: a, duration: 30d}]", 5*time.Second),
	Entry(nil, "rest: 4s\nphases: [{name: a, duration: 1h}]", 2*time.Second),
)

var _ = It("finds a driver whose library is on the library path", func() {
	dir := GinkgoT().TempDir()
	GinkgoT().Setenv("LD_LIBRARY_PATH", "/nonexistent:"+dir)
	if driverInstalled() {
		Skip("this machine has a driver")
	}
	Expect(os.WriteFile(filepath.Join(dir, observer.LibraryName), nil, 0o644)).To(Succeed())
	Expect(driverInstalled()).To(BeTrue())
})
