package client

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/paddock/paddock/wire"
)

const (
	minAttemptTime = time.Second
	// restoreBatchBytes bounds the paths in one setWatches.
	restoreBatchBytes = 128 << 10
)

// connectNext tries the next server, and returns a connection that has the
// session, its identities and its watches.
func (c *Client) connectNext(ctx context.Context) (*connection, error) {
	hosts := c.servers.hosts()
	address := hosts[(c.nextHost.Add(1)-1)%int64(len(hosts))]
	timeout := max(c.SessionTimeout()/time.Duration(len(hosts)+1), minAttemptTime)
	dialing, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	socket, err := c.dial(dialing, address)
	if err != nil {
		return nil, err
	}
	stopHangUp := context.AfterFunc(ctx, func() { hangUp(socket) })
	defer stopHangUp()
	conn := &connection{socket: socket, address: address}
	conn.direct.open(socket)
	login, err := c.prepareSASL(dialing, address)
	if err == nil {
		err = c.handshake(conn, timeout)
	}
	if err == nil {
		err = c.restore(conn, login)
	}
	if err == nil {
		err = socket.SetDeadline(time.Time{})
	}
	if err != nil {
		hangUp(socket)
		return nil, fmt.Errorf("%s: %w", address, err)
	}
	return conn, nil
}

func (c *Client) handshake(conn *connection, timeout time.Duration) error {
	session := c.Session()
	if c.localSession {
		session = Session{LastZxid: session.LastZxid}
	}
	hello := wire.Hello{
		Protocol:    c.Protocol(),
		LastZxid:    session.LastZxid,
		Timeout:     int32(c.config.timeout.Milliseconds()),
		Session:     session.ID,
		Password:    session.Password[:],
		ReadOnly:    c.config.readOnly,
		HasReadOnly: true,
		Version:     wire.NativeVersion,
		Features:    wire.AllFeatures,
	}
	if err := conn.send(wire.AppendHello(nil, &hello), timeout); err != nil {
		return err
	}
	w := &conn.welcome
	for conn.start == 0 {
		err := conn.fill(0)
		if err != nil {
			return fmt.Errorf("no answer to the handshake: %w", err)
		}
		*w, conn.start, err = wire.DecodeWelcome(conn.in[:conn.end])
		if err != nil {
			return err
		}
	}
	switch {
	case w.Session == 0:
		return ErrSessionExpired
	case w.Timeout <= 0 || session.ID != 0 && w.Session != session.ID || w.LastWriteID < 0,
		w.Protocol == wire.Native && (hello.Protocol != wire.Native || w.Version != wire.NativeVersion):
		return fmt.Errorf("%w: the welcome does not fit the hello", wire.ErrProtocol)
	case c.server != "" && w.LastWriteID >= c.pending().neverSent:
		// Our next writes would be taken for resends of the other client's.
		return fmt.Errorf("%w: another client has written in it", wire.ErrSessionMoved)
	case w.Protocol == wire.ZooKeeper:
		w.MaxRequestBytes = c.config.zooKeeperRequestBytes
	}
	conn.encoder.Protocol, conn.decoder.Protocol = w.Protocol, w.Protocol
	c.localSession = session.ID == 0 && w.ReadOnly
	c.mu.Lock()
	c.session = Session{ID: w.Session, Password: w.Password}
	c.timeout = conn.timeout()
	c.mu.Unlock()
	c.leases.shorten(leaseLength(w.Protocol, conn.timeout()))
	return nil
}

// send writes a message. The timeout covers the write and the reading of its answer.
func (conn *connection) send(message []byte, timeout time.Duration) error {
	if err := conn.socket.SetDeadline(time.Now().Add(timeout)); err != nil {
		return err
	}
	_, err := conn.socket.Write(message)
	return err
}

// restore authenticates a new connection, and sets the session's watches on it again.
func (c *Client) restore(conn *connection, login SASLLogin) error {
	if login != nil {
		send := func(token []byte) ([]byte, error) {
			return c.exchange(conn, &wire.Request{Op: wire.OpSASL, Data: token})
		}
		if err := login(send); err != nil {
			return fmt.Errorf("SASL: %w", err)
		}
	}
	for _, cred := range c.credentials {
		if _, err := c.exchange(conn, cred.request()); err != nil {
			scheme, _, _ := strings.Cut(cred.scheme, ":") // a caller who swapped the arguments has a password here
			return fmt.Errorf("scheme %q: %w", scheme, err)
		}
	}
	const bytesPerWatch = 4
	budget := min(restoreBatchBytes, conn.welcome.MaxRequestBytes/2)
	for watches := c.watches.active(); len(watches) > 0; {
		n := 1
		for size := len(watches[0].Path); n < len(watches); n++ {
			size += len(watches[n].Path) + bytesPerWatch
			if size > budget {
				break
			}
		}
		_, err := c.exchange(conn, &wire.Request{Op: wire.OpSetWatches, Zxid: c.repliedZxid, Watches: watches[:n]})
		if errors.Is(err, wire.ErrLimitReached) || errors.Is(err, wire.ErrNoSpace) || errors.Is(err, wire.ErrQuotaExceeded) {
			// Drop the watches, or every reconnect would fail here while keeping the session and its locks alive.
			c.watches.endAll(fmt.Errorf("restore watches: %w", err))
		}
		if err != nil {
			return fmt.Errorf("restore watches: %w", err)
		}
		watches = watches[n:]
	}
	return nil
}

// prepareSASL returns nil for a client without SASL.
func (c *Client) prepareSASL(ctx context.Context, address string) (SASLLogin, error) {
	if c.config.sasl == nil {
		return nil, nil
	}
	return c.config.sasl.Prepare(ctx, address)
}

// exchange makes a request that belongs to conn alone, and returns its reply's
// borrowed data. It leaves repliedZxid alone, since watches are not yet back.
func (c *Client) exchange(conn *connection, request *wire.Request) ([]byte, error) {
	message := conn.encoder.Append(nil, request)
	conn.encoder.Seal(message)
	err := conn.send(message, max(conn.timeout()/2, minAttemptTime))
	for err == nil {
		var ok bool
		ok, err = conn.decode(request.Op)
		switch {
		case err != nil:
		case !ok:
			err = conn.fill(conn.decoder.Need)
		case c.deliverEvent(&conn.reply):
		case conn.reply.Err == wire.ErrAuthRequired:
			err = fmt.Errorf("%w: %w", ErrAuthFailed, conn.reply.Err)
		case conn.reply.Err != wire.OK:
			err = conn.reply.Err
		default:
			return conn.reply.Data, nil
		}
	}
	return nil, err
}
