// Package goheap reads the heap profile of a running Go program from its memory, so the program
// need not serve one. It sets some of the runtime's variables, so that the profile takes every
// allocation and collections are frequent, since the profile is as of the last one.
package goheap

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/run/trace/symbols"
)

const (
	wordSize = 8
	// mostBuckets bounds a walk. Each is a stack with a size of block.
	mostBuckets = 1 << 20
	// deepestStack is the runtime's own bound.
	deepestStack = 1024 + 8
	// memoryBucket is runtime.memProfile.
	memoryBucket = 1
)

// bucketHeader is runtime.bucket. Its stack follows, and then a bucketCounts.
type bucketHeader struct{ NextInTable, Next, Kind, Hash, Size, Depth uint64 }

// bucketCounts is how runtime.memRecord begins: the counts as of the last collection.
type bucketCounts struct{ Allocated, Freed int64 }

// Bucket is the live blocks of one size from one stack.
type Bucket struct {
	// Stack has return addresses as the file has them, one for each inlined function too.
	Stack        []uint64
	Size, Blocks int64

	countsAt uint64
}

// Heap is the heap of one process.
type Heap struct {
	memory *os.File
	// bias is what the loader added to the file's addresses.
	bias      uint64
	variables variables
	// newest is the head of the list when it was last walked. The runtime adds to the front, and never removes.
	newest  uint64
	buckets []Bucket
}

// Open takes a process, and the module of its executable.
func Open(pid int, module *symbols.Module) (*Heap, error) {
	file, err := elf.Open(fmt.Sprintf("/proc/%d/exe", pid))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if !module.IsGo() || file.Machine != elf.EM_X86_64 {
		return nil, errors.New("its table of functions cannot be read")
	}
	found, err := findVariables(file, module)
	if err != nil {
		return nil, err
	}
	entry, err := entryPoint(pid)
	if err != nil {
		return nil, err
	}
	memory, err := os.OpenFile(fmt.Sprintf("/proc/%d/mem", pid), os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	return &Heap{memory: memory, bias: entry - file.Entry, variables: found}, nil
}

func entryPoint(pid int) (uint64, error) {
	const entryKey = 9 // AT_ENTRY
	vector, err := os.ReadFile(fmt.Sprintf("/proc/%d/auxv", pid))
	for ; len(vector) >= 2*wordSize; vector = vector[2*wordSize:] {
		if binary.LittleEndian.Uint64(vector) == entryKey {
			return binary.LittleEndian.Uint64(vector[wordSize:]), nil
		}
	}
	return 0, errors.Join(errors.New("its entry point is not known"), err)
}

// Close leaves the variables as they were set.
func (h *Heap) Close() { h.memory.Close() }

// Profile has the runtime count every allocation, and collect at least this often by its own clock.
// It is to be called before each Read, as a program may set its own rate at any time.
func (h *Heap) Profile(gcPeriod time.Duration) error {
	return errors.Join(
		h.write(h.variables.profileRate, 1), h.write(h.variables.gcPeriod, uint64(gcPeriod)), h.allowFirstGC())
}

// allowFirstGC makes up an earlier collection. The runtime starts none by
// the clock until it has had one, and a quiet program may never get that far.
func (h *Heap) allowFirstGC() error {
	if h.variables.lastGC == 0 {
		return nil
	}
	var last uint64
	if err := read(h, h.bias+h.variables.lastGC, &last); err != nil || last != 0 {
		return err
	}
	return h.write(h.variables.lastGC, 1)
}

func (h *Heap) write(variable, value uint64) error {
	_, err := h.memory.WriteAt(binary.LittleEndian.AppendUint64(nil, value), int64(h.bias+variable))
	return err
}

func read[T uint64 | []uint64 | bucketHeader | bucketCounts](h *Heap, address uint64, value *T) error {
	return binary.Read(io.NewSectionReader(h.memory, int64(address), 1<<20), binary.LittleEndian, value)
}

// Read gives every bucket so far, each at the same index as before. It also
// gives the blocks that were allocated up to the last collection, freed or not.
func (h *Heap) Read() (buckets []Bucket, allocated int64, err error) {
	if err := h.addNewBuckets(); err != nil {
		return nil, 0, err
	}
	for i := range h.buckets {
		var counts bucketCounts
		if err := read(h, h.buckets[i].countsAt, &counts); err != nil {
			return nil, 0, err
		}
		h.buckets[i].Blocks = max(0, counts.Allocated-counts.Freed)
		allocated += counts.Allocated
	}
	return h.buckets, allocated, nil
}

// head gives the newest bucket, or zero while there is none.
func (h *Heap) head() (uint64, error) {
	for _, list := range h.variables.lists {
		var address uint64
		if err := read(h, h.bias+list, &address); err != nil {
			return 0, err
		}
		var header bucketHeader
		if address != 0 && read(h, address, &header) == nil && header.isOfMemory() {
			h.variables.lists = []uint64{list}
			return address, nil
		}
	}
	return 0, nil
}

func (b bucketHeader) isOfMemory() bool {
	return b.Kind == memoryBucket && b.Size > 0 && b.Depth <= deepestStack
}

func (h *Heap) addNewBuckets() error {
	head, err := h.head()
	if err != nil || head == 0 {
		return err
	}
	for address := head; address != h.newest; {
		var header bucketHeader
		if err := read(h, address, &header); err != nil {
			return err
		}
		if !header.isOfMemory() || len(h.buckets) == mostBuckets {
			return fmt.Errorf("its profile is damaged, or has over %d buckets", mostBuckets)
		}
		stackAt := address + uint64(binary.Size(header))
		stack := make([]uint64, header.Depth)
		if err := read(h, stackAt, &stack); err != nil {
			return err
		}
		for i := range stack {
			stack[i] -= h.bias
		}
		countsAt := stackAt + header.Depth*wordSize
		h.buckets = append(h.buckets, Bucket{Stack: stack, Size: int64(header.Size), countsAt: countsAt})
		address = header.Next
	}
	h.newest = head
	return nil
}
