package main_test

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
)

const (
	censusData = "testdata/census"
	nobodyID   = 65534 // of the user nobody, and of its group
)

var versionNumber = regexp.MustCompile(`\d+(\.\d+)+`)

// censusProgram is an entry of testdata/census/programs.yaml. The first word of a command may be a glob.
type censusProgram struct {
	Name     string `yaml:"name"`
	Language string `yaml:"language"`
	Debian   string `yaml:"debian"` // the packages that it needs, with spaces between
	Conda    string `yaml:"conda"`  // the same, from conda-forge

	Version []string `yaml:"version"` // prints its version, and fails if it is not installed
	Setup   []string `yaml:"setup"`   // runs before the watch
	Command []string `yaml:"command"`
	Env     []string `yaml:"env"`

	TTY          bool `yaml:"tty"`
	Listens      bool `yaml:"listens"`      // on {port}
	Scrape       bool `yaml:"scrape"`       // it listens, and has a Prometheus page at /metrics
	Unprivileged bool `yaml:"unprivileged"` // it refuses to run as root
	TimeOfDay    bool `yaml:"time_of_day"`  // it polls, or empties its caches, by the wall clock
}

func readCensus(b *testing.B) []censusProgram {
	data, err := os.ReadFile(filepath.Join(censusData, "programs.yaml"))
	check(b, err)
	var programs []censusProgram
	check(b, yaml.UnmarshalWithOptions(data, &programs, yaml.Strict()))
	return programs
}

// installAdvice gives the commands that install the programs.
func installAdvice(programs []censusProgram) string {
	var debian, conda []string
	for _, program := range programs {
		debian = append(debian, strings.Fields(program.Debian)...)
		conda = append(conda, strings.Fields(program.Conda)...)
	}
	var advice string
	if len(debian) > 0 {
		advice += "\n  apt-get install --no-install-recommends " + strings.Join(debian, " ")
	}
	if len(conda) > 0 {
		advice += "\n  micromamba create -p DIR -c conda-forge " + strings.Join(conda, " ")
		advice += "  # and add DIR/bin to the PATH"
	}
	return advice
}

// censusHome is the directory and the ports of one start of a program.
type censusHome struct {
	program censusProgram
	dir     string
	address string // on loopback, with {port}
	// reserved holds the ports until the program starts, so that no two programs get the same one.
	reserved     []net.Listener
	placeholders *strings.Replacer
}

func newCensusHome(b *testing.B, program censusProgram) *censusHome {
	// Only its owner can enter b.TempDir, and its path is too long for a Unix socket.
	dir, err := os.MkdirTemp("", "census-")
	check(b, err)
	b.Cleanup(func() { os.RemoveAll(dir) })

	home := &censusHome{program: program, dir: dir}
	pairs := []string{"{dir}", dir}
	for _, name := range []string{"{port}", "{port2}", "{port3}"} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		check(b, err)
		home.reserved = append(home.reserved, listener)
		pairs = append(pairs, name, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	b.Cleanup(home.releasePorts)
	home.address = home.reserved[0].Addr().String()
	home.placeholders = strings.NewReplacer(pairs...)

	check(b, home.copyConfiguration())
	if home.dropsRoot() {
		check(b, os.Chown(dir, nobodyID, nobodyID))
	}
	return home
}

func (h *censusHome) releasePorts() {
	for _, listener := range h.reserved {
		listener.Close()
	}
}

func (h *censusHome) dropsRoot() bool { return h.program.Unprivileged && os.Geteuid() == 0 }

// copyConfiguration copies the program's folder, if it has one, and fills in the placeholders.
func (h *censusHome) copyConfiguration() error {
	folder := os.DirFS(filepath.Join(censusData, h.program.Name))
	_, err := fs.Stat(folder, ".")
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		target := filepath.Join(h.dir, name)
		if entry.IsDir() {
			return os.MkdirAll(target, 0o755)
		}
		text, err := fs.ReadFile(folder, name)
		if err != nil {
			return err
		}
		return os.WriteFile(target, []byte(h.placeholders.Replace(string(text))), 0o644)
	})
}

func (h *censusHome) fill(words []string) []string {
	var filled []string
	for _, word := range words {
		filled = append(filled, h.placeholders.Replace(word))
	}
	return filled
}

// resolve turns a command of the table into one that can be run.
func (h *censusHome) resolve(command []string) []string {
	command = h.fill(command)
	if filepath.IsAbs(command[0]) {
		matches, _ := filepath.Glob(command[0]) // with no match, running it names the pattern
		if len(matches) > 0 {
			command[0] = slices.Max(matches)
		}
	}
	if h.dropsRoot() {
		id := strconv.Itoa(nobodyID)
		return slices.Concat([]string{"setpriv", "--reuid", id, "--regid", id, "--clear-groups"}, command)
	}
	return command
}

// command runs in the home. It inherits only the PATH, as many of these programs take settings from the environment.
func (h *censusHome) command(words []string) *exec.Cmd {
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir = h.dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + h.dir, "TMPDIR=" + h.dir, "TERM=xterm", "LANG=C.UTF-8"}
	cmd.Env = append(cmd.Env, h.fill(h.program.Env)...)
	return cmd
}

// version asks the program for its version. An error means that it is not installed.
func (h *censusHome) version() (string, error) {
	output, err := h.command(h.resolve(h.program.Version)).CombinedOutput()
	if err != nil {
		firstLine, _, _ := strings.Cut(string(output), "\n")
		return "", fmt.Errorf("%w %s", err, firstLine)
	}
	return string(versionNumber.Find(output)), nil
}

func (h *censusHome) setUp(b *testing.B) {
	if len(h.program.Setup) == 0 {
		return
	}
	output, err := h.command(h.resolve(h.program.Setup)).CombinedOutput()
	if err != nil {
		b.Fatalf("set up %s: %v: %s", h.program.Name, err, output)
	}
}
