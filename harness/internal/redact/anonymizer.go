package redact

import (
	"slices"
	"strings"
)

// mostCommands bounds the memory that saves learning from a command line twice.
const mostCommands = 4096

// Kind is what an alias stands for.
type Kind string

// The kinds of alias. Those of hosts and users start with their kind, as in host-1.
const (
	Host Kind = "host"
	User Kind = "user"
	GPU  Kind = "GPU"
)

// Replacement is a real name and the alias that is shown in its place.
type Replacement struct {
	Real, Shown string
}

type alias struct {
	Replacement
	kind Kind
	used bool
}

func (a *alias) use() string {
	a.used = true
	return a.Shown
}

// Anonymizer masks secrets, and replaces host names, addresses, user names and
// GPU UUIDs by aliases. Show it all text through the Learn and Add methods
// first: a name may be used long before the path or flag that reveals what it is.
type Anonymizer struct {
	node      *alias                // nil when the node's name identifies nothing, as localhost does
	aliases   []*alias              // in the order that they were learned
	numbers   map[Kind]int          // the last number that a host's or user's alias got
	spellings map[string][]spelling // of hosts and users, by their first word, the longest first
	gpus      map[string]*alias     // by UUID, in lower case and without GPU-
	secrets   knownSecrets
	commands  map[string]bool // those that were learned from lately
	masked    bool
}

// NewAnonymizer starts with the name of a node and the UUIDs of its GPUs.
func NewAnonymizer(node string, gpuUUIDs []string) *Anonymizer {
	a := &Anonymizer{
		numbers:   map[Kind]int{},
		spellings: map[string][]spelling{},
		gpus:      map[string]*alias{},
		secrets:   knownSecrets{},
		commands:  map[string]bool{},
	}
	a.node = a.addMachine(node)
	a.addGPUs(gpuUUIDs)
	return a
}

// LearnText notes the names and secrets in a log or other prose. There, what
// follows the name of a secret is searched for elsewhere only if it looks generated.
func (a *Anonymizer) LearnText(text string) {
	a.learnPathsAndURLs(text)
	for _, credential := range findCredentials(text) {
		if value := credential.in(text); looksGenerated(value) {
			a.secrets.add(value)
		}
	}
}

// LearnCommand notes the names and secrets in a command line or a part of one.
// There, whatever follows the name of a secret is one.
func (a *Anonymizer) LearnCommand(command string) {
	if a.commands[command] {
		return
	}
	if len(a.commands) >= mostCommands {
		clear(a.commands)
	}
	a.commands[command] = true

	a.learnPathsAndURLs(command)
	a.learnFlags(command)
	for _, credential := range findCredentials(command) {
		a.secrets.add(credential.in(command))
	}
}

// LearnArguments is LearnCommand for a command that is split into arguments.
func (a *Anonymizer) LearnArguments(args []string) {
	for i, arg := range args {
		if offset, found := secretInArgument(args, i); found {
			a.secrets.add(arg[offset:])
		}
	}
	if len(args) > 1 {
		a.LearnCommand(strings.Join(args, " "))
	}
	for _, arg := range args {
		a.LearnCommand(arg)
	}
}

// Text returns text without the secrets and names in it. It finds all of them
// before it replaces any, so that an alias is never mistaken for a real name.
func (a *Anonymizer) Text(text string) string {
	spans := slices.Concat(findCredentials(text), a.secrets.find(text), a.findGPUs(text), a.findNames(text))
	return replaceSpans(text, spans, func(s span) string {
		if s.alias != nil {
			return s.alias.use()
		}
		if s.in(text) != Hidden {
			a.masked = true
		}
		return Hidden
	})
}

// MaskArguments masks, in a copy, the arguments that are the values of secret
// flags and variables. Each argument still has to go through Text.
func (a *Anonymizer) MaskArguments(args []string) []string {
	masked := slices.Clone(args)
	for i, arg := range args {
		offset, found := secretInArgument(args, i)
		if found && arg[offset:] != Hidden {
			masked[i] = arg[:offset] + Hidden
			a.masked = true
		}
	}
	return masked
}

// NodeName is Text for the field that holds the node's name, which is replaced whole.
func (a *Anonymizer) NodeName(name string) string {
	if a.node == nil {
		return a.Text(name)
	}
	return a.node.use()
}

// Replaced lists the names of one kind that have been replaced so far.
func (a *Anonymizer) Replaced(kind Kind) (replaced []Replacement) {
	for _, alias := range a.aliases {
		if alias.kind == kind && alias.used {
			replaced = append(replaced, alias.Replacement)
		}
	}
	return replaced
}

// MaskedSecret reports whether any secret has been masked that was not masked already.
func (a *Anonymizer) MaskedSecret() bool { return a.masked }
