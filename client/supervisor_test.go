package client_test

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/paddocktest"
	"github.com/paddock/paddock/wire"
)

func supervise(t *testing.T, address string, options ...client.Option) *client.Supervisor {
	t.Helper()
	s, err := client.Supervise(testContext(t), address, options...)
	check(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func present(t *testing.T, s *client.Supervisor) *client.Client {
	t.Helper()
	c, err := s.Client(testContext(t))
	check(t, err)
	return c
}

func TestSupervisorReplacesASessionWithItsIdentities(t *testing.T) {
	ctx, e := testContext(t), paddocktest.Start(t, 1)
	s := supervise(t, e.Addr())
	first := present(t, s)
	check(t, first.AddAuth(ctx, "digest", []byte("owner:secret")))
	check(t, errOf(first.Create(ctx, "/private", nil, client.WithACL(private()))))
	e.Expire(first)
	second := present(t, s)
	equal(t, second.Session().ID != first.Session().ID, true)
	check(t, errOf(second.Get(ctx, "/private")))
	check(t, s.ConnectionErr())

	check(t, errOf(second.Create(ctx, "/mine", nil, client.Ephemeral())))
	check(t, s.Close())
	wantError(t, errOf(s.Client(ctx)), client.ErrClosed)
	wantError(t, errOf(e.Connect().Get(ctx, "/mine")), client.ErrNoNode)

	resumed := supervise(t, e.Addr(), client.WithSession(first.Session()))
	check(t, present(t, resumed).Sync(ctx))
}

func TestRunRepeatsWorkOnlyWhenItsSessionIsLost(t *testing.T) {
	ctx, e := testContext(t), paddocktest.Start(t, 1)
	s := supervise(t, e.Addr())
	refused := errors.New("refused")
	calls := 0
	err := s.Run(ctx, func(ctx context.Context, c *client.Client) error {
		calls++
		switch calls {
		case 1:
			e.ExpireSession(c.Session())
			<-ctx.Done()
			wantError(t, context.Cause(ctx), client.ErrSessionExpired)
			return nil
		case 2: // it fails before the client has heard why
			e.ExpireSession(c.Session())
			return client.ErrNoNode
		}
		return refused
	})
	wantError(t, err, refused)
	equal(t, calls, 3)
}

func TestCutOffClientSaysSo(t *testing.T) {
	e := paddocktest.Start(t, 1)
	link := e.NewLink()
	patient := servertest.Connect(t, link.Addr(), client.WithSessionTimeout(time.Second))
	limited := servertest.Connect(t, link.Addr(), client.WithMaxOutage(50*time.Millisecond))
	check(t, limited.ConnectionErr())
	link.Cut()
	wantError(t, limited.Sync(testContext(t)), client.ErrCutOff)
	<-limited.Done()
	wantError(t, limited.Err(), client.ErrCutOff)
	wantError(t, limited.Close(), client.ErrCutOff)
	e.Await("the patient client is cut off", func() bool { return errors.Is(patient.ConnectionErr(), client.ErrCutOff) })
	wantError(t, patient.ConnectionErr(), client.ErrConnectionLost)
	check(t, patient.Err())
}

func TestSupervisorClosesASessionThatItGaveUp(t *testing.T) {
	ctx, e := testContext(t), paddocktest.Start(t, 1)
	s := supervise(t, e.Addr(), client.WithSessionTimeout(10*time.Minute), client.WithMaxOutage(50*time.Millisecond))
	first := present(t, s)
	check(t, errOf(first.Create(ctx, "/mine", nil, client.Ephemeral())))
	e.Servers[0].Stop()
	<-first.Done()
	wantError(t, s.ConnectionErr(), client.ErrConnectionLost, client.ErrCutOff)
	e.Servers[0].Start()
	check(t, errOf(present(t, s).Create(ctx, "/mine", nil, client.Ephemeral())))
}

// A wiped ensemble never answers a client that has seen more than it has.
func TestSupervisorMovesToAWipedEnsemble(t *testing.T) {
	ctx, old, wiped := testContext(t), paddocktest.Start(t, 1), paddocktest.Start(t, 1)
	var address atomic.Pointer[string]
	address.Store(new(old.Addr()))
	dial := func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, *address.Load())
	}
	s := supervise(t, old.Addr(), client.WithSessionTimeout(time.Second), client.WithDialer(dial))
	old.Servers[0].Stop()
	old.Servers[0].Start() // in a later epoch
	check(t, s.Run(ctx, func(ctx context.Context, c *client.Client) error { return c.EnsurePath(ctx, "/old") }))
	address.Store(new(wiped.Addr()))
	old.Servers[0].Kill()
	err := s.Run(ctx, func(ctx context.Context, c *client.Client) error { return errOf(c.Get(ctx, "/old")) })
	wantError(t, err, client.ErrNoNode)
}

func TestSupervisorEndsWhenItsCredentialsAreRefused(t *testing.T) {
	f := newFake(t, wire.Native)
	opened := inBackground(t, func() (*client.Supervisor, error) {
		return client.Supervise(testContext(t), f.address(), client.WithDigest("ann", "secret"))
	})
	p := f.accept()
	p.serve(wire.OpAuth, wire.Reply{})
	s := opened()
	p.Close()
	for range 2 { // for the old session, and for a new one
		f.accept().serve(wire.OpAuth, wire.Reply{Err: wire.ErrAuthFailed})
	}
	<-s.Done()
	wantError(t, errOf(s.Client(testContext(t))), client.ErrAuthFailed)
}

func TestSetServersMovesOnlyAClientWhoseServerHasGone(t *testing.T) {
	ctx, e := testContext(t), paddocktest.Start(t, 3)
	a, b := e.Servers[0].Addr(), e.Servers[1].Addr()
	s := supervise(t, a+"/app")
	c := present(t, s)
	check(t, c.EnsurePath(ctx, "/"))
	states := c.States(ctx)
	check(t, c.SetServers(b+","+a))
	check(t, c.Sync(ctx))
	equal(t, len(states), 1)

	check(t, s.SetServers(b+"/app"))
	e.Await("the client moves", func() bool { return c.Server() == b })
	check(t, errOf(c.Get(ctx, "/")))
	for _, bad := range []string{"", "a:b", a + "/other"} {
		wantError(t, c.SetServers(bad), client.ErrBadArguments)
	}
	e.Expire(c)
	equal(t, present(t, s).Server(), b)
}

func TestSupervisorHandsItsSessionOn(t *testing.T) {
	ctx, e := testContext(t), paddocktest.Start(t, 1)
	first := supervise(t, e.Addr())
	check(t, errOf(present(t, first).Create(ctx, "/mine", nil, client.Ephemeral())))
	second := supervise(t, e.Addr(), client.WithSession(first.Detach()))
	wantError(t, first.Err(), client.ErrClosed)
	mine, err := present(t, second).Ephemerals(ctx, "/")
	check(t, err)
	equal(t, mine, []string{"/mine"})
}
