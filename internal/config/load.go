package config

import (
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/encoding/charmap"
)

// Notice is something an operator should hear about a configuration that is
// nevertheless usable.
type Notice struct {
	Level slog.Level
	Text  string
}

// Load reads the zoo.cfg at path, if there is one, and settles it. Later sources
// win: JVM flags in environ, the file, PADDOCK_* variables, overrides.
// It returns its notices with an error too, since a misspelt key may explain it.
func Load(path string, overrides map[string]string, environ []string) (Config, []Notice, error) {
	l := newLoader(path != "")
	c, err := l.load(path, overrides, environ)
	if len(l.ignored) > 0 {
		l.infof("these keys tune only ZooKeeper or its JVM, and are ignored: %q", l.ignored)
	}
	if l.unknown > maxUnknownKeyNotices {
		l.warnf("%d more unknown keys are ignored", l.unknown-maxUnknownKeyNotices)
	}
	if err != nil {
		return Config{}, l.notices, err
	}
	return c, l.notices, nil
}

// IsSet reports whether any of Load's sources has a value for key, even one that is its default.
func IsSet(key, path string, overrides map[string]string, environ []string) (bool, error) {
	l := newLoader(path != "")
	err := l.gather(path, overrides, environ)
	return l.given[key] != "", err
}

const maxUnknownKeyNotices = 20

type loader struct {
	draft
	hasFile     bool
	byName      map[string]binding
	ignoredKeys []string
	names       []string // of every key: effective, ignored, refused

	given   map[string]string
	notices []Notice
	ignored []string
	unknown int
}

func newLoader(hasFile bool) *loader {
	l := &loader{
		hasFile:     hasFile,
		byName:      map[string]binding{},
		ignoredKeys: ignoredKeys(),
		given:       map[string]string{},
	}
	l.purgeHours = 1
	l.quorumTLS.VerifyClientHostname = true
	if hasFile {
		l.MaxConnectionsPerAddress = 60
		l.FourLetterWords = []string{}
	}
	for _, key := range l.keys() {
		l.byName[key.name] = key
		l.names = append(l.names, key.name)
	}
	for _, family := range l.families() {
		l.names = append(l.names, family.name+".*")
	}
	l.names = append(l.names, "superUser", keyOracle)
	for _, caveat := range caveats() {
		l.names = append(l.names, strings.Fields(caveat.names)...)
	}
	l.names = append(l.names, l.ignoredKeys...)
	for _, refusal := range refusals() {
		l.names = append(l.names, strings.Fields(refusal.names)...)
	}
	return l
}

// gather collects the settings of every source.
func (l *loader) gather(path string, overrides map[string]string, environ []string) error {
	if l.hasFile {
		settings, err := readProperties(path)
		if err != nil {
			return err
		}
		l.set(l.jvmFlagSettings(environ)...)
		settings = slices.DeleteFunc(settings, func(s Setting) bool { return l.isIdleSkipACL(s.Key, "zookeeper.skipACL") })
		l.set(settings...)
	}
	l.set(l.environmentSettings(environ)...)
	for _, key := range slices.Sorted(maps.Keys(overrides)) {
		l.set(Setting{key, overrides[key]})
	}
	return l.readDynamicFile()
}

func (l *loader) load(path string, overrides map[string]string, environ []string) (Config, error) {
	if err := l.gather(path, overrides, environ); err != nil {
		return Config{}, err
	}
	if l.hasFile {
		l.warnOfUnreadFlags(filepath.Dir(path), environ)
	}
	if err := l.applyAll(slices.Sorted(maps.Keys(l.given))); err != nil {
		return Config{}, err
	}
	l.noteMemberFiles(path)
	return l.assemble()
}

// isIdleSkipACL warns if key is the spelling that ZooKeeper ignores in this source. To obey it would open all data.
func (l *loader) isIdleSkipACL(key, idle string) bool {
	if key == idle {
		const remedy = "it counts as skipACL in zoo.cfg, or as -Dzookeeper.skipACL"
		l.warnf("%s does nothing where it stands, in ZooKeeper too; %s", key, remedy)
	}
	return key == idle
}

// isMisreadUTF8 reports whether value, which was decoded as ISO-8859-1, was probably written as UTF-8.
func isMisreadUTF8(value string) bool {
	raw, err := charmap.ISO8859_1.NewEncoder().String(value)
	return err == nil && raw != value && utf8.ValidString(raw)
}

// set records settings; a later one replaces an earlier.
func (l *loader) set(settings ...Setting) {
	for _, setting := range settings {
		key := strings.TrimPrefix(strings.TrimSpace(setting.Key), "zookeeper.")
		l.given[key] = strings.TrimSpace(setting.Value)
	}
}

func (l *loader) readDynamicFile() error {
	path := l.given["dynamicConfigFile"]
	if path == "" {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(l.given)) {
		if strings.HasPrefix(key, "server.") {
			return fmt.Errorf("dynamicConfigFile is set, so %.40q belongs in %s", key, path)
		}
	}
	settings, err := readProperties(path)
	if err != nil {
		return fmt.Errorf("dynamicConfigFile: %w", err)
	}
	for _, setting := range settings {
		if keyListed([]string{"server.*", "group.*", "weight.*"}, setting.Key) {
			l.set(setting)
		} else if setting.Key != "version" {
			return fmt.Errorf("dynamicConfigFile: %s may hold only server.N lines, and has %.80q", path, setting.Key)
		}
	}
	return nil
}

// matters reports whether key takes effect or is refused.
func (l *loader) matters(key string) bool {
	_, isBound := l.byName[key]
	return isBound || keyListed(l.names, key) && !keyListed(l.ignoredKeys, key)
}

func (l *loader) apply(name, value string) error {
	if key, found := l.byName[name]; found {
		return l.applyKey(key, value)
	}
	if name == keyOracle {
		return nil // checkQuorums looks at it
	}
	familyName, suffix, _ := strings.Cut(name, ".")
	for _, family := range l.families() {
		if family.name == familyName {
			if family.name == "server" && strings.Contains(value, "|") {
				l.warnf("%.40q lists several addresses, and only the first is used", name)
			}
			return family.parse(suffix, value)
		}
	}
	if keyListed(l.ignoredKeys, name) {
		l.ignored = append(l.ignored, name)
		return nil
	}
	for _, caveat := range caveats() {
		if keyListed(strings.Fields(caveat.names), name) {
			if strings.EqualFold(value, "true") {
				l.warnf("%s=true does nothing: %s", name, caveat.text)
			}
			return nil
		}
	}
	if refusal, found := refusalOfKey(name); found {
		if strings.EqualFold(value, refusal.harmless) {
			return nil
		}
		return fmt.Errorf("%.80q: %s", name, refusal.reason)
	}
	l.warnUnknown(name)
	return nil
}

func (l *loader) applyKey(key binding, value string) error {
	err := key.parse(value)
	switch {
	case err == nil:
		return l.checkLiteral(key.name, value)
	case keyListed(forgivenKeys(), key.name):
		l.warnf("%s: %v, so its default is used", key.name, err)
		return nil
	}
	return fmt.Errorf("%s: %w", key.name, err)
}

func (l *loader) warnUnknown(name string) {
	if name == "requireClientAuthScheme" {
		const remedy = "to turn anonymous clients away set sessionRequireClientSASLAuth=true"
		l.warnf("requireClientAuthScheme does nothing, in ZooKeeper too; %s", remedy)
		return
	}
	l.unknown++
	if l.unknown <= maxUnknownKeyNotices {
		suggestion := l.suggestion(strings.TrimPrefix(name, "PADDOCK_"))
		l.warnf("unknown key %.80q is ignored%s", name, suggestion)
	}
}

// checkLiteral warns of a value that seems to have quotes or a comment, since Java's syntax has neither.
func (l *loader) checkLiteral(name, value string) error {
	commented := strings.Contains(value, " #") || strings.Contains(value, "\t#")
	quoted := strings.HasPrefix(value, `"`) || strings.HasPrefix(value, "'")
	if !commented && !quoted {
		return nil
	}
	const literal = "quotes, and a # with all that follows it, are part of the value"
	// Refuse a folder that does not exist: the server would create it, and start without its data.
	if name == "dataDir" || name == "dataLogDir" {
		if _, err := os.Stat(value); err != nil {
			return fmt.Errorf("%s: there is no folder %.200q; %s", name, value, literal)
		}
	}
	l.warnf("%s: %s", name, literal)
	return nil
}

const maxSuggestedKeyBytes = 80

// suggestion names the nearest other key.
func (l *loader) suggestion(name string) string {
	limit := maxSuggestedKeyBytes
	folded := foldKey(name[:min(len(name), maxSuggestedKeyBytes)])
	nearest := ""
	for _, known := range l.names {
		if known == name {
			return ""
		}
		known = strings.Replace(known, ".*", ".N", 1)
		if distance := levenshtein.ComputeDistance(folded, foldKey(known)); distance <= limit {
			nearest = "; the nearest known key is " + known
			limit = distance - 1
		}
	}
	return nearest
}

func (l *loader) infof(format string, arguments ...any) {
	l.notices = append(l.notices, Notice{slog.LevelInfo, fmt.Sprintf(format, arguments...)})
}

func (l *loader) warnf(format string, arguments ...any) {
	l.notices = append(l.notices, Notice{slog.LevelWarn, fmt.Sprintf(format, arguments...)})
}
