// Package kerberostest issues Kerberos keys and tickets as a KDC would, so that tests need none.
package kerberostest

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
)

// Realm is the default realm of every Service's krb5.conf.
const Realm = "HOME.TEST"

// Service is a principal with its files.
type Service struct {
	Keytab string
	JAAS   string // with a Server section
	Conf   string // a krb5.conf that names no KDC, and looks for none

	t         testing.TB
	principal string
	table     *keytab.Keytab
	version   uint8
}

// NewService makes the files of a principal, given with its realm.
func NewService(t testing.TB, principal string) *Service {
	dir := t.TempDir()
	s := &Service{
		Keytab:    filepath.Join(dir, "keytab"),
		JAAS:      filepath.Join(dir, "jaas.conf"),
		Conf:      filepath.Join(dir, "krb5.conf"),
		t:         t,
		principal: principal,
	}
	const jaas = `Server { com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true keyTab=%q principal=%q; };`
	s.write(s.JAAS, fmt.Appendf(nil, jaas, s.Keytab, principal))
	s.write(s.Conf, []byte("[libdefaults]\ndns_lookup_kdc = false\ndefault_realm = "+Realm+"\n"))
	s.Rekey()
	return s
}

// Rekey replaces the keytab with one that has only a new key.
func (s *Service) Rekey() {
	s.version++
	s.table = keytab.New()
	name, realm, _ := strings.Cut(s.principal, "@")
	password := fmt.Sprint(s.Keytab, s.version)
	s.must(s.table.AddEntry(name, realm, password, time.Now(), s.version, etypeID.AES256_CTS_HMAC_SHA1_96))
	content, err := s.table.Marshal()
	s.must(err)
	s.write(s.Keytab, content)
}

// Issue returns a ticket of client for the service, and its session key.
func (s *Service) Issue(client string, from, until time.Time) (messages.Ticket, types.EncryptionKey) {
	clientName, clientRealm := types.ParseSPNString(client)
	name, realm := types.ParseSPNString(s.principal)
	ticket, key, err := messages.NewTicket(clientName, clientRealm, name, realm, types.NewKrbFlags(), s.table,
		etypeID.AES256_CTS_HMAC_SHA1_96, int(s.version), from.UTC(), from.UTC(), until.UTC(), until.UTC())
	s.must(err)
	return ticket, key
}

// Cache returns a new credential cache, with a ticket of client for the service that is good for an hour.
func (s *Service) Cache(client string) string {
	path := filepath.Join(s.t.TempDir(), "cache")
	s.WriteCache(path, client, time.Now().Add(time.Hour))
	return path
}

// WriteCache writes a credential cache in MIT's fourth format, with one ticket.
func (s *Service) WriteCache(path, client string, until time.Time) {
	from := until.Add(-time.Hour)
	ticket, key := s.Issue(client, from, until)
	sealed, err := ticket.Marshal()
	s.must(err)
	b := []byte{5, 4, 0, 0}        // the format's version, and an empty header
	b = appendPrincipal(b, client) // the cache's owner
	b = appendPrincipal(b, client)
	b = appendPrincipal(b, s.principal)
	b = binary.BigEndian.AppendUint16(b, uint16(key.KeyType))
	b = appendCounted(b, key.KeyValue)
	for _, t := range []time.Time{from, from, until, until} {
		b = binary.BigEndian.AppendUint32(b, uint32(t.Unix()))
	}
	b = append(b, make([]byte, 13)...) // no flags, addresses or authorization data
	b = appendCounted(b, sealed)
	b = appendCounted(b, nil) // no second ticket
	s.write(path, b)
}

func appendPrincipal(b []byte, principal string) []byte {
	name, realm := types.ParseSPNString(principal)
	b = binary.BigEndian.AppendUint32(b, uint32(name.NameType))
	b = binary.BigEndian.AppendUint32(b, uint32(len(name.NameString)))
	b = appendCounted(b, []byte(realm))
	for _, component := range name.NameString {
		b = appendCounted(b, []byte(component))
	}
	return b
}

func appendCounted(b, data []byte) []byte {
	return append(binary.BigEndian.AppendUint32(b, uint32(len(data))), data...)
}

func (s *Service) write(path string, content []byte) { s.must(os.WriteFile(path, content, 0o600)) }

func (s *Service) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}
