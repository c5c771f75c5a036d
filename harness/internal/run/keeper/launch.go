package keeper

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"strings"
	"syscall"

	"github.com/gpusoak/gpusoak/harness/internal/run/agentlog"
	"github.com/gpusoak/gpusoak/workloads"
)

// launched is a program that has started.
type launched struct {
	pid int
	// output is its terminal, if it has one.
	output      *os.File
	outputEnded <-chan struct{}
	// written sees all of its output, since a crash's dump can push its cause out of the log.
	written *workloads.CauseFinder
}

func launch(program Program) (started launched, err error) {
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
		cmd.SysProcAttr.Credential, err = credential(program.User)
		if err != nil {
			return started, err
		}
	}
	log, err := agentlog.Create(program.Log, program.Secrets)
	if err != nil {
		return started, err
	}
	written := &workloads.CauseFinder{}
	log.Tee = written
	start := startPiped
	if program.TTY {
		start = startOnTerminal
	}
	output, err := start(cmd)
	if err != nil {
		return started, err
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer log.Close()
		_, _ = io.Copy(log, output) // an error is how a terminal's output ends; writing the log never fails
	}()
	return launched{pid: cmd.Process.Pid, output: output, outputEnded: done, written: written}, nil
}

func startPiped(cmd *exec.Cmd) (*os.File, error) {
	output, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer input.Close()
	cmd.Stdout = input
	cmd.Stderr = input
	return output, cmd.Start()
}

// findAccount looks a user up by name or UID. A UID with no account gets the GID of the same number.
func findAccount(name string) *user.User {
	if account, err := user.Lookup(name); err == nil {
		return account
	}
	if account, err := user.LookupId(name); err == nil {
		return account
	}
	return &user.User{Uid: name, Gid: name}
}

// credential reads USER or USER:GROUP, each a name or a number. It returns nil
// if those are the keeper's own.
func credential(spec string) (*syscall.Credential, error) {
	name, group, _ := strings.Cut(spec, ":")
	account := findAccount(name)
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
	identity := &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	groups, _ := account.GroupIds()
	for _, id := range groups {
		if number, err := strconv.ParseUint(id, 10, 32); err == nil {
			identity.Groups = append(identity.Groups, uint32(number))
		}
	}
	return identity, nil
}
