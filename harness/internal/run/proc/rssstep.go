package proc

import (
	"bytes"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// mostStepPages is twice the step of a machine with 1,024 CPUs.
const mostStepPages = 4096

// MeasureRSSStep gives the bytes by which this kernel's count of resident memory moves
// at once, or zero if it is exact. Many kernels add a process's pages to the count only
// when a thread or a CPU has gathered a batch, which from Linux 6.2 grows with the CPUs.
func MeasureRSSStep() int64 {
	pageSize := os.Getpagesize()
	statm, err := os.Open("/proc/self/statm")
	if err != nil {
		return 0
	}
	defer statm.Close()
	const protection = unix.PROT_READ | unix.PROT_WRITE
	region, err := unix.Mmap(-1, 0, mostStepPages*pageSize, protection, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return 0
	}
	defer func() { _ = unix.Munmap(region) }()     // it cannot fail for a whole mapping
	_ = unix.Madvise(region, unix.MADV_NOHUGEPAGE) // it fails only where there are none
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	line := make([]byte, 256)
	pages := findStep(func(page int) int64 {
		region[page*pageSize] = 1
		n, _ := statm.ReadAt(line, 0) // the error says that the file is shorter than the buffer
		_, resident, _ := bytes.Cut(line[:n], []byte(" "))
		return number(resident)
	})
	return int64(pages * pageSize)
}

// findStep touches one page after another, and gives the most pages that one move
// of the count stood for. It is zero if the count moved with each page.
func findStep(touchAndCount func(page int) int64) int {
	const (
		// exactPages is half of the smallest batch.
		exactPages = 16
		// wholeSteps are enough, although the first batch was partly full and the thread may change CPU.
		wholeSteps = 3
	)
	count := touchAndCount(0)
	var step, steps, movedAt int
	for page := 1; page < mostStepPages; page++ {
		before := count
		count = touchAndCount(page)
		if count == before {
			continue
		}
		if waited := page - movedAt; waited > 1 {
			step = max(step, waited)
			steps++
		}
		movedAt = page
		if steps == wholeSteps || page >= exactPages && step < exactPages/2 {
			break
		}
	}
	switch {
	case movedAt == 0:
		return mostStepPages
	case step < exactPages/2:
		return 0
	}
	return step
}
