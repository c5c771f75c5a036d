package yamlstruct

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/gpusoak/gpusoak/scenarios/internal/document"
	"github.com/gpusoak/gpusoak/scenarios/internal/quantity"
	"github.com/gpusoak/gpusoak/scenarios/internal/wording"
)

func (r *Reading) decodeWithCodec(node *document.Node, path Path, codec Codec, target reflect.Value) {
	items := []*document.Node{node}
	if codec.Several && len(node.Items) > 0 {
		items = node.Items
	}
	texts := make([]string, len(items))
	for i, item := range items {
		if item.Kind != document.Scalar {
			r.fail(path, "found %s where a value such as %s belongs", describe(item), codec.Example)
			return
		}
		texts[i] = item.Text
	}
	value, err := codec.parse(strings.Join(texts, ", "))
	if err != nil {
		r.fail(path, "%v", err)
		return
	}
	target.Set(value)
}

func (r *Reading) decodeScalar(node *document.Node, path Path, key Key, target reflect.Value) {
	if node.Kind != document.Scalar {
		r.fail(path, "found %s where %s", describe(node), expected(node, key, target.Kind()))
		return
	}
	if node.Null && !key.Argv && target.Kind() == reflect.String {
		return
	}
	if err := setScalar(node.Text, key, target); err != nil {
		r.fail(path, "%v", err)
	}
}

func expected(node *document.Node, key Key, kind reflect.Kind) string {
	switch {
	case len(key.Values) > 0:
		return wording.Or(key.Values) + " belongs"
	case kind == reflect.Bool:
		return "true or false belongs"
	case kind != reflect.String:
		return "a number belongs"
	case node.Kind == document.Empty:
		return `text belongs; write "" for empty text, and put quotes around text that starts with #`
	}
	return `text belongs; put quotes around text that has brackets or ": " in it`
}

func setScalar(text string, key Key, target reflect.Value) error {
	switch target.Kind() {
	case reflect.String:
		target.SetString(canonical(text, key.Values))
	case reflect.Bool:
		value, err := boolean(text)
		target.SetBool(value)
		return err
	case reflect.Int, reflect.Int64:
		value, err := integer(text, key)
		target.SetInt(int64(value))
		return err
	case reflect.Float64:
		value, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return fmt.Errorf("%s is not a number", wording.Quote(text))
		}
		target.SetFloat(value)
	default:
		return errors.New("no reader exists for the Go type " + target.Type().String())
	}
	return nil
}

func canonical(text string, values []string) string {
	for _, value := range values {
		if strings.EqualFold(text, value) {
			return value
		}
	}
	return text
}

func integer(text string, key Key) (int, error) {
	if key.Percent {
		return quantity.Percent(text)
	}
	value, err := quantity.Integer(text)
	if err != nil && key.Max > key.Min {
		return 0, fmt.Errorf("%w; use %d to %d", err, key.Min, key.Max)
	}
	return value, err
}

func boolean(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("%s is neither true nor false", wording.Quote(text))
}
