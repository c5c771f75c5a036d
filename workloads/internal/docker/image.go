package docker

import (
	"archive/tar"
	"context"
	"crypto/rand"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
)

// Binary is where gpusoak is in its own image.
const Binary = "/gpusoak"

const libraryDir = "/usr/lib/gpusoak"

// driverDependencies are the system libraries that NVIDIA's libraries load.
var driverDependencies = []string{"libc.so.6", "libm.so.6", "libdl.so.2", "librt.so.1", "libpthread.so.0"}

// BuildImage makes an image of the executable and of the system libraries that
// it, the driver and the preloaded libraries need.
func (e *Engine) BuildImage(ctx context.Context, executable string, preloads []string) (string, error) {
	files, err := imageFiles(executable, preloads)
	if err != nil {
		return "", fmt.Errorf("gather the files of the workers' image: %w", err)
	}
	// An unlinked file, so that the archive is neither in memory nor left behind.
	archive, err := os.CreateTemp("", "gpusoak-image-")
	if err != nil {
		return "", err
	}
	defer archive.Close()
	os.Remove(archive.Name())
	// The label comes first, so that every layer of a build that is cut short has it.
	dockerfile := fmt.Sprintf("FROM scratch\nLABEL %s=%q\nCOPY root /\n", ownerLabel, e.owner)
	if err := pack(archive, dockerfile, files); err != nil {
		return "", fmt.Errorf("pack the workers' image: %w", err)
	}
	tag, err := e.provider.BuildImage(ctx, &testcontainers.ContainerRequest{
		FromDockerfile: testcontainers.FromDockerfile{
			ContextArchive:       archive,
			Repo:                 "gpusoak-run",
			Tag:                  strings.ToLower(rand.Text()[:12]),
			KeepImage:            true,
			BuildOptionsModifier: func(options *client.ImageBuildOptions) { options.NetworkMode = "none" },
		},
	})
	if err != nil {
		return "", fmt.Errorf("build the workers' image: %w", err)
	}
	return tag, nil
}

// imageFiles maps paths in the image to paths on the host.
func imageFiles(executable string, preloads []string) (map[string]string, error) {
	loader, err := interpreter(executable)
	if err != nil {
		return nil, err
	}
	files := map[string]string{Binary: executable, loader: loader}
	dirs := systemLibraryDirs()
	wanted := slices.Clone(driverDependencies)
	for _, path := range append([]string{executable}, preloads...) {
		wanted = append(wanted, importedLibraries(path)...)
	}
	for i := 0; i < len(wanted); i++ {
		name := wanted[i]
		inside := filepath.Join(libraryDir, name)
		// The driver's own libraries are put into the container along with the GPU.
		ofDriver := strings.HasPrefix(name, "libcuda.") || strings.HasPrefix(name, "libnvidia-")
		if ofDriver || files[inside] != "" {
			continue
		}
		for _, dir := range dirs {
			if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
				files[inside] = filepath.Join(dir, name)
				wanted = append(wanted, importedLibraries(files[inside])...)
				break
			}
		}
	}
	return files, nil
}

// systemLibraryDirs lists where to look for system libraries, first where this process found its libc.
func systemLibraryDirs() []string {
	var dirs []string
	maps, _ := os.ReadFile("/proc/self/maps")
	for line := range strings.Lines(string(maps)) {
		start := strings.IndexByte(line, '/')
		isLibc := strings.Contains(line, "/libc.so") || strings.Contains(line, "/libc-")
		if start >= 0 && isLibc {
			dirs = append(dirs, filepath.Dir(line[start:]))
		}
	}
	libraryPath := filepath.SplitList(os.Getenv("LD_LIBRARY_PATH"))
	return slices.Concat(slices.Compact(dirs), libraryPath, []string{"/usr/lib64", "/usr/local/lib"})
}

func importedLibraries(path string) []string {
	file, err := elf.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	names, _ := file.ImportedLibraries()
	return names
}

// interpreter returns the path of the dynamic loader that an executable asks for.
func interpreter(path string) (string, error) {
	file, err := elf.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			name, err := io.ReadAll(segment.Open())
			return strings.TrimRight(string(name), "\x00"), err
		}
	}
	return "", errors.New("the binary is linked statically, and so cannot load a driver")
}

// pack writes a build context to file as a tar archive, and rewinds the file.
func pack(file *os.File, dockerfile string, files map[string]string) error {
	archive := tar.NewWriter(file)
	err := errors.Join(
		archive.WriteHeader(&tar.Header{Name: "root/tmp/", Typeflag: tar.TypeDir, Mode: 0o1777}),
		archive.WriteHeader(&tar.Header{Name: "Dockerfile", Mode: 0o644, Size: int64(len(dockerfile))}))
	if err == nil {
		_, err = io.WriteString(archive, dockerfile)
	}
	for inside, outside := range files {
		err = errors.Join(err, packFile(archive, "root"+inside, outside))
	}
	if err := errors.Join(err, archive.Close()); err != nil {
		return err
	}
	_, err = file.Seek(0, io.SeekStart)
	return err
}

func packFile(archive *tar.Writer, name, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: info.Size()}); err != nil {
		return err
	}
	_, err = io.Copy(archive, file)
	return err
}

// OwnImageEnv is the environment that gpusoak's own image needs.
func OwnImageEnv() []string { return []string{"LD_LIBRARY_PATH=" + libraryDir, "HOME=/tmp"} }
