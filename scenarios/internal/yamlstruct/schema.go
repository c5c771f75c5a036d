package yamlstruct

import (
	"encoding/json"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"
)

type schema = jsonschema.Schema

// Schema returns the JSON Schema of files that hold a T.
func Schema[T any](format Format, title string) []byte {
	root := format.schema(reflect.TypeFor[T](), Key{})
	root.Schema = "http://json-schema.org/draft-07/schema#" // the newest that all common editors know
	root.Title = title
	root.PatternProperties = map[string]*schema{
		"^" + extensionPrefix: {Description: "Ignored; a place to define anchors."},
	}
	text, _ := json.MarshalIndent(root, "", "  ") // strings and numbers always encode
	return append(text, '\n')
}

func (f Format) schema(kind reflect.Type, key Key) *schema {
	if codec, ok := f.codec(kind); ok {
		one := &schema{Types: []string{"string", "integer"}, Examples: []any{codec.Example}}
		if codec.True {
			one.Types = append(one.Types, "boolean")
		}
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
		anyKey := map[string]*schema{"": f.schema(kind.Elem(), Key{})}
		return &schema{Types: []string{"object"}, PatternProperties: anyKey}
	case reflect.Slice:
		item := f.schema(kind.Elem(), key)
		if f.isText(kind.Elem()) && !key.Argv {
			return oneOrList(item)
		}
		return &schema{Types: []string{"array"}, Items: item}
	default:
		return scalarSchema(kind.Kind(), key)
	}
}

func oneOrList(item *schema) *schema {
	return &schema{AnyOf: []*schema{{Types: []string{"array"}, Items: item}, item}}
}

func (f Format) objectSchema(kind reflect.Type) *schema {
	object := &schema{
		Types:                []string{"object"},
		Properties:           map[string]*schema{},
		AdditionalProperties: &schema{Not: &schema{}}, // written as false
	}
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
		choice := &schema{}
		for _, value := range key.Values {
			choice.Enum = append(choice.Enum, value)
		}
		return choice
	case kind == reflect.String:
		// An editor takes an unquoted 8000 for a number, where Decode keeps its text.
		return &schema{Types: []string{"string", "number", "boolean"}}
	case kind == reflect.Bool:
		return &schema{Types: []string{"boolean"}}
	case kind == reflect.Float64:
		return &schema{Types: []string{"number"}}
	}
	integer := &schema{Types: []string{"integer"}}
	if key.Max > 0 {
		integer.Minimum = new(float64(key.Min))
		integer.Maximum = new(float64(key.Max))
	}
	if key.Percent {
		integer.Types = []string{"integer", "string"}
		integer.Pattern = "^[0-9]+ ?%?$"
	}
	return integer
}
