// Package redact is the one detector of secrets and of names that identify a
// site. A [Set] keeps secrets out of a record while it is written. An
// [Anonymizer] removes secrets, host names, user names and GPU UUIDs from a
// record that is to be shared. Both take their definitions from this file.
package redact

import (
	"regexp"
	"strings"
	"sync"
)

// Hidden stands where a secret was.
const Hidden = "***"

// shortestSecret is the fewest bytes of a secret that is searched for in other
// text. A shorter one would match by chance, so it is masked only where it is given.
const shortestSecret = 4

// purpose is why text is searched. It selects between the two readings of the
// definitions below, which differ on purpose in the two methods of this type.
type purpose int

const (
	// recording looks at the names of environment variables. What it masks is
	// part of the stored format: resuming a run compares the masked scenario
	// with the one that it is given.
	recording purpose = iota
	// sharing looks at every flag, header and key in commands and logs too. That
	// takes more names, and exceptions for the settings that such text is full of.
	sharing
)

// secretPatterns define what a secret is.
type secretPatterns struct {
	// name matches the name of a variable or flag that is likely to hold a secret.
	name *regexp.Regexp
	// wellKnownVariable matches variables that hold paths and locales, whatever name makes of them.
	wellKnownVariable *regexp.Regexp
	// requestName matches the further names of secrets in HTTP headers and queries.
	requestName *regexp.Regexp
	// settingName matches a count of a language model's tokens, a switch, or the place where a secret is kept.
	settingName *regexp.Regexp
	// settingValue matches the value of a variable that is a small number or a switch.
	settingValue *regexp.Regexp
	// noValue matches what follows the name of a secret that is not given: a switch, nothing, or the next flag.
	noValue *regexp.Regexp
	// scheme matches the word before the credential in an Authorization header.
	scheme *regexp.Regexp
	// logins has, by purpose, the credentials that are known by their form and not by a name.
	logins map[purpose]*regexp.Regexp
}

// secretsLike compiles the patterns on first use, because every worker process links this package.
var secretsLike = sync.OnceValue(func() secretPatterns {
	const (
		urlLoginToFirstAt = `://([^/@\s]+)@`
		urlLoginToLastAt  = `://([^/\s]+)@`
		userFlagPassword  = `(?:^|\s)(?:-u|--user)[= ]["']?[^\s:]+:([^\s"']*[^\s"'\d][^\s"']*)` // but not UID:GID
		bearerToken       = `\bBearer ([\w.~+/=-]{8,})`
	)
	return secretPatterns{
		name: regexp.MustCompile(`(?i)secret|token|passw|passphrase|credential|private|cookie` +
			`|(^|[_.-])(api)?(key|pass|pwd|auth|pin|dsn)($|[_.-])`),
		wellKnownVariable: regexp.MustCompile(
			`^(\w*PATH|HOME|PWD|LANG|LC_\w+|TERM|TZ|LD_PRELOAD|CUDA_VISIBLE_DEVICES|SSH_AUTH_SOCK)$`),
		requestName:  regexp.MustCompile(`(?i)authorization|(^|[_.-])(sig|signature|jwt|bearer|accesskey|sessionid)$`),
		settingName:  regexp.MustCompile(`(?i)tokenizer|tokens|^-*no-|pin[_-]memory|[_.-](file|path|dir|stdin)$`),
		settingValue: regexp.MustCompile(`(?i)^(\d{1,4}[a-z%]{0,3}|true|false|on|off|all|)$`),
		noValue:      regexp.MustCompile(`(?i)^(true|false|none|null|--.*|)$`),
		scheme:       regexp.MustCompile(`(?i)^(bearer|basic|token|digest|negotiate|apikey)[ \t]+`),
		logins: map[purpose]*regexp.Regexp{
			recording: regexp.MustCompile(urlLoginToFirstAt),
			sharing:   regexp.MustCompile(urlLoginToLastAt + "|" + userFlagPassword + "|" + bearerToken),
		},
	}
})

// isSecretName reports whether what follows this name is likely to be a secret.
func (p purpose) isSecretName(name string) bool {
	like := secretsLike()
	secret := like.name.MatchString(name) && !like.wellKnownVariable.MatchString(name)
	if p == recording {
		return secret
	}
	return (secret || like.requestName.MatchString(name)) && !like.settingName.MatchString(name)
}

// findLogins finds the credentials that their form gives away. Recording knows
// the login in a URL. Sharing also knows curl's --user and bearer tokens.
func (p purpose) findLogins(text string) (spans []span) {
	// Most lines of an agent's output end here, with no pattern run.
	if p == recording && !strings.Contains(text, "://") {
		return nil
	}
	for _, match := range secretsLike().logins[p].FindAllStringSubmatchIndex(text, -1) {
		spans = append(spans, firstGroup(match))
	}
	return spans
}

// SecretName reports whether an environment variable of this name is likely to hold a secret.
func SecretName(name string) bool { return recording.isSecretName(name) }

// Harmless reports whether a variable that a scenario sets may be recorded: a
// search path, a small number or a switch. Any other value might be a secret.
func Harmless(name, value string) bool {
	if SecretName(name) {
		return false
	}
	like := secretsLike()
	return like.wellKnownVariable.MatchString(name) || like.settingValue.MatchString(value)
}
