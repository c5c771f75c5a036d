package bundle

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

// spelling is one way to write a host's or user's name, in lower case.
type spelling struct {
	text  string
	alias *alias
}

type namePatterns struct{ home, url, flag, domain, escape, publicHost, nobody, everyday *regexp.Regexp }

// Patterns are compiled on first use, as every worker links this package.
var namesLike = sync.OnceValue(func() namePatterns {
	return namePatterns{
		home:   regexp.MustCompile(`/(?:home\d?|Users)/([\pL\d_](?:[\pL\d_.@-]*[\pL\d_])?)`),
		url:    regexp.MustCompile(`://(?:[^/\s]*@)?(\[[0-9a-fA-F:.]+\]|\w(?:[\w.-]*\w)?)`),
		flag:   regexp.MustCompile(`(?i)(?:^|\s)(?:--?(?:\w+[-._])*(user|username|host|hostname)[= ]|(?:\w+_)*(user|username|logname|host|hostname|node_name)=)["']?(\w(?:[\w.-]*\w)?)(?:[\s"':,]|$)`),
		domain: regexp.MustCompile(`^(?:\.[a-z0-9-]+)*\.[a-z]{2,}\b`),
		// What ends in a letter or digit and yet is no part of the word after it:
		// a terminal's escape, raw or quoted, and a quoted or URL-encoded character.
		escape: regexp.MustCompile(`^(?:(?:\x1b|\\x1b|\\u001b|\\033)(?:\[[0-9;?]*[a-z]|\(b)|\\x[0-9a-f]{2}|\\u[0-9a-f]{4}|\\[a-z]|%[0-9a-f]{2})`),
		// These are in import paths and images too, which say where a leak is.
		publicHost: regexp.MustCompile(`^localhost(\.localdomain)?$|(^|\.)(github\.com|gitlab\.com|golang\.org|go\.dev|gopkg\.in|k8s\.io|docker\.io|ghcr\.io|quay\.io|nvcr\.io|python\.org|pytorch\.org|prometheus\.io)$|^((www|docs|developer)\.)?nvidia\.com$`),
		nobody:     regexp.MustCompile(`^(root|nobody|nogroup|true|false|\d*)$`),
		everyday:   regexp.MustCompile(`^(host|hostname|root|vm|user|worker|workers|node|server|gpu|driver|test|admin|app|docker|nvidia|agent|name|log|data)$`),
	}
})

func isWordByte(b byte) bool {
	return b >= 'a' && b <= 'z' || b >= 'A' && b <= 'Z' || b >= '0' && b <= '9'
}

func firstWord(text string) string {
	end := 0
	for end < len(text) && isWordByte(text[end]) {
		end++
	}
	return text[:end]
}

// lower changes no byte's place, whatever the text holds.
func lower(text string) string {
	lowered := []byte(text)
	for i, b := range lowered {
		if b >= 'A' && b <= 'Z' {
			lowered[i] = b + 'a' - 'A'
		}
	}
	return string(lowered)
}

func (d *disguise) lookup(name string) *alias {
	for _, s := range d.spellings[firstWord(name)] {
		if s.text == name {
			return s.alias
		}
	}
	return nil
}

func (d *disguise) spell(name string, a *alias) {
	if d.lookup(name) == nil {
		list := slices.Concat(d.spellings[firstWord(name)], []spelling{{name, a}})
		slices.SortFunc(list, func(a, b spelling) int { return cmp.Compare(len(b.text), len(a.text)) })
		d.spellings[firstWord(name)] = list
	}
}

func (d *disguise) add(kind, name string) *alias {
	if known := d.lookup(name); known != nil {
		return known
	}
	a := &alias{kind: kind, real: name}
	for a.shown == "" || a.shown == name {
		d.numbered[kind]++
		a.shown = fmt.Sprintf("%s-%d", kind, d.numbered[kind])
	}
	d.aliases = append(d.aliases, a)
	d.spell(name, a)
	d.spell(regexp.QuoteMeta(name), a)
	return a
}

func (d *disguise) addUser(name string) {
	if name = lower(name); !namesLike().nobody.MatchString(name) {
		d.add(userKind, name)
	}
}

// addHost takes a name or an address, with or without a port. It gives nil for
// one that says nothing about whose machine it is.
func (d *disguise) addHost(name string) *alias {
	if host, _, err := net.SplitHostPort(name); err == nil {
		name = host
	}
	name = lower(strings.Trim(name, "[]."))
	address, err := netip.ParseAddr(name)
	switch {
	case err == nil && (address.IsLoopback() || address.IsUnspecified()):
		return nil
	case err != nil && !strings.ContainsFunc(name, unicode.IsLetter), namesLike().publicHost.MatchString(name):
		return nil
	}
	short, _, _ := strings.Cut(name, ".")
	if known := d.lookup(short); known != nil && known.kind == hostKind {
		d.spell(name, known)
	}
	return d.add(hostKind, name)
}

// addMachine adds the short form too. That of any other host, such as the
// "metrics" of metrics.example.com, is likelier to be a plain word.
func (d *disguise) addMachine(name string) *alias {
	a := d.addHost(name)
	if short, _, _ := strings.Cut(lower(name), "."); a != nil && strings.ContainsFunc(short, unicode.IsLetter) {
		d.spell(short, a)
	}
	return a
}

func (d *disguise) learnNames(text string, isCommand bool) {
	like := namesLike()
	for _, match := range like.home.FindAllStringSubmatch(text, -1) {
		d.addUser(match[1])
	}
	for _, match := range like.url.FindAllStringSubmatch(text, -1) {
		d.addHost(match[1])
	}
	// A match takes the space that the next would begin with.
	for isCommand {
		at := like.flag.FindStringSubmatchIndex(text)
		if at == nil {
			return
		}
		if key := lower(text[max(at[2], at[4]):max(at[3], at[5])]); strings.HasPrefix(key, "user") || key == "logname" {
			d.addUser(text[at[6]:at[7]])
		} else {
			d.addHost(text[at[6]:at[7]])
		}
		text = text[at[7]:]
	}
}

// findNames finds whole words, in any case.
func (d *disguise) findNames(text string) (spans []span) {
	text = lower(text)
	afterEscape := 0
	for i := range len(text) {
		if b := text[i]; b == 0x1b || b == '\\' || b == '%' {
			afterEscape = i + len(namesLike().escape.FindString(text[i:min(len(text), i+64)]))
		}
		if i > 0 && i != afterEscape && isWordByte(text[i-1]) {
			continue
		}
		for _, s := range d.spellings[firstWord(text[i:])] {
			end := i + len(s.text)
			if !strings.HasPrefix(text[i:], s.text) || firstWord(text[end:]) != "" || isKey(text, i, end) {
				continue
			}
			if s.alias.kind == hostKind {
				end += domainAfter(text[end:])
			}
			spans = append(spans, span{i, end, s.alias})
			break
		}
	}
	return spans
}

// isKey reports whether an everyday word is part of the name of a flag, a
// variable or a JSON key. A node called host must leave --host alone.
func isKey(text string, from, to int) bool {
	if !namesLike().everyday.MatchString(text[from:to]) {
		return false
	}
	inName := func(b byte) bool { return isWordByte(b) || b == '-' || b == '_' }
	for from > 0 && inName(text[from-1]) {
		from--
	}
	for to < len(text) && inName(text[to]) {
		to++
	}
	return text[from] == '-' || strings.HasPrefix(text[to:], "=") || strings.HasPrefix(text[to:], `":`)
}

// domainAfter measures the domain that qualifies a short name. One label alone
// is taken for a file's extension, unless it is a well-known domain.
func domainAfter(rest string) int {
	domain := namesLike().domain.FindString(rest[:min(len(rest), longestName)])
	known := []string{".local", ".localdomain", ".internal", ".lan", ".corp", ".cluster", ".example", ".com", ".net", ".org"}
	if strings.Count(domain, ".") > 1 || slices.Contains(known, domain) {
		return len(domain)
	}
	return 0
}
