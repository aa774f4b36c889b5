package shell

import (
	"encoding/json"
	"fmt"
	"io"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/znode/txn"
)

type jsonNode struct {
	Path string `json:"path"`
	jsonData
	Stat *jsonStat `json:"stat,omitempty"`
}

// jsonStat has zxids and session ids as strings, since many readers round numbers of that size.
type jsonStat struct {
	Czxid          string `json:"czxid"`
	Mzxid          string `json:"mzxid"`
	Pzxid          string `json:"pzxid"`
	Ctime          string `json:"ctime"`
	Mtime          string `json:"mtime"`
	Version        int32  `json:"version"`
	Cversion       int32  `json:"cversion"`
	Aversion       int32  `json:"aversion"`
	EphemeralOwner string `json:"ephemeralOwner"`
	DataLength     int32  `json:"dataLength"`
	NumChildren    int32  `json:"numChildren"`
}

func newJSONNode(path string, t *client.Stat) jsonNode {
	if t == nil {
		return jsonNode{Path: path}
	}
	return jsonNode{Path: path, Stat: &jsonStat{
		Czxid:          txn.Hex(t.Czxid),
		Mzxid:          txn.Hex(t.Mzxid),
		Pzxid:          txn.Hex(t.Pzxid),
		Ctime:          timestamp(t.Ctime),
		Mtime:          timestamp(t.Mtime),
		Version:        t.Version,
		Cversion:       t.Cversion,
		Aversion:       t.Aversion,
		EphemeralOwner: txn.Hex(t.EphemeralOwner),
		DataLength:     t.DataLength,
		NumChildren:    t.NumChildren,
	}}
}

// WriteJSON writes value on one line. It also escapes the control and format
// characters that JSON allows in a string.
func WriteJSON[T any](w io.Writer, value T) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	line := make([]byte, 0, len(encoded)+1)
	for _, r := range string(encoded) {
		if unicode.IsGraphic(r) {
			line = utf8.AppendRune(line, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			line = fmt.Appendf(line, `\u%04x`, unit)
		}
	}
	_, err = w.Write(append(line, '\n'))
	return err
}

// jsonData is node data: always in base64, and as a string too if it is one.
type jsonData struct {
	Text   *string `json:"data,omitempty"`
	Base64 []byte  `json:"dataBase64,omitzero"`
}

func newJSONData(data []byte) jsonData {
	d := jsonData{Base64: append([]byte{}, data...)}
	if utf8.Valid(data) {
		d.Text = new(string(data))
	}
	return d
}
