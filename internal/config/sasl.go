package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/paddock/paddock/internal/kerberos"
	"github.com/paddock/paddock/internal/sasl"
)

const (
	keySuperPassword = "SASLAuthenticationProvider.superPassword"
	keyKRB5Conf      = "java.security.krb5.conf"
	keyRules         = "security.auth_to_local"
	keyRemoveHost    = "kerberos.removeHostFromPrincipal"
	keyRemoveRealm   = "kerberos.removeRealmFromPrincipal"
)

// idleSASLKeys set up a Java client, logins between peers, or Java's own calls
// to a KDC. They are bound, so that they are reported from among the JVM's flags too.
func idleSASLKeys() []string {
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
	for _, name := range idleSASLKeys() {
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
	fillIn := key.settle
	key.parse = func(text string) error {
		if text == "" {
			return errors.New("it is empty; write DEFAULT or a rule, or remove the key")
		}
		*field = text
		return nil
	}
	key.settle = func() error {
		_, err := kerberos.ParseRules(*field)
		return errors.Join(err, fillIn())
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
	for _, name := range idleSASLKeys() {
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

// SASL is what a server's mechanisms need. Each field is nil if its mechanism is off.
type SASL struct {
	Users    sasl.Users
	Kerberos *kerberos.Acceptor
}

// OpenSASL reads the JAAS file, and for Kerberos the keytab and krb5.conf. c must have its defaults.
func (c Config) OpenSASL() (SASL, error) {
	if c.JAASFile == "" {
		return SASL{}, nil
	}
	section, err := sasl.LoadSection(c.JAASFile, c.JAASSection)
	if errors.Is(err, sasl.ErrNoLogins) && !slices.Contains(c.EnforceAuthSchemes, "sasl") {
		// The file may be meant for zkCli.sh, which shares JVMFLAGS, or for logins between peers.
		c.Logger.Warn("the JAAS file is of no use to this server", "reason", err)
		return SASL{}, nil
	}
	if err != nil {
		return SASL{}, fmt.Errorf("%s: %w", keyJAASFile, err)
	}
	c.overrideSuperPassword(section.Users)
	if section.Keytab == "" {
		return SASL{Users: section.Users}, nil
	}
	if section.Users != nil {
		c.Logger.Warn("the JAAS section has passwords beside Kerberos: they work here, though ZooKeeper ignores them")
	}
	acceptor, err := c.openKerberos(section)
	return SASL{Users: section.Users, Kerberos: acceptor}, err
}

func (c Config) overrideSuperPassword(users sasl.Users) {
	if c.SASLSuperPassword == "" {
		return
	}
	if _, isListed := users["super"]; isListed {
		users["super"] = c.SASLSuperPassword
	} else {
		c.Logger.Warn(keySuperPassword + " does nothing, in ZooKeeper too, unless the JAAS section has user_super")
	}
}

func (c Config) openKerberos(section sasl.Section) (*kerberos.Acceptor, error) {
	profile, err := kerberos.LoadProfile(c.KerberosConfigFile)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", keyKRB5Conf, err)
	}
	rules, err := kerberos.ParseRules(c.KerberosRules)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", keyRules, err)
	}
	acceptor, err := kerberos.NewAcceptor(kerberos.AcceptorOptions{
		Keytab:    section.Keytab,
		Principal: section.Principal,
		Profile:   profile,
		Mapping: kerberos.Mapping{
			Rules:        rules,
			DefaultRealm: c.KerberosRealm,
			RemoveHost:   c.KerberosRemoveHost,
			RemoveRealm:  c.KerberosRemoveRealm,
		},
		Logger: c.Logger,
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", keyJAASFile, err)
	}
	return acceptor, nil
}
