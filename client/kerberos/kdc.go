package kerberos

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	krbclient "github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/krberror"
	"github.com/jcmturner/gokrb5/v8/messages"

	"github.com/paddock/paddock/client"
	krb "github.com/paddock/paddock/internal/kerberos"
)

// kdc is a client's conversation with its KDCs, for one ticket. The library's
// client is not kept for longer, since it would renew tickets on goroutines of its own.
type kdc struct {
	client  krb.Principal
	library *krbclient.Client
}

// newKDC needs the client's keys only for logIn.
func newKDC(profile *krb.Profile, who krb.Principal, keys []krb.Key) kdc {
	settings := librarySettings(profile)
	settings.LibDefaults.DefaultRealm = who.Realm
	name := who.WithoutRealm()

	// The KDC knows only the newest keys. It answers under the first cipher on
	// the list, and may pick any for the session key.
	keys = slices.DeleteFunc(slices.Clone(keys), func(key krb.Key) bool { return key.Version != keys[0].Version })
	table := keytab.New()
	table.Entries = slices.Grow(table.Entries, len(keys))[:len(keys)] // the entries' type is not exported
	var ciphers []int32
	for i, key := range keys {
		entry := &table.Entries[i]
		entry.Principal.Realm = who.Realm
		entry.Principal.Components = name.NameString
		entry.Key = key.EncryptionKey
		entry.KVNO = uint32(key.Version)
		entry.Timestamp = time.Now()
		ciphers = append(ciphers, key.KeyType)
	}
	others := slices.DeleteFunc(krb.Ciphers(), func(cipher int32) bool { return slices.Contains(ciphers, cipher) })
	settings.LibDefaults.DefaultTktEnctypeIDs = append(ciphers, others...)
	noFAST := krbclient.DisablePAFXFAST(true) // Active Directory does not answer as the library expects
	return kdc{who, krbclient.NewWithKeytab(name.PrincipalNameString(), who.Realm, table, settings, noFAST)}
}

func librarySettings(profile *krb.Profile) *config.Config {
	settings := config.New()
	defaults := &settings.LibDefaults
	defaults.DefaultTGSEnctypeIDs = krb.Ciphers()
	lookup := strings.ToLower(profile.Value("libdefaults", "dns_lookup_kdc"))
	defaults.DNSLookupKDC = !slices.Contains([]string{"false", "no", "n", "off", "0"}, lookup)
	if limit, err := strconv.Atoi(profile.Value("libdefaults", "udp_preference_limit")); err == nil {
		defaults.UDPPreferenceLimit = limit
	}
	for _, name := range profile.Realms() {
		realm := config.Realm{Realm: name}
		for _, value := range profile.Values("realms", name, "kdc") {
			address, _, _ := strings.Cut(value, " ")
			if _, _, err := net.SplitHostPort(address); err != nil {
				address += ":88"
			}
			realm.KDC = append(realm.KDC, address)
		}
		settings.Realms = append(settings.Realms, realm)
	}
	return settings
}

func (k kdc) close() { k.library.Destroy() }

// grantingService is the service of the realm from that gives tickets for the realm to.
func grantingService(from, to string) krb.Principal {
	return krb.Principal{Name: "krbtgt", Host: to, Realm: from}
}

// logIn gets a ticket-granting ticket.
func (k kdc) logIn() (krb.Ticket, error) {
	request, err := messages.NewASReqForTGT(k.client.Realm, k.library.Config, k.client.WithoutRealm())
	if err != nil {
		return krb.Ticket{}, err
	}
	reply, err := k.library.ASExchange(k.client.Realm, request, 0)
	if err == nil {
		return k.ticketOf(reply.KDCRepFields), nil
	}
	var failure krberror.Krberror
	if !errors.As(err, &failure) || failure.RootCause != krberror.NetworkingError {
		err = fmt.Errorf("%w: %w", client.ErrAuthFailed, err)
	}
	return krb.Ticket{}, fmt.Errorf("logging in to Kerberos as %.200q: %w", k.client, err)
}

// serviceTicket may fail for one server alone, so its errors do not end the client.
func (k kdc) serviceTicket(granting krb.Ticket, service krb.Principal) (ticket krb.Ticket, err error) {
	if service.Realm != k.client.Realm {
		granting, err = k.ask(granting, grantingService(k.client.Realm, service.Realm))
		if err != nil {
			return ticket, err
		}
	}
	return k.ask(granting, service)
}

func (k kdc) ask(granting krb.Ticket, service krb.Principal) (krb.Ticket, error) {
	name := service.WithoutRealm()
	_, reply, err := k.library.TGSREQGenerateAndExchange(name, service.Realm, granting.Sealed, granting.Key, false)
	if err != nil {
		return krb.Ticket{}, fmt.Errorf("getting a Kerberos ticket for %.200q: %w", service, err)
	}
	return k.ticketOf(reply.KDCRepFields), nil
}

func (k kdc) ticketOf(reply messages.KDCRepFields) krb.Ticket {
	secret := reply.DecryptedEncPart
	return krb.Ticket{Client: k.client, Sealed: reply.Ticket, Key: secret.Key, Expires: secret.EndTime}
}
