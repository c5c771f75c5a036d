package redact

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

const (
	// longestDomain is the limit of DNS, in bytes.
	longestDomain = 255
	// longestEscape bounds the search for the end of an escape sequence.
	longestEscape = 64
)

// spelling is one way to write a host's or user's name, in lower case.
type spelling struct {
	text  string
	alias *alias
}

// namePatterns define what a host's or user's name is.
type namePatterns struct {
	// home matches a home directory, with the user as its group.
	home *regexp.Regexp
	// url matches the start of a URL, with the host as its group.
	url *regexp.Regexp
	// flag matches a flag or a variable that names a user or a host. Its last group is the value.
	flag *regexp.Regexp
	// domain matches the labels that follow a short host name.
	domain *regexp.Regexp
	// escape matches what ends in a letter or digit and yet is no part of the word
	// after it: a terminal's escape, raw or quoted, and a quoted or URL-encoded character.
	escape *regexp.Regexp
	// publicHost matches hosts that are kept. They are in import paths and images, which say where a leak is.
	publicHost *regexp.Regexp
	// genericUser matches users that identify nobody.
	genericUser *regexp.Regexp
	// commonWord matches names that are also the usual names of flags and keys.
	commonWord *regexp.Regexp
}

var namesLike = sync.OnceValue(func() namePatterns {
	const (
		flagName     = `--?(?:\w+[-._])*(user|username|host|hostname)[= ]`
		variableName = `(?:\w+_)*(user|username|logname|host|hostname|node_name)=`
		value        = `["']?(\w(?:[\w.-]*\w)?)(?:[\s"':,]|$)`
	)
	return namePatterns{
		home:   regexp.MustCompile(`/(?:home\d?|Users)/([\pL\d_](?:[\pL\d_.@-]*[\pL\d_])?)`),
		url:    regexp.MustCompile(`://(?:[^/\s]*@)?(\[[0-9a-fA-F:.]+\]|\w(?:[\w.-]*\w)?)`),
		flag:   regexp.MustCompile(`(?i)(?:^|\s)(?:` + flagName + "|" + variableName + ")" + value),
		domain: regexp.MustCompile(`^(?:\.[a-z0-9-]+)*\.[a-z]{2,}\b`),
		escape: regexp.MustCompile(`^(?:(?:\x1b|\\x1b|\\u001b|\\033)(?:\[[0-9;?]*[a-z]|\(b)` +
			`|\\x[0-9a-f]{2}|\\u[0-9a-f]{4}|\\[a-z]|%[0-9a-f]{2})`),
		publicHost: regexp.MustCompile(`^localhost(\.localdomain)?$` +
			`|(^|\.)(github\.com|gitlab\.com|golang\.org|go\.dev|gopkg\.in|k8s\.io` +
			`|docker\.io|ghcr\.io|quay\.io|nvcr\.io|python\.org|pytorch\.org|prometheus\.io)$` +
			`|^((www|docs|developer)\.)?nvidia\.com$`),
		genericUser: regexp.MustCompile(`^(root|nobody|nogroup|true|false|\d*)$`),
		commonWord: regexp.MustCompile(`^(host|hostname|root|vm|user|worker|workers|node|server|gpu|driver` +
			`|test|admin|app|docker|nvidia|agent|name|log|data)$`),
	}
})

// AddUser notes the name of a user or a group.
func (a *Anonymizer) AddUser(name string) {
	name = lowerASCII(name)
	if !namesLike().genericUser.MatchString(name) {
		a.addName(User, name)
	}
}

// AddHost notes a host's name or address, with or without a port.
func (a *Anonymizer) AddHost(name string) { a.addHost(name) }

// AddMachine is AddHost for a machine that the run may have been on. Its name up
// to the first dot is replaced too. That of any other host, such as the "metrics"
// of metrics.example.com, is more likely to be a plain word.
func (a *Anonymizer) AddMachine(name string) { a.addMachine(name) }

func (a *Anonymizer) addMachine(name string) *alias {
	machine := a.addHost(name)
	short, _, _ := strings.Cut(lowerASCII(name), ".")
	if machine != nil && strings.ContainsFunc(short, unicode.IsLetter) {
		a.addSpelling(short, machine)
	}
	return machine
}

// addHost returns nil for a host that needs no alias.
func (a *Anonymizer) addHost(name string) *alias {
	if host, _, err := net.SplitHostPort(name); err == nil {
		name = host
	}
	name = lowerASCII(strings.Trim(name, "[]."))
	if !identifiesSite(name) {
		return nil
	}
	short, _, _ := strings.Cut(name, ".")
	if known := a.lookup(short); known != nil && known.kind == Host {
		a.addSpelling(name, known)
	}
	return a.addName(Host, name)
}

// identifiesSite reports whether a host's name or address says whose machine it is.
func identifiesSite(host string) bool {
	if namesLike().publicHost.MatchString(host) {
		return false
	}
	if address, err := netip.ParseAddr(host); err == nil {
		return !address.IsLoopback() && !address.IsUnspecified()
	}
	return strings.ContainsFunc(host, unicode.IsLetter)
}

func (a *Anonymizer) addName(kind Kind, name string) *alias {
	if known := a.lookup(name); known != nil {
		return known
	}
	added := &alias{kind: kind, Replacement: Replacement{Real: name}}
	for added.Shown == "" || added.Shown == name {
		a.numbers[kind]++
		added.Shown = fmt.Sprintf("%s-%d", kind, a.numbers[kind])
	}
	a.aliases = append(a.aliases, added)
	a.addSpelling(name, added)
	a.addSpelling(regexp.QuoteMeta(name), added) // as it stands in the pattern of --match or --ignore
	return added
}

func (a *Anonymizer) addSpelling(name string, of *alias) {
	if a.lookup(name) != nil {
		return
	}
	word := firstWord(name)
	a.spellings[word] = append(a.spellings[word], spelling{text: name, alias: of})
	slices.SortFunc(a.spellings[word], func(x, y spelling) int { return cmp.Compare(len(y.text), len(x.text)) })
}

func (a *Anonymizer) lookup(name string) *alias {
	for _, known := range a.spellings[firstWord(name)] {
		if known.text == name {
			return known.alias
		}
	}
	return nil
}

// learnPathsAndURLs notes the users of home directories and the hosts of URLs.
func (a *Anonymizer) learnPathsAndURLs(text string) {
	for _, match := range namesLike().home.FindAllStringSubmatch(text, -1) {
		a.AddUser(match[1])
	}
	for _, match := range namesLike().url.FindAllStringSubmatch(text, -1) {
		a.AddHost(match[1])
	}
}

// learnFlags notes the values of flags and variables such as --user and NODE_NAME.
func (a *Anonymizer) learnFlags(command string) {
	for {
		match := namesLike().flag.FindStringSubmatchIndex(command)
		if match == nil {
			return
		}
		key := lowerASCII(firstGroup(match).in(command))
		value := span{from: match[6], to: match[7]}
		if strings.HasPrefix(key, "user") || key == "logname" {
			a.AddUser(value.in(command))
		} else {
			a.AddHost(value.in(command))
		}
		// The match ends with the space that the next one starts with, so go on from the value's end.
		command = command[value.to:]
	}
}

// findNames finds the known hosts and users as whole words, in any letter case.
func (a *Anonymizer) findNames(text string) (spans []span) {
	text = lowerASCII(text)
	afterEscape := 0
	for i := range len(text) {
		if b := text[i]; b == 0x1b || b == '\\' || b == '%' {
			escape := namesLike().escape.FindString(text[i:min(len(text), i+longestEscape)])
			afterEscape = i + len(escape)
		}
		if i != afterEscape && !startsWord(text, i) {
			continue
		}
		if name, found := a.nameAt(text, i); found {
			spans = append(spans, name)
		}
	}
	return spans
}

// nameAt returns the longest known name that starts at an offset, with its domain if it is a host's.
func (a *Anonymizer) nameAt(text string, from int) (name span, found bool) {
	for _, known := range a.spellings[firstWord(text[from:])] {
		to := from + len(known.text)
		if !strings.HasPrefix(text[from:], known.text) || !endsWord(text, to) || isPartOfKey(text, from, to) {
			continue
		}
		if known.alias.kind == Host {
			to += domainLength(text[to:])
		}
		return span{from: from, to: to, alias: known.alias}, true
	}
	return span{}, false
}

// isPartOfKey reports whether text[from:to] is a common word in the name of a
// flag, a variable or a JSON key. A node called host must leave --host alone.
func isPartOfKey(text string, from, to int) bool {
	if !namesLike().commonWord.MatchString(text[from:to]) {
		return false
	}
	inKey := func(b byte) bool { return isWordByte(b) || b == '-' || b == '_' }
	for from > 0 && inKey(text[from-1]) {
		from--
	}
	for to < len(text) && inKey(text[to]) {
		to++
	}
	return text[from] == '-' || strings.HasPrefix(text[to:], "=") || strings.HasPrefix(text[to:], `":`)
}

// domainLength returns the length of the domain that text starts with, or zero.
// One label alone is taken for a file's extension, unless it is a well-known domain.
func domainLength(text string) int {
	wellKnown := []string{
		".local", ".localdomain", ".internal", ".lan", ".corp", ".cluster", ".example", ".com", ".net", ".org",
	}
	domain := namesLike().domain.FindString(text[:min(len(text), longestDomain)])
	if strings.Count(domain, ".") > 1 || slices.Contains(wellKnown, domain) {
		return len(domain)
	}
	return 0
}
