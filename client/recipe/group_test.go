package recipe

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/servertest"
)

// replaceFirstMember deletes the group /g while a link is down, and has another member get the first name again.
func (s *site) replaceFirstMember(l *link) {
	l.goDown()
	must(s.c.DeleteTree(s.ctx, "/g", client.AnyVersion, 0))(s.t)
	other := must(NewGroup(s.c, "/g").Join(s.ctx, []byte("other")))(s.t)
	want(s.t, other.Path(), "/g/member_0000000000")
	l.comeUp()
}

func (s *site) memberData() string {
	var data []string
	for _, member := range must(NewGroup(s.c, "/g").Members(s.ctx))(s.t) {
		data = append(data, string(member.Data))
	}
	return fmt.Sprint(data)
}

func TestHoldIsNotFooledByALaterMemberOfItsName(t *testing.T) {
	inBothProtocols(t, func(t *testing.T, options ...client.Option) {
		s := newSite(t, servertest.Start(t, quickConfig()).Addr(), "/site", options...)
		c, l := s.connect(time.Minute)
		hold := must(NewGroup(c, "/g").Join(s.ctx, []byte("first")))(t)
		s.replaceFirstMember(l)
		servertest.Eventually(t, "the hold ends", func() bool { return hold.Context().Err() != nil })
		wantErr(t, context.Cause(hold.Context()), ErrNodeDeleted)
		check(t, hold.Release(s.ctx))
		want(t, s.memberData(), "[other]")
	})
}

func TestMembershipIsNotFooledByALaterMemberOfItsName(t *testing.T) {
	inBothProtocols(t, func(t *testing.T, options ...client.Option) {
		s := newSite(t, servertest.Start(t, quickConfig()).Addr(), "/site", options...)
		var l link
		options = append(options, client.WithDialer(l.dial), client.WithSessionTimeout(time.Minute))
		supervisor := must(client.Supervise(s.ctx, s.address, options...))(t)
		defer supervisor.Close()
		m := must(NewSupervised(supervisor).Join(s.ctx, "/g", []byte("first")))(t)
		s.replaceFirstMember(&l)
		check(t, m.Set(s.ctx, []byte("changed")))
		want(t, string(must(s.c.Get(s.ctx, "/g/member_0000000000"))(t).Data), "other")
		servertest.Eventually(t, "it has joined again", func() bool { return s.memberData() == "[other changed]" })
		check(t, m.Leave(s.ctx))
		want(t, s.memberData(), "[other]")
	})
}

func TestReleaseSparesALaterMemberThatItMayNotRead(t *testing.T) {
	inBothProtocols(t, func(t *testing.T, options ...client.Option) {
		const node = "/g/member_0000000000"
		s := newSite(t, servertest.Start(t, quickConfig()).Addr(), "/site", options...)
		c, l := s.connect(time.Minute)
		hold := must(NewGroup(c, "/g").Join(s.ctx, nil))(t)
		l.goDown()
		must(s.c.DeleteTree(s.ctx, "/g", client.AnyVersion, 0))(t)
		must(s.c.Create(s.ctx, "/g", nil))(t)
		must(s.c.Create(s.ctx, node, nil, client.WithACL(client.WorldACL(client.PermAdmin))))(t)
		l.comeUp()
		_ = hold.Release(s.ctx) // it may report that the hold had ended
		want(t, len(must(s.c.Children(s.ctx, "/g"))(t)), 1)
	})
}
