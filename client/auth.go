package client

import (
	"context"
	"slices"

	"github.com/paddock/paddock/wire"
)

// credential is what [WithAuth] or [Client.AddAuth] presents.
type credential struct{ scheme, secret string }

func (cred credential) request() *wire.Request {
	return &wire.Request{Op: wire.OpAuth, Scheme: []byte(cred.scheme), Data: []byte(cred.secret)}
}

// AddAuth presents a credential, now and on every later connection.
func (c *Client) AddAuth(ctx context.Context, scheme string, secret []byte) error {
	return c.AddAuthAsync(ctx, scheme, secret).Err(ctx)
}

// AddAuthAsync starts [Client.AddAuth].
func (c *Client) AddAuthAsync(ctx context.Context, scheme string, secret []byte) *Future[struct{}] {
	cred := credential{scheme, string(secret)}
	return start(ctx, c, Op{request: *cred.request(), pathless: true}, func(*wire.Reply) struct{} {
		if !slices.Contains(c.credentials, cred) {
			c.credentials = append(c.credentials, cred)
			c.streams.identityAdded()
		}
		return struct{}{}
	})
}

// WhoAmI returns the identities that the server knows this client by.
func (c *Client) WhoAmI(ctx context.Context) ([]Identity, error) { return c.WhoAmIAsync(ctx).Wait(ctx) }

// WhoAmIAsync starts [Client.WhoAmI].
func (c *Client) WhoAmIAsync(ctx context.Context) *Future[[]Identity] {
	return start(ctx, c, Op{request: wire.Request{Op: wire.OpWhoAmI}, pathless: true},
		func(r *wire.Reply) []Identity { return slices.Clone(r.Identities) })
}
