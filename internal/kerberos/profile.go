package kerberos

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	systemProfile   = "/etc/krb5.conf"
	maxProfileFiles = 256
	// maxNameBytes bounds a relation's name with those of its section and groups, which each relation repeats.
	maxNameBytes = 1024
)

// Profile holds the relations of a krb5.conf. The library's own reader skips
// includes, and fails on values and nested braces that distributions ship.
type Profile struct {
	values map[string][]string // by their names from the section down, joined by newlines
	files  int
}

// LoadProfile reads the files that paths lists, with colons between them.
// If it is empty, that is the system's file, which need not exist.
func LoadProfile(paths string) (*Profile, error) {
	p := &Profile{values: map[string][]string{}}
	if paths == "" {
		if _, err := os.Stat(systemProfile); errors.Is(err, fs.ErrNotExist) {
			return p, nil
		}
		paths = systemProfile
	}
	for _, path := range filepath.SplitList(paths) {
		if err := p.readFile(path); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// Values returns all the values of a relation, such as "realms", "EXAMPLE.COM", "kdc".
func (p *Profile) Values(names ...string) []string { return p.values[strings.Join(names, "\n")] }

// Value returns a relation's first value, or "".
func (p *Profile) Value(names ...string) string {
	if values := p.Values(names...); len(values) > 0 {
		return values[0]
	}
	return ""
}

// DefaultRealm returns "" if there is none.
func (p *Profile) DefaultRealm() string { return p.Value("libdefaults", "default_realm") }

// Realms returns the realms whose KDCs are listed, in no order.
func (p *Profile) Realms() (realms []string) {
	for key := range p.values {
		if names := strings.Split(key, "\n"); len(names) == 3 && names[0] == "realms" && names[2] == "kdc" {
			realms = append(realms, names[1])
		}
	}
	return realms
}

// RealmOfHost looks up host, and then each of its domains, in domain_realm. It returns "" if none is there.
func (p *Profile) RealmOfHost(host string) string {
	for host != "" {
		if realm := p.Value("domain_realm", host); realm != "" {
			return realm
		}
		_, host, _ = strings.Cut(host, ".")
		if realm := p.Value("domain_realm", "."+host); realm != "" {
			return realm
		}
	}
	return ""
}

func (p *Profile) readFile(path string) error {
	p.files++
	if p.files > maxProfileFiles {
		return fmt.Errorf("%s: more than %d files are included", path, maxProfileFiles)
	}
	content, err := ReadFile(path)
	if err != nil {
		return err
	}
	content, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), content)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return p.readText(string(content))
}

func (p *Profile) readText(text string) (err error) {
	var scope []string
	for line := range strings.Lines(text) {
		scope, err = p.readLine(strings.TrimSpace(line), scope)
		if err != nil {
			return err
		}
	}
	return nil
}

// readLine takes the section and the groups that are open, and returns them as they are after the line.
func (p *Profile) readLine(line string, scope []string) ([]string, error) {
	name, value, isRelation := strings.Cut(line, "=")
	name = strings.Trim(name, " \t*")
	value = strings.TrimSpace(value)
	words := strings.Fields(line)
	switch {
	case line == "" || line[0] == '#' || line[0] == ';':
	case line[0] == '[':
		section, _, _ := strings.Cut(line[1:], "]")
		return []string{section}, nil
	case line[0] == '}' && len(scope) > 1:
		return scope[:len(scope)-1], nil
	case !isRelation && words[0] == "include":
		return scope, p.readFile(strings.TrimSpace(line[len(words[0]):]))
	case !isRelation && words[0] == "includedir":
		return scope, p.readFolder(strings.TrimSpace(line[len(words[0]):]))
	case isRelation && strings.HasPrefix(value, "{"):
		return append(scope, name), nil
	case isRelation && value != "":
		key := strings.Join(append(scope, name), "\n")
		if len(key) > maxNameBytes {
			return nil, fmt.Errorf("%.40q in krb5.conf: with its groups, its name is over %d bytes", name, maxNameBytes)
		}
		p.values[key] = append(p.values[key], strings.Trim(value, `"`))
	}
	return scope, nil
}

// readFolder skips what editors and package managers leave behind, as MIT Kerberos does.
func (p *Profile) readFolder(path string) error {
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	included := regexp.MustCompile(`^([\w-]+|[^.].*\.conf)$`)
	for _, entry := range entries {
		if entry.IsDir() || !included.MatchString(entry.Name()) {
			continue
		}
		if err := p.readFile(filepath.Join(path, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}
