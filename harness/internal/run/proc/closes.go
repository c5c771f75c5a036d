package proc

import (
	"encoding/binary"
	"errors"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// closesPerRead bounds the descriptors that one read opens, as each event comes with one.
	closesPerRead = 16
	// mostClosed bounds the files that wait to be drained.
	mostClosed = 1 << 14
	// followAgain is how soon a namespace is looked at again, for new mounts or a new owner of its number.
	followAgain = 30 * time.Second
)

// Closes hears of the files that are closed after writing. A program that opens a
// file only for a moment, to add a line or to leave it behind, shows in no other way.
// It uses fanotify's notifications, which hold no writer up, and it reads no file.
type Closes struct {
	group *os.File
	// descriptor is the group's. Asking the file for it would make its reads block a thread.
	descriptor int
	// followed has when each mount namespace was last looked at.
	followed map[string]time.Time

	mu     sync.Mutex
	closed map[FileID]ClosedFile
	lost   bool
}

// ClosedFile is a file that a process of an owner has closed.
type ClosedFile struct {
	File
	Owner int
}

// ListenForCloses needs CAP_SYS_ADMIN. It keeps the files of the processes that have an owner.
func ListenForCloses(ownerOf func(pid int) (owner int, found bool)) (*Closes, error) {
	const flags = unix.FAN_CLASS_NOTIF | unix.FAN_CLOEXEC | unix.FAN_NONBLOCK
	group, err := unix.FanotifyInit(flags, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC|unix.O_LARGEFILE)
	if err != nil {
		return nil, err
	}
	c := &Closes{group: os.NewFile(uintptr(group), "fanotify"), descriptor: group, followed: map[string]time.Time{}}
	go c.keepReading(ownerOf)
	return c, nil
}

// Follow adds the local mounts of a process. It reports whether they could be followed.
func (c *Closes) Follow(pid int) bool {
	namespace := System.mountNamespace(pid)
	if namespace == "" {
		return false
	}
	if time.Since(c.followed[namespace]) < followAgain {
		return true
	}
	delete(c.followed, namespace)
	for _, mount := range System.writableMounts(pid) {
		const add = unix.FAN_MARK_ADD | unix.FAN_MARK_MOUNT
		if unix.FanotifyMark(c.descriptor, add, unix.FAN_CLOSE_WRITE, unix.AT_FDCWD, mount) == nil {
			c.followed[namespace] = time.Now()
		}
	}
	return !c.followed[namespace].IsZero()
}

// keepReading takes each event at once, since one that waits keeps its mount busy.
func (c *Closes) keepReading(ownerOf func(pid int) (int, bool)) {
	var buffer [closesPerRead * unix.FAN_EVENT_METADATA_LEN]byte
	for {
		n, err := c.group.Read(buffer[:])
		if errors.Is(err, os.ErrClosed) {
			return
		}
		// Any other error is about one file, which is then missed.
		for at := 0; at < n; at += unix.FAN_EVENT_METADATA_LEN {
			const descriptorOffset, pidOffset = 16, 20
			fd := int(int32(binary.NativeEndian.Uint32(buffer[at+descriptorOffset:])))
			pid := int(binary.NativeEndian.Uint32(buffer[at+pidOffset:]))
			c.take(fd, pid, ownerOf)
		}
	}
}

func (c *Closes) take(fd, pid int, ownerOf func(pid int) (int, bool)) {
	if fd == unix.FAN_NOFD {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.lost = true // the kernel's queue ran over
		return
	}
	defer unix.Close(fd)
	owner, found := ownerOf(pid)
	if !found {
		return
	}
	link := "/proc/self/fd/" + strconv.Itoa(fd)
	name, _ := os.Readlink(link)
	file, ok := describeFile(link, name)
	if !ok || strings.HasSuffix(name, deletedSuffix) {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.closed) == mostClosed {
		c.lost = true
		return
	}
	if c.closed == nil {
		c.closed = map[FileID]ClosedFile{}
	}
	c.closed[file.ID] = ClosedFile{File: file, Owner: owner}
}

// Drain gives the files since the last call, and whether some were lost.
func (c *Closes) Drain() (closed map[FileID]ClosedFile, lost bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	closed = c.closed
	lost = c.lost
	c.closed = nil
	c.lost = false
	return closed, lost
}

// Close stops the notifications.
func (c *Closes) Close() { c.group.Close() }
