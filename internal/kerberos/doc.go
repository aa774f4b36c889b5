// Package kerberos speaks SASL GSSAPI (RFC 4752) with Kerberos 5 (RFC 4121), as
// ZooKeeper does: it proves who the client is, and protects nothing that follows.
//
//	client                             server
//	AP-REQ: ticket, authenticator  →
//	                               ←   AP-REP            only if the client asks
//	an empty token                 →                     the server to prove itself
//	                               ←   signed: the security layers on offer
//	signed: the layer chosen       →
//	                               ←   a null token
//
// An [Acceptor] is the server's side, and [Ticket.LogIn] the client's. Neither
// calls a KDC. Only AES keys are used. No error holds a key.
//
// The library, gokrb5, supplies the ciphers and the encodings. It panics on some
// malformed input, so whoever hands it foreign bytes defers [Recover].
package kerberos

import "fmt"

// Recover, when deferred, turns a panic into an error which says that what is malformed.
func Recover(what string, err *error) {
	if recover() != nil {
		*err = fmt.Errorf("%s is malformed", what)
	}
}
