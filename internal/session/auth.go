package session

import (
	"fmt"
	"slices"
	"strings"

	"github.com/paddock/paddock/internal/sasl"
	"github.com/paddock/paddock/internal/znode/acl"
	"github.com/paddock/paddock/wire"
)

// authenticate adds an identity. An error ends the connection.
func (c *Conn) authenticate(req *wire.Request) wire.Code {
	policy := c.lane.opts.ACL
	who, err := policy.Authenticate(c.caller.Who, req.Scheme, req.Data)
	if err == wire.OK {
		c.caller.Who = who
		return wire.OK
	}
	// A client that swaps the arguments sends user:password as the scheme, and the password must not be logged.
	scheme, _, _ := strings.Cut(string(req.Scheme[:min(len(req.Scheme), 32)]), ":")
	switch {
	case err == wire.ErrBadArguments:
		c.noteAuthFailure(scheme, fmt.Errorf("the client wants the ensemble %.80q, which is not this one", req.Data))
	case string(req.Scheme) == "digest" && !policy.DigestDisabled:
		c.noteAuthFailure(scheme, acl.ErrTooManyIdentities)
	default:
		c.noteAuthFailure(scheme, err)
	}
	return err
}

// loginState says where the answer to a connection's first queued request is, if that is a GSSAPI token.
type loginState uint8

const (
	loginIdle     loginState = iota // it has not been asked for
	loginInLine                     // the lane has too many steps out
	loginRunning                    // another goroutine owns the exchange
	loginAnswered                   // it waits to be sent
)

// login is a connection's SASL exchange.
type login struct {
	exchange sasl.Stepper
	isGSSAPI bool
	state    loginState
	answer   saslAnswer
}

// newLogin picks the mechanism from the client's first token.
func newLogin(opts *Options, token []byte) *login {
	if opts.GSSAPI != nil && sasl.IsGSSAPI(token) {
		return &login{exchange: opts.GSSAPI.NewExchange(), isGSSAPI: true}
	}
	return &login{exchange: sasl.NewExchange(opts.SASLUsers, opts.Secrets)}
}

// take returns the answer to token. For GSSAPI, that has been worked out already.
func (l *login) take(token []byte) saslAnswer {
	if !l.isGSSAPI {
		return takeStep(l.exchange, token)
	}
	l.state = loginIdle
	return l.answer
}

type saslAnswer struct {
	token []byte
	user  string
	err   error
}

func takeStep(exchange sasl.Stepper, token []byte) (a saslAnswer) {
	a.token, a.user, a.err = exchange.Step(token)
	return a
}

// mayAnswerSASL reports whether the first entry, a SASL token, can be answered in this turn. If not, it is put in line.
func (c *Conn) mayAnswerSASL(req *wire.Request) bool {
	opts := c.lane.opts
	if req.Refusal != wire.OK || !opts.ACL.SASL {
		return true
	}
	if c.login == nil {
		c.login = newLogin(opts, req.Data)
	}
	if c.login.isGSSAPI && c.login.state == loginIdle {
		c.lane.gssapi.ask(c)
	}
	return !c.login.isGSSAPI || c.login.state == loginAnswered
}

// stepSASL answers a token that mayAnswerSASL has let through. An error ends the connection.
func (c *Conn) stepSASL(req *wire.Request, reply *wire.Reply) wire.Code {
	opts := c.lane.opts
	if !opts.ACL.SASL {
		return wire.OK
	}
	answer := c.login.take(req.Data)
	user, err := answer.user, answer.err
	if err != nil || user != "" {
		c.login = nil
	}
	if user != "" {
		c.caller.Who = opts.ACL.WithSASL(c.caller.Who, user)
		if !slices.Contains(c.caller.Who.List(), wire.Identity{Scheme: "sasl", ID: user}) {
			err = acl.ErrTooManyIdentities
		}
	}
	if err == nil {
		reply.Data = answer.token
		return wire.OK
	}
	c.noteAuthFailure("sasl", err)
	switch {
	case len(opts.RequiredSchemes) > 0 && !c.hasRequiredScheme():
		return wire.ErrAuthRequired
	case !opts.AllowSASLFailure:
		return wire.ErrAuthFailed
	}
	return wire.OK
}

func (c *Conn) noteAuthFailure(scheme string, reason error) {
	c.lane.stats.AuthFailures++
	c.lane.warnings.Warn("authentication failed", "client", c.client.Address, "scheme", scheme, "reason", reason)
}
