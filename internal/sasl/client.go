package sasl

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
)

// Respond answers a server's challenge, which is its reply to an empty token.
// verify checks the server's next token, its proof that it knows the password too.
func Respond(
	challenge []byte, user, password string, random io.Reader,
) (response []byte, verify func(rspauth []byte) error, err error) {
	directives, err := parseDirectives(challenge)
	if err != nil {
		return nil, nil, err
	}
	if directives["nonce"] == "" {
		return nil, nil, errors.New("the server sent no SASL challenge: it may not have SASL set up")
	}
	clientNonce, err := newNonce(random)
	if err != nil {
		return nil, nil, err
	}
	p := proof{
		user:        user,
		realm:       directives["realm"],
		password:    password,
		nonce:       directives["nonce"],
		clientNonce: clientNonce,
		uri:         digestURI,
	}.inLatin1()
	response = fmt.Appendf(nil, "charset=utf-8,username=%s,realm=%s", quote(user), quote(p.realm))
	response = fmt.Appendf(response, ",nonce=%s,nc=%s,cnonce=%s", quote(p.nonce), firstNonceCount, quote(clientNonce))
	response = fmt.Appendf(response, ",digest-uri=%s,response=%s,qop=auth", quote(p.uri), p.response())
	return response, func(rspauth []byte) error {
		directives, err := parseDirectives(rspauth)
		if err != nil {
			return err
		}
		if subtle.ConstantTimeCompare([]byte(directives["rspauth"]), []byte(p.rspauth())) != 1 {
			return errors.New("the server did not prove that it knows the SASL password")
		}
		return nil
	}, nil
}
