package text

import (
	"regexp"
	"sync"
)

// Regexp compiles an expression at its first use. Every worker and watch is
// this same binary, and would otherwise pay for each format's when it starts.
func Regexp(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
