package yamlstruct

import (
	"encoding/base64"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Encode writes a struct as YAML, in the order of its fields. A zero value is
// left out unless a default would take its place.
func Encode[T any](format Format, value *T) []byte {
	return []byte(strings.Join(format.block(reflect.ValueOf(value).Elem()), "\n") + "\n")
}

// block returns the lines of a struct, a map or a list of them.
func (f Format) block(value reflect.Value) []string {
	var lines []string
	value = reflect.Indirect(value)
	switch value.Kind() {
	case reflect.Struct:
		defaults := f.defaults(value.Type())
		for _, field := range f.fields(value.Type()) {
			member := value.FieldByIndex(field.index)
			hasDefault := !empty(defaults.FieldByIndex(field.index))
			if hasDefault || !empty(member) {
				lines = append(lines, f.entry(field.name, member)...)
			}
		}
	case reflect.Map:
		keys := value.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
		for _, key := range keys {
			lines = append(lines, f.entry(quoteIfNeeded(key.String()), value.MapIndex(key))...)
		}
	default:
		for _, item := range value.Seq2() {
			prefix := "- "
			for _, line := range f.block(item) {
				lines = append(lines, prefix+line)
				prefix = "  "
			}
		}
	}
	if len(lines) == 0 {
		return []string{"{}"}
	}
	return lines
}

func (f Format) entry(key string, value reflect.Value) []string {
	if text, ok := f.inline(value); ok {
		return []string{key + ": " + text}
	}
	lines := []string{key + ":"}
	for _, line := range f.block(value) {
		lines = append(lines, "  "+line)
	}
	return lines
}

// inline writes a scalar or a list of scalars.
func (f Format) inline(value reflect.Value) (string, bool) {
	if codec, ok := f.codec(value.Type()); ok {
		return codec.format(value), true
	}
	switch value.Kind() {
	case reflect.Pointer:
		return f.inline(value.Elem())
	case reflect.Struct, reflect.Map:
		return "", false
	case reflect.String:
		return quoteIfNeeded(value.String()), true
	case reflect.Slice:
		items := make([]string, value.Len())
		for i := range items {
			item, ok := f.inline(value.Index(i))
			if !ok {
				return "", false
			}
			items[i] = item
		}
		return "[" + strings.Join(items, ", ") + "]", true
	default:
		return fmt.Sprint(value), true
	}
}

func empty(value reflect.Value) bool {
	if value.Kind() == reflect.Slice || value.Kind() == reflect.Map {
		return value.Len() == 0
	}
	return value.IsZero()
}

// quoteIfNeeded leaves text unquoted only if every YAML reader reads it back as the same string.
func quoteIfNeeded(text string) string {
	switch {
	case !utf8.ValidString(text):
		// A command line is bytes, and YAML's escapes name only characters.
		return `!!binary "` + base64.StdEncoding.EncodeToString([]byte(text)) + `"`
	case plain(text):
		return text
	}
	// Go's escapes for valid UTF-8 are all YAML's too.
	return strconv.Quote(text)
}

func plain(text string) bool {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	switch strings.ToLower(text) {
	case "", "null", "true", "false", "yes", "no", "on", "off", "y", "n":
		return false
	}
	word := strings.TrimPrefix(text, "--")
	startsWell := word != "" && strings.ContainsAny(word[:1], letters+"/_")
	return startsWell && strings.Trim(word, letters+"0123456789/_-.=") == ""
}
