package state

import (
	"path"
	"slices"
	"strings"
)

// wrappers are programs that start another one, or that wait beside it to keep a container alive.
var wrappers = []string{
	"sh", "bash", "dash", "ash", "zsh", "ksh", "fish", "busybox",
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
	return slices.Contains(wrappers, name)
}
