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
func (f FS) Depth(pid int) int {
	status, _ := f.read(pid, "status")
	_, rest, _ := bytes.Cut(status, []byte("\nNSpid:"))
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	return len(bytes.Fields(line))
}
