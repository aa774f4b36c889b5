package peer

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"time"

	"github.com/paddock/paddock/internal/sniff"
)

const maxUnlistedPeers = 256

// connect makes conn the link to its peer, or closes it. to is nil for an
// accepted connection. It is no error if another connection is kept instead.
//
// Whoever dialled, the lower id decides. It keeps a live link unless the peer
// has restarted or reports that very link as lost, so two crossing dials give
// one link with no flap. Each side also hears from the other after its own
// hello, so a dead process's connection in the accept queue displaces nothing.
func (t *Transport) connect(ctx context.Context, socket net.Conn, to *target) error {
	linked := false
	defer func() {
		if !linked {
			socket.Close()
		}
	}()
	detach := context.AfterFunc(ctx, func() { socket.Close() })
	defer detach()
	if err := socket.SetDeadline(time.Now().Add(t.limits.handshake)); err != nil {
		return err
	}
	conn, err := t.secure(ctx, socket, to)
	if err != nil {
		return err
	}
	theirs, err := t.greet(conn, to)
	if errors.Is(err, errEnsemble) && to == nil {
		t.config.Deliver(Event{Kind: Refused, Peer: theirs.from, Ensemble: theirs.ensemble})
	}
	if err != nil {
		return err
	}
	link := &Link{
		transport:   t,
		peer:        theirs.from,
		incarnation: theirs.incarnation,
		addr:        reachableAddr(theirs.addr, socket.RemoteAddr()),
		socket:      socket,
		conn:        conn,
		detach:      detach,
	}
	if t.config.ID < theirs.from {
		linked, err = t.giveVerdict(link)
	} else {
		linked, err = t.awaitVerdict(link)
	}
	return err
}

func (t *Transport) secure(ctx context.Context, socket net.Conn, to *target) (net.Conn, error) {
	c := &t.config
	switch {
	case c.TLS == nil || to != nil && c.DialPlain:
		return socket, nil
	case to != nil:
		host, _, _ := net.SplitHostPort(to.addr)
		return tls.Client(socket, c.TLS.ClientConfig(ctx, host, socket.RemoteAddr())), nil
	}
	isTLS, err := sniff.IsTLS(socket)
	switch {
	case err != nil:
		return nil, err
	case isTLS:
		return tls.Server(socket, c.TLS.ServerConfig()), nil
	case !c.AcceptPlain:
		return nil, errPlain
	}
	return socket, nil
}

// greet exchanges hellos. The accepting side answers even one that it will
// refuse, so that both logs can give the reason.
func (t *Transport) greet(conn net.Conn, to *target) (theirs hello, err error) {
	mine := hello{from: t.config.ID, ensemble: t.config.Ensemble(), incarnation: t.incarnation}
	if host, port, err := net.SplitHostPort(t.config.Advertise); err == nil {
		if isWildcard(host) {
			host = ""
		}
		mine.addr = net.JoinHostPort(host, port)
	}
	if to != nil {
		mine.to = to.id
	} else {
		theirs, err = readHello(conn)
		if err != nil {
			return theirs, err
		}
		mine.to = theirs.from
	}
	if _, err := conn.Write(mine.encode()); err != nil {
		return theirs, err
	}
	if to != nil {
		theirs, err = readHello(conn)
		if err != nil {
			return theirs, fmt.Errorf("no greeting: %w", err)
		}
	}
	if err := mine.check(theirs); err != nil {
		return theirs, err
	}
	return theirs, t.admit(theirs.from)
}

// admit refuses an unlisted server once too many of them have links.
func (t *Transport) admit(id uint64) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	unlisted := t.forgetLocked()
	if t.peers[id] == nil && unlisted >= maxUnlistedPeers {
		return errTooManyUnlisted
	}
	return nil
}

// reachableAddr returns a peer's advertised address, with a wildcard host replaced by the one that it called from.
func reachableAddr(advertised string, from net.Addr) string {
	host, port, err := net.SplitHostPort(advertised)
	if err != nil {
		return ""
	}
	if isWildcard(host) {
		host, _, _ = net.SplitHostPort(from.String())
	}
	return net.JoinHostPort(host, port)
}

// giveVerdict is the lower id's end of the handshake: it picks the new link or the old one.
func (t *Transport) giveVerdict(link *Link) (linked bool, err error) {
	lost, err := readToken(link.conn)
	if err != nil {
		return false, fmt.Errorf("server %d broke off the handshake: %w", link.peer, err)
	}
	link.token = rand.Uint64() | 1 // never 0, which would mean that the old link stays
	t.mu.Lock()
	old := t.remoteLocked(link.peer).link
	linked = old == nil || old.ctx.Err() != nil || old.incarnation != link.incarnation || old.token == lost
	if linked {
		t.installLocked(link, true)
	}
	t.mu.Unlock()
	if !linked {
		return false, writeToken(link.conn, 0)
	}
	return true, nil
}

// awaitVerdict is the higher id's end of the handshake.
func (t *Transport) awaitVerdict(link *Link) (linked bool, err error) {
	var lost uint64
	if old := t.latestLink(link.peer); old != nil && old.ctx.Err() != nil {
		lost = old.token
	}
	err = writeToken(link.conn, lost)
	if err == nil {
		link.token, err = readToken(link.conn)
	}
	if err != nil {
		return false, fmt.Errorf("server %d broke off the handshake: %w", link.peer, err)
	}
	if link.token == 0 {
		return false, nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.installLocked(link, false)
	return true, nil
}

// installLocked starts a link in place of its peer's last one.
func (t *Transport) installLocked(link *Link, sendVerdict bool) {
	t.endHandshakeLocked(link.socket)
	link.detach()
	link.ctx, link.cancel = context.WithCancelCause(t.ctx)
	link.done = make(chan struct{})
	link.wake = make(chan struct{}, 1)
	r := t.remoteLocked(link.peer)
	old := r.link
	r.link = link
	if old != nil {
		old.cancel(errReplaced)
	}
	t.goroutines.Go(func() { link.run(old, sendVerdict) })
}
