package binding

import (
	"bytes"
	"encoding/json"
	"reflect"
)

// schema is the part of JSON Schema that a format needs. A library's type would
// add its package initialisation to the start of every worker process.
type schema struct {
	Dialect     string             `json:"$schema,omitempty"`
	Title       string             `json:"title,omitempty"`
	Description string             `json:"description,omitempty"`
	Type        []string           `json:"type,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	Minimum     *int               `json:"minimum,omitempty"`
	Maximum     *int               `json:"maximum,omitempty"`
	Pattern     string             `json:"pattern,omitempty"`
	Examples    []string           `json:"examples,omitempty"`
	AnyOf       []*schema          `json:"anyOf,omitempty"`
	Items       *schema            `json:"items,omitempty"`
	Required    []string           `json:"required,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
	Patterned   map[string]*schema `json:"patternProperties,omitempty"`
	Additional  *bool              `json:"additionalProperties,omitempty"`
}

// Schema returns the JSON Schema of files that hold a T.
func Schema[T any](format Format, title string) []byte {
	root := format.schema(reflect.TypeFor[T](), Key{})
	root.Dialect = "http://json-schema.org/draft-07/schema#" // the newest that all common editors know
	root.Title = title
	root.Patterned = map[string]*schema{"^" + extensionPrefix: {Description: "Ignored; a place to define anchors."}}

	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(root) // strings and integers always encode
	return text.Bytes()
}

func (f Format) schema(kind reflect.Type, key Key) *schema {
	if codec, ok := f.codec(kind); ok {
		one := &schema{Type: []string{"string", "integer"}, Examples: []string{codec.Example}}
		if codec.Several {
			return oneOrList(one)
		}
		return one
	}
	switch kind.Kind() {
	case reflect.Pointer:
		return f.schema(kind.Elem(), key)
	case reflect.Struct:
		return f.objectSchema(kind)
	case reflect.Map:
		return &schema{Type: []string{"object"}, Patterned: map[string]*schema{"": f.schema(kind.Elem(), Key{})}}
	case reflect.Slice:
		item := f.schema(kind.Elem(), key)
		if kind.Elem().Kind() == reflect.String && !key.Argv {
			return oneOrList(item)
		}
		return &schema{Type: []string{"array"}, Items: item}
	default:
		return scalarSchema(kind.Kind(), key)
	}
}

func oneOrList(item *schema) *schema {
	return &schema{AnyOf: []*schema{{Type: []string{"array"}, Items: item}, item}}
}

func (f Format) objectSchema(kind reflect.Type) *schema {
	object := &schema{Type: []string{"object"}, Properties: map[string]*schema{}, Additional: new(false)}
	for _, field := range f.fields(kind) {
		property := f.schema(field.kind, field.Key)
		property.Description = field.Doc
		object.Properties[field.name] = property
		if field.Required {
			object.Required = append(object.Required, field.name)
		}
	}
	return object
}

func scalarSchema(kind reflect.Kind, key Key) *schema {
	switch {
	case len(key.Values) > 0:
		return &schema{Enum: key.Values}
	case kind == reflect.String:
		// An editor takes an unquoted 8000 for a number, where Decode keeps its text.
		return &schema{Type: []string{"string", "number", "boolean"}}
	case kind == reflect.Bool:
		return &schema{Type: []string{"boolean"}}
	case kind == reflect.Float64:
		return &schema{Type: []string{"number"}}
	}
	integer := &schema{Type: []string{"integer"}}
	if key.Max > 0 {
		integer.Minimum, integer.Maximum = &key.Min, &key.Max
	}
	if key.Percent {
		integer.Type, integer.Pattern = []string{"integer", "string"}, "^[0-9]+ ?%?$"
	}
	return integer
}
