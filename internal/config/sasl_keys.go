package config

import (
	"errors"
	"slices"
	"strings"

	"github.com/paddock/paddock/internal/kerberos"
)

const (
	keySuperPassword = "SASLAuthenticationProvider.superPassword"
	keyKRB5Conf      = "java.security.krb5.conf"
	keyRules         = "security.auth_to_local"
	keyRemoveHost    = "kerberos.removeHostFromPrincipal"
	keyRemoveRealm   = "kerberos.removeRealmFromPrincipal"
)

// ignoredSASLKeys set up a Java client, logins between peers, or Java's own calls
// to a KDC. They are bound, so that they are reported from among the JVM's flags too.
func ignoredSASLKeys() []string {
	return strings.Fields(`
		sasl.client sasl.clientconfig sasl.client.username sasl.client.canonicalize.hostname
		server.principal server.realm
		kerberos.canonicalizeHostNames quorum.auth.kerberos.servicePrincipal
		quorum.auth.learner.saslLoginContext quorum.auth.server.saslLoginContext
		jaasLoginRenew kerberos.minReLoginTimeMs kinit requireKerberosConfig java.security.krb5.kdc
		sun.security.jgss.native sun.security.krb5.rcache javax.security.auth.useSubjectCredsOnly`)
}

func (d *draft) saslKeys() []binding {
	keys := []binding{
		superPasswordKey(&d.SASLSuperPassword),
		textKey("letAnySaslUserDoX", &d.SASLAnyUser, ""),
		textKey(keyKRB5Conf, &d.KerberosConfigFile, ""),
		textKey("java.security.krb5.realm", &d.KerberosRealm, ""),
		rulesKey(&d.KerberosRules),
		exactlyTrueKey(keyRemoveHost, &d.KerberosRemoveHost),
		exactlyTrueKey(keyRemoveRealm, &d.KerberosRemoveRealm),
	}
	for _, name := range ignoredSASLKeys() {
		keys = append(keys, binding{name: name, parse: func(string) error { return nil }, show: func() string { return "" }})
	}
	return keys
}

func superPasswordKey(field *string) binding {
	key := secretKey(keySuperPassword, field)
	key.parse = func(text string) error {
		if text == "" {
			return errors.New("it is empty, so ZooKeeper would let anyone in as super; give a password, or remove the key")
		}
		*field = text
		return nil
	}
	return key
}

func rulesKey(field *string) binding {
	key := textKey(keyRules, field, "DEFAULT")
	setDefault := key.settle
	key.parse = func(text string) error {
		if text == "" {
			return errors.New("it is empty; write DEFAULT or a rule, or remove the key")
		}
		*field = text
		return nil
	}
	key.settle = func() error {
		_, err := kerberos.ParseRules(*field)
		return errors.Join(err, setDefault())
	}
	return key
}

// exactlyTrueKey is for a key of which ZooKeeper reads any other spelling as false. Users' ids depend on it.
func exactlyTrueKey(name string, field *bool) binding {
	key := boolKey(name, field)
	key.parse = func(text string) error {
		*field = text == "true"
		return nil
	}
	return key
}

// noteSASL reports the SASL keys that do not do what they seem to.
func (l *loader) noteSASL() {
	for _, name := range ignoredSASLKeys() {
		if _, isGiven := l.given[name]; isGiven {
			l.ignored = append(l.ignored, name)
		}
	}
	for _, name := range []string{keyRemoveHost, keyRemoveRealm} {
		if value := l.given[name]; !slices.Contains([]string{"", "true", "false"}, value) {
			l.warnf("%s: %.40q counts as false, as in ZooKeeper; only true, in lower case, turns it on", name, value)
		}
	}
	if l.SASLSuperPassword != "" && l.JAASFile == "" {
		l.warnf("%s does nothing without %s", keySuperPassword, keyJAASFile)
	}
}
