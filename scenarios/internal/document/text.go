package document

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	xunicode "golang.org/x/text/encoding/unicode"
)

// decodeText returns data as UTF-8 with Unix line ends and no byte-order mark.
func decodeText(data []byte) (string, *Mistake) {
	if len(data) > MaxBytes {
		return "", &Mistake{1, fmt.Sprintf("the file is larger than %d MiB", MaxBytes>>20)}
	}
	if order, isUTF16 := utf16Order(data); isUTF16 {
		var err error
		whole := len(data)%2 == 0
		data, err = xunicode.UTF16(order, xunicode.IgnoreBOM).NewDecoder().Bytes(data)
		if err != nil || !whole {
			return "", &Mistake{1, "the file looks like UTF-16 but is cut short; save it as UTF-8"}
		}
	}
	text := strings.TrimLeft(string(data), "\ufeff")
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	text = strings.TrimSuffix(text, "\n")

	for i, line := range strings.Split(text, "\n") {
		if cause := unreadable(line); cause != "" {
			return "", &Mistake{i + 1, cause}
		}
	}
	return text + "\n", nil
}

// utf16Order recognises UTF-16 as the YAML standard does: by its byte-order mark,
// or by the zero half of an ASCII first character. The library's BOMOverride knows
// only the mark, and the scenario format promises to read files without one.
func utf16Order(data []byte) (order xunicode.Endianness, isUTF16 bool) {
	switch {
	case len(data) < 2:
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}), data[0] != 0 && data[1] == 0:
		return xunicode.LittleEndian, true
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}), data[0] == 0 && data[1] != 0:
		return xunicode.BigEndian, true
	}
	return order, false
}

// unreadable says why a line cannot be part of a scenario. It is empty if the line can.
func unreadable(line string) string {
	if !utf8.ValidString(line) {
		return "the line is not UTF-8 or UTF-16 text; save the file as UTF-8"
	}
	for _, r := range line {
		if unicode.IsControl(r) && r != '\t' {
			return fmt.Sprintf("the line has the control character %U; "+
				"remove it, or write it as an escape in double quotes", r)
		}
	}
	if strings.HasPrefix(strings.TrimLeft(line, " "), "\u00a0") {
		return "the line is indented with no-break spaces, as text copied from a web page can be; use plain spaces"
	}
	return ""
}
