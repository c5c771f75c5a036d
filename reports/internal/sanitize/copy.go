package sanitize

import "reflect"

// Copy returns a copy of v with Text applied to every exported string that
// structs, pointers and slices lead to. It walks by reflection so that a field
// added to a result is safe without anyone remembering to make it so.
func Copy[T any](v *T) *T {
	return Rewrite(v, Text)
}

// Rewrite is Copy with a change of the caller's choosing. Slices of numbers are
// shared with v, since they can hold millions of samples.
func Rewrite[T any](v *T, change func(string) string) *T {
	rewrite(reflect.ValueOf(&v).Elem(), change)
	return v
}

// rewrite changes v in place, after replacing what it points to with copies.
func rewrite(v reflect.Value, change func(string) string) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(change(v.String()))
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Field(i).CanSet() {
				rewrite(v.Field(i), change)
			}
		}
	case reflect.Pointer:
		if !v.IsNil() {
			copied := reflect.New(v.Type().Elem())
			copied.Elem().Set(v.Elem())
			rewrite(copied.Elem(), change)
			v.Set(copied)
		}
	case reflect.Slice:
		if v.Len() == 0 || v.Index(0).CanFloat() {
			return
		}
		copied := reflect.MakeSlice(v.Type(), v.Len(), v.Len())
		reflect.Copy(copied, v)
		for i := range copied.Len() {
			rewrite(copied.Index(i), change)
		}
		v.Set(copied)
	}
}
