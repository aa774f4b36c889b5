package config

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/encoding/charmap"
)

// fault is a key whose value cannot be obeyed.
type fault struct {
	key string
	err error
}

// applyAll fails for the first key that cannot be obeyed, unless this server has no use for it.
// One template often serves secured ensembles and plain single servers alike.
func (l *loader) applyAll() error {
	var faults []fault
	for _, key := range slices.Sorted(maps.Keys(l.given)) {
		value := l.given[key]
		if isMisreadUTF8(value) {
			const remedy = `write \uXXXX, or save the file with a byte-order mark`
			l.warnf("%.80q: its UTF-8 is read as ISO-8859-1, as ZooKeeper does; %s", key, remedy)
		}
		err := l.apply(key, value)
		if err != nil && strings.Contains(value, "#") {
			err = fmt.Errorf("%w (a # starts a comment only at the start of a line)", err)
		}
		if err != nil {
			faults = append(faults, fault{key, err})
		}
	}
	for _, f := range faults {
		if l.whyUnused(f.key) == "" {
			return f.err
		}
	}
	for _, f := range faults {
		l.warnf("%v. That does not stop this start, since %s", f.err, l.whyUnused(f.key))
	}
	return nil
}

// whyUnused says why this server has no use for key, or returns "". It asks only whether TLS is
// switched on, and not whether a key store is set, since a refused key may be meant to replace the store.
func (l *loader) whyUnused(key string) string {
	forPeers := (l.sslQuorum || l.QuorumPortUnification) && !l.standalone()
	forAdmin := (l.forceHTTPS || l.AdminPortUnification) && !l.adminDisabled
	forClients := l.ClientPortUnification || l.secure.port != "" && l.secure.port != "0"
	switch {
	case strings.HasPrefix(key, quorumTLSPrefix):
		if !forPeers && !forAdmin {
			return "neither peers nor the admin port have TLS"
		}
	case strings.HasPrefix(key, clientTLSPrefix) && !forClients:
		return "no client port has TLS"
	case strings.HasPrefix(key, "quorum.auth.") && l.standalone():
		return "a standalone server has no peers"
	}
	return ""
}

// isMisreadUTF8 reports whether value, which was decoded as ISO-8859-1, was probably written as UTF-8.
func isMisreadUTF8(value string) bool {
	raw, err := charmap.ISO8859_1.NewEncoder().String(value)
	return err == nil && raw != value && utf8.ValidString(raw)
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
	case keyListed(lenientKeys(), key.name):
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
