package proc

import (
	"bytes"
	"fmt"
)

// millisPerTick follows from USER_HZ, which Linux fixes at 100 for user space.
const millisPerTick = 10

// The fields of /proc/PID/stat, as proc(5) numbers them.
const (
	nameField         = 2
	stateField        = 3
	parentField       = 4
	groupField        = 5
	sessionField      = 6
	flagsField        = 9
	reapedField       = 11
	userTimeField     = 14
	systemTimeField   = 15
	reapedUserField   = 16
	reapedSystemField = 17
	threadsField      = 20
	startField        = 22
	sizeField         = 23
	stackField        = 28
	exitField         = 52
)

// The flags of a process, from the kernel's sched.h.
const (
	exitingFlag    = 0x04
	forkNoExecFlag = 0x40
)

// Stat identifies a process: a PID may be reused, but not with the same Start.
type Stat struct {
	PID, Parent int
	Start       uint64 // clock ticks since boot
	Name        string
	State       byte
	Threads     int64
	CPUMillis   int64

	Group, Session int
	// Forked is set if it has run no program of its own since its fork, and Exiting once it has begun to end.
	Forked, Exiting bool
	// Reaped counts the page faults of the children that it has waited for, and so rises with each.
	Reaped int64
	// ReapedCPUMillis is the CPU time of those children.
	ReapedCPUMillis int64
	// Size is its address space in bytes.
	Size int64
	// Stack is where its first stack begins. A fork keeps that address, and an exec draws
	// a new one at random. It is zero for a zombie, and to a user who may not trace it.
	Stack uint64
	// Status is a zombie's wait status. It is zero to a user who may not trace it.
	Status int
}

// Dead reports whether only the process's exit status is left. A process whose
// first thread has ended also shows as a zombie, while its others run on.
func (s Stat) Dead() bool { return (s.State == 'Z' || s.State == 'X') && s.Threads <= 1 }

// Stopped reports whether a signal such as SIGSTOP has stopped the process.
func (s Stat) Stopped() bool { return s.State == 'T' }

// Stat reads a process's identity and state.
func (f FS) Stat(pid int) (Stat, error) {
	data, err := f.read(pid, "stat")
	if err != nil {
		return Stat{}, err
	}
	return parseStat(pid, data)
}

func parseStat(pid int, data []byte) (Stat, error) {
	// The name may itself hold spaces and brackets.
	nameStart := bytes.IndexByte(data, '(')
	nameEnd := bytes.LastIndexByte(data, ')')
	if nameStart < 0 || nameEnd < nameStart {
		return Stat{}, fmt.Errorf("stat of PID %d has no name", pid)
	}
	stat := Stat{PID: pid, Name: string(data[nameStart+1 : nameEnd])}
	position := nameField
	for field := range bytes.FieldsSeq(data[nameEnd+1:]) {
		position++
		switch position {
		case stateField:
			stat.State = field[0]
		case parentField:
			stat.Parent = int(number(field))
		case groupField:
			stat.Group = int(number(field))
		case sessionField:
			stat.Session = int(number(field))
		case flagsField:
			stat.Forked = number(field)&forkNoExecFlag != 0
			stat.Exiting = number(field)&exitingFlag != 0
		case reapedField:
			stat.Reaped = number(field)
		case userTimeField, systemTimeField:
			stat.CPUMillis += number(field) * millisPerTick
		case reapedUserField, reapedSystemField:
			stat.ReapedCPUMillis += number(field) * millisPerTick
		case threadsField:
			stat.Threads = number(field)
		case startField:
			stat.Start = uint64(number(field))
		case sizeField:
			stat.Size = number(field)
		case stackField:
			stat.Stack = uint64(number(field))
		case exitField:
			stat.Status = int(number(field))
		}
	}
	if position < startField {
		return Stat{}, fmt.Errorf("stat of PID %d is cut short", pid)
	}
	return stat, nil
}

// Ancestors lists a process's parent, that one's parent and so on.
func (f FS) Ancestors(pid int) []int {
	var ancestors []int
	for {
		stat, err := f.Stat(pid)
		if err != nil || stat.Parent <= 0 || stat.Parent == pid {
			return ancestors
		}
		pid = stat.Parent
		ancestors = append(ancestors, pid)
	}
}
