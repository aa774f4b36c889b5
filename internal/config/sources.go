package config

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/magiconair/properties"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileBytes = 1 << 20

// readText reads ISO-8859-1, as Java does, unless a byte-order mark says otherwise.
func readText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	decoded := transform.NewReader(file, unicode.BOMOverride(charmap.ISO8859_1.NewDecoder()))
	text, err := io.ReadAll(io.LimitReader(decoded, maxFileBytes+1))
	switch {
	case err != nil:
		return "", err
	case len(text) > maxFileBytes:
		return "", fmt.Errorf("%s is larger than %d bytes", path, maxFileBytes)
	case strings.ContainsRune(string(text), 0):
		return "", fmt.Errorf("%s is not text, or is UTF-16 without a byte-order mark", path)
	}
	const noBreakSpace = "\u00c2\u00a0" // in UTF-8, as pasted from a web page
	return strings.NewReplacer("\r\n", "\n", "\r", "\n", noBreakSpace, " ").Replace(string(text)), nil
}

// logicalLines does what Java does and the library does not: it joins a key that is continued
// over lines, and drops a line with no key, such as a rule of "=". Lines keep their numbers.
func logicalLines(text string) string {
	var out, logical strings.Builder
	parts := 0
	for line := range strings.SplitSeq(text+"\n", "\n") {
		line = strings.TrimLeft(line, " \t\f")
		parts++
		isComment := logical.Len() == 0 && strings.IndexAny(line, "#!") == 0
		backslashes := len(line) - len(strings.TrimRight(line, `\`))
		if !isComment && backslashes%2 == 1 {
			logical.WriteString(line[:len(line)-1])
			continue
		}
		logical.WriteString(line)
		if strings.IndexAny(logical.String(), "=:") != 0 {
			out.WriteString(logical.String())
		}
		out.WriteString(strings.Repeat("\n", parts))
		logical.Reset()
		parts = 0
	}
	return out.String()
}

func readProperties(path string) ([]Setting, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	parsed, err := loader.LoadBytes([]byte(logicalLines(text)))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var settings []Setting
	for _, key := range parsed.Keys() {
		value, _ := parsed.Get(key)
		settings = append(settings, Setting{key, value})
	}
	return settings, nil
}

// environmentSettings returns the PADDOCK_* variables. A variable that names no
// key keeps its own name, and so gets the warning for an unknown key.
func (l *loader) environmentSettings(environ []string) (settings []Setting) {
	// Kubernetes sets these for every service whose name starts with "paddock".
	serviceLink := regexp.MustCompile(`^[^=]*(` +
		`_SERVICE_(HOST|PORT)\w*=|` +
		`_PORT_\d+_(TCP|UDP|SCTP)\w*=|` +
		`_PORT=(tcp|udp|sctp)://)`)
	for _, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		rest, ours := strings.CutPrefix(name, "PADDOCK_")
		forCommands := slices.Contains([]string{"SERVER", "CONFIG", "AUTH", "LOCK_TOKEN", "LOCK_NODE"}, rest)
		if !ours || forCommands || value == "" || serviceLink.MatchString(variable) {
			continue
		}
		if key, found := l.keyOfVariable(rest); found {
			name = key
		}
		settings = append(settings, Setting{name, value})
	}
	return settings
}

func (l *loader) keyOfVariable(name string) (key string, found bool) {
	folded := foldKey(name)
	for _, known := range l.names {
		if foldKey(known) == folded {
			return known, true
		}
	}
	for _, known := range l.names {
		prefix, isPrefix := strings.CutSuffix(known, "*")
		suffix, matches := strings.CutPrefix(folded, foldKey(prefix))
		if isPrefix && matches && (prefix != "server." || strings.Trim(suffix, "0123456789") == "") {
			return prefix + suffix, true
		}
	}
	return "", false
}

// foldKey drops the case and the punctuation that a variable's name cannot keep.
func foldKey(key string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '.' || r == '-' {
			return -1
		}
		return r
	}, strings.ToLower(key))
}
