package logs

import (
	"io"
	"strings"
)

// Unwrap decompresses to the end under a limit small enough for a test to pass it.
func Unwrap(stored string, limit int64) error {
	in, err := openInput(strings.NewReader(stored), limit)
	if err != nil {
		return err
	}
	defer in.close()
	_, err = io.Copy(io.Discard, in)
	return err
}
