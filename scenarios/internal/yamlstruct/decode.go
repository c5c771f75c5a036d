package yamlstruct

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/scenarios/internal/document"
	"github.com/gpusoak/gpusoak/scenarios/internal/wording"
)

// Reading is what Decode learned about a document.
type Reading struct {
	Problems []Problem

	format  Format
	lines   map[Path]int
	unread  map[Path]bool // values that could not be read
	parents map[Path]bool // mappings and lists that hold such a value
}

// Decode fills the struct that target points to, and goes on past mistakes.
func Decode[T any](format Format, root *document.Node, target *T) *Reading {
	r := &Reading{
		format:  format,
		lines:   map[Path]int{"": root.Line},
		unread:  map[Path]bool{},
		parents: map[Path]bool{},
	}
	r.decode(root, "", Key{}, reflect.ValueOf(target).Elem())
	return r
}

// Has reports whether the document gives a value at path.
func (r *Reading) Has(path Path) bool { return r.lines[path] > 0 }

// Add records a problem with the decoded value, at the nearest line. It drops
// one that may only follow from a value that could not be read.
func (r *Reading) Add(path Path, cause string) {
	if r.parents[path] {
		return
	}
	line := 0
	for at := path; ; at = at.Parent() {
		if r.unread[at] {
			return
		}
		if line == 0 {
			line = r.lines[at]
		}
		if at == "" {
			break
		}
	}
	r.Problems = append(r.Problems, Problem{path, line, cause})
}

func (r *Reading) markUnread(path Path) {
	r.unread[path] = true
	for path != "" {
		path = path.Parent()
		r.parents[path] = true
	}
}

func (r *Reading) fail(path Path, format string, args ...any) {
	r.Problems = append(r.Problems, Problem{path, r.lines[path], fmt.Sprintf(format, args...)})
	r.markUnread(path)
}

func (r *Reading) decode(node *document.Node, path Path, key Key, target reflect.Value) {
	if codec, ok := r.format.codec(target.Type()); ok {
		r.decodeWithCodec(node, path, codec, target)
		return
	}
	switch target.Kind() {
	case reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		r.decode(node, path, key, target.Elem())
	case reflect.Struct:
		r.decodeStruct(node, path, key, target)
	case reflect.Slice:
		r.decodeList(node, path, key, target)
	case reflect.Map:
		r.decodeMap(node, path, target)
	default:
		r.decodeScalar(node, path, key, target)
	}
}

func (r *Reading) decodeStruct(node *document.Node, path Path, key Key, target reflect.Value) {
	target.Set(r.format.defaults(target.Type()))
	fields := r.format.fields(target.Type())
	for _, field := range fields {
		// Two structs must not share a default list.
		if list := target.FieldByIndex(field.index); list.Kind() == reflect.Slice {
			list.Set(reflect.AppendSlice(reflect.Zero(field.kind), list))
		}
	}
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.name
	}
	if node.Kind != document.Mapping && !absent(node) {
		found := describe(node)
		if key.Secret && node.Kind == document.Scalar {
			found = "text"
		}
		r.fail(path, "found %s where \"key: value\" pairs belong; the keys are %s", found, wording.And(names))
		return
	}
	for _, entry := range node.Entries {
		at := path.Key(entry.Key)
		if i := slices.Index(names, entry.Key); i >= 0 {
			r.lines[at] = entry.Line
			r.decode(entry.Value, at, fields[i].Key, target.FieldByIndex(fields[i].index))
			continue
		}
		if path == "" && strings.HasPrefix(entry.Key, extensionPrefix) {
			continue
		}
		cause := fmt.Sprintf("unknown key %s%s; the keys here are %s",
			wording.Quote(entry.Key), unknownKeyHint(entry.Key, names), wording.And(names))
		r.Problems = append(r.Problems, Problem{path, entry.Line, cause})
		// The key that was meant is then not reported as missing too.
		if meant := wording.Nearest(entry.Key, names); meant != "" {
			r.markUnread(path.Key(meant))
		}
	}
}

func unknownKeyHint(key string, names []string) string {
	if name, _, hasColon := strings.Cut(key, ":"); hasColon && slices.Contains(names, name) {
		return " (put a space after the colon)"
	}
	return wording.Hint(key, names)
}

func (r *Reading) decodeList(node *document.Node, path Path, key Key, target reflect.Value) {
	items := node.Items
	switch {
	case absent(node):
		return
	case node.Kind == document.Scalar && key.Argv:
		r.fail(path, "a command is a list of words, since no shell splits it; write %s", listForm(node.Text))
		return
	case node.Kind == document.Scalar && r.format.isText(target.Type().Elem()):
		items = []*document.Node{node}
	case node.Kind != document.List:
		r.fail(path, "found %s where a list belongs; start each item with \"- \", or write [a, b]", describe(node))
		return
	}
	target.SetZero()
	for i, item := range items {
		r.lines[path.Item(i)] = item.Line
		element := reflect.New(target.Type().Elem()).Elem()
		r.decode(item, path.Item(i), key, element)
		target.Set(reflect.Append(target, element))
	}
}

// listForm shows a command line as the list that was probably meant.
func listForm(line string) string {
	words := strings.Fields(line)
	if len(words) == 0 || len(line) > 200 {
		words = []string{"program", "--flag", "value"}
	} else if strings.ContainsAny(line, "|&;<>$`*'\"\\\n") {
		words = []string{"sh", "-c", line}
	}
	for i, word := range words {
		words[i] = quoteIfNeeded(word)
	}
	return "[" + strings.Join(words, ", ") + "]"
}

func (r *Reading) decodeMap(node *document.Node, path Path, target reflect.Value) {
	if node.Kind != document.Mapping && !absent(node) {
		r.fail(path, "found %s where \"NAME: value\" pairs belong; write it like {LOG_LEVEL: debug}", describe(node))
		return
	}
	if len(node.Entries) > 0 {
		target.Set(reflect.MakeMap(target.Type()))
	}
	for _, entry := range node.Entries {
		r.lines[path.Key(entry.Key)] = entry.Line
		element := reflect.New(target.Type().Elem()).Elem()
		r.decode(entry.Value, path.Key(entry.Key), Key{Argv: true}, element)
		target.SetMapIndex(reflect.ValueOf(entry.Key), element)
	}
}

// absent reports whether a node is a list or mapping whose items are all commented out, or null.
func absent(node *document.Node) bool { return node.Kind == document.Empty || node.Null }

func describe(node *document.Node) string {
	switch node.Kind {
	case document.Scalar:
		return wording.Quote(node.Text)
	case document.List:
		return "a list"
	case document.Mapping:
		return "a mapping"
	default:
		return "nothing"
	}
}
