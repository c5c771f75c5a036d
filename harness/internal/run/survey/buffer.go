package survey

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// spareBytes follow each buffer, as a driver's struct may be larger than the header's.
const spareBytes = 64 << 10

// buffer is zeroed memory that is neither Go's, which may move, nor malloc's, whose use is measured.
type buffer []byte

func newBuffer(size int) buffer {
	b, err := unix.Mmap(-1, 0, size+spareBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		panic(err) // out of memory, as for any other allocation
	}
	return b
}

func (b buffer) address() uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }

func (b buffer) free() {
	if b != nil {
		_ = unix.Munmap(b) // it fails only for memory that was not mapped
	}
}
