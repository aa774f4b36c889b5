package config

import (
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"strings"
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

	given   map[string]string // by key, from the source that wins
	notices []Notice
	ignored []string // the given keys that do nothing here
	unknown int      // how many given keys are in no list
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
		for _, setting := range settings {
			if setting.Key == "zookeeper.skipACL" {
				l.warnOfMisplacedSkipACL(setting.Key)
			} else {
				l.set(setting)
			}
		}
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
	if err := l.applyAll(); err != nil {
		return Config{}, err
	}
	l.noteMemberFiles(path)
	return l.assemble()
}

// warnOfMisplacedSkipACL is for a spelling that ZooKeeper ignores in the source at hand.
// Paddock ignores it too, since to obey it would open all data.
func (l *loader) warnOfMisplacedSkipACL(key string) {
	const remedy = "it counts as skipACL in zoo.cfg, or as -Dzookeeper.skipACL"
	l.warnf("%s does nothing where it stands, in ZooKeeper too; %s", key, remedy)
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
		_, isBound := l.byName[key] // server.principal and server.realm name no member
		if strings.HasPrefix(key, "server.") && !isBound {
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

func (l *loader) infof(format string, arguments ...any) {
	l.notices = append(l.notices, Notice{slog.LevelInfo, fmt.Sprintf(format, arguments...)})
}

func (l *loader) warnf(format string, arguments ...any) {
	l.notices = append(l.notices, Notice{slog.LevelWarn, fmt.Sprintf(format, arguments...)})
}
