package proc

import "bytes"

// Leader gives the process that a PID belongs to, which differs when the PID is a thread's.
func (f FS) Leader(pid int) int {
	status, _ := f.read(pid, "status")
	if leader := field(status, "Tgid:"); leader > 0 {
		return int(leader)
	}
	return pid
}

// isProcess tells a process from a thread. Unlike Leader, it does not take a
// thread that has just ended for a process.
func (f FS) isProcess(pid int) bool {
	status, _ := f.read(pid, "status")
	return field(status, "Tgid:") == int64(pid)
}

// Depth counts the PID namespaces from ours down to a process's, from 1. Unlike
// the namespace's name, any user may read it. It is zero when the kernel does not say.
func (f FS) Depth(pid int) int { return len(f.namespacePIDs(pid)) }

// OwnPID gives the PID that a process has in its own namespace. It is pid when the kernel does not say.
func (f FS) OwnPID(pid int) int {
	if pids := f.namespacePIDs(pid); len(pids) > 0 {
		return int(number(pids[len(pids)-1]))
	}
	return pid
}

// Transfers counts a process's system calls that read or write. It is Unknown to a user who may not trace it.
func (f FS) Transfers(pid int) int64 {
	counts, err := f.read(pid, "io")
	if err != nil {
		return Unknown
	}
	return field(counts, "syscr:") + field(counts, "syscw:")
}

func (f FS) namespacePIDs(pid int) [][]byte {
	status, _ := f.read(pid, "status")
	_, rest, _ := bytes.Cut(status, []byte("\nNSpid:"))
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	return bytes.Fields(line)
}
