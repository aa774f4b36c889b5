package shell

import (
	"context"
	"fmt"
	"strings"

	"github.com/paddock/paddock/cmd/paddock/internal/dump"
	"github.com/paddock/paddock/wire"
)

// credential is one that a session presents besides Target.Auth.
type credential struct{ scheme, secret string }

// AddAuth presents a credential in this session, and in any that replaces it.
// A digest becomes Auth, which the admin port gets, unless Auth is the super user's already.
func (s *Session) AddAuth(ctx context.Context, scheme, secret string) error {
	if scheme == "digest" && !strings.Contains(secret, ":") {
		return Usagef("a digest credential is user:password")
	}
	return s.do(ctx, func(c *call) error {
		replacesAuth := scheme == "digest" && !s.SASL && (s.Auth == "" || !c.isSuperUser())
		if err := c.AddAuth(c.ctx, scheme, []byte(secret)); err != nil {
			return err
		}
		if !replacesAuth {
			s.added = append(s.added, credential{scheme, secret})
			return nil
		}
		if s.Auth != "" {
			s.added = append(s.added, credential{scheme, s.Auth})
		}
		s.Auth = secret
		return nil
	})
}

// isSuperUser asks only Paddock: ZooKeeper before 3.7 hangs up at the question.
func (c *call) isSuperUser() bool {
	return c.Protocol() == wire.Native && dump.IsSuperUser(c.ctx, c.Client)
}

// WhoAmI prints the identities that the server knows this session by.
func (s *Session) WhoAmI(ctx context.Context) error {
	type jsonIdentity struct {
		Scheme string `json:"scheme"`
		ID     string `json:"id"`
	}
	return s.do(ctx, func(c *call) error {
		identities, err := c.WhoAmI(c.ctx)
		if err != nil {
			return err
		}
		list := make([]jsonIdentity, len(identities))
		for i, who := range identities {
			list[i] = jsonIdentity{who.Scheme, who.ID}
		}
		if s.JSON {
			return WriteJSON(c.out, list)
		}
		for _, who := range list {
			fmt.Fprintln(c.out, Escape(who.Scheme+":"+who.ID))
		}
		return nil
	})
}
