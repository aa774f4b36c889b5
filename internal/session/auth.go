package session

import (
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
	// With the arguments swapped, the scheme is user:password.
	scheme, _, _ := strings.Cut(string(req.Scheme[:min(len(req.Scheme), 32)]), ":")
	if string(req.Scheme) == "digest" && !policy.DigestDisabled {
		c.noteAuthFailure(scheme, acl.ErrTooManyIdentities)
	} else {
		c.noteAuthFailure(scheme, err)
	}
	return err
}

// stepSASL takes one token of a SASL exchange. An error ends the connection.
func (c *Conn) stepSASL(req *wire.Request, reply *wire.Reply) wire.Code {
	opts := c.lane.opts
	if !opts.ACL.SASL {
		return wire.OK
	}
	if c.sasl == nil {
		c.sasl = sasl.NewExchange(opts.SASLUsers, opts.Secrets)
	}
	token, user, err := c.sasl.Step(req.Data)
	if err != nil || user != "" {
		c.sasl = nil
	}
	if user != "" {
		c.caller.Who = opts.ACL.WithSASL(c.caller.Who, user)
		if !slices.Contains(c.caller.Who.List(), wire.Identity{Scheme: "sasl", ID: user}) {
			err = acl.ErrTooManyIdentities
		}
	}
	if err == nil {
		reply.Data = token
		return wire.OK
	}
	c.noteAuthFailure("sasl", err)
	switch {
	case len(opts.RequiredSchemes) > 0 && !c.mayAsk(wire.OpPing):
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
