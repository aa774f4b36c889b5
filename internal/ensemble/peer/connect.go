package peer

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"time"
)

const (
	firstRetry      = 20 * time.Millisecond
	slowestRetry    = 250 * time.Millisecond
	maxHandshakes   = 64
	warningInterval = 30 * time.Second
)

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

func (t *Transport) acceptLoop() {
	for t.ctx.Err() == nil {
		conn, err := t.config.Listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			// The usual cause is a passing shortage of descriptors, so try again.
			t.warn(0, "cannot accept peer connections", t.config.Listener.Addr().String(), err)
			sleep(t.ctx, firstRetry)
			continue
		}
		t.mu.Lock()
		if len(t.handshakes) == maxHandshakes {
			// Evicting the oldest keeps silent diallers from locking peers out.
			t.handshakes[0].Close()
			t.handshakes = slices.Delete(t.handshakes, 0, 1)
		}
		t.handshakes = append(t.handshakes, conn)
		t.mu.Unlock()
		t.goroutines.Go(func() {
			if err := t.connect(t.ctx, conn, nil); err != nil {
				t.warn(0, "refused a peer connection", conn.RemoteAddr().String(), err)
			}
			t.mu.Lock()
			defer t.mu.Unlock()
			t.endHandshakeLocked(conn)
		})
	}
}

func (t *Transport) endHandshakeLocked(conn net.Conn) {
	t.handshakes = slices.DeleteFunc(t.handshakes, func(c net.Conn) bool { return c == conn })
}

// target is the peer that a dial is meant to reach.
type target struct {
	id   uint64
	addr string
}

// dialLoop dials a peer whenever it has no link. Each failure switches between addr and its fallback.
func (t *Transport) dialLoop(ctx context.Context, id uint64, addr string) {
	dialer := net.Dialer{Timeout: t.limits.dial}
	var link *Link
	other := cmp.Or(t.config.Fallbacks[id], addr)
	for delay := firstRetry; ctx.Err() == nil; {
		if latest := t.latestLink(id); latest != link {
			link = latest
			delay = firstRetry
		}
		if link != nil && !isClosed(link.ctx.Done()) {
			select {
			case <-link.ctx.Done():
			case <-ctx.Done():
			}
			continue
		}
		to := target{id, addr}
		if host, _, _ := net.SplitHostPort(addr); isWildcard(host) && link != nil && link.addr != "" {
			to.addr = link.addr
		}
		conn, err := dialer.DialContext(ctx, "tcp", to.addr)
		if err == nil {
			err = t.connect(ctx, conn, &to)
		}
		if err != nil && ctx.Err() == nil {
			t.warn(id, "cannot connect to peer", to.addr, err)
			addr, other = other, addr
		}
		sleep(ctx, delay)
		delay = min(2*delay, slowestRetry)
	}
}

func isWildcard(host string) bool { return host == "" || net.ParseIP(host).IsUnspecified() }

// warning is a kind of trouble that is logged once per warningInterval.
type warning struct {
	peer    uint64 // 0 for accepted connections, whose ids anyone can choose
	message string
	refusal refusal
}

func (t *Transport) warn(id uint64, message, addr string, err error) {
	key := warning{peer: id, message: message}
	errors.As(err, &key.refusal)
	t.mu.Lock()
	last, repeated := t.warnedAt[key]
	quiet := t.ctx.Err() != nil || repeated && time.Since(last) < warningInterval
	if !quiet {
		t.warnedAt[key] = time.Now()
	}
	t.mu.Unlock()
	if quiet {
		return
	}
	logger := t.config.Logger
	if id != 0 {
		logger = logger.With("peer", id)
	}
	logger.Warn(message, "address", addr, "error", err)
}
