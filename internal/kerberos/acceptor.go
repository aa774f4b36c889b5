package kerberos

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/flags"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
)

const (
	defaultSkew = 5 * time.Minute
	// anyPrincipal is Java's way to accept a ticket for whichever principal the keytab has.
	anyPrincipal = "*"
)

// AcceptorOptions set up a server's side.
type AcceptorOptions struct {
	Keytab    string
	Principal string   // the server's own; the realm may be left out
	Profile   *Profile // gives clockskew, and the default realm
	// Mapping's DefaultRealm may be empty. It is then the profile's, or else the principal's.
	Mapping Mapping
	Logger  *slog.Logger
}

// Acceptor checks clients' tickets. It is safe for concurrent use.
type Acceptor struct {
	keytab  serviceKeytab
	mapping Mapping
	skew    time.Duration
	replays replays
}

// NewAcceptor reads the keytab, and fails if no ticket could be accepted with it.
func NewAcceptor(o AcceptorOptions) (*Acceptor, error) {
	skew, err := parseSkew(o.Profile.Value("libdefaults", "clockskew"))
	if err != nil {
		return nil, err
	}
	var service Principal
	if o.Principal != anyPrincipal {
		service, err = ParsePrincipal(o.Principal)
		if err != nil {
			return nil, err
		}
	}
	mapping := o.Mapping
	mapping.DefaultRealm = cmp.Or(mapping.DefaultRealm, o.Profile.DefaultRealm(), service.Realm)
	if mapping.DefaultRealm == "" {
		return nil, fmt.Errorf("the principal %.200q names no realm, and krb5.conf has no default_realm", o.Principal)
	}
	if o.Principal != anyPrincipal {
		service.Realm = cmp.Or(service.Realm, mapping.DefaultRealm)
	}
	a := &Acceptor{
		keytab:  serviceKeytab{path: o.Keytab, service: service, log: o.Logger},
		mapping: mapping,
		skew:    skew,
		replays: replays{skew: skew, limit: maxRemembered, minutes: map[int64]*minute{}},
	}
	if _, err := a.keytab.load(); err != nil {
		return nil, err
	}
	return a, nil
}

func parseSkew(text string) (time.Duration, error) {
	if text == "" {
		return defaultSkew, nil
	}
	withUnit := text
	if _, err := strconv.Atoi(text); err == nil {
		withUnit += "s"
	}
	skew, err := time.ParseDuration(withUnit)
	if err != nil || skew <= 0 {
		return 0, fmt.Errorf("clockskew in krb5.conf: %.40q is not a number of seconds, or a time such as 5m", text)
	}
	return skew, nil
}

// accept decrypts and checks a request, and returns who made it.
func (a *Acceptor) accept(request *messages.APReq) (Principal, error) {
	if err := a.decrypt(&request.Ticket); err != nil {
		return Principal{}, err
	}
	// The client writes the authenticator, so only the ticket can say who it is.
	ticket := &request.Ticket.DecryptedEncPart
	client, err := NewPrincipal(ticket.CName.NameString, ticket.CRealm)
	if err != nil {
		return Principal{}, err
	}
	if client.isAnonymous() {
		return Principal{}, errors.New("the Kerberos ticket is anonymous")
	}
	now := time.Now()
	if err := a.checkTicket(ticket, now); err != nil {
		return Principal{}, fmt.Errorf("%.200q: %w", client, err)
	}
	if err := a.checkAuthenticator(request, client, now); err != nil {
		return Principal{}, fmt.Errorf("%.200q: %w", client, err)
	}
	return client, nil
}

// decrypt tries each version of the key, since Active Directory's keytabs often have the wrong number.
func (a *Acceptor) decrypt(ticket *messages.Ticket) error {
	service, err := NewPrincipal(ticket.SName.NameString, ticket.Realm)
	if err != nil {
		return err
	}
	keys := a.keytab.current()
	if keys[service] == nil {
		return fmt.Errorf("the Kerberos ticket is for %.200q, and this server is %v", service, keys)
	}
	sealed := ticket.EncPart
	if err := checkCipher("the Kerberos ticket", sealed.EType); err != nil {
		return err
	}
	for _, key := range keys[service] {
		if key.KeyType == sealed.EType && ticket.Decrypt(key.EncryptionKey) == nil {
			return nil
		}
	}
	return fmt.Errorf("no key of %.200q in the keytab opens the ticket, which needs version %d of type %d",
		service, sealed.KVNO, sealed.EType)
}

func (a *Acceptor) checkTicket(ticket *messages.EncTicketPart, now time.Time) error {
	switch {
	case now.Sub(ticket.EndTime) > a.skew:
		return fmt.Errorf("the Kerberos ticket expired at %s", ticket.EndTime.Format(time.RFC3339))
	case ticket.StartTime.Sub(now) > a.skew || ticket.Flags.At(flags.Invalid) == 1:
		return errors.New("the Kerberos ticket is not yet valid")
	}
	return checkCipher("the session key", ticket.Key.KeyType)
}

func (a *Acceptor) checkAuthenticator(request *messages.APReq, client Principal, now time.Time) error {
	if request.DecryptAuthenticator(request.Ticket.DecryptedEncPart.Key) != nil {
		return errors.New("the Kerberos authenticator was not made with the ticket's key")
	}
	proof := &request.Authenticator
	if proof.CRealm != client.Realm || !slices.Equal(proof.CName.NameString, client.components()) {
		return errors.New("the Kerberos authenticator names another client than the ticket does")
	}
	made := proof.CTime
	if gap := now.Sub(made).Abs(); gap > a.skew {
		return fmt.Errorf("the client's clock is %v off, and clockskew allows %v", gap.Round(time.Second), a.skew)
	}
	return a.replays.admit(request.EncryptedAuthenticator.Cipher, client, made, now)
}

// signingKey returns the key of the messages that follow an accepted request.
func signingKey(request *messages.APReq) (types.EncryptionKey, error) {
	subkey := request.Authenticator.SubKey
	if len(subkey.KeyValue) == 0 {
		return request.Ticket.DecryptedEncPart.Key, nil
	}
	return subkey, checkCipher("the client's subkey", subkey.KeyType)
}
