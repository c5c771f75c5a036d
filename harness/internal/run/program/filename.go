package program

import (
	"fmt"
	"hash/crc32"
	"strings"
	"unicode"
)

// maxNameBytes is how much of a name goes into a file's name.
const maxNameBytes = 60

// FileName makes a name safe as part of a path. A name that had to be changed
// gets a checksum, so that two names never share a file.
func FileName(name string) string {
	safe := strings.Map(safeRune, name)
	safe = safe[:min(len(safe), maxNameBytes)]
	// A file that starts with one of these is hidden, or is taken for a flag.
	safe = strings.TrimLeft(safe, ".-")
	if safe == name {
		return name
	}
	return fmt.Sprintf("%s_%08x", safe, crc32.ChecksumIEEE([]byte(name)))
}

func safeRune(r rune) rune {
	alphanumeric := r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r))
	if alphanumeric || strings.ContainsRune("-_.", r) {
		return r
	}
	return '_'
}
