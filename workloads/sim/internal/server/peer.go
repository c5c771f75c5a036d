package server

import (
	"cmp"
	"fmt"
	"net"
	"os"

	"golang.org/x/sys/unix"

	"github.com/gpusoak/gpusoak/workloads/sim/internal/model"
)

// identify says which process is calling. The kernel gives its PID in our
// namespace. Its own PID and namespace come from its hello request, because /proc
// does not show the namespace of another user's process.
func identify(conn *net.UnixConn, hello request) (model.Process, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return model.Process{}, err
	}
	var peer *unix.Ucred
	controlErr := raw.Control(func(fd uintptr) {
		peer, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
	})
	if err := cmp.Or(controlErr, err); err != nil {
		return model.Process{}, err
	}
	p := model.Process{HostPID: uint32(peer.Pid), LocalPID: uint32(hello.arg[0])}
	inode := hello.arg[1]
	if inode == 0 {
		// The caller has no /proc of its own.
		inode = namespaceInode(fmt.Sprint(peer.Pid))
	}
	switch {
	case inode != 0 && inode != namespaceInode("self"):
		p.Namespace = model.Namespace(inode)
	case p.HostPID != p.LocalPID:
		// It is in a container, but nothing says which, so it counts as alone in one.
		p.Namespace = model.Namespace(1<<63 | uint64(p.HostPID))
	}
	return p, nil
}

// namespaceInode identifies a process's PID namespace. It is 0 when /proc does not show that.
func namespaceInode(pid string) uint64 {
	var stat unix.Stat_t
	if unix.Stat("/proc/"+pid+"/ns/pid", &stat) != nil {
		return 0
	}
	return stat.Ino
}

// afterExit calls f when the process ends, until stop is called. The socket's
// closing is not enough: a child made by a bare clone keeps it open. Before
// Linux 5.3 there are no pidfds, and the socket has to do.
func afterExit(pid uint32, f func()) (stop func()) {
	fd, err := unix.PidfdOpen(int(pid), 0)
	if err != nil {
		return func() {}
	}
	// Only a non-blocking descriptor joins Go's poller, and so costs no thread.
	_ = unix.SetNonblock(fd, true)
	pidfd := os.NewFile(uintptr(fd), "pidfd")
	go func() {
		raw, err := pidfd.SyscallConn()
		if err == nil && raw.Read(readable) == nil {
			f()
		}
	}()
	return func() { _ = pidfd.Close() }
}

func readable(fd uintptr) bool {
	for {
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
		if err != unix.EINTR {
			return n > 0
		}
	}
}
