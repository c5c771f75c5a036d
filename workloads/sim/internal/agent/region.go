package agent

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// chunkBytes is how much address space is mapped at a time. Untouched, it costs nothing.
const chunkBytes = 16 << 20

// region is anonymous memory outside the Go heap. The garbage collector does not
// touch it, so its resident size is exact to a page.
type region struct {
	chunks   [][]byte
	resident int // bytes, from the start of the first chunk
}

// resize makes so many bytes resident, rounded up to a page.
func (r *region) resize(bytes float64) error {
	page := os.Getpagesize()
	for float64(r.resident) < bytes {
		if r.resident == len(r.chunks)*chunkBytes {
			if err := r.addChunk(); err != nil {
				return err
			}
		}
		r.from(r.resident)[0] = 1
		r.resident += page
	}
	for float64(r.resident-page) >= bytes {
		r.resident -= page
		if err := unix.Madvise(r.from(r.resident)[:page], unix.MADV_DONTNEED); err != nil {
			return fmt.Errorf("give memory back: %w", err)
		}
	}
	return nil
}

func (r *region) addChunk() error {
	chunk, err := unix.Mmap(-1, 0, chunkBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return fmt.Errorf("map memory: %w", err)
	}
	r.chunks = append(r.chunks, chunk)
	return nil
}

// from returns the memory from an offset in the region to the end of that chunk.
func (r *region) from(offset int) []byte {
	return r.chunks[offset/chunkBytes][offset%chunkBytes:]
}
