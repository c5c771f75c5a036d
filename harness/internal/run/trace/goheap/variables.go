package goheap

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/run/trace/symbols"
)

// The values that the runtime's variables have in the file.
const (
	defaultProfileRate = 512 << 10
	defaultGCPeriod    = uint64(2 * time.Minute)
)

// variables has the addresses of the runtime's variables, as the file has them. Most Go programs are
// stripped of the symbols. So each is found among those that a known function refers to, by its value.
type variables struct {
	profileRate uint64 // runtime.MemProfileRate
	gcPeriod    uint64 // runtime.forcegcperiod
	// lastGC is runtime.memstats.last_gc_nanotime, or zero if that was not found.
	lastGC uint64
	// lists has runtime.mbuckets among others. Which it is shows once there is a bucket.
	lists []uint64
}

func findVariables(file *elf.File, module *symbols.Module) (variables, error) {
	finder := finder{file: file, module: module}
	found := variables{
		profileRate: finder.withValue(defaultProfileRate, "runtime.profilealloc", "runtime.nextSample"),
		gcPeriod:    finder.withValue(defaultGCPeriod, "runtime.sysmon"),
		lists:       finder.references("runtime.stkbucket"),
	}
	found.lastGC = finder.testedBefore(found.gcPeriod, "runtime.gcTrigger.test")
	// Go 1.17 to 1.20 give it its value only as the program starts.
	if found.profileRate == 0 {
		found.profileRate = finder.inBoth("runtime.profilealloc", "runtime.allocmcache")
	}
	if found.profileRate == 0 || found.gcPeriod == 0 || len(found.lists) == 0 {
		return found, errors.New("its runtime is not laid out as gpusoak knows it")
	}
	return found, nil
}

type finder struct {
	file   *elf.File
	module *symbols.Module
}

// withValue gives the one word with that value in the file that the functions refer to, or zero.
func (f finder) withValue(value uint64, functions ...string) uint64 {
	var found []uint64
	for _, function := range functions {
		for _, address := range f.references(function) {
			word := f.read(address, address+wordSize)
			if word != nil && binary.LittleEndian.Uint64(word) == value {
				found = append(found, address)
			}
		}
	}
	return only(found)
}

// inBoth gives the one word that two functions refer to, or zero.
func (f finder) inBoth(first, second string) uint64 {
	others := f.references(second)
	return only(slices.DeleteFunc(f.references(first), func(address uint64) bool {
		return !slices.Contains(others, address)
	}))
}

// testedBefore gives the word that a function loads and tests for zero just before it refers to another, or zero.
func (f finder) testedBefore(other uint64, function string) uint64 {
	const testCode, mostBytesBetween = 0x85, 32
	operands := f.operands(function)
	var found []uint64
	for i := 1; i < len(operands); i++ {
		before := operands[i-1]
		isNext := operands[i].address == other && operands[i].next-before.next <= mostBytesBetween
		if isNext && slices.Contains(f.read(before.next, operands[i].next), testCode) {
			found = append(found, before.address)
		}
	}
	return only(found)
}

// only gives zero unless the addresses are all the same. Writing to a guess could harm the program.
func only(addresses []uint64) uint64 {
	if len(slices.Compact(addresses)) != 1 {
		return 0
	}
	return addresses[0]
}

func (f finder) references(function string) (addresses []uint64) {
	for _, o := range f.operands(function) {
		addresses = append(addresses, o.address)
	}
	return addresses
}

// operand is a word's address, and that of the code which follows its mention.
type operand struct{ address, next uint64 }

// operands gives the writable words that a function's instructions may name. Such an operand is a byte
// that says "relative to the next instruction", four bytes of distance, and at times one of a constant.
func (f finder) operands(function string) (operands []operand) {
	const modeMask, relativeMode, distanceSize = 0xc7, 0x05, 4
	start, end := f.module.GoFunction(function)
	code := f.read(start, end)
	for i := 1; i+distanceSize <= len(code); i++ {
		if code[i-1]&modeMask != relativeMode {
			continue
		}
		next := start + uint64(i+distanceSize)
		target := next + uint64(int32(binary.LittleEndian.Uint32(code[i:])))
		for _, address := range []uint64{target, target + 1} {
			if address%wordSize == 0 && f.isWritable(address) {
				operands = append(operands, operand{address, next})
			}
		}
	}
	return operands
}

func (f finder) isWritable(address uint64) bool {
	return slices.ContainsFunc(f.file.Progs, func(p *elf.Prog) bool {
		return p.Type == elf.PT_LOAD && p.Flags&elf.PF_W != 0 && address-p.Vaddr < p.Memsz
	})
}

// read is nil for addresses whose bytes are not in the file.
func (f finder) read(start, end uint64) []byte {
	for _, p := range f.file.Progs {
		if p.Type != elf.PT_LOAD || start < p.Vaddr || end < start || end > p.Vaddr+p.Filesz {
			continue
		}
		data := make([]byte, end-start)
		if _, err := p.ReadAt(data, int64(start-p.Vaddr)); err == nil {
			return data
		}
	}
	return nil
}
