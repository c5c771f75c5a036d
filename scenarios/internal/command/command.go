// Package command reads a command line without running it: which program it is
// for, behind wrappers and shell scripts, and whether that is only a client.
package command

import (
	"path"
	"slices"
	"strings"
)

// deepestNesting bounds the wrappers and scripts that are looked through. Real commands have a few.
const deepestNesting = 16

// call is one program with its arguments.
type call struct {
	words []string
	rank  rank
}

func (c call) name() string { return path.Base(c.words[0]) }

// rank says how likely a call is to be the one that a script exists for.
type rank int

const (
	builtin    rank = iota // part of the shell
	chore                  // a small tool that prepares, waits or logs
	secondary              // it reads another's output, or runs if another fails
	foreground             // of several, the earlier ones prepare for the last
	background             // what follows it waits for it or puts load on it
	replacing              // by exec
)

const (
	builtins = ": . [ alias break cd continue echo exit false getopts hash kill printf pwd read return " +
		"set shift source test trap true ulimit umask unset wait"
	chores = "awk cat chmod chown cp cut date find grep head id ln logger ls mkdir mkfifo mktemp mount mv " +
		"pkill rm rmdir sed seq sleep sort sync tail tee touch tr ts umount"
)

// among reports whether a word is in a list with spaces between its entries.
func among(list, word string) bool { return slices.Contains(strings.Fields(list), word) }

// Main returns the program that a command is for, with its arguments. That is the
// command itself if it has no wrapper, or if what the wrapper runs cannot be told.
func Main(words []string) []string {
	calls := callsOf(words, foreground, 0)
	main, found := mainOf(calls)
	// A script that goes on after a chore is itself the program, and its end is not that chore's.
	isStep := found && main.rank == chore && !slices.Equal(main.words, calls[len(calls)-1].words)
	if !found || isStep || strings.ContainsAny(main.name(), "$`") {
		return words
	}
	return main.words
}

func mainOf(calls []call) (main call, found bool) {
	for _, c := range calls {
		if c.rank > main.rank || c.rank == foreground && main.rank == foreground {
			main = c
		}
	}
	return main, main.rank > builtin
}

// callsOf lists the programs that a command runs, given the rank of its place in a script.
func callsOf(words []string, place rank, depth int) []call {
	if len(words) == 0 || words[0] == "" || depth > deepestNesting {
		return nil
	}
	self := call{words: words, rank: place}
	if self.name() == "exec" {
		place = replacing
	}
	if inner := unwrap(self); inner != nil {
		return callsOf(inner, place, depth+1)
	}
	if among(shells, self.name()) {
		return callsOfShell(self, depth+1)
	}
	switch {
	case self.name() == "exec" || among(builtins, self.name()):
		self.rank = builtin
	case among(chores, self.name()):
		self.rank = chore
	}
	return []call{self}
}
