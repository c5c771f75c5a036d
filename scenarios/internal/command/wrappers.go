package command

import (
	"slices"
	"strings"
)

// wrapper is a program that runs the command that follows its own arguments.
type wrapper struct {
	names    string
	valued   string // its options that take a value
	operands int    // of its own, before the command
	script   string // its options whose value is a shell script to run
}

func wrappers() []wrapper {
	return []wrapper{
		{names: "nohup setsid command busybox dumb-init catatonit prlimit unshare"},
		{names: "exec", valued: "-a"},
		{names: "sudo doas", valued: "-u -g -h -p -C -D -R -T -U -r -t --user --group --host --prompt --chdir"},
		{names: "env", valued: "-u -C --unset --chdir", script: "-S --split-string"},
		{names: "timeout", valued: "-s -k --signal --kill-after", operands: 1},
		{names: "nice", valued: "-n --adjustment"},
		{names: "ionice", valued: "-c -n --class --classdata"},
		{names: "stdbuf", valued: "-i -o -e --input --output --error"},
		{names: "time", valued: "-f -o --format --output"},
		{names: "tini", valued: "-p -e"},
		{names: "numactl", valued: "-C -N -m -i -p --physcpubind --cpunodebind --membind --interleave --preferred"},
		{names: "setpriv", valued: "--reuid --regid --groups --inh-caps --ambient-caps --bounding-set --pdeathsig"},
		{names: "nsenter", valued: "-t -S -G --target --setuid --setgid"},
		{names: "sshpass", valued: "-p -f -d -P"},
		{names: "taskset chrt gosu su-exec chroot", operands: 1},
		{names: "flock", valued: "-w -E --timeout --conflict-exit-code", operands: 1, script: "-c --command"},
		{names: "su runuser", valued: "-u -g -G -s --user --group --shell", operands: 1, script: "-c --command"},
	}
}

// unwrap returns the command that a wrapper runs, or nil if the call is no wrapper or has none.
func unwrap(c call) []string {
	all := wrappers()
	at := slices.IndexFunc(all, func(w wrapper) bool { return among(w.names, c.name()) })
	if at < 0 {
		return nil
	}
	w := all[at]
	takesValue := only(w.valued + " " + w.script)
	given, rest := readOptions(c.words[1:], takesValue)
	// runuser names its user in either an option or an operand.
	if w.operands > 0 && !given.has("-u --user") && !given.has(w.script) {
		given, rest = readOptions(rest[min(w.operands, len(rest)):], takesValue)
	}
	if script, found := given.value(w.script); found {
		return []string{"sh", "-c", script}
	}
	for len(rest) > 0 && isAssignment(rest[0]) {
		rest = rest[1:]
	}
	onlyLooksUp := c.name() == "command" && given.has("-v -V")
	if len(rest) == 0 || onlyLooksUp {
		return nil
	}
	return rest
}

func isAssignment(word string) bool {
	name, _, found := strings.Cut(word, "=")
	return found && !strings.Contains(name, "/")
}
