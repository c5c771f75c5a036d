// Package proc reads processes and control groups from /proc and /sys. A value
// that the kernel does not give is reported as unknown, never as zero.
package proc

import (
	"bytes"
	"errors"
	"fmt"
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

// ErrGone says that a process no longer exists.
var ErrGone = errors.New("the process is gone")

// millisPerTick follows from USER_HZ, which Linux fixes at 100 for user space.
const millisPerTick = 10

// Stat identifies a process: a PID may be reused, but not with the same Start.
type Stat struct {
	PID, Parent int
	Start       uint64 // clock ticks since boot
	Name        string
	State       byte
	Threads     int64
	CPUMillis   int64
}

// Dead reports whether only the process's exit status is left. A process whose
// first thread has ended also shows as a zombie, while its others run on.
func (s Stat) Dead() bool { return (s.State == 'Z' || s.State == 'X') && s.Threads <= 1 }

func (f FS) path(pid int, name string) string {
	return filepath.Join(string(f), "proc", strconv.Itoa(pid), name)
}

func (f FS) read(pid int, name string) ([]byte, error) {
	data, err := os.ReadFile(f.path(pid, name))
	return data, gone(err)
}

func gone(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ESRCH) {
		return ErrGone
	}
	return err
}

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
	open, end := bytes.IndexByte(data, '('), bytes.LastIndexByte(data, ')')
	if open < 0 || end < open {
		return Stat{}, fmt.Errorf("stat of PID %d has no name", pid)
	}
	stat := Stat{PID: pid, Name: string(data[open+1 : end])}
	place := 2 // as proc(5) numbers the fields
	for field := range bytes.FieldsSeq(data[end+1:]) {
		switch place++; place {
		case 3:
			stat.State = field[0]
		case 4:
			stat.Parent = int(number(field))
		case 14, 15:
			stat.CPUMillis += number(field) * millisPerTick
		case 20:
			stat.Threads = number(field)
		case 22:
			stat.Start = uint64(number(field))
			return stat, nil
		}
	}
	return Stat{}, fmt.Errorf("stat of PID %d is cut short", pid)
}

// number reads the first whole number in text, or gives Unknown.
func number(text []byte) int64 {
	text = bytes.TrimLeft(text, " \t")
	value, digits := int64(0), 0
	for ; digits < len(text) && text[digits] >= '0' && text[digits] <= '9'; digits++ {
		value = value*10 + int64(text[digits]-'0')
	}
	if digits == 0 {
		return Unknown
	}
	return value
}

// field reads the number after a key that starts a line, or gives Unknown.
func field(data []byte, key string) int64 {
	if rest, ok := bytes.CutPrefix(data, []byte(key)); ok {
		return number(rest)
	}
	if _, rest, ok := bytes.Cut(data, []byte("\n"+key)); ok {
		return number(rest)
	}
	return Unknown
}

// Command gives a process's command line, or its name when it has none.
func (f FS) Command(pid int) string {
	data, _ := f.read(pid, "cmdline")
	if line := strings.TrimSpace(strings.ReplaceAll(string(data), "\x00", " ")); line != "" {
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

// Leader gives the process that a PID belongs to, which differs when the PID is a thread's.
func (f FS) Leader(pid int) int {
	data, _ := f.read(pid, "status")
	if leader := field(data, "Tgid:"); leader > 0 {
		return int(leader)
	}
	return pid
}

// Ancestors lists a process's parent, that one's parent and so on.
func (f FS) Ancestors(pid int) []int {
	var line []int
	for {
		stat, err := f.Stat(pid)
		if err != nil || stat.Parent <= 0 || stat.Parent == pid {
			return line
		}
		pid = stat.Parent
		line = append(line, pid)
	}
}

// Namespace names a process's PID namespace, or is empty when that is hidden.
func (f FS) Namespace(pid int) string {
	name, _ := os.Readlink(f.path(pid, "ns/pid"))
	return name
}

// InitialNamespace is the name that the kernel gives its first PID namespace.
const InitialNamespace = "pid:[4026531836]"

// Depth counts the PID namespaces from ours down to a process's, from 1. Unlike
// the namespace's name it is no secret. It is zero when the kernel does not say.
func (f FS) Depth(pid int) int {
	data, _ := f.read(pid, "status")
	_, rest, _ := bytes.Cut(data, []byte("\nNSpid:"))
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	return len(bytes.Fields(line))
}

func readNames(path string) ([]string, error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdirnames(-1)
}
