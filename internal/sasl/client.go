package sasl

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
)

// Respond answers a server's challenge, which is its reply to an empty token.
// verify checks the server's next token, its proof that it knows the password too.
func Respond(challenge []byte, user, password string, random io.Reader) (response []byte, verify func(rspauth []byte) error, err error) {
	said, err := parseDirectives(challenge)
	if err != nil {
		return nil, nil, err
	}
	if said["nonce"] == "" {
		return nil, nil, errors.New("the server sent no SASL challenge: it may not have SASL set up")
	}
	clientNonce, err := newNonce(random)
	if err != nil {
		return nil, nil, err
	}
	p := proof{user: user, realm: said["realm"], password: password, nonce: said["nonce"], clientNonce: clientNonce, uri: digestURI}.narrowed()
	response = fmt.Appendf(nil, "charset=utf-8,username=%s,realm=%s,nonce=%s,nc=%s,cnonce=%s,digest-uri=%s,response=%s,qop=auth",
		quote(user), quote(p.realm), quote(p.nonce), firstUse, quote(clientNonce), quote(p.uri), p.response())
	return response, func(rspauth []byte) error {
		said, err := parseDirectives(rspauth)
		if err != nil {
			return err
		}
		if subtle.ConstantTimeCompare([]byte(said["rspauth"]), []byte(p.rspauth())) != 1 {
			return errors.New("the server did not prove that it knows the SASL password")
		}
		return nil
	}, nil
}
