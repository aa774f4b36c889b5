package client

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
)

// Supervisor keeps a session: when its [Client] ends, it connects another, with the
// same options and identities. It ends only when closed, or refused for its credentials.
// Package recipe has caches, memberships and leaders that carry on with it.
type Supervisor struct {
	servers  *serverList
	settings config // belongs to the goroutine that replaces clients

	life      context.Context
	end       context.CancelCauseFunc
	done      chan struct{}
	closeErr  error // set before done is closed
	detaching atomic.Bool

	mu       sync.Mutex
	latest   *Client       // it may have ended
	replaced chan struct{} // closed when latest is replaced
	failure  error         // of the last attempt to replace it
}

// Supervise is [Connect] for a session that is replaced when lost. It gives a session up
// after an outage of the session timeout, unless [WithMaxOutage] says otherwise.
func Supervise(ctx context.Context, address string, options ...Option) (*Supervisor, error) {
	settings, err := newConfig(options)
	if err != nil {
		return nil, err
	}
	settings.supervised = true
	servers, err := newServerList(address)
	if err != nil {
		return nil, err
	}
	first, err := connect(ctx, servers, settings)
	if errors.Is(err, ErrSessionExpired) {
		settings.session = Session{}
		first, err = connect(ctx, servers, settings)
	}
	if err != nil {
		return nil, err
	}
	settings.session = Session{}
	s := &Supervisor{
		servers:  servers,
		settings: settings,
		done:     make(chan struct{}),
		latest:   first,
		replaced: make(chan struct{}),
	}
	s.life, s.end = context.WithCancelCause(context.Background())
	go s.supervise(first)
	return s, nil
}

func (s *Supervisor) supervise(c *Client) {
	defer close(s.done)
	for c != nil {
		select {
		case <-c.Done():
			c = s.replace(c)
		case <-s.life.Done():
			s.stopLast(c)
			return
		}
	}
}

func (s *Supervisor) stopLast(c *Client) {
	if s.detaching.Load() {
		c.Detach()
	} else {
		s.closeErr = c.Close()
	}
}

// replace returns nil once the supervisor has ended.
func (s *Supervisor) replace(old *Client) *Client {
	s.settings.log.Warn("session lost", "error", old.Err())
	s.settings.credentials = old.credentials
	var pause backoff
	for {
		pause.wait(s.life, s.settings.timeout)
		c, err := connect(s.life, s.servers, s.settings)
		if err == nil {
			s.retire(old)
			s.publish(c)
			return c
		}
		if errors.Is(err, ErrAuthFailed) {
			s.end(err)
		}
		if s.life.Err() != nil {
			return nil
		}
		s.mu.Lock()
		s.failure = err
		s.mu.Unlock()
	}
}

// retire closes a session that was given up. If the whole ensemble was away it is still
// alive, and its ephemeral nodes would be in the new one's way until it expired.
func (s *Supervisor) retire(old *Client) {
	if !errors.Is(old.Err(), ErrCutOff) {
		return
	}
	settings := s.settings
	settings.session = old.Session()
	settings.session.LastZxid = 0 // a wiped ensemble would not answer otherwise
	settings.failFast = true
	settings.readOnly = false
	settings.hooks = Hooks{}
	if c, err := connect(s.life, s.servers, settings); err == nil {
		_ = c.Close() // failing that, it expires
	}
}

func (s *Supervisor) publish(c *Client) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.latest = c
	s.failure = nil
	close(s.replaced)
	s.replaced = make(chan struct{})
	c.disconnectIfUnlisted()
}

func (s *Supervisor) current() (latest *Client, replaced <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.latest, s.replaced
}

// Client returns the client of the present session, and waits while there is none.
// Ask again for each piece of work. Closing it makes the supervisor open a new session.
func (s *Supervisor) Client(ctx context.Context) (*Client, error) {
	for s.Err() == nil {
		c, replaced := s.current()
		if c.Err() == nil {
			return c, nil
		}
		select {
		case <-replaced:
		case <-s.life.Done():
		case <-ctx.Done():
			//nolint:errorlint // why there is none is detail, not a cause to test for
			return nil, fmt.Errorf("%w while waiting for a session: %v", ctx.Err(), s.ConnectionErr())
		}
	}
	return nil, s.Err()
}

// Run calls work with the present client, under a context that ends with ctx or with that
// session. If the session has ended when work returns, whatever it returns, work is called
// again in the next. So it must be safe to repeat. Otherwise Run returns what work did.
func (s *Supervisor) Run(ctx context.Context, work func(ctx context.Context, c *Client) error) error {
	for ctx.Err() == nil {
		c, err := s.Client(ctx)
		if err != nil {
			return err
		}
		err = c.runInSession(ctx, work)
		if err != nil {
			c.confirmSession(ctx) // a call can fail for lack of the session's nodes before the client hears why
		}
		if c.Err() == nil {
			return err
		}
	}
	return ctx.Err()
}

// runInSession calls work with a context that also ends with the client.
func (c *Client) runInSession(ctx context.Context, work func(context.Context, *Client) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stop := context.AfterFunc(c.life, func() { cancel(c.Err()) })
	defer stop()
	return work(ctx, c)
}

// confirmSession returns once a server has answered for the session, or it has ended, or ctx has.
func (c *Client) confirmSession(ctx context.Context) {
	err := c.Sync(ctx)
	for errors.Is(err, ErrConnectionLost) {
		err = c.Sync(ctx)
	}
	if isFinal(err) || errors.Is(err, ErrClosed) {
		select {
		case <-c.Done():
		case <-ctx.Done():
		}
	}
}

// SetServers is [Client.SetServers] for the present session and all later ones.
func (s *Supervisor) SetServers(address string) error {
	if err := s.servers.replace(address); err != nil {
		return err
	}
	c, _ := s.current()
	c.disconnectIfUnlisted()
	return nil
}

// ConnectionErr is [Client.ConnectionErr] of the present session. Between sessions it
// is [ErrConnectionLost], with the reason that the last one ended.
func (s *Supervisor) ConnectionErr() error {
	if err := s.Err(); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	ended := s.latest.Err()
	switch {
	case ended == nil:
		return s.latest.ConnectionErr()
	case s.failure == nil:
		return fmt.Errorf("%w: %w", ErrConnectionLost, ended)
	}
	return fmt.Errorf("%w: %w; since then: %w", ErrConnectionLost, ended, s.failure)
}

// Close is [Client.Close] of the present session, and opens no other.
func (s *Supervisor) Close() error {
	s.end(ErrClosed)
	<-s.done
	return s.closeErr
}

// Detach is [Client.Detach] of the present session, and opens no other.
func (s *Supervisor) Detach() Session {
	s.detaching.Store(true)
	s.end(ErrClosed)
	<-s.done
	c, _ := s.current()
	return c.Session()
}

// Done is closed when the supervisor has ended.
func (s *Supervisor) Done() <-chan struct{} { return s.done }

// Err says why the supervisor ended, and is nil until then.
func (s *Supervisor) Err() error { return context.Cause(s.life) }
