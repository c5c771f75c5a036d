// Package gitleaks finds the tokens of known services by the rules of Gitleaks
// (https://github.com/gitleaks/gitleaks). To update the rules, update its module.
//
// Its detector is not used, since that compiles every rule at once, and each run
// searches a few command lines. Nothing here runs until the first search.
package gitleaks

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
	"github.com/zricethezav/gitleaks/v8/config"
)

// genericRule guesses from words such as "api" and "access", and would mask ordinary text.
const genericRule = "generic-api-key"

// rule has the keys of the file that apply to text that has no path.
type rule struct {
	ID          string
	Regex       string
	Path        string
	Keywords    []string // in lower case; a text that has none of them cannot match
	SecretGroup int
	Entropy     float64 // that a secret must exceed, in bits for each character
	Allowlists  []allowlist

	pattern func() *regexp.Regexp
}

// allowlist describes matches that are no secrets, such as examples from manuals.
type allowlist struct {
	Regexes     []string
	RegexTarget string // line, match, or empty for the secret
	Condition   string // AND when it holds only for certain paths

	patterns func() []*regexp.Regexp
}

var rules = sync.OnceValue(func() []rule {
	var file struct{ Rules []rule }
	if err := toml.Unmarshal([]byte(config.DefaultConfig), &file); err != nil {
		panic(err) // the file is part of the binary, and a spec reads it
	}
	usable := slices.DeleteFunc(file.Rules, func(r rule) bool { return r.Path != "" || r.ID == genericRule })
	for i := range usable {
		usable[i].prepare()
	}
	return usable
})

// prepare has each pattern compiled when it is first needed. Most never are.
func (r *rule) prepare() {
	r.pattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(r.Regex) })
	r.Allowlists = slices.DeleteFunc(r.Allowlists, func(a allowlist) bool { return a.Condition == "AND" })
	for i, list := range r.Allowlists {
		r.Allowlists[i].patterns = sync.OnceValue(func() (compiled []*regexp.Regexp) {
			for _, pattern := range list.Regexes {
				compiled = append(compiled, regexp.MustCompile(pattern))
			}
			return compiled
		})
	}
}

// Find returns the start and end of each token that lies within one line of text.
// lowered is the same text with A to Z in lower case.
func Find(text, lowered string) (found [][2]int) {
	for _, r := range rules() {
		for _, keyword := range r.Keywords {
			for from := 0; ; {
				at := strings.Index(lowered[from:], keyword)
				if at < 0 {
					break
				}
				start, end := lineAround(text, from+at)
				found = append(found, r.find(text[start:end], start)...)
				from = end
			}
		}
	}
	return found
}

func lineAround(text string, at int) (start, end int) {
	start = strings.LastIndexByte(text[:at], '\n') + 1
	length := strings.IndexByte(text[at:], '\n')
	if length < 0 {
		return start, len(text)
	}
	return start, at + length
}

// find searches a line that starts at an offset of the text.
func (r *rule) find(line string, offset int) (found [][2]int) {
	// The rules were written for source code, and expect a space or a quote after a token.
	spaced := strings.Map(func(r rune) rune {
		if strings.ContainsRune(",)]}&<", r) {
			return ' '
		}
		return r
	}, line)
	views := []string{line}
	if spaced != line && len(spaced) == len(line) {
		views = append(views, spaced)
	}
	for _, view := range views {
		for _, match := range r.pattern().FindAllStringSubmatchIndex(view, -1) {
			from, to := r.secretOf(match)
			secret := line[from:to]
			if entropy(secret) > r.Entropy && !r.allows(line, line[match[0]:match[1]], secret) {
				found = append(found, [2]int{offset + from, offset + to})
			}
		}
	}
	return found
}

// secretOf picks the rule's group, or else the first that is not empty, or else the whole match.
func (r *rule) secretOf(match []int) (from, to int) {
	for group := max(1, r.SecretGroup); 2*group < len(match); group++ {
		if match[2*group] < match[2*group+1] {
			return match[2*group], match[2*group+1]
		}
	}
	return match[0], match[1]
}

func (r *rule) allows(line, match, secret string) bool {
	return slices.ContainsFunc(r.Allowlists, func(list allowlist) bool {
		target := map[string]string{"line": line, "match": match, "": secret}[list.RegexTarget]
		return slices.ContainsFunc(list.patterns(), func(p *regexp.Regexp) bool { return p.MatchString(target) })
	})
}

// entropy is Shannon's, in bits for each byte.
func entropy(text string) (bits float64) {
	var counts [256]int
	for i := range len(text) {
		counts[text[i]]++
	}
	for _, count := range counts {
		if count > 0 {
			share := float64(count) / float64(len(text))
			bits -= share * math.Log2(share)
		}
	}
	return bits
}
