package server

import (
	"reflect"

	"github.com/paddock/paddock/internal/config"
)

// Config is declared in this package, so that its documentation shows every
// field and no internal type. Package config works on a struct with the same
// fields. Go cannot convert between the two, since their TLS fields point to
// different named types, so the fields are copied by name.

func (c Config) internal() (converted config.Config) {
	copyFields(reflect.ValueOf(&converted).Elem(), reflect.ValueOf(c))
	return converted
}

func publicConfig(c config.Config) (converted Config) {
	copyFields(reflect.ValueOf(&converted).Elem(), reflect.ValueOf(c))
	return converted
}

// copyFields panics if from has a field that to lacks.
func copyFields(to, from reflect.Value) {
	switch {
	case to.Type() == from.Type():
		to.Set(from)
	case from.Kind() != reflect.Pointer:
		for field, value := range from.Fields() {
			copyFields(to.FieldByName(field.Name), value)
		}
	case !from.IsNil():
		to.Set(reflect.New(to.Type().Elem()))
		copyFields(to.Elem(), from.Elem())
	}
}
