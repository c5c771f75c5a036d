package trace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
)

// processKey changes when a process runs another program, as far as this user may see that.
type processKey struct {
	pid          int
	start, stack uint64
}

// process is one of an agent's, while it runs one program.
type process struct {
	proc.Stat
	ownPID int
	found  time.Time
	// lastLedger is when it was last seen to have a ledger, or else found.
	lastLedger time.Time
	// inspected is set once it has been looked at for a Go heap.
	inspected bool
	goHeap    *heap // nil unless its Go heap is read
	transfers int64
}

func (p *process) close() {
	if p.goHeap != nil {
		p.goHeap.source.close()
	}
}

// followProcesses brings the processes up to date with the tree.
func (s *session) followProcesses() {
	live := map[processKey]bool{}
	for _, stat := range s.tree.Processes {
		key := processKey{stat.PID, stat.Start, stat.Stack}
		live[key] = true
		p := s.processes[key]
		if p == nil {
			p = &process{ownPID: proc.System.OwnPID(stat.PID), found: time.Now(), lastLedger: time.Now()}
			s.processes[key] = p
		}
		p.Stat = stat
	}
	for key, p := range s.processes {
		if !live[key] {
			s.endHeap(p.goHeap)
			p.close()
			delete(s.processes, key)
		}
	}
}

// executable is the path by which a process knows its program. It is empty to a user who may not trace it.
func (p *process) executable() string {
	path, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", p.PID))
	return path
}

// openFile opens a regular file as the agent sees it.
func (s *session) openFile(path string) (*os.File, error) {
	if s.tree.Container == "" {
		return openRegular(path)
	}
	err := fs.ErrNotExist
	for _, process := range s.tree.Processes {
		var file *os.File
		file, err = openRegular(fmt.Sprintf("/proc/%d/root/%s", process.PID, path))
		if err == nil {
			return file, nil
		}
	}
	if errors.Is(err, fs.ErrPermission) {
		return s.copyFromContainer(path)
	}
	return nil, err
}

// openRegular refuses a pipe or a device, which reading could wait on for ever.
func openRegular(path string) (*os.File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return os.Open(path)
}

// copyFromContainer is for a container of another user, which only the engine can look into.
func (s *session) copyFromContainer(path string) (*os.File, error) {
	const longestCopy = time.Minute
	file, err := os.CreateTemp(s.Dir(), "copy-")
	if err != nil {
		return nil, err
	}
	os.Remove(file.Name())
	ctx, cancel := context.WithTimeout(context.Background(), longestCopy)
	defer cancel()
	err = s.config.Pool.CopyFile(ctx, s.tree.Container, path, file)
	if err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// startedOthers reports whether a process is the parent of another of the agent's.
func (s *session) startedOthers(p *process) bool {
	return slices.ContainsFunc(s.tree.Processes, func(other proc.Stat) bool { return other.Parent == p.PID })
}
