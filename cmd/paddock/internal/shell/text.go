package shell

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/paddock/paddock/wire"
)

// Escape makes text one harmless line: whatever could move the cursor, change
// the terminal or reorder the display is written as in a Go string.
func Escape(text string) string { return escape(text, "") }

// EscapeLines is Escape for text whose line feeds and tabs are wanted.
func EscapeLines(text string) string { return escape(text, "\n\t") }

func escape(text, kept string) string {
	var b strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		malformed := r == utf8.RuneError && size == 1
		if !malformed && (unicode.IsGraphic(r) || strings.ContainsRune(kept, r)) {
			b.WriteString(text[:size])
		} else {
			quoted := strconv.Quote(text[:size])
			b.WriteString(quoted[1 : len(quoted)-1])
		}
		text = text[size:]
	}
	return b.String()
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

// IsTerminal reports whether a reader or a writer is a terminal.
func IsTerminal[Stream any](stream Stream) bool {
	file, ok := any(stream).(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func checkPath(path string) error {
	if !wire.ValidPath([]byte(path)) {
		const rule = "it must start with a slash, and have no empty, . or .. part and no control character"
		return Usagef("%.200q is not a path: %s", path, rule)
	}
	return nil
}
