package tree

import (
	"reflect"
	"testing"
)

// These live outside the Go heap, where the collector would not see a pointer.
func TestSlabRecordsHoldNoPointers(t *testing.T) {
	var visit func(name string, kind reflect.Type)
	visit = func(name string, kind reflect.Type) {
		switch k := kind.Kind(); {
		case k == reflect.Struct:
			for field := range kind.Fields() {
				visit(name+"."+field.Name, field.Type)
			}
		case k == reflect.Array:
			visit(name, kind.Elem())
		case k > reflect.Complex128:
			t.Errorf("%s is a %v", name, kind)
		}
	}
	for _, kind := range []reflect.Type{reflect.TypeFor[node](), reflect.TypeFor[branch](), reflect.TypeFor[annex](), reflect.TypeFor[page](), reflect.TypeFor[Ref]()} {
		visit(kind.Name(), kind)
	}
}
