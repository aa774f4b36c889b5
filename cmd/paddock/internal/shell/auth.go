package shell

import (
	"context"
	"fmt"
	"strings"
)

// credential is one that a session presents besides Target.Auth.
type credential struct{ scheme, secret string }

// AddAuth presents a credential in this session, and in any that replaces it.
// The newest digest is also the one for the admin port.
func (s *Session) AddAuth(ctx context.Context, scheme, secret string) error {
	if scheme == "digest" && !strings.Contains(secret, ":") {
		return Usagef("a digest credential is user:password")
	}
	err := s.do(ctx, func(c *call) error { return c.AddAuth(c.ctx, scheme, []byte(secret)) })
	switch {
	case err != nil:
		return err
	case scheme != "digest" || s.SASL:
		s.added = append(s.added, credential{scheme, secret})
		return nil
	case s.Auth != "":
		s.added = append(s.added, credential{scheme, s.Auth})
	}
	s.Auth = secret
	return nil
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
