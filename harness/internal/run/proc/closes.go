package proc

import (
	"encoding/binary"
	"errors"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// closesPerRead bounds the descriptors that one read opens, as each event comes with one.
const closesPerRead = 16

// Closes hears of the files that are closed after writing. A program that opens a
// file only for a moment, to add a line or to leave it behind, shows in no other way.
// It uses fanotify's notifications, which hold no writer up, and it reads no file.
type Closes struct {
	group      int
	namespaces map[string]bool // whose mounts are followed
}

// ListenForCloses needs CAP_SYS_ADMIN.
func ListenForCloses() (*Closes, error) {
	const flags = unix.FAN_CLASS_NOTIF | unix.FAN_CLOEXEC | unix.FAN_NONBLOCK
	group, err := unix.FanotifyInit(flags, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC|unix.O_LARGEFILE)
	if err != nil {
		return nil, err
	}
	return &Closes{group: group, namespaces: map[string]bool{}}, nil
}

// Follow adds the local mounts of a process. It reports whether they could be followed.
func (c *Closes) Follow(pid int) bool {
	namespace := System.mountNamespace(pid)
	if namespace == "" || c.namespaces[namespace] {
		return namespace != ""
	}
	for _, mount := range System.writableMounts(pid) {
		const add = unix.FAN_MARK_ADD | unix.FAN_MARK_MOUNT
		if unix.FanotifyMark(c.group, add, unix.FAN_CLOSE_WRITE, unix.AT_FDCWD, mount) == nil {
			c.namespaces[namespace] = true
		}
	}
	return c.namespaces[namespace]
}

// Drain visits the files that wanted processes have closed since the last call. It never waits.
func (c *Closes) Drain(wanted func(pid int) bool, visit func(pid int, file File)) {
	var buffer [closesPerRead * unix.FAN_EVENT_METADATA_LEN]byte
	// The kernel's queue holds this many, so a node that never stops writing cannot keep the loop going.
	const mostEvents = 16384
	for range mostEvents / closesPerRead {
		n, err := unix.Read(c.group, buffer[:])
		if errors.Is(err, unix.EAGAIN) {
			return
		}
		// Any other error is about one file, which is then missed.
		for at := 0; at < n; at += unix.FAN_EVENT_METADATA_LEN {
			const descriptorOffset, pidOffset = 16, 20
			fd := int(int32(binary.NativeEndian.Uint32(buffer[at+descriptorOffset:])))
			pid := int(binary.NativeEndian.Uint32(buffer[at+pidOffset:]))
			if fd == unix.FAN_NOFD {
				continue
			}
			if wanted(pid) {
				link := "/proc/self/fd/" + strconv.Itoa(fd)
				name, _ := os.Readlink(link)
				if file, ok := describeFile(link, name); ok {
					visit(pid, file)
				}
			}
			unix.Close(fd)
		}
	}
}

// Close stops the notifications.
func (c *Closes) Close() { unix.Close(c.group) }
