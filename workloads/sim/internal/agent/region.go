package agent

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// chunkBytes is how much address space is mapped at a time. Untouched, it costs nothing.
const chunkBytes = 16 << 20

// region is anonymous memory outside the Go heap, whose resident size is exact
// to a page because no collector has a say in it.
type region struct {
	chunks   [][]byte
	resident int
}

// resize makes so many bytes resident, rounded up to a page.
func (r *region) resize(bytes float64) error {
	page := os.Getpagesize()
	for ; float64(r.resident) < bytes; r.resident += page {
		if r.resident == len(r.chunks)*chunkBytes {
			chunk, err := unix.Mmap(-1, 0, chunkBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
			if err != nil {
				return fmt.Errorf("map memory: %w", err)
			}
			r.chunks = append(r.chunks, chunk)
		}
		r.chunks[r.resident/chunkBytes][r.resident%chunkBytes] = 1
	}
	for float64(r.resident-page) >= bytes {
		r.resident -= page
		if err := unix.Madvise(r.chunks[r.resident/chunkBytes][r.resident%chunkBytes:][:page], unix.MADV_DONTNEED); err != nil {
			return fmt.Errorf("give memory back: %w", err)
		}
	}
	return nil
}
