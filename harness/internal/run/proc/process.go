// Package proc reads processes and control groups from /proc and /sys. A value
// that the kernel does not give is reported as unknown, never as zero.
package proc

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// FS is the directory that holds proc and sys.
type FS string

// System is this machine.
const System FS = "/"

// InitialNamespace is the name that the kernel gives its first PID namespace.
const InitialNamespace = "pid:[4026531836]"

// ErrGone says that a process no longer exists.
var ErrGone = errors.New("the process is gone")

// Files opens the files of processes. The readers of gauges take it in place of
// an FS, so that specs can give them files of their own.
type Files interface {
	// File opens /proc/PID/name. The error is ErrGone when there is no such process.
	File(pid int, name string) (io.ReadCloser, error)
}

// File implements Files.
func (f FS) File(pid int, name string) (io.ReadCloser, error) {
	file, err := os.Open(f.path(pid, name))
	if err != nil {
		return nil, asGone(err)
	}
	return file, nil
}

func (f FS) path(pid int, name string) string {
	return filepath.Join(string(f), "proc", strconv.Itoa(pid), name)
}

func (f FS) read(pid int, name string) ([]byte, error) {
	data, err := readFile(f.path(pid, name))
	return data, asGone(err)
}

// readFile is os.ReadFile without its calls to set up polling and to ask for the
// size, which for a small file of /proc cost as much as the reading does.
func readFile(path string) ([]byte, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	defer unix.Close(fd)
	data, err := io.ReadAll(descriptor(fd))
	if err != nil {
		return nil, &fs.PathError{Op: "read", Path: path, Err: err}
	}
	return data, nil
}

type descriptor int

func (fd descriptor) Read(buffer []byte) (int, error) {
	n, err := unix.Read(int(fd), buffer)
	if n == 0 && err == nil {
		return 0, io.EOF
	}
	return max(0, n), err
}

// asGone turns the errors that the kernel gives for an ended process into ErrGone.
func asGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ESRCH) {
		return ErrGone
	}
	return err
}

// Self is the PID of gpusoak itself.
func (FS) Self() int { return os.Getpid() }

// Command gives a process's command line, or its name when it has none.
func (f FS) Command(pid int) string {
	data, _ := f.read(pid, "cmdline")
	line := strings.TrimSpace(strings.ReplaceAll(string(data), "\x00", " "))
	if line != "" {
		return line
	}
	stat, _ := f.Stat(pid)
	return stat.Name
}

// PIDs lists the processes.
func (f FS) PIDs() ([]int, error) {
	names, err := readNames(filepath.Join(string(f), "proc"))
	pids := make([]int, 0, len(names))
	for _, name := range names {
		if pid := number([]byte(name)); pid > 0 {
			pids = append(pids, int(pid))
		}
	}
	return pids, err
}

// Namespace names a process's PID namespace, or is empty when that is hidden.
func (f FS) Namespace(pid int) string {
	name, _ := os.Readlink(f.path(pid, "ns/pid"))
	return name
}

func readNames(path string) ([]string, error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdirnames(-1)
}
