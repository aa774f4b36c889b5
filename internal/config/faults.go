package config

import (
	"fmt"
	"strings"
)

// fault is a key whose value cannot be obeyed.
type fault struct {
	key string
	err error
}

// applyAll fails for the first key that cannot be obeyed, unless this server has no use for it.
// One template often serves secured ensembles and plain single servers alike.
func (l *loader) applyAll(keys []string) error {
	var faults []fault
	for _, key := range keys {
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

// whyUnused returns "" if key may matter. It goes by the switches alone: a refused key may stand in for a key store.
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
