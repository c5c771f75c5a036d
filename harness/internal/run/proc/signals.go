package proc

import (
	"bytes"
	"io"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// Handling is what a process does about one signal.
type Handling struct {
	// Handled is set if it has a handler, or takes the signal through signalfd or sigwait.
	Handled bool
	// CatchesAllFatal is set if it has a handler even for a fatal signal that no program uses.
	CatchesAllFatal bool
	// Pending is set while one that was sent has not been taken.
	Pending bool
}

// ReadHandling reads a process's signal masks.
func ReadHandling(files Files, pid int, signal syscall.Signal) (Handling, error) {
	status, err := readAll(files, pid, "status")
	if err != nil {
		return Handling{}, err
	}
	inMask := func(name string, signal syscall.Signal) bool {
		_, rest, _ := bytes.Cut(status, []byte("\n"+name+":"))
		line, _, _ := bytes.Cut(rest, []byte("\n"))
		mask, _ := strconv.ParseUint(string(bytes.TrimSpace(line)), 16, 64)
		return mask>>(signal-1)&1 == 1
	}
	waits := !inMask("SigIgn", signal) && waitsForSignals(files, pid)
	return Handling{
		Handled:         inMask("SigCgt", signal) || inMask("SigBlk", signal) || waits,
		CatchesAllFatal: inMask("SigCgt", syscall.SIGVTALRM),
		Pending:         inMask("ShdPnd", signal),
	}, nil
}

// waitsForSignals reports a process that is in sigwait, during which the signals that it waits for show as unblocked.
func waitsForSignals(files Files, pid int) bool {
	call, _ := readAll(files, pid, "syscall") // only those who may trace it can read this
	return bytes.HasPrefix(call, []byte(strconv.Itoa(unix.SYS_RT_SIGTIMEDWAIT)+" "))
}

func readAll(files Files, pid int, name string) ([]byte, error) {
	file, err := files.File(pid, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}
