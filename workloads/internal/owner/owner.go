// Package owner identifies the process that made a scratch directory, container
// or image, so that what a dead run left can be told from what is still in use.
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

// identity tells a process from every other, on any machine and across reboots.
type identity struct {
	host, boot, namespace string
	uid, pid              int
	startTime             string // tells it from a later process with the same PID
}

func self() identity {
	host, _ := os.Hostname()
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	started, _ := startTime(os.Getpid())
	// With a prefix, a field that could not be read is still one word of the ID.
	return identity{
		host:      "host=" + url.QueryEscape(host),
		boot:      "boot=" + string(bytes.TrimSpace(boot)),
		namespace: "ns=" + namespace,
		uid:       os.Getuid(),
		pid:       os.Getpid(),
		startTime: started,
	}
}

// ID identifies this process. Other releases of gpusoak read it, so its format is fixed.
func ID() string {
	me := self()
	return fmt.Sprintf("%s %s %s %d %d %s", me.host, me.boot, me.namespace, me.uid, me.pid, me.startTime)
}

// Dead reports whether id is that of a process of this user on this machine that
// has certainly ended. In any doubt it returns false.
func Dead(id string) bool {
	var other identity
	_, err := fmt.Sscan(id, &other.host, &other.boot, &other.namespace, &other.uid, &other.pid, &other.startTime)
	if err != nil {
		return false
	}
	me := self()
	switch {
	case other.host != me.host || other.uid != me.uid:
		return false
	case other.boot != me.boot:
		return true
	case other.namespace != me.namespace:
		return false // its PID means nothing here
	}
	started, err := startTime(other.pid)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	return started != other.startTime
}

// startTime returns when a process started, in clock ticks since boot. It is empty for a zombie.
func startTime(pid int) (string, error) {
	// The places of two fields in /proc/PID/stat, counted from the one after the name.
	const stateField, startField = 0, 19
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return "", err
	}
	afterName := stat[bytes.LastIndexByte(stat, ')')+1:]
	fields := strings.Fields(string(afterName))
	if len(fields) <= startField || fields[stateField] == "Z" {
		return "", nil
	}
	return fields[startField], nil
}
