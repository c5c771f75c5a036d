package proc

import (
	"debug/elf"
	"os"
	"path"
	"strings"
)

// runtimesByProgram has the runtimes that are known by the name of their executable.
var runtimesByProgram = map[string]string{
	"java":     "Java",
	"node":     "Node",
	"nodejs":   "Node",
	"deno":     "Deno",
	"bun":      "Bun",
	"dotnet":   ".NET",
	"beam.smp": "Erlang",
}

// Runtime names the runtime of a process if that lets garbage gather between collections, and is empty otherwise.
func (f FS) Runtime(pid int) string {
	// Package elf may panic on a damaged file, which is then no Go program.
	defer func() { _ = recover() }()
	executable := f.path(pid, "exe")
	target, _ := os.Readlink(executable)
	if runtime := runtimesByProgram[strings.TrimSuffix(path.Base(target), deletedSuffix)]; runtime != "" {
		return runtime
	}
	file, err := elf.Open(executable)
	if err != nil {
		return ""
	}
	defer file.Close()
	if file.Section(".go.buildinfo") != nil {
		return "Go"
	}
	return ""
}
