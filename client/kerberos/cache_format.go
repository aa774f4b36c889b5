package kerberos

import (
	"errors"
	"time"

	"github.com/paddock/paddock/internal/binread"
	krb "github.com/paddock/paddock/internal/kerberos"
)

// A credential cache is laid out as below, big-endian. The library's own reader
// allocates whatever a damaged count asks for, which can end the process.
//
//	file:       | 5 | version 1 | in version 4: length 2, header | principal | credential… |
//	credential: | client | service | cipher 2, twice in version 3 | key | 4 times, 4 each | 5 bytes of flags |
//	            | addresses | authorization data | ticket | second ticket |
//	principal:  | type 4 | count 4 | realm | component… |
//	list:       | count 4 | (type 2 | bytes)… |
//	bytes:      | length 4 | content |

// These realms mark the entries in which kinit keeps settings instead of tickets.
const (
	settingsRealm        = "X-CACHECONF:"
	removedSettingsRealm = "X-RMED-CONF:"
)

var errMalformedCache = errors.New("it is malformed, or not in MIT's third or fourth format")

type cacheReader struct {
	binread.Reader
	version byte
}

// parseCache returns a cache's owner, and for each service the ticket that lasts longest.
func parseCache(content []byte) (owner krb.Principal, tickets map[krb.Principal]krb.Ticket, err error) {
	defer krb.Recover("a ticket", &err)
	in := cacheReader{Reader: binread.New(content)}
	in.header()
	owner, err = krb.NewPrincipal(in.principal())
	if in.Failed() {
		return owner, nil, errMalformedCache
	}
	if err != nil {
		return owner, nil, err
	}
	tickets = map[krb.Principal]krb.Ticket{}
	for in.Len() > 0 {
		ticket, isTicket := in.credential()
		if in.Failed() {
			return owner, nil, errMalformedCache
		}
		ticket.Client = owner
		service, err := krb.NewPrincipal(ticket.Sealed.SName.NameString, ticket.Sealed.Realm)
		if isTicket && err == nil && ticket.Expires.After(tickets[service].Expires) {
			tickets[service] = ticket
		}
	}
	return owner, tickets, nil
}

func (in *cacheReader) header() {
	magic := in.Byte()
	in.version = in.Byte()
	switch {
	case magic != 5 || in.version != 3 && in.version != 4:
		in.Fail()
	case in.version == 4:
		in.Take(in.short())
	}
}

func (in *cacheReader) credential() (ticket krb.Ticket, isTicket bool) {
	in.principal() // the client
	_, serviceRealm := in.principal()
	if in.version == 3 {
		in.short()
	}
	ticket.Key.KeyType = int32(in.short())
	ticket.Key.KeyValue = in.counted()
	in.Take(8) // when it was issued, and when it starts
	ticket.Expires = time.Unix(int64(uint32(in.Int32())), 0)
	in.Take(9)    // until when it can be renewed, and the flags
	in.skipList() // addresses
	in.skipList() // authorization data
	sealed := in.counted()
	in.counted()
	if serviceRealm == settingsRealm || serviceRealm == removedSettingsRealm {
		return ticket, false
	}
	if ticket.Sealed.Unmarshal(sealed) != nil {
		in.Fail()
	}
	return ticket, true
}

func (in *cacheReader) principal() (components []string, realm string) {
	in.Int32()
	count := in.Int32()
	realm = string(in.counted())
	for ; count > 0 && !in.Failed(); count-- {
		components = append(components, string(in.counted()))
	}
	return components, realm
}

func (in *cacheReader) skipList() {
	for count := in.Int32(); count > 0 && !in.Failed(); count-- {
		in.short()
		in.counted()
	}
}

func (in *cacheReader) short() int {
	high := in.Byte()
	return int(high)<<8 | int(in.Byte())
}

func (in *cacheReader) counted() []byte { return in.Take(int(in.Int32())) }
