package client

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/paddock/paddock/internal/sasl"
)

// SASLMechanism proves a client's identity on each of its connections. Package
// client/kerberos has one, so that only the programs that use it link its library.
//
// An error that wraps [ErrAuthFailed] ends the client. After any other, it tries the next server.
type SASLMechanism interface {
	// Prepare gets what a login at the server's host:port needs, such as a ticket.
	// The client has not yet said hello, so a slow Prepare keeps no session alive.
	Prepare(ctx context.Context, address string) (SASLLogin, error)
}

// SASLLogin makes one login. send delivers a token, and returns the server's
// answer, which is valid until the next send.
type SASLLogin func(send func(token []byte) ([]byte, error)) error

// WithSASLMechanism authenticates with a SASL mechanism, in place of [WithSASL].
func WithSASLMechanism(mechanism SASLMechanism) Option {
	return func(c *config) { c.sasl = mechanism }
}

// WithSASL authenticates with SASL DIGEST-MD5.
func WithSASL(user, password string) Option { return WithSASLMechanism(digestMD5{user, password}) }

type digestMD5 struct{ user, password string }

func (d digestMD5) Prepare(context.Context, string) (SASLLogin, error) { return d.logIn, nil }

func (d digestMD5) logIn(send func([]byte) ([]byte, error)) error {
	challenge, err := send([]byte{})
	if err != nil {
		return err
	}
	response, verify, err := sasl.Respond(challenge, d.user, d.password, rand.Reader)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrAuthFailed, err)
	}
	proof, err := send(response)
	if err != nil {
		return err
	}
	if err := verify(proof); err != nil {
		return fmt.Errorf("%w: %w", ErrAuthFailed, err)
	}
	return nil
}
