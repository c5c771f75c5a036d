package workloads

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Builds of HAMi-core that have lockMessage in them take a lock in a directory with a fixed
// path, and wait for a minute in each process if it is missing. Where the node has none, a pool
// makes it and marks it as ours. Each pool that uses it holds it, and the last to end removes it.
const (
	lockMessage = "unified_lock locked"
	lockDir     = "/tmp/vgpulock"
	lockFile    = "lock"
	lockDirMark = "made-by-gpusoak"
)

// provideLockDir sees to it that the host has lockDir until the pool is closed, if the preloaded library needs that.
func (p *Pool) provideLockDir() error {
	library, _ := os.ReadFile(p.config.Preload) // one that cannot be read cannot stall
	if !bytes.Contains(library, []byte(lockMessage)) {
		return nil
	}
	dir, err := holdLockDir()
	if err != nil {
		return fmt.Errorf("%s stalls unless it can write in %s (%w): allow that, or use --runtime docker",
			filepath.Base(p.config.Preload), lockDir, err)
	}
	p.heldLockDir = dir
	return nil
}

// holdLockDir makes lockDir if need be. It is held until the file is closed.
func holdLockDir() (*os.File, error) {
	err := os.Mkdir(lockDir, 0o755)
	if err == nil {
		err = os.WriteFile(filepath.Join(lockDir, lockDirMark), nil, 0o644)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	dir, err := os.Open(lockDir)
	if err != nil {
		return nil, err
	}
	// The lock waits for a removal that is under way, after which there is no access.
	err = errors.Join(unix.Flock(int(dir.Fd()), unix.LOCK_SH), unix.Access(lockDir, unix.W_OK|unix.X_OK))
	if err != nil {
		dir.Close()
		return nil, err
	}
	return dir, nil
}

// removeLockDir removes lockDir if a pool made it and none holds it, and reports whether it did.
func removeLockDir() bool {
	dir, err := os.OpenFile(lockDir, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return false
	}
	defer dir.Close()
	fd := int(dir.Fd())
	if unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB) != nil || unix.Unlinkat(fd, lockDirMark, 0) != nil {
		return false
	}
	_ = unix.Unlinkat(fd, lockFile, 0) // there is one only if a worker was killed while it held the lock
	return unix.Rmdir(lockDir) == nil
}
