// Alters a value within its type. A `Result` mutant passes a pointer to one value to tw_altered.
// Everything below the imports is appended to the mutated file. It needs no generics.
package queries

import (
	tw_reflect "reflect"
	tw_unsafe "unsafe"
)

func tw_altered(pointer interface{}) {
	tw_alter(tw_reflect.ValueOf(pointer).Elem(), 0)
}

// tw_alter sets v. Whatever v points to is copied first, and so never changed.
func tw_alter(v tw_reflect.Value, depth int) {
	if depth > 4 || v.Type().PkgPath() == "sync" || v.Type().String() == "*time.Location" {
		return
	}
	altered := func(original tw_reflect.Value) tw_reflect.Value {
		twin := tw_reflect.New(original.Type()).Elem()
		twin.Set(original)
		tw_alter(twin, depth+1)
		return twin
	}
	switch kind := v.Kind(); {
	case kind == tw_reflect.Bool:
		v.SetBool(!v.Bool())
	case kind >= tw_reflect.Int && kind <= tw_reflect.Int64:
		v.SetInt(v.Int() + 1)
	case kind >= tw_reflect.Uint && kind <= tw_reflect.Uint64:
		v.SetUint(v.Uint() + 1)
	case kind == tw_reflect.Float32 || kind == tw_reflect.Float64:
		v.SetFloat(v.Float() + 1)
	case kind == tw_reflect.String:
		v.SetString(v.String() + "X")
	case kind == tw_reflect.Struct:
		for i := 0; i < v.NumField(); i++ {
			// This way round, a field that is not exported can be set too.
			address := tw_unsafe.Pointer(v.Field(i).UnsafeAddr())
			tw_alter(tw_reflect.NewAt(v.Field(i).Type(), address).Elem(), depth+1)
		}
	case kind == tw_reflect.Array:
		for i := 0; i < v.Len(); i++ {
			tw_alter(v.Index(i), depth+1)
		}
	case kind == tw_reflect.Slice:
		items := tw_reflect.MakeSlice(v.Type(), 0, v.Len()+1)
		last := tw_reflect.Zero(v.Type().Elem())
		for i := 0; i < v.Len(); i++ {
			last = altered(v.Index(i))
			items = tw_reflect.Append(items, last)
		}
		v.Set(tw_reflect.Append(items, last))
	case kind == tw_reflect.Map:
		items := tw_reflect.MakeMap(v.Type())
		for _, key := range v.MapKeys() {
			items.SetMapIndex(key, altered(v.MapIndex(key)))
		}
		if v.Len() == 0 {
			items.SetMapIndex(tw_reflect.Zero(v.Type().Key()), tw_reflect.Zero(v.Type().Elem()))
		}
		v.Set(items)
	case kind == tw_reflect.Ptr && !v.IsNil():
		v.Set(altered(v.Elem()).Addr())
	case kind == tw_reflect.Interface && !v.IsNil():
		v.Set(altered(v.Elem()))
	}
}
