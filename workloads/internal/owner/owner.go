// Package owner marks what a run makes with the process that made it, so that
// what a dead run left can be told from what is still in use.
package owner

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"strings"
)

type mark struct {
	host, boot, namespace string
	uid, pid              int
	start                 string
}

func (m mark) String() string {
	return fmt.Sprintf("%s %s %s %d %d %s", m.host, m.boot, m.namespace, m.uid, m.pid, m.start)
}

func self() mark {
	host, _ := os.Hostname()
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	start, _ := startTime(os.Getpid())
	// The prefixes keep a field that could not be read from vanishing.
	return mark{"host=" + url.QueryEscape(host), "boot=" + string(bytes.TrimSpace(boot)), "ns=" + namespace, os.Getuid(), os.Getpid(), start}
}

// Mark names this process.
func Mark() string { return self().String() }

// Dead reports whether a mark is of this user's process on this machine, and
// that process has certainly ended. In any doubt it says no.
func Dead(text string) bool {
	var m mark
	if _, err := fmt.Sscan(text, &m.host, &m.boot, &m.namespace, &m.uid, &m.pid, &m.start); err != nil {
		return false
	}
	me := self()
	switch {
	case m.host != me.host || m.uid != me.uid:
		return false
	case m.boot != me.boot:
		return true
	case m.namespace != me.namespace:
		return false
	}
	start, err := startTime(m.pid)
	return errors.Is(err, fs.ErrNotExist) || err == nil && start != m.start
}

// startTime is empty for a zombie.
func startTime(pid int) (string, error) {
	const state, start = 0, 19 // places after the name in /proc/PID/stat
	data, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(string(data[bytes.LastIndexByte(data, ')')+1:]))
	if err != nil || len(fields) <= start || fields[state] == "Z" {
		return "", err
	}
	return fields[start], nil
}
