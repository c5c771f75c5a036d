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
// definitions below, which differ on purpose in isSecretName.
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
	// settingName matches a count of a language model's tokens, a switch, the place where a secret
	// is kept, and the keys, passes and private memory that are no secrets.
	settingName *regexp.Regexp
	// settingValue matches the value of a variable that is a small number or a switch.
	settingValue *regexp.Regexp
	// noValue matches what follows the name of a secret that is not given: a switch, nothing, or the next flag.
	noValue *regexp.Regexp
	// scheme matches the word before the credential in an Authorization header.
	scheme *regexp.Regexp
	// hump matches where a word begins inside a name in camel case.
	hump *regexp.Regexp
}

// secretsLike compiles the patterns on first use, because every worker process links this package.
var secretsLike = sync.OnceValue(func() secretPatterns {
	return secretPatterns{
		name: regexp.MustCompile(`(?i)secret|token|passw|passphrase|credential|private|cookie` +
			`|(^|[_.-])(api)?(key|pass|pwd|auth|pin|dsn)($|[_.-])`),
		wellKnownVariable: regexp.MustCompile(
			`^(\w*PATH|HOME|PWD|LANG|LC_\w+|TERM|TZ|LD_PRELOAD|CUDA_VISIBLE_DEVICES|SSH_AUTH_SOCK)$`),
		requestName: regexp.MustCompile(`(?i)authorization` +
			`|(^|[_.-])(sig|signature|jwt|bearer|sessionid|pw|creds|psk)$` +
			`|(access|account|app|auth|client|encryption|licen[cs]e|master|shared|signing)key$`),
		settingName: regexp.MustCompile(`(?i)tokenizer|tokens|^-*no-|pin[_-]memory|[_.-](file|path|dir|stdin)$` +
			`|(^|[_.-])(cache|foreign|group|partition|public|routing|sort)[_.-]key$` +
			`|(^|[_.-])(backward|first|forward|render|second)[_.-]pass$|^private_(clean|dirty|hugetlb)$`),
		settingValue: regexp.MustCompile(`(?i)^(\d{1,4}[a-z%]{0,3}|true|false|on|off|all|)$`),
		noValue:      regexp.MustCompile(`(?i)^(true|false|none|null|--.*|)$`),
		scheme:       regexp.MustCompile(`(?i)^(bearer|basic|token|digest|negotiate|apikey)[ \t]+`),
		hump:         regexp.MustCompile(`([a-z0-9])([A-Z])|([A-Z])([A-Z][a-z])`),
	}
})

// isSecretName reports whether what follows this name is likely to be a secret.
func (p purpose) isSecretName(name string) bool {
	like := secretsLike()
	secret := like.name.MatchString(name) && !like.wellKnownVariable.MatchString(name)
	if p == recording {
		return secret
	}
	words := like.hump.ReplaceAllString(name, "${1}${3}_${2}${4}")
	// In camel case, a word such as key says what a value is only at the end: licenseKey, but not keyCount.
	endsAsSecret := words != name && like.name.MatchString(words[strings.LastIndexByte(words, '_')+1:])
	isSecret := secret || endsAsSecret || like.requestName.MatchString(name) || like.requestName.MatchString(words)
	return isSecret && !like.settingName.MatchString(words)
}

// SecretName reports whether an environment variable of this name is likely to hold a secret.
func SecretName(name string) bool { return recording.isSecretName(name) }

// SecretHeader reports whether an HTTP header of this name is likely to hold a secret.
func SecretHeader(name string) bool { return sharing.isSecretName(name) }

// Harmless reports whether a variable that a scenario sets may be recorded: a
// search path, a small number or a switch. Any other value might be a secret.
func Harmless(name, value string) bool {
	if SecretName(name) {
		return false
	}
	like := secretsLike()
	return like.wellKnownVariable.MatchString(name) || like.settingValue.MatchString(value)
}
