package keeper

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// The size that a terminal starts with.
const (
	Columns = 160
	Rows    = 50
)

// Order is something to do on a program's terminal: to type Keys, or else to change its size.
type Order struct {
	Keys          []byte
	Columns, Rows int
}

func startOnTerminal(cmd *exec.Cmd) (*os.File, error) {
	// A CI job has no TERM, or one that curses refuses.
	usableTerm := func(entry string) bool {
		term, ok := strings.CutPrefix(entry, "TERM=")
		return ok && term != "" && term != "dumb"
	}
	if !slices.ContainsFunc(cmd.Env, usableTerm) {
		cmd.Env = append(cmd.Env, "TERM=xterm-256color")
	}
	return pty.StartWithSize(cmd, &pty.Winsize{Rows: Rows, Cols: Columns})
}

// obey takes the master side of the terminal.
func obey(order Order, terminal *os.File) error {
	if len(order.Keys) == 0 {
		return pty.Setsize(terminal, &pty.Winsize{Rows: uint16(order.Rows), Cols: uint16(order.Columns)})
	}
	if err := readyForKeys(order.Keys, terminal); err != nil {
		return err
	}
	_, err := terminal.Write(order.Keys)
	return err
}

// readyForKeys fails if the keys would only pile up in the terminal, where no program sees them.
func readyForKeys(keys []byte, terminal *os.File) error {
	// The program's side is open only for this moment: its output ends when the last holder closes it.
	const flags = unix.O_RDONLY | unix.O_NOCTTY | unix.O_CLOEXEC
	peer, _, errno := unix.Syscall(unix.SYS_IOCTL, terminal.Fd(), unix.TIOCGPTPEER, flags)
	if errno != 0 {
		return errno
	}
	defer unix.Close(int(peer))
	settings, settingsErr := unix.IoctlGetTermios(int(peer), unix.TCGETS)
	unread, unreadErr := unix.IoctlGetUint32(int(peer), unix.TIOCINQ)
	switch {
	case settingsErr != nil || unreadErr != nil:
		return errors.Join(settingsErr, unreadErr)
	case unread > 0:
		return errors.New("the agent has not read the last keys")
	case settings.Lflag&unix.ICANON != 0 && !bytes.ContainsAny(keys, "\r\n"):
		return errors.New(`the agent's terminal passes on only whole lines, and the keys have no \r`)
	}
	return nil
}
