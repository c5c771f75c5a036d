package workloads

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// HAMi-core keeps state outside its processes. On a cluster its device plugin provides the
// places for that, and here the pool does.
const (
	// cacheVariable names the file in which a container's processes share their limits and their
	// use. The first process freezes the limits, so a file must not outlive its container.
	cacheVariable = "CUDA_DEVICE_MEMORY_SHARED_CACHE"
	cacheFile     = "cudevshr.cache"

	// lockDir has a fixed path. A build that has lockMessage in it waits for a minute in each process without it.
	lockDir     = "/tmp/vgpulock"
	lockFile    = "lock"
	lockMessage = "unified_lock locked"
)

// lookUp gives the value of a variable among NAME=VALUE entries, and false if it is not there.
func lookUp(env []string, name string) (string, bool) {
	for _, entry := range slices.Backward(env) {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value, true
		}
	}
	return "", false
}

// preloadNeeds gives the environment of a process in a sandbox, with a cache file if it preloads a library
// and the user has named none. The directories are to be made in the sandbox before it starts.
func (s *sandbox) preloadNeeds(own []string) (env, dirs []string) {
	if _, preloads := lookUp(own, "LD_PRELOAD"); !preloads {
		return own, nil
	}
	inDocker := s.process.containerID != ""
	cache, named := lookUp(own, cacheVariable)
	switch {
	case inDocker && named:
		return own, []string{lockDir, filepath.Dir(cache)}
	case inDocker:
		// The library's own default is in /tmp, which is new in each container.
		return own, []string{lockDir}
	case named || os.Getenv(cacheVariable) != "":
		return own, nil
	}
	return append(slices.Clone(own), cacheVariable+"="+filepath.Join(s.dir, cacheFile)), []string{s.dir}
}

// provideLockDir makes lockDir on the host, if the library would stall without it and
// the node has none. The janitor then removes it.
func (p *Pool) provideLockDir() error {
	library, _ := os.ReadFile(p.config.Preload) // one that cannot be read cannot stall
	if !bytes.Contains(library, []byte(lockMessage)) {
		return nil
	}
	err := os.Mkdir(lockDir, 0o755)
	if errors.Is(err, fs.ErrExist) {
		err = unix.Access(lockDir, unix.W_OK|unix.X_OK)
	} else if err == nil {
		err = os.WriteFile(filepath.Join(p.scratchDir, madeLockDirFile), nil, 0o644)
	}
	if err != nil {
		return fmt.Errorf("%s stalls unless it can write in %s: %w; allow that, or use --runtime docker",
			p.config.Preload, lockDir, err)
	}
	return nil
}

// removeLockDir removes lockDir if the pool of that scratch directory made it, and nothing else was put there.
func removeLockDir(scratchDir string) {
	_, notMade := os.Stat(filepath.Join(scratchDir, madeLockDirFile))
	info, err := os.Lstat(lockDir)
	if notMade != nil || err != nil || !info.IsDir() {
		return
	}
	_ = os.Remove(filepath.Join(lockDir, lockFile)) // there is one only if a worker was killed while it held it
	_ = os.Remove(lockDir)
}
