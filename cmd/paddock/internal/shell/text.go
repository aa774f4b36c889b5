package shell

import (
	"os"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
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

// IsTerminal reports whether a reader or a writer is a terminal.
func IsTerminal[Stream any](stream Stream) bool {
	file, ok := any(stream).(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func timestamp(unixMilli int64) string {
	return time.UnixMilli(unixMilli).UTC().Format("2006-01-02T15:04:05.000Z")
}
