package monitor

import (
	"encoding/json"
	"net/http"
)

// document is a JSON object that keeps the order of its fields.
type document []jsonField

type jsonField struct {
	name  string
	value json.RawMessage
}

func field[T any](name string, value T) jsonField { return jsonField{name, encode(value)} }

func encode[T any](value T) json.RawMessage {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic("monitor: " + err.Error())
	}
	return encoded
}

func (d document) MarshalJSON() ([]byte, error) {
	b := []byte{'{'}
	for i, f := range d {
		if i > 0 {
			b = append(b, ',')
		}
		b = append(b, encode(f.name)...)
		b = append(b, ':')
		b = append(b, f.value...)
	}
	return append(b, '}'), nil
}

func textFields(properties []property) (d document) {
	for _, p := range properties {
		d = append(d, field(p.key, p.value))
	}
	return d
}

// list keeps an empty slice from becoming null.
func list[T any](items []T) []T { return append([]T{}, items...) }

func (d document) send(w http.ResponseWriter, status int) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	out := json.NewEncoder(w)
	out.SetIndent("", "  ")
	_ = out.Encode(d) // fails only if the client has left
}
