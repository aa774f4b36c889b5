package kerberos

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/paddock/paddock/client"
	krb "github.com/paddock/paddock/internal/kerberos"
)

// source gets one principal's tickets, by its keytab or by its credential cache. It keeps nothing.
type source struct {
	client        krb.Principal
	keytab, cache string // one is empty
	profile       string
}

func newSource(config Config) (s source, err error) {
	if config.Keytab != "" && config.Cache != "" {
		return s, errors.New("both a keytab and a credential cache are given")
	}
	profile, err := krb.LoadProfile(config.KRB5Conf)
	if err != nil {
		return s, err
	}
	s = source{keytab: config.Keytab, profile: config.KRB5Conf}
	if config.Principal != "" {
		s.client, err = krb.ParsePrincipal(config.Principal)
		if err != nil {
			return s, err
		}
		s.client.Realm = cmp.Or(s.client.Realm, profile.DefaultRealm())
	}
	if s.keytab != "" {
		s.client, _, err = loadKeys(s.keytab, s.client)
		return s, err
	}
	s.cache, err = cachePath(config.Cache, profile)
	if err != nil {
		return s, err
	}
	s.client, _, err = loadCache(s.cache, s.client)
	return s, err
}

// ticket returns a ticket for service, whose realm may be empty.
func (s source) ticket(service krb.Principal) (ticket krb.Ticket, err error) {
	defer krb.Recover("the KDC's answer", &err)
	profile, err := krb.LoadProfile(s.profile)
	if err != nil {
		return ticket, err
	}
	service.Realm = cmp.Or(service.Realm, profile.RealmOfHost(service.Host), s.client.Realm)
	if s.keytab != "" {
		return s.ticketByKeytab(profile, service)
	}
	return s.ticketByCache(profile, service)
}

func (s source) ticketByKeytab(profile *krb.Profile, service krb.Principal) (krb.Ticket, error) {
	_, keys, err := loadKeys(s.keytab, s.client)
	if err != nil {
		return krb.Ticket{}, err
	}
	kdc := newKDC(profile, s.client, keys)
	defer kdc.close()
	granting, err := kdc.logIn()
	if err != nil {
		return krb.Ticket{}, err
	}
	return kdc.serviceTicket(granting, service)
}

func (s source) ticketByCache(profile *krb.Profile, service krb.Principal) (krb.Ticket, error) {
	_, tickets, err := loadCache(s.cache, s.client)
	if err != nil {
		return krb.Ticket{}, err
	}
	now := time.Now()
	if ticket := tickets[service]; now.Before(ticket.Expires) {
		return ticket, nil
	}
	granting := tickets[grantingService(s.client.Realm, s.client.Realm)]
	if !now.Before(granting.Expires) {
		const format = "%w: the tickets of %.200q in %s have expired, or none leads to %.200q; run kinit"
		return krb.Ticket{}, fmt.Errorf(format, client.ErrAuthFailed, s.client, s.cache, service)
	}
	kdc := newKDC(profile, s.client, nil)
	defer kdc.close()
	return kdc.serviceTicket(granting, service)
}

// loadKeys returns the keys of wanted, or if that is zero, of the keytab's only principal.
func loadKeys(path string, wanted krb.Principal) (owner krb.Principal, keys []krb.Key, err error) {
	content, err := krb.ReadFile(path)
	if err != nil {
		return owner, nil, err
	}
	all, err := krb.ParseKeytab(path, content)
	if err != nil {
		return owner, nil, err
	}
	if wanted == (krb.Principal{}) && len(all) > 1 {
		return owner, nil, fmt.Errorf("%s has several principals, so name one: %v", path, all)
	}
	for owner, keys := range all {
		if owner == wanted || wanted == (krb.Principal{}) {
			return owner, keys, nil
		}
	}
	return owner, nil, fmt.Errorf("%s has no AES key of %.200q, only of %v", path, wanted, all)
}
