package kerberos

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"

	"github.com/paddock/paddock/internal/testkit/kerberostest"
)

const (
	serviceName = "zookeeper/host@HOME.TEST"
	annName     = "ann@HOME.TEST"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

// rig is an acceptor, with the service that issues its tickets.
type rig struct {
	*kerberostest.Service
	acceptor *Acceptor
	log      bytes.Buffer
}

func newRig(t testing.TB) *rig {
	r := &rig{Service: kerberostest.NewService(t, serviceName)}
	r.acceptor = must(NewAcceptor(r.options("zookeeper/host")))
	return r
}

func (r *rig) options(principal string) AcceptorOptions {
	return AcceptorOptions{
		Keytab:    r.Keytab,
		Principal: principal,
		Profile:   must(LoadProfile(r.Conf)),
		Mapping:   Mapping{Rules: must(ParseRules("DEFAULT")), RemoveRealm: true},
		Logger:    slog.New(slog.NewTextHandler(&r.log, nil)),
	}
}

// ticketOf returns a ticket that is good for an hour, starting so long from now.
func ticketOf(s *kerberostest.Service, client string, start time.Duration) Ticket {
	from := time.Now().Add(start)
	sealed, key := s.Issue(client, from, from.Add(time.Hour))
	return Ticket{Client: must(ParsePrincipal(client)), Sealed: sealed, Key: key}
}

// logIn returns the id that the ticket gets, and the client's tokens.
func (r *rig) logIn(ticket Ticket) (user string, sent [][]byte, err error) {
	exchange := r.acceptor.NewExchange()
	err = ticket.LogIn(func(token []byte) (reply []byte, err error) {
		sent = append(sent, token)
		reply, user, err = exchange.Step(token)
		if user != "" && reply != nil {
			return nil, errors.New("the last reply is not null, so Java would wait for ever")
		}
		return reply, err
	})
	return user, sent, err
}

func (r *rig) expectLogin(t *testing.T, ticket Ticket, want string) {
	t.Helper()
	if user, _, err := r.logIn(ticket); user != want || err != nil {
		t.Errorf("got %q, %v; want %q", user, err, want)
	}
}

func (r *rig) expectRefusal(t *testing.T, token []byte, why string) {
	t.Helper()
	exchange := r.acceptor.NewExchange()
	_, _, err := exchange.Step(token)
	wantError(t, err, why)
	_, _, err = exchange.Step(nil)
	wantError(t, err, "already over")
}

func firstToken(ticket Ticket) []byte {
	return must(ticket.request(must(ticket.newAuthenticator()), true))
}

func TestTicketGivesItsOwnersID(t *testing.T) {
	r := newRig(t)
	r.expectLogin(t, ticketOf(r.Service, annName, 0), "ann")
	r.expectLogin(t, ticketOf(r.Service, "ann@FRIEND.TEST", 0), "ann@FRIEND.TEST")
	r.expectLogin(t, ticketOf(r.Service, annName, -64*time.Minute), "ann") // expired, within the skew
}

// Java asks for no proof, expects its own sequence number back, and adds a name to its choice.
func TestLoginWithoutTheServersProof(t *testing.T) {
	r := newRig(t)
	ticket := ticketOf(r.Service, annName, 0)
	rotated := func(token []byte) []byte {
		token[7] = 12
		cut := len(token) - 12
		return slices.Concat(token[:16], token[cut:], token[16:cut])
	}
	for name, c := range map[string]struct {
		choice  func(out signer) []byte
		refusal string
	}{
		"another's name": {func(s signer) []byte { return must(s.wrap([]byte("\x01\x01\x00\x00super"))) }, ""},
		"rotated":        {func(s signer) []byte { return rotated(must(s.wrap([]byte(layerMessage)))) }, ""},
		"privacy":        {func(s signer) []byte { return must(s.wrap([]byte("\x04\x01\x00\x00"))) }, "security layer"},
		"short":          {func(s signer) []byte { return must(s.wrap([]byte{1})) }, "security layer"},
		"empty":          {func(signer) []byte { return nil }, "not the signed"},
		"reflected":      {func(s signer) []byte { return must(signer{s.key, fromServer, s.sequence}.wrap([]byte(layerMessage))) }, "not the signed"},
		"out of turn":    {func(s signer) []byte { return must(signer{s.key, 0, s.sequence + 1}.wrap([]byte(layerMessage))) }, "does not belong"},
		"another key":    {func(s signer) []byte { return must(signer{ticket.Key, 0, s.sequence}.wrap([]byte(layerMessage))) }, "does not belong"},
	} {
		t.Run(name, func(t *testing.T) {
			authenticator := must(ticket.newAuthenticator())
			out := signer{key: authenticator.SubKey, sequence: uint32(authenticator.SeqNumber)}
			exchange := r.acceptor.NewExchange()
			offer, user, err := exchange.Step(must(ticket.request(authenticator, false)))
			if err != nil || user != "" {
				t.Fatalf("the ticket alone gets %q, %v", user, err)
			}
			if payload := must(signer{out.key, fromServer, out.sequence}.unwrap(offer)); string(payload) != "\x01\x00\x00\x00" {
				t.Errorf("the offer is %x", payload)
			}
			_, user, err = exchange.Step(c.choice(out))
			if (user == "ann") != (c.refusal == "") {
				t.Errorf("got %q, %v", user, err)
			} else if c.refusal != "" {
				wantError(t, err, c.refusal)
			}
		})
	}
}

func TestTicketsThatAreRefused(t *testing.T) {
	r := newRig(t)
	r.expectRefusal(t, firstToken(ticketOf(r.Service, annName, -66*time.Minute)), "expired at")
	r.expectRefusal(t, firstToken(ticketOf(r.Service, annName, 6*time.Minute)), "not yet valid")
	for principal, why := range map[string]string{
		"zookeeper/host@OTHER.TEST": `is for "zookeeper/host@OTHER.TEST"`,
		"HTTP/host@HOME.TEST":       `is for "HTTP/host@HOME.TEST"`,
		serviceName:                 "opens the ticket", // by another KDC, of the same name
	} {
		r.expectRefusal(t, firstToken(ticketOf(kerberostest.NewService(t, principal), annName, 0)), why)
	}

	for _, realm := range []string{"WELLKNOWN:ANONYMOUS", kerberostest.Realm} {
		r.expectRefusal(t, firstToken(ticketOf(r.Service, "WELLKNOWN/ANONYMOUS@"+realm, 0)), "is anonymous")
	}

	foreign := ticketOf(r.Service, "ann@FRIEND.TEST", 0)
	foreign.Client.Realm = kerberostest.Realm
	r.expectRefusal(t, firstToken(foreign), "names another client")

	overheard := ticketOf(r.Service, annName, 0)
	overheard.Key = foreign.Key
	r.expectRefusal(t, firstToken(overheard), "not made with the ticket's key")

	weak := ticketOf(r.Service, annName, 0)
	weak.Sealed.EncPart.EType = etypeID.RC4_HMAC
	r.expectRefusal(t, firstToken(weak), "only AES")

	cut := ticketOf(r.Service, annName, 0)
	cut.Sealed.EncPart.Cipher = []byte{1}
	r.expectRefusal(t, firstToken(cut), "malformed")

	good := ticketOf(r.Service, annName, 0)
	for _, off := range []time.Duration{-6 * time.Minute, 6 * time.Minute} {
		authenticator := must(good.newAuthenticator())
		authenticator.CTime = authenticator.CTime.Add(off)
		r.expectRefusal(t, must(good.request(authenticator, true)), "clockskew allows 5m")
	}
	plain := must(messages.NewAPReq(good.Sealed, good.Key, must(good.newAuthenticator())))
	r.expectRefusal(t, frame(kindRequest, must(plain.Marshal())), "not made for GSSAPI")

	deep := good
	deep.Sealed, deep.Key = r.Issue("a/b/c@HOME.TEST", time.Now(), time.Now().Add(time.Hour))
	r.expectRefusal(t, firstToken(deep), "not of the form")
}

func TestTokenSizeIsBounded(t *testing.T) {
	r := newRig(t)
	ticket := ticketOf(r.Service, annName, 0)
	sized := func(padding int) []byte {
		authenticator := must(ticket.newAuthenticator())
		authenticator.AuthorizationData = types.AuthorizationData{{ADType: 1, ADData: make([]byte, padding)}}
		return must(ticket.request(authenticator, true))
	}
	if _, _, err := r.acceptor.NewExchange().Step(sized(63 << 10)); err != nil {
		t.Error(err)
	}
	r.expectRefusal(t, sized(64<<10), "over the limit")
}

func TestReplayIsRefusedForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		ticket := ticketOf(r.Service, annName, 0)
		early := must(ticket.newAuthenticator())
		early.CTime = early.CTime.Add(299 * time.Second) // and so acceptable for ten minutes
		token := must(ticket.request(early, false))
		if _, _, err := r.acceptor.NewExchange().Step(token); err != nil {
			t.Fatal(err)
		}
		for range 59 {
			time.Sleep(10 * time.Second)
			r.expectRefusal(t, token, "replay")
		}
		time.Sleep(10 * time.Second)
		r.expectRefusal(t, token, "clockskew")

		time.Sleep(3 * time.Minute)
		r.expectLogin(t, ticket, "ann")
		if held := r.acceptor.replays.total; held != 1 {
			t.Errorf("%d authenticators are held, want only the last", held)
		}
	})
}

func TestFloodOfLoginsLocksOutOnlyItsSource(t *testing.T) {
	r := replays{skew: defaultSkew, limit: 2 * fairShare, minutes: map[int64]*minute{}}
	now := time.Now()
	for i := range r.limit {
		if err := r.admit(fmt.Append(nil, i), Principal{Name: "flood"}, now, now); err != nil {
			t.Fatal(i, err)
		}
	}
	wantError(t, r.admit([]byte("more"), Principal{Name: "flood"}, now, now), "too often")
	if err := r.admit([]byte("first"), Principal{Name: "ann"}, now, now); err != nil {
		t.Error(err)
	}
}

func TestClientRefusesAServerWithoutTheKey(t *testing.T) {
	r := newRig(t)
	ticket := ticketOf(r.Service, annName, 0)
	earlier, _, _ := r.acceptor.NewExchange().Step(firstToken(ticket))
	for _, answer := range [][]byte{nil, []byte("realm=x"), earlier, earlier[:len(earlier)-1]} {
		if err := ticket.LogIn(func([]byte) ([]byte, error) { return answer, nil }); !errors.Is(err, ErrUnproven) {
			t.Errorf("the answer %x gets %v", answer, err)
		}
	}
}

func TestRenewedKeytabIsUsedAtOnce(t *testing.T) {
	r := newRig(t)
	old := ticketOf(r.Service, annName, 0)
	r.Rekey()
	renewed := ticketOf(r.Service, annName, 0)
	r.expectLogin(t, renewed, "ann")
	r.expectRefusal(t, firstToken(old), "needs version 1")

	content := must(os.ReadFile(r.Keytab))
	if err := os.WriteFile(r.Keytab, content[:len(content)-5], 0o600); err != nil {
		t.Fatal(err)
	}
	r.expectLogin(t, renewed, "ann")
	r.expectLogin(t, renewed, "ann")
	log := r.log.String()
	if strings.Count(log, "renewed keytab") != 1 || strings.Count(log, "is cut short") != 1 || strings.Contains(log, `\x`) {
		t.Errorf("the log is:\n%s", log)
	}
}

func TestOnlyTheNamedPrincipalOfAKeytabIsServed(t *testing.T) {
	r := newRig(t)
	other := kerberostest.NewService(t, "zookeeper/other@HOME.TEST")
	merged := append(must(os.ReadFile(r.Keytab)), must(os.ReadFile(other.Keytab))[2:]...)
	if err := os.WriteFile(r.Keytab, merged, 0o600); err != nil {
		t.Fatal(err)
	}
	r.expectRefusal(t, firstToken(ticketOf(other, annName, 0)), `this server is "zookeeper/host@HOME.TEST"`)
	r.acceptor = must(NewAcceptor(r.options("*")))
	r.expectLogin(t, ticketOf(other, annName, 0), "ann")

	_, err := NewAcceptor(r.options("zookeeper/_HOST"))
	wantError(t, err, `only of "zookeeper/host@HOME.TEST, zookeeper/other@HOME.TEST"`)
}

func FuzzExchange(f *testing.F) {
	r := newRig(f)
	_, sent, _ := r.logIn(ticketOf(r.Service, annName, 0))
	for _, token := range sent {
		f.Add(token)
	}
	ticket := ticketOf(r.Service, annName, 0)
	f.Fuzz(func(t *testing.T, token []byte) {
		if _, user, _ := r.acceptor.NewExchange().Step(token); user != "" {
			t.Fatalf("%x alone proves %s", token, user)
		}
		exchange := r.acceptor.NewExchange()
		if _, _, err := exchange.Step(must(ticket.request(must(ticket.newAuthenticator()), false))); err != nil {
			t.Skip(err) // the ticket has expired, or the fuzzer logs in too often
		}
		if _, user, _ := exchange.Step(token); user != "" {
			t.Fatalf("%x proves %s without the key", token, user)
		}
	})
}
