// Package yamlstruct maps between YAML and Go structs by their yaml tags: strict
// reading, canonical writing and a JSON Schema, so that the three cannot drift
// apart. It checks keys and types only; the caller validates the values.
package yamlstruct

import (
	"reflect"
	"strconv"
	"strings"

	"github.com/gpusoak/gpusoak/scenarios/internal/wording"
)

// extensionPrefix marks top-level keys that are ignored, as a home for anchors.
const extensionPrefix = "x-"

// Format describes a file format beyond what the structs' tags say.
type Format struct {
	Codecs   []Codec
	Defaults []reflect.Value // structs with the values of keys that a file leaves out
	Keys     map[string]Key  // by "Struct.key"; a key that is not here still works
}

// Key describes one key of a struct.
type Key struct {
	Doc      string
	Values   []string // the legal ones, read in any letter case; empty is any
	Min, Max int      // of an integer; a zero Max is no range
	Percent  bool     // an integer that may end in %
	Argv     bool     // a command line: one string is not read as a list of one, and null is text
	Required bool
	Secret   bool // a mapping with a secret in it: text in its place is not quoted back
}

// Codec reads and writes a type that is one piece of text in the file.
type Codec struct {
	kind    reflect.Type
	parse   func(string) (reflect.Value, error)
	format  func(reflect.Value) string
	Example string
	Several bool // a list is read as its items with commas between
	True    bool // it also reads "true"
}

// NewCodec returns the codec of T.
func NewCodec[T any](example string, parse func(string) (T, error), format func(T) string) Codec {
	return Codec{
		kind:    reflect.TypeFor[T](),
		Example: example,
		parse: func(text string) (reflect.Value, error) {
			value, err := parse(text)
			return reflect.ValueOf(value), err
		},
		format: func(value reflect.Value) string { return format(value.Interface().(T)) },
	}
}

func (f Format) codec(kind reflect.Type) (Codec, bool) {
	for _, codec := range f.Codecs {
		if codec.kind == kind {
			return codec, true
		}
	}
	return Codec{}, false
}

// isText reports whether a value is one piece of text in the file, so that one may stand for a list.
func (f Format) isText(kind reflect.Type) bool {
	_, hasCodec := f.codec(kind)
	return hasCodec || kind.Kind() == reflect.String
}

func (f Format) defaults(kind reflect.Type) reflect.Value {
	for _, value := range f.Defaults {
		if value.Type() == kind {
			return value
		}
	}
	return reflect.Zero(kind)
}

type field struct {
	Key
	name  string
	index []int
	kind  reflect.Type
}

// fields lists a struct's keys in order, those of inline structs included.
func (f Format) fields(kind reflect.Type) []field {
	var fields []field
	for member := range kind.Fields() {
		name, option, _ := strings.Cut(member.Tag.Get("yaml"), ",")
		switch {
		case option == "inline":
			for _, inner := range f.fields(member.Type) {
				inner.index = append([]int{member.Index[0]}, inner.index...)
				fields = append(fields, inner)
			}
		case name != "" && name != "-":
			key := f.Keys[kind.Name()+"."+name]
			fields = append(fields, field{Key: key, name: name, index: member.Index, kind: member.Type})
		}
	}
	return fields
}

// Path names a place in a document, as in phases[2].churn.rate. The root is empty.
type Path string

// Key is the path of one of p's keys.
func (p Path) Key(name string) Path {
	const longestBare = 64
	isWord := name != "" && strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789_-") == ""
	switch {
	case !isWord || len(name) > longestBare:
		return p + Path("["+wording.Quote(name)+"]")
	case p == "":
		return Path(name)
	}
	return p + "." + Path(name)
}

// Item is the path of one of p's items, counted from 0.
func (p Path) Item(i int) Path { return p + Path("["+strconv.Itoa(i)+"]") }

// Parent is the path one step up.
func (p Path) Parent() Path { return p[:max(0, strings.LastIndexAny(string(p), ".["))] }

// Problem is something wrong at a path.
type Problem struct {
	Path  Path
	Line  int // zero when the value came from no file
	Cause string
}
