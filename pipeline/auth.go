package pipeline

import (
	"slices"
	"strings"

	"github.com/paddock/paddock/internal/sasl"
	"github.com/paddock/paddock/internal/znode/acl"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

func (c *Conn) authenticate(req *wire.Request) (err wire.Code, hangup bool) {
	who, err := c.r.opts.ACL.Authenticate(c.who, req.Scheme, req.Data)
	if err != wire.OK {
		// With the arguments swapped, the scheme is user:password.
		scheme, _, _ := strings.Cut(string(req.Scheme[:min(len(req.Scheme), 32)]), ":")
		if string(req.Scheme) == "digest" && !c.r.opts.ACL.DigestDisabled {
			c.authFailed(scheme, acl.ErrTooManyIdentities)
		} else {
			c.authFailed(scheme, err)
		}
		return err, true
	}
	c.who = who
	return wire.OK, false
}

func (c *Conn) stepSASL(req *wire.Request, reply *wire.Reply) (code wire.Code, hangup bool) {
	opts := &c.r.opts
	if !opts.ACL.SASL {
		return wire.OK, false
	}
	if c.sasl == nil {
		c.sasl = sasl.NewExchange(opts.SASLUsers, opts.Secrets)
	}
	token, user, err := c.sasl.Step(req.Data)
	if err != nil || user != "" {
		c.sasl = nil
	}
	if user != "" {
		if c.who = opts.ACL.WithSASL(c.who, user); !slices.Contains(c.who.List(), wire.Identity{Scheme: "sasl", ID: user}) {
			err = acl.ErrTooManyIdentities
		}
	}
	switch {
	case err == nil:
		reply.Data = token
		return wire.OK, false
	case !c.mayAsk(wire.OpPing) && len(opts.RequiredSchemes) > 0:
		code = wire.ErrAuthRequired
	case !opts.AllowSASLFailure:
		code = wire.ErrAuthFailed
	}
	c.authFailed("sasl", err)
	return code, code != wire.OK
}

func (c *Conn) authFailed(scheme string, reason error) {
	c.r.metrics.authFailures.Add(1)
	c.r.warn("authentication failed", "client", c.client.Address, "scheme", scheme, "reason", reason)
}

// auditName is an id without its secrets.
func (r *Replica) auditName(scheme, id string) string {
	if scheme != "digest" {
		return id
	}
	user, _, _ := strings.Cut(id, ":")
	// A credential without a colon is its own user name, and may be a password.
	if bare, _ := acl.Digest(r.opts.ACL.DigestAlgorithm, user); bare == id {
		return "?"
	}
	return user
}

// audit records the outcome of a write that came through this connection.
func (c *Conn) audit(t *txn.Txn) {
	var users []string
	for _, id := range c.who.List() {
		users = append(users, c.r.auditName(id.Scheme, id.ID))
	}
	log := c.r.opts.Audit.With("session", txn.Hex(c.session), "user", strings.Join(users, ","), "ip", c.client.Address.Addr())
	if f := &t.Failure; f.Err != wire.OK {
		log.Info("audit", "operation", t.Op.String(), "znode", string(f.Path), "result", "failure", "reason", f.Err.Error())
	}
	for i := range t.Changes {
		switch change := &t.Changes[i]; {
		case change.Op == wire.OpSetACL:
			entries := change.ACL.Decode()
			for i, entry := range entries {
				entries[i].ID = c.r.auditName(entry.Scheme, entry.ID)
			}
			log.Info("audit", "operation", change.Op.String(), "znode", string(change.Path), "result", "success", "acl", entries)
		case t.Op == wire.OpReconfig:
			log.Info("audit", "operation", t.Op.String(), "znode", string(change.Path), "result", "success")
		case change.Event() != 0:
			log.Info("audit", "operation", change.Op.String(), "znode", string(change.Path), "result", "success")
		}
	}
}
