package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/paddock/paddock/wire"
)

// Session is what another client needs to resume a session. It is a secret.
type Session struct {
	ID       int64
	Password [wire.PasswordBytes]byte
	LastZxid int64 // keeps the new client from reading older state
}

// Client is a session with an ensemble.
//
// One goroutine, the reader, connects, decodes replies and calls handlers. Each
// connection also has a writer, which sends whatever callers have queued.
type Client struct {
	config  config
	servers *serverList
	chroot  string

	life context.Context // its cause says why the client ended
	end  context.CancelCauseFunc
	done chan struct{} // closed once nothing is pending any more
	kick chan struct{} // wakes the writer
	turn chan struct{} // held by the first of the callers that wait for room
	room chan struct{} // wakes that caller

	nextHost atomic.Int64
	seenZxid atomic.Int64 // the newest state that anything has shown

	// These belong to the reader.
	repliedZxid  int64 // every notification up to here has arrived
	localSession bool  // only a read-only server knows the session
	credentials  []credential
	features     wire.Features // of the latest connection
	ensemble     uint64        // 0 until a server has named it

	// The tables below may take mu while they hold their own lock.
	watches watchTable
	streams streamTable
	leases  leaseTable

	mu              sync.Mutex
	queue           queue
	waiters         int   // callers that wait for room
	flushDue        bool  // someone is about to send, so a kick is needless
	refusal         error // set once no more requests are taken
	protocol        wire.Protocol
	maxRequestBytes int
	session         Session
	timeout         time.Duration
	server          string
	disconnect      context.CancelCauseFunc // ends the latest connection
	outageBegan     time.Time
	outageCause     error // the latest failure of a connection or an attempt
	state           State
	listeners       map[chan State]func() bool
}

// Connect opens a session with one of the servers in address, which has the
// form "host:port,host:port/chroot". The port defaults to 2181 and the chroot
// is optional. It keeps trying until ctx ends or the session timeout passes;
// ctx has no effect afterwards.
func Connect(ctx context.Context, address string, options ...Option) (*Client, error) {
	settings, err := newConfig(options)
	if err != nil {
		return nil, err
	}
	servers, err := newServerList(address)
	if err != nil {
		return nil, err
	}
	return connect(ctx, servers, settings)
}

func connect(ctx context.Context, servers *serverList, settings config) (*Client, error) {
	c := &Client{
		config:      settings,
		servers:     servers,
		chroot:      servers.chroot,
		done:        make(chan struct{}),
		kick:        make(chan struct{}, 1),
		turn:        make(chan struct{}, 1),
		room:        make(chan struct{}, 1),
		credentials: slices.Clone(settings.credentials),
		protocol:    settings.protocol,
		session:     settings.session,
		timeout:     settings.timeout,
		listeners:   map[chan State]func() bool{},
	}
	c.seenZxid.Store(settings.session.LastZxid)
	c.life, c.end = context.WithCancelCause(context.Background())
	conn, err := c.connectFirst(ctx)
	if err != nil {
		c.end(err)
		return nil, fmt.Errorf("connect to %s: %w", servers.address(), err)
	}
	c.queue.startAt(conn.welcome.LastWriteID + 1)
	c.attach(conn)
	go c.run(conn)
	return c, nil
}

// Close ends the session, which deletes its ephemeral nodes, once the requests
// already made are answered. If no server can be told, or they have refused the
// client's credentials, it says so, and the session is left to expire.
func (c *Client) Close() error {
	c.leases.endAll(ErrClosed) // holders must stop before the server deletes their ephemeral nodes
	var outcome error
	c.mu.Lock()
	if c.refusal == nil {
		outcome = c.enqueueLocked(&wire.Request{Op: wire.OpCloseSession}, 0, func(r *wire.Reply, err error) {
			outcome = err
			if err == nil && r.Err != wire.OK {
				outcome = r.Err
			}
			c.end(ErrClosed)
		})
		c.refusal = ErrClosed
	} else if errors.Is(c.refusal, ErrAuthFailed) || errors.Is(c.refusal, ErrCutOff) {
		outcome = c.refusal
	}
	giveUp := time.AfterFunc(c.timeout, func() { c.end(ErrClosed) })
	c.mu.Unlock()
	<-c.done
	giveUp.Stop()
	if outcome == nil || errors.Is(outcome, ErrSessionExpired) {
		return nil
	}
	return fmt.Errorf("session left to expire: %w", outcome)
}

// Detach stops the client at once and leaves its session alive, for another
// client to resume within the session timeout.
func (c *Client) Detach() Session {
	c.end(ErrClosed)
	<-c.done
	return c.Session()
}

// Done is closed when the client has ended: closed, expired, refused for its
// credentials, displaced by another client of its session, or past [WithMaxOutage].
func (c *Client) Done() <-chan struct{} { return c.done }

// Err says why the client ended, and is nil until then. A client that
// cannot reach a server has not ended: see [Client.ConnectionErr].
func (c *Client) Err() error { return context.Cause(c.life) }

// Session identifies the session.
func (c *Client) Session() Session {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.session
	s.LastZxid = c.seenZxid.Load()
	return s
}

// SessionTimeout is the timeout that the server granted.
func (c *Client) SessionTimeout() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.timeout
}

// Protocol is the protocol in use. Once it is ZooKeeper's, it stays so.
func (c *Client) Protocol() wire.Protocol {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.protocol
}

// Server is the address of the latest connection.
func (c *Client) Server() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.server
}

func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
