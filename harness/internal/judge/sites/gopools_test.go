package sites_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/judge/sites"
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

var _ = Describe("growth in a Go program on two CPUs", func() {
	inRuntime := func(function string) record.Frame {
		return record.Frame{Function: "runtime." + function, File: "/go/src/runtime/proc.go", Library: true}
	}
	poll := record.Frame{Function: "main.poll", File: "/src/main.go"}
	site := func(bytes float64, stack ...record.Frame) sites.Site {
		return sites.Site{Place: sites.Place{Heap: "go"}, Shape: sites.Steady, Bytes: bytes, Stack: stack}
	}
	goroutines := site(15_000, inRuntime("malg"), inRuntime("systemstack"))
	manyGoroutines := site(70_000, goroutines.Stack...)
	waiters := site(3_000, inRuntime("acquireSudog"), poll)
	own := site(3_000, inRuntime("newobject"), poll)

	DescribeTable("counts", func(all []sites.Site, want ...sites.Site) {
		Expect(sites.WithoutGoPools(all, 2)).To(ConsistOf(want))
	},
		Entry("not in the pool of goroutines", []sites.Site{goroutines, own}, own),
		Entry("not in the pool of waiters", []sites.Site{waiters, own}, own),
		Entry("for more goroutines than the pool holds", []sites.Site{manyGoroutines}, manyGoroutines),
		Entry("for goroutines that wait", []sites.Site{goroutines, waiters}, waiters),
	)
})
