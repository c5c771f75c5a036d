package state

import (
	"path"
	"slices"
	"strings"
)

var shells = []string{"sh", "bash", "dash", "ash", "zsh", "ksh", "fish"}

// wrappers are the other programs that start one, or that wait beside it to keep a container alive.
var wrappers = []string{
	"busybox",
	"env", "nohup", "setsid", "nice", "ionice", "taskset", "chrt", "stdbuf", "time", "timeout", "flock", "unshare",
	"sudo", "su", "runuser", "setpriv", "gosu", "su-exec", "script", "watch", "xargs", "make", "npm", "npx", "uv",
	"tini", "tini-static", "docker-init", "dumb-init", "catatonit", "runsv", "runsvdir", "s6-svscan", "s6-supervise",
	"supervisord", "conda", "mamba", "micromamba",
	"sleep", "tail", "cat", "tee", "logger", "pause",
}

// isWrapper takes a command line. A wrapper that is a Python script comes after its interpreter.
func isWrapper(command string) bool {
	first, rest, _ := strings.Cut(command, " ")
	// A login shell's name begins with a dash.
	name := strings.TrimPrefix(path.Base(first), "-")
	if strings.HasPrefix(name, "python") {
		script, _, _ := strings.Cut(rest, " ")
		name = path.Base(script)
	}
	return slices.Contains(shells, name) || slices.Contains(wrappers, name)
}

// runsScript reports whether a command is a shell that runs a file.
func runsScript(command string) bool {
	first, rest, _ := strings.Cut(command, " ")
	return slices.Contains(shells, path.Base(first)) && rest != "" && !strings.HasPrefix(rest, "-c")
}
