package document

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// decodeText returns data as UTF-8 with Unix line ends and no byte-order mark.
func decodeText(data []byte) (string, []Mistake) {
	if len(data) > MaxBytes {
		return "", []Mistake{{1, fmt.Sprintf("the file is larger than %d MiB", MaxBytes>>20)}}
	}
	text := string(data)
	if order := utf16Order(data); order != nil {
		if len(data)%2 != 0 {
			return "", []Mistake{{1, "the file looks like UTF-16 but is cut short; save it as UTF-8"}}
		}
		units := make([]uint16, len(data)/2)
		for i := range units {
			units[i] = order.Uint16(data[2*i:])
		}
		text = string(utf16.Decode(units))
	}
	text = strings.TrimLeft(text, "\ufeff")
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)

	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	for i, line := range lines {
		if cause := unreadable(line); cause != "" {
			return "", []Mistake{{i + 1, cause}}
		}
	}
	return strings.Join(lines, "\n") + "\n", nil
}

// utf16Order tells UTF-16 by its mark or, as YAML does, by the zero half of an
// ASCII first character. It is nil for anything else.
func utf16Order(data []byte) binary.ByteOrder {
	switch {
	case len(data) < 2:
		return nil
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}), data[0] != 0 && data[1] == 0:
		return binary.LittleEndian
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}), data[0] == 0 && data[1] != 0:
		return binary.BigEndian
	}
	return nil
}

func unreadable(line string) string {
	if !utf8.ValidString(line) {
		return "the line is not UTF-8 or UTF-16 text; save the file as UTF-8"
	}
	for _, r := range line {
		if unicode.IsControl(r) && r != '\t' {
			return fmt.Sprintf("the line has the control character %U; remove it, or write it as an escape in double quotes", r)
		}
	}
	if strings.HasPrefix(strings.TrimLeft(line, " "), "\u00a0") {
		return "the line is indented with no-break spaces, as text copied from a web page can be; use plain spaces"
	}
	return ""
}
