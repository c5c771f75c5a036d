// Package ledger is gpusoak's end of the files that it shares with a traced or sped-up
// process. Their layout is that of native/src/files.h. The process may write anything
// to them, so they are read with plain reads, and every count is held to its bound.
package ledger

import "unsafe"

const (
	mostCalls   = 512
	mostModules = 1024
	mostSites   = 1 << 16
	mostFrames  = 23
	nameSize    = 104
	pathSize    = 1024

	blockBits  = 24
	offsetBits = 48
)

type controlLayout struct {
	Trace, Speed, FastWallClock uint32
	Early, PythonRequest, Fast  uint32
	FastFrom                    int64
}

type header struct {
	Ready, PID, IsGo       uint64
	Sites, Modules         uint64
	LostSites, LostBlocks  uint64
	TableBytes             uint64
	Waits, WaitedNanos     uint64
	WallClockReads         uint64
	Python, PythonAnswered uint64
	MallocAhead            [pathSize]byte
	MallocBehind           [pathSize]byte
}

type call struct {
	Name                                        [nameSize]byte
	Count, FirstArgument, CountWithThatArgument uint64
}

type siteCounts struct{ Live, EarlyBytes, Allocations uint64 }

type siteStack struct {
	Mapped, Depth uint32
	Frames        [mostFrames]uint64
}

// stored is what the file has arrays of.
type stored interface {
	header | call | siteCounts | siteStack | uint64 | byte
}

type fileLayout struct {
	_         header
	callsUsed uint64
	calls     [mostCalls]call
	modules   [mostModules][pathSize]byte
	counts    [mostSites]siteCounts
	stacks    [mostSites]siteStack
}

// Where each part of a ledger begins.
const (
	callsUsedAt = int64(unsafe.Offsetof(fileLayout{}.callsUsed))
	callsAt     = int64(unsafe.Offsetof(fileLayout{}.calls))
	modulesAt   = int64(unsafe.Offsetof(fileLayout{}.modules))
	countsAt    = int64(unsafe.Offsetof(fileLayout{}.counts))
	stacksAt    = int64(unsafe.Offsetof(fileLayout{}.stacks))
)

// The values of a header's Python.
const (
	pythonReady  = 1
	pythonFailed = 2
)
