package recipe

import (
	"bytes"
	"context"
	"errors"

	"github.com/paddock/paddock/client"
)

// Membership is a member of a [Group] or a [ServerSet] that joins again, under a new
// name, whenever its node has gone. Unlike a [Hold], it promises nothing about any moment.
type Membership struct {
	stop   context.CancelCauseFunc
	joined chan struct{} // closed after the first join
	done   chan struct{}
	err    error // set before done is closed

	turn   chan struct{} // a lock that a caller can give up waiting for; it guards the rest
	data   []byte
	ticket *ticket // of the latest join, if that succeeded; its node may have gone
}

// Join adds a member to the group at path, and keeps it there until Leave. ctx bounds only the first join.
func (s *Supervised) Join(ctx context.Context, path string, data []byte) (*Membership, error) {
	life, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	m := &Membership{
		stop:   stop,
		joined: make(chan struct{}),
		done:   make(chan struct{}),
		turn:   make(chan struct{}, 1),
		data:   bytes.Clone(data),
	}
	go func() {
		defer close(m.done)
		defer stop(nil)
		m.err = s.supervisor.Run(life, func(ctx context.Context, c *client.Client) error {
			return m.stay(ctx, &Group{newPlace(c, path, s.options), s.joining})
		})
		if life.Err() != nil {
			m.err = context.Cause(life)
		}
	}()
	select {
	case <-m.joined:
		return m, nil
	case <-m.done:
		return nil, m.err
	case <-ctx.Done():
		stop(ErrReleased)
		return nil, failedAt(ctx, "join group", path, ctx.Err())
	}
}

// Register is [Supervised.Join] for an instance of the [ServerSet] at path.
func (s *Supervised) Register(ctx context.Context, path string, instance Instance) (*Membership, error) {
	data, err := instance.encode()
	if err != nil {
		return nil, failedAt(ctx, "register in", path, err)
	}
	return s.Join(ctx, path, data)
}

// stay keeps a node in the group for as long as ctx and the session last.
func (m *Membership) stay(ctx context.Context, g *Group) error {
	for {
		t, err := m.enter(ctx, g)
		if errors.Is(err, client.ErrReadOnly) && m.hasJoined() {
			awaitQuorum(ctx, g.place.client)
			continue
		}
		if err != nil {
			return err
		}
		_, w, err := t.watchOwn(ctx)
		if err == nil {
			err = t.awaitLoss(ctx, w)
		}
		if !errors.Is(err, client.ErrNoNode) {
			_ = t.remove() // refused only by an ACL or an ended client, and the node goes with the session
			return t.failed(ctx, "membership", err)
		}
	}
}

func (m *Membership) hasJoined() bool {
	select {
	case <-m.joined:
		return true
	default:
		return false
	}
}

func (m *Membership) enter(ctx context.Context, g *Group) (_ *ticket, err error) {
	if err := m.takeTurn(ctx); err != nil {
		return nil, err
	}
	defer m.endTurn()
	m.ticket, err = g.enter(ctx, m.data)
	if err == nil && !m.hasJoined() {
		close(m.joined)
	}
	return m.ticket, err
}

func (m *Membership) takeTurn(ctx context.Context) error {
	select {
	case m.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (m *Membership) endTurn() { <-m.turn }

// Set changes the member's data, now if it has a node, and for every later join.
// After an error, later joins have the earlier data.
func (m *Membership) Set(ctx context.Context, data []byte) error {
	if err := m.takeTurn(ctx); err != nil {
		return err
	}
	defer m.endTurn()
	if err := m.Err(); err != nil {
		return err
	}
	if t := m.ticket; t != nil {
		err := t.retry(ctx, func() error { return t.writeOwn(ctx, client.SetOp(t.node, data, client.AnyVersion)) })
		gone := errors.Is(err, client.ErrNoNode) || errors.Is(err, client.ErrSessionExpired) || t.client.Err() != nil
		if err != nil && !gone {
			return t.failed(ctx, "membership", err)
		}
	}
	m.data = bytes.Clone(data)
	return nil
}

// SetInstance is [Membership.Set] for a member of a [ServerSet].
func (m *Membership) SetInstance(ctx context.Context, instance Instance) error {
	data, err := instance.encode()
	if err != nil {
		return err
	}
	return m.Set(ctx, data)
}

// Leave removes the member. ctx bounds only the wait: the removal goes on until it succeeds or the session ends.
func (m *Membership) Leave(ctx context.Context) error {
	m.stop(ErrReleased)
	select {
	case <-m.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Done is closed when the membership has ended: by Leave, with the supervisor, or because a join was refused.
func (m *Membership) Done() <-chan struct{} { return m.done }

// Err says why the membership ended, and is nil until then. After Leave it is [ErrReleased].
func (m *Membership) Err() error {
	select {
	case <-m.done:
		return m.err
	default:
		return nil
	}
}
