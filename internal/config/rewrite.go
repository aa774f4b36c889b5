package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/google/renameio/v2"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/vfs"
)

// MemberFiles are a zoo.cfg and the dynamicConfigFile that holds its server.N lines.
type MemberFiles struct {
	Static  string // empty if something else names the dynamic file
	Dynamic string
}

// Rewrite stores a membership as ZooKeeper does: in a new file with the version in
// its name, at which the zoo.cfg then points. If the zoo.cfg cannot be changed, it
// replaces the dynamic file itself. own is written in place of this server's line.
func (f *MemberFiles) Rewrite(set member.Set, own member.Member) error {
	var lines []byte
	for _, m := range set.Members {
		if m.ID == own.ID {
			m = own
		}
		lines = fmt.Appendln(lines, m)
	}
	if f.Static == "" {
		return f.replaceDynamic(lines, own)
	}
	err := f.addDynamic(lines, set.Version, own)
	if err == nil {
		return nil
	}
	if inPlace := f.replaceDynamic(lines, own); inPlace != nil {
		return errors.Join(err, inPlace)
	}
	return nil
}

func (f *MemberFiles) addDynamic(lines []byte, version int64, own member.Member) error {
	static, mode, err := writable(f.Static)
	if err != nil {
		return err
	}
	old, err := readValues(static)
	if err != nil {
		return err
	}
	dynamic, err := filepath.Abs(fmt.Sprintf("%s.dynamic.%x", f.Static, uint64(version)))
	if err != nil {
		return err
	}
	changes := clientChanges(old, own)
	changes["dynamicConfigFile"] = dynamic
	text, err := os.ReadFile(static)
	if err != nil {
		return err
	}
	edited, err := renameio.NewPendingFile(static, renameio.WithTempDir(filepath.Dir(static)),
		renameio.WithStaticPermissions(mode))
	if err != nil {
		return err
	}
	defer edited.Cleanup() //nolint:errcheck // it only removes a temporary file
	if _, err := edited.Write(withValues(text, changes)); err != nil {
		return err
	}
	// The edit goes by lines, and Java's syntax has other ways to write a key.
	maps.Copy(old, changes)
	if got, err := readValues(edited.Name()); err != nil || !maps.Equal(got, old) {
		return fmt.Errorf("%s is in a form that cannot be edited", static)
	}
	if err := writeDurably(dynamic, lines, mode); err != nil {
		return err
	}
	if err := edited.CloseAtomicallyReplace(); err != nil {
		return err
	}
	f.Dynamic = dynamic
	return nil
}

func (f *MemberFiles) replaceDynamic(lines []byte, own member.Member) error {
	dynamic, mode, err := writable(f.Dynamic)
	if err != nil {
		return err
	}
	if f.Static != "" {
		values, err := readValues(f.Static)
		if err != nil {
			return err
		}
		if len(clientChanges(values, own)) > 0 {
			return fmt.Errorf("the client port in %s would disagree with %s", f.Static, own)
		}
	}
	return writeDurably(dynamic, lines, mode)
}

// writable follows links to a file, and requires the right to write it, which a rename would get round.
func writable(path string) (target string, mode fs.FileMode, err error) {
	target, err = filepath.EvalSymlinks(path)
	if err != nil {
		return "", 0, err
	}
	file, err := os.OpenFile(target, os.O_WRONLY, 0)
	if err != nil {
		return "", 0, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", 0, err
	}
	return target, info.Mode().Perm(), nil
}

// writeDurably also syncs the folder, so that no zoo.cfg outlasts the file that it names.
func writeDurably(path string, text []byte, mode fs.FileMode) error {
	dir := filepath.Dir(path)
	if err := renameio.WriteFile(path, text, mode, renameio.WithTempDir(dir)); err != nil {
		return err
	}
	return vfs.OS{}.SyncDir(dir)
}

func readValues(path string) (map[string]string, error) {
	settings, err := readProperties(path)
	values := map[string]string{}
	for _, s := range settings {
		values[s.Key] = strings.TrimSpace(s.Value)
	}
	return values, err
}

// clientChanges returns new values for the keys that would disagree with a server's line.
func clientChanges(values map[string]string, own member.Member) map[string]string {
	changes := map[string]string{}
	if own.ClientPort == 0 {
		return changes
	}
	if port := strconv.Itoa(own.ClientPort); values["clientPort"] != "" && values["clientPort"] != port {
		changes["clientPort"] = port
	}
	host := values["clientPortAddress"]
	if isOneHost(host) && isOneHost(own.ClientHost) && host != own.ClientHost {
		changes["clientPortAddress"] = own.ClientHost
	}
	return changes
}

func isOneHost(host string) bool { return host != "" && !net.ParseIP(host).IsUnspecified() }

// withValues gives keys new values on their own lines, and keeps every other byte.
func withValues(text []byte, values map[string]string) (edited []byte) {
	for line := range bytes.Lines(text) {
		content := bytes.TrimRight(line, "\r\n")
		words := bytes.FieldsFunc(content, func(r rune) bool { return strings.ContainsRune("\ufeff \t\f=:", r) })
		if len(words) > 0 && values[string(words[0])] != "" {
			key := words[0]
			keyEnd := bytes.Index(content, key) + len(key)
			assignment := "=" + escapeValue(values[string(key)])
			line = slices.Concat(content[:keyEnd], []byte(assignment), line[len(content):])
		}
		edited = append(edited, line...)
	}
	return edited
}

// escapeValue returns ASCII, which reads the same in a file of any encoding.
func escapeValue(value string) string {
	var b strings.Builder
	for _, unit := range utf16.Encode([]rune(value)) {
		if unit < ' ' || unit > '~' || unit == '\\' {
			fmt.Fprintf(&b, `\u%04x`, unit)
		} else {
			b.WriteByte(byte(unit))
		}
	}
	return b.String()
}

// noteMemberFiles names the files that a reconfig may rewrite. It names none if the client port or
// host comes from outside the zoo.cfg: a rewritten line could disagree with it, and stop the next start.
func (l *loader) noteMemberFiles(path string) {
	inFile, _ := readValues(path) // without a file, nothing is in it
	l.DynamicConfigFile = l.dynamicFile
	if l.dynamicFile != "" && inFile["dynamicConfigFile"] == l.dynamicFile {
		l.ConfigFile = path
	}
	host := l.given["clientPortAddress"]
	if l.given["clientPort"] != inFile["clientPort"] || isOneHost(host) && host != inFile["clientPortAddress"] {
		l.ConfigFile, l.DynamicConfigFile = "", ""
	}
}
