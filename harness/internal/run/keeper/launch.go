package keeper

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/creack/pty"

	"github.com/gpusoak/gpusoak/harness/internal/run/agentlog"
)

// launch starts the program, and gives a channel that closes when its output has ended.
func launch(program Program) (pid int, logged <-chan struct{}, err error) {
	// The command is looked up on the program's own PATH.
	for _, entry := range program.Env {
		if path, ok := strings.CutPrefix(entry, "PATH="); ok {
			os.Setenv("PATH", path)
		}
	}
	cmd := exec.Command(program.Command[0], program.Command[1:]...)
	cmd.Env = program.Env
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if program.User != "" {
		if cmd.SysProcAttr.Credential, err = credential(program.User); err != nil {
			return 0, nil, err
		}
	}
	log, err := agentlog.Create(program.Log, program.Secrets)
	if err != nil {
		return 0, nil, err
	}
	start := startPiped
	if program.TTY {
		start = startOnTerminal
	}
	output, err := start(cmd)
	if err != nil {
		return 0, nil, err
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer log.Close()
		_, _ = io.Copy(log, output) // a terminal ends with an error, and the log gives none
	}()
	return cmd.Process.Pid, done, nil
}

func startPiped(cmd *exec.Cmd) (*os.File, error) {
	output, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer input.Close()
	cmd.Stdout, cmd.Stderr = input, input
	return output, cmd.Start()
}

func startOnTerminal(cmd *exec.Cmd) (*os.File, error) {
	// A CI job has no TERM, or one that curses refuses.
	if !slices.ContainsFunc(cmd.Env, func(entry string) bool {
		return strings.HasPrefix(entry, "TERM=") && entry != "TERM=" && entry != "TERM=dumb"
	}) {
		cmd.Env = append(cmd.Env, "TERM=xterm-256color")
	}
	return pty.StartWithSize(cmd, &pty.Winsize{Rows: 50, Cols: 160})
}

// credential reads a name, UID, or either with :GROUP. It is nil for our own.
func credential(spec string) (*syscall.Credential, error) {
	name, group, _ := strings.Cut(spec, ":")
	account, err := user.Lookup(name)
	if err != nil {
		if account, err = user.LookupId(name); err != nil {
			account = &user.User{Uid: name, Gid: name}
		}
	}
	if named, err := user.LookupGroup(group); err == nil {
		account.Gid = named.Gid
	} else if group != "" {
		account.Gid = group
	}
	uid, uidErr := strconv.ParseUint(account.Uid, 10, 32)
	gid, gidErr := strconv.ParseUint(account.Gid, 10, 32)
	switch {
	case uidErr != nil || gidErr != nil:
		return nil, fmt.Errorf("there is no user or group %q on this machine", spec)
	case int(uid) == os.Geteuid() && int(gid) == os.Getegid():
		return nil, nil
	case os.Geteuid() != 0:
		return nil, fmt.Errorf("only root can run a program as user %q", spec)
	}
	// Access to GPU device files often comes through a group such as video.
	who := &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	groups, _ := account.GroupIds()
	for _, id := range groups {
		if number, err := strconv.ParseUint(id, 10, 32); err == nil {
			who.Groups = append(who.Groups, uint32(number))
		}
	}
	return who, nil
}
