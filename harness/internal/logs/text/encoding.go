package text

import (
	"errors"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// x/text decodes every file that has a byte order mark. This file has what gpusoak
// promises for the others, and x/net/html/charset would break: it does not find
// UTF-16 without a mark, it never refuses a binary file, and it picks one encoding
// from the first 1024 bytes, so that UTF-8 after an ASCII start would be garbled.

// unmarkedEncoding returns the decoder for a file that may have no byte order
// mark, or an error that says what to do with a file that is not text.
func unmarkedEncoding(head []byte) (transform.Transformer, error) {
	// UTF-16 puts a zero byte beside each ASCII letter.
	var zeros [2]int // at even and at odd offsets
	controls := 0
	for i, b := range head {
		if b == 0 {
			zeros[i%2]++
		} else if b < '\a' || b > '\r' && b < '\x1b' {
			controls++
		}
	}
	mostly := func(these, others int) bool { return these > len(head)/3 && others < these/8 }
	const tarMagicOffset = 257
	switch {
	case startsWith(head, "\xff\xfe\x00\x00"), startsWith(head, "\x00\x00\xfe\xff"):
		return nil, errors.New("the file is UTF-32: save it as UTF-8")
	case startsWith(head, "\xff\xfe"), mostly(zeros[1], zeros[0]):
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder(), nil
	case startsWith(head, "\xfe\xff"), mostly(zeros[0], zeros[1]):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder(), nil
	case startsWith(head, "PK\x03\x04"), startsWith(head, "\xd0\xcf\x11\xe0"):
		return nil, errors.New("the file is a workbook or a zip archive: save the sheet as CSV, or unpack the archive")
	case len(head) > tarMagicOffset+len("ustar") && startsWith(head[tarMagicOffset:], "ustar"):
		return nil, errors.New("the file is a tar archive: unpack it and name the logs inside")
	case controls > 2+len(head)/50:
		return nil, errors.New("the file is not text, nor text compressed with gzip or zstd")
	}
	return transform.Nop, nil
}

// toUTF8 reads a line that is not UTF-8 as Windows-1252, which Excel saves in Western locales.
func toUTF8(line string) string {
	if utf8.ValidString(line) {
		return line
	}
	decoded, _ := charmap.Windows1252.NewDecoder().String(line) // every byte is legal in it
	return decoded
}
