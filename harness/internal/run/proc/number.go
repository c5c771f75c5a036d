package proc

import "bytes"

// Unknown stands for a value that the kernel did not give.
const Unknown = -1

// number reads the whole number that text starts with, after any blanks, or gives Unknown.
func number(text []byte) int64 {
	text = bytes.TrimLeft(text, " \t")
	var value int64
	digits := 0
	for digits < len(text) && text[digits] >= '0' && text[digits] <= '9' {
		value = value*10 + int64(text[digits]-'0')
		digits++
	}
	if digits == 0 {
		return Unknown
	}
	return value
}

// field reads the number after a key that starts a line, or gives Unknown.
func field(data []byte, key string) int64 {
	if rest, ok := bytes.CutPrefix(data, []byte(key)); ok {
		return number(rest)
	}
	if _, rest, ok := bytes.Cut(data, []byte("\n"+key)); ok {
		return number(rest)
	}
	return Unknown
}
