package sasl

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"strings"
)

// Users maps a user's name to the password.
type Users map[string]string

// Stepper is the server's side of one authentication, by any mechanism. See [Exchange.Step].
type Stepper interface {
	Step(token []byte) (reply []byte, user string, err error)
}

// IsGSSAPI tells the mechanism by a client's first token, since ZooKeeper's protocol names none.
func IsGSSAPI(first []byte) bool { return len(first) > 0 && first[0] == 0x60 }

// Exchange is the server's side of one DIGEST-MD5 authentication. It is not safe for concurrent use.
type Exchange struct {
	users  Users
	random io.Reader
	nonce  string
	over   bool
}

// NewExchange starts an exchange. Outside tests, random is crypto/rand.Reader.
func NewExchange(users Users, random io.Reader) *Exchange {
	return &Exchange{users: users, random: random}
}

// Step answers the client's next token. The user is non-empty once the client
// has proved its password. After that, or after an error, every step fails.
func (e *Exchange) Step(token []byte) (reply []byte, user string, err error) {
	switch {
	case e.over:
		return nil, "", errors.New("the SASL exchange is already over")
	case e.nonce == "":
		reply, err = e.challenge(token)
		e.over = err != nil
		return reply, "", err
	default:
		e.over = true
		return e.verify(token)
	}
}

func (e *Exchange) challenge(token []byte) (reply []byte, err error) {
	if IsGSSAPI(token) {
		return nil, errors.New("the client uses Kerberos, and the server's JAAS file has no Krb5LoginModule")
	}
	if len(e.users) == 0 {
		return nil, errors.New("the client uses DIGEST-MD5, and the server's JAAS file has no passwords")
	}
	// A first token that is not empty asks to reuse an earlier nonce, to which
	// the answer is a new challenge. One that does not parse is another mechanism.
	if _, err := parseDirectives(token); err != nil {
		return nil, err
	}
	e.nonce, err = newNonce(e.random)
	if err != nil {
		return nil, err
	}
	return fmt.Appendf(nil, `realm="%s",nonce="%s",charset=utf-8,algorithm=md5-sess`, serverRealm, e.nonce), nil
}

func (e *Exchange) verify(token []byte) (reply []byte, user string, err error) {
	directives, err := parseDirectives(token)
	if err != nil {
		return nil, "", err
	}
	for _, name := range []string{"username", "nonce", "cnonce", "nc", "digest-uri", "response"} {
		if directives[name] == "" {
			return nil, "", fmt.Errorf("the SASL response has no %s", name)
		}
	}
	user = directives["username"]
	password, known := e.users[user]
	p := proof{
		user:        user,
		realm:       directives["realm"],
		password:    password,
		nonce:       e.nonce,
		clientNonce: directives["cnonce"],
		uri:         directives["digest-uri"],
	}
	actAs, hasActAs := directives["authzid"]
	if hasActAs {
		p.authorizationIDPart = ":" + actAs
	}
	switch {
	case directives["nonce"] != e.nonce || directives["nc"] != firstNonceCount:
		return nil, "", errors.New("the SASL response does not answer this connection's challenge")
	case p.realm != "" && p.realm != serverRealm:
		return nil, "", fmt.Errorf("the SASL realm is %.80q, not %s", p.realm, serverRealm)
	case !strings.EqualFold(p.uri, digestURI):
		return nil, "", fmt.Errorf("the SASL digest-uri is %.80q, not %s", p.uri, digestURI)
	case directives["qop"] != "" && directives["qop"] != "auth":
		return nil, "", fmt.Errorf("the SASL qop is %.80q, and only auth is supported", directives["qop"])
	case actAs != "" && actAs != user:
		return nil, "", fmt.Errorf("the SASL user %.80q may not act as %.80q", user, actAs)
	}
	// An unknown user costs the same work as a wrong password.
	for _, expected := range []proof{p.inLatin1(), p} {
		if subtle.ConstantTimeCompare([]byte(expected.response()), []byte(directives["response"])) == 1 && known {
			return []byte("rspauth=" + expected.rspauth()), user, nil
		}
	}
	return nil, "", fmt.Errorf("unknown SASL user or wrong password for %.80q", user)
}
