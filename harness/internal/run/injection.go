package run

import (
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/run/observer"
	"github.com/gpusoak/gpusoak/harness/internal/run/program"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

const (
	visibleDevices = "CUDA_VISIBLE_DEVICES"
	// hamiSignature is in every build of HAMi-core and of its forks, whatever the file is called.
	hamiSignature = "CUDA_DEVICE_MEMORY_SHARED_CACHE"
	// hamiRedirect names the file in which HAMi-core looks CUDA's functions up. Its default
	// is the node's installed copy, which would then be tested in place of the preloaded one.
	hamiRedirect = "CUDA_REDIRECT"
)

// prepareInjection checks the library to preload, and gives its path. The loader only warns
// of one that it cannot load, and the run would then pass without it.
func (r *runner) prepareInjection() (preload string, err error) {
	inject := r.Scenario.Inject
	r.injected = program.Entries(inject.Env)
	if inject.Preload == "" {
		return "", nil
	}
	named, err := filepath.Abs(inject.Preload)
	if err != nil {
		return "", err
	}
	preload, err = findLibrary(named)
	if err != nil {
		return "", err
	}
	if preload != named {
		r.Notice(fmt.Sprintf("preload: there is no %s, so %s is used", named, preload))
	}
	library, err := readLibrary(preload)
	if err != nil {
		return "", err
	}
	r.injected = append(r.injected, "LD_PRELOAD="+preload)
	if bytes.Contains(library, []byte(hamiSignature)) && !r.injectsHAMi() {
		r.injected = append(r.injected, hamiRedirect+"="+preload)
	}
	return preload, nil
}

// injectsHAMi reports whether the injected library is HAMi-core, which alone is given hamiRedirect.
func (r *runner) injectsHAMi() bool { return slices.ContainsFunc(r.injected, sets(hamiRedirect)) }

// sets gives a test for the NAME=VALUE entries of one variable.
func sets(name string) func(entry string) bool {
	return func(entry string) bool { return strings.HasPrefix(entry, name+"=") }
}

// findLibrary gives the path, or if nothing is there the one file beside it that adds a version to its name.
func findLibrary(path string) (string, error) {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return path, nil
	}
	dir, name := filepath.Split(path)
	entries, _ := os.ReadDir(dir) // without the directory there is nothing to offer
	var versions, libraries []string
	var files []fs.FileInfo // of the versions
	for _, entry := range entries {
		info, err := os.Stat(filepath.Join(dir, entry.Name()))
		if err != nil || info.IsDir() || !strings.Contains(entry.Name(), ".so") {
			continue
		}
		libraries = append(libraries, entry.Name())
		isLink := slices.ContainsFunc(files, func(other fs.FileInfo) bool { return os.SameFile(info, other) })
		if strings.HasPrefix(entry.Name(), name+".") && !isLink {
			versions = append(versions, entry.Name())
			files = append(files, info)
		}
	}
	const mostNamed = 8
	switch {
	case len(versions) == 1:
		return filepath.Join(dir, versions[0]), nil
	case len(versions) > 1:
		return "", fmt.Errorf("preload %s: there is no such file, and several versions of it (%s): name one",
			path, words.Some(versions, mostNamed))
	case len(libraries) > 0:
		return "", fmt.Errorf("preload %s: there is no such file; its directory has %s",
			path, words.Some(libraries, mostNamed))
	}
	return "", fmt.Errorf("preload %s: there is no such file, nor one with a version after that name", path)
}

// readLibrary fails for a file that the loader would not preload.
func readLibrary(path string) ([]byte, error) {
	if strings.ContainsAny(path, ": ") {
		return nil, fmt.Errorf("preload %q: the loader cannot take a path with a space or a colon", path)
	}
	library, err := elf.Open(path)
	if err != nil {
		return nil, fmt.Errorf("preload %s is not a shared library that can be read: %w", path, err)
	}
	defer library.Close()
	if library.Type != elf.ET_DYN {
		return nil, fmt.Errorf("preload %s is not a shared library", path)
	}
	return os.ReadFile(path)
}

// injectedEnv is the environment of injected workers on those GPUs. The pool shows a worker its own GPU alone,
// unless this says otherwise. Either way the worker picks it by UUID, and fails if that is not there.
//
// HAMi-core reads CUDA_VISIBLE_DEVICES as numbers, and takes CUDA's number of a device for NVML's. A
// worker that saw its GPU as device 0 would be throttled by the load of GPU 0, and charged to its memory.
// So it is shown the GPUs in NVML's order, from the first to its own.
func (r *runner) injectedEnv(gpus ...string) []string {
	env := slices.DeleteFunc(slices.Clone(r.injected), sets(visibleDevices))
	last := r.lastIndex(gpus)
	if !r.injectsHAMi() || last == 0 {
		return env
	}
	var indexes []string
	for index := range last + 1 {
		indexes = append(indexes, strconv.Itoa(index))
	}
	return append(env, "CUDA_DEVICE_ORDER=PCI_BUS_ID", visibleDevices+"="+strings.Join(indexes, ","))
}

// lastIndex is the highest of NVML's indexes for some of the run's GPUs.
func (r *runner) lastIndex(gpus []string) (last int) {
	for _, gpu := range r.header.Node.GPUs {
		if slices.Contains(gpus, gpu.UUID) {
			last = max(last, gpu.Index)
		}
	}
	return last
}

// checkGPUsForHAMi says so when workers will open a GPU that the run leaves out, and
// fails if the user has hidden one that they must be shown.
func (r *runner) checkGPUsForHAMi(ctx context.Context) error {
	last := r.lastIndex(r.gpus)
	if !r.injectsHAMi() || last < len(r.gpus) {
		return nil
	}
	facts, err := observer.ReadFacts(ctx, r.startObserver)
	if err != nil {
		return err
	}
	visible, err := r.pool.GPUs(ctx)
	if err != nil {
		return err
	}
	for _, gpu := range facts.GPUs {
		if gpu.Index < last && !slices.Contains(visible, gpu.UUID) {
			return fmt.Errorf("HAMi-core can limit GPU %d only if CUDA shows the GPUs before it too, "+
				"and GPU %d is hidden: unset %s and use --gpu, or run in a container that has only your GPUs",
				last, gpu.Index, visibleDevices)
		}
	}
	if !slices.ContainsFunc(r.header.Node.GPUs, func(gpu result.GPU) bool { return gpu.Index == 0 }) {
		r.Notice("HAMi-core opens GPU 0 for a moment as each worker starts, to find its PID; no load is put there")
	}
	return nil
}
