package workloads

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// HAMi-core keeps state outside its processes. On a cluster its device plugin provides the
// places for that, and here the pool does.
const (
	// cacheVariable names the file in which a container's processes share their limits and their
	// use. The first process freezes the limits, so a file must not outlive its container.
	cacheVariable = "CUDA_DEVICE_MEMORY_SHARED_CACHE"
	cacheFile     = "cudevshr.cache"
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
