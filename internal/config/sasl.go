package config

import (
	"errors"
	"fmt"
	"slices"

	"github.com/paddock/paddock/internal/kerberos"
	"github.com/paddock/paddock/internal/sasl"
)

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
