// Package data writes the formats that programs read: JSON, JUnit XML and CSV.
package data

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/gpusoak/gpusoak/reports/internal/sanitize"
)

// JSON writes v indented. Strings decode to what they were, but the characters
// that encoding/json lets through to a terminal are escaped as well.
func JSON[T any](w io.Writer, v *T) error {
	encoded, err := json.MarshalIndent(v, "", "  ")
	if err != nil {
		return err
	}
	var out bytes.Buffer
	out.Grow(len(encoded) + 1)
	for len(encoded) > 0 {
		r, size := utf8.DecodeRune(encoded)
		if r >= ' ' && sanitize.Unsafe(r) {
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&out, `\u%04x`, unit)
			}
		} else {
			out.Write(encoded[:size])
		}
		encoded = encoded[size:]
	}
	out.WriteByte('\n')
	_, err = out.WriteTo(w)
	return err
}
