package main

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// A process has no environment while it is starting a program, so one look can miss a new daemon.
	userLooks     = 3
	userLookPause = 15 * time.Millisecond
	// userPoll is how soon the driver goes after its last user.
	userPoll = 500 * time.Millisecond
)

// simUser is a process that has the simulated driver on its library path, or has loaded it.
type simUser struct {
	PID   int
	Name  string
	Start uint64 // in clock ticks since boot
}

// simLibraryDir picks the driver's directory from the environment that a pool gives its children.
func simLibraryDir(environment []string) string {
	for _, entry := range environment {
		if path, ok := strings.CutPrefix(entry, "LD_LIBRARY_PATH="); ok {
			first, _, _ := strings.Cut(path, ":")
			return first
		}
	}
	return ""
}

// findSimUsers looks among the processes that are no older than this one, which holds the driver.
func findSimUsers(libraryDir string) (users []simUser) {
	self, _ := liveProcess(os.Getpid())
	for look := 0; look < userLooks && len(users) == 0; look++ {
		time.Sleep(userLookPause)
		entries, _ := os.ReadDir("/proc")
		for _, entry := range entries {
			pid, _ := strconv.Atoi(entry.Name())
			process, alive := liveProcess(pid)
			if alive && process.Start >= self.Start && mentions(pid, libraryDir) {
				users = append(users, process)
			}
		}
	}
	slices.SortFunc(users, func(a, b simUser) int { return a.PID - b.PID })
	return users
}

// mentions also reads the mappings, since a process that sets its title overwrites its environment.
func mentions(pid int, libraryDir string) bool {
	return slices.ContainsFunc([]string{"environ", "maps"}, func(file string) bool {
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
		return bytes.Contains(text, []byte(libraryDir))
	})
}

func runsThisBinary(pid int) bool {
	own, ownErr := os.Stat("/proc/self/exe")
	other, otherErr := os.Stat(fmt.Sprintf("/proc/%d/exe", pid))
	return ownErr == nil && otherErr == nil && os.SameFile(own, other)
}

// runsContainersCopy reports whether a process was started as the copy of this binary in a run's Docker image.
// It goes by the command line, as only root may look at such a process's executable.
func runsContainersCopy(pid int) bool {
	command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)) // one that has ended has none
	return bytes.HasPrefix(command, []byte("/gpusoak\x00"))
}

func awaitEnd(users []simUser) {
	for _, user := range users {
		for {
			now, alive := liveProcess(user.PID)
			if !alive || now.Start != user.Start {
				break
			}
			time.Sleep(userPoll)
		}
	}
}

// liveProcess reads "PID (name) state ...". The name may have brackets of its own.
func liveProcess(pid int) (process simUser, alive bool) {
	const stateField, startField = 0, 19 // counted from after the name
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	opening := bytes.IndexByte(stat, '(')
	closing := bytes.LastIndexByte(stat, ')')
	fields := strings.Fields(string(stat[closing+1:]))
	if opening < 0 || closing < opening || len(fields) <= startField || fields[stateField] == "Z" {
		return simUser{}, false
	}
	start, err := strconv.ParseUint(fields[startField], 10, 64)
	return simUser{PID: pid, Name: string(stat[opening+1 : closing]), Start: start}, err == nil
}
