package proc_test

import (
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"

	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
)

var _ = Describe("the count of mappings", func() {
	It("is the lines of maps", func() {
		const maps = "1000-2000 r-xp 00000000 08:01 42 /usr/bin/agent\n3000-4000 ---p 00000000 00:00 0 \n"
		Expect(proc.CountMappings(files{"proc/7/maps": maps}.fs(), 7)).To(BeEquivalentTo(2))
	})

	It("is never zero for a process that has ended or is ending", func() {
		fs := files{"proc/7/maps": ""}.fs()
		Expect(proc.CountMappings(fs, 7)).Error().To(MatchError(proc.ErrGone))
		Expect(proc.CountMappings(fs, 8)).Error().To(MatchError(proc.ErrGone))
	})

	It("rises with regions of a real process that are never touched", func() {
		const regions = 1000
		before, err := proc.CountMappings(proc.System, os.Getpid())
		Expect(err).NotTo(HaveOccurred())
		for range regions {
			// Shared anonymous regions never merge with their neighbours.
			region, err := unix.Mmap(-1, 0, os.Getpagesize(), unix.PROT_NONE, unix.MAP_SHARED|unix.MAP_ANONYMOUS)
			Expect(err).NotTo(HaveOccurred())
			DeferCleanup(func() error { return unix.Munmap(region) })
		}
		// The Go runtime may start a few threads meanwhile.
		Expect(proc.CountMappings(proc.System, os.Getpid())).To(BeNumerically("~", before+regions, 100))
	})
})
