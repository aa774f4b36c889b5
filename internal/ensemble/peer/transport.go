// Package peer connects the servers of an ensemble and carries opaque messages
// between them.
//
// A pair of servers has at most one link, a TCP connection that delivers in
// order both ways. A link that ends loses whatever was in flight, and both sides
// dial until there is a new one. For one peer the events are Up, any number of
// Messages, Down, and then Up again; they never overlap. Events of different
// peers are concurrent. Callers must keep sending heartbeats on every link,
// since silence closes it.
package peer

import (
	"context"
	"crypto/tls"
	"log/slog"
	"math/rand/v2"
	"net"
	"sync"
	"time"

	"github.com/paddock/paddock/internal/znode/txn"
)

// maxMessageBytes bounds a message.
const maxMessageBytes = txn.MaxBatchBytes + 4<<10

// limits follow from the Config, except in tests.
type limits struct {
	dial        time.Duration
	handshake   time.Duration
	silence     time.Duration
	pulse       time.Duration // between repeats of a heartbeat, and between events without messages
	patience    time.Duration
	queuedBytes int
}

// Config describes the local end of every link.
type Config struct {
	ID uint64
	// Listener accepts peers. The transport closes it.
	Listener net.Listener
	// Advertise is the host:port at which peers reach this server. For a
	// wildcard host they use the address its connections come from.
	Advertise string
	// TLS secures the links. If it is nil, they are plain TCP.
	TLS TLS
	// AcceptPlain and DialPlain each leave one way open to plain TCP, while an ensemble turns TLS on or off.
	AcceptPlain, DialPlain bool
	// Ensemble returns the ensemble's id, or 0 while that is unknown. Servers
	// with different ids refuse each other when they connect.
	Ensemble func() uint64
	// Fallbacks are second addresses, by id. A peer that cannot be reached is dialled at its two in turn.
	Fallbacks map[uint64]string
	// Timeout is the silence after which the caller takes a peer for lost.
	Timeout time.Duration
	// Patience is how long a link repeats the last heartbeat of a caller that sends no new one.
	Patience time.Duration
	Logger   *slog.Logger
	// Deliver receives the events. While it blocks, that link is not read.
	Deliver func(Event)
}

// TLS gives the configuration of each handshake.
type TLS interface {
	ServerConfig() *tls.Config
	// ClientConfig is for a connection that was dialled as host and reached remote.
	ClientConfig(ctx context.Context, host string, remote net.Addr) *tls.Config
}

// EventKind says what happened to a link.
type EventKind int

// The kinds of event.
const (
	Up EventKind = iota
	Down
	Messages
	// Refused has no link: a server of an Ensemble called this one by its id, and was turned away.
	Refused
)

// Event reports what happened on one link.
type Event struct {
	Peer uint64
	Link *Link
	Kind EventKind
	// Messages are the receiver's to keep. There are none if bytes came that complete no message.
	Messages [][]byte
	Ensemble uint64
}

// Transport keeps a link to each peer.
type Transport struct {
	config      Config
	limits      limits
	incarnation uint64 // tells this run of the server from earlier ones
	ctx         context.Context
	cancel      context.CancelFunc
	goroutines  sync.WaitGroup

	mu         sync.Mutex
	peers      map[uint64]*remote
	handshakes []net.Conn // accepted and unfinished, oldest first
	warnedAt   map[warning]time.Time
}

// remote is what is known of one peer. Transport.mu guards it.
type remote struct {
	addr        string // from SetPeers; empty if the peer is not listed
	stopDialing context.CancelFunc
	link        *Link // the latest, which may have ended
}

// Start begins to accept peers. SetPeers makes it dial them.
func Start(config Config) *Transport { return start(config, config.limits()) }

func (c *Config) limits() limits {
	return limits{
		// TCP retries ever more slowly, and a server that starts empty listens only briefly for its peers' calls.
		dial:      2 * time.Second,
		handshake: max(2*time.Second, c.Timeout),
		silence:   max(5*time.Second, 2*c.Timeout),
		// The first release closes a link after 5 s of silence, whatever its timeout.
		pulse:       min(time.Second, max(time.Millisecond, c.Timeout/10)),
		patience:    c.Patience,
		queuedBytes: 256 << 20,
	}
}

func start(config Config, limits limits) *Transport {
	if config.Logger == nil {
		config.Logger = slog.New(slog.DiscardHandler)
	}
	if config.Ensemble == nil {
		config.Ensemble = func() uint64 { return 0 }
	}
	t := &Transport{
		config:      config,
		limits:      limits,
		incarnation: rand.Uint64(),
		peers:       map[uint64]*remote{},
		warnedAt:    map[warning]time.Time{},
	}
	t.ctx, t.cancel = context.WithCancel(context.Background())
	t.goroutines.Go(t.acceptLoop)
	return t
}

// SetPeers replaces the servers to dial, given as host:port by id. The own id is
// ignored. Other servers may still call, since a joiner is not yet a member.
// A link outlives its peer's removal or change of address.
func (t *Transport) SetPeers(addrs map[uint64]string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ctx.Err() != nil {
		return
	}
	for id, r := range t.peers {
		if r.addr != "" && r.addr != addrs[id] {
			r.stopDialing()
			r.addr = ""
		}
	}
	for id, addr := range addrs {
		if id == t.config.ID || addr == "" {
			continue
		}
		if r := t.remoteLocked(id); r.addr == "" {
			ctx, stop := context.WithCancel(t.ctx)
			r.addr, r.stopDialing = addr, stop
			t.goroutines.Go(func() { t.dialLoop(ctx, id, addr) })
		}
	}
	t.forgetLocked()
}

func (t *Transport) remoteLocked(id uint64) *remote {
	if t.peers[id] == nil {
		t.peers[id] = &remote{}
	}
	return t.peers[id]
}

// forgetLocked drops the unlisted peers that have no events to come, and
// returns how many unlisted ones remain.
func (t *Transport) forgetLocked() (unlisted int) {
	for id, r := range t.peers {
		switch {
		case r.addr != "":
		case r.link == nil || isClosed(r.link.done):
			delete(t.peers, id)
		default:
			unlisted++
		}
	}
	return unlisted
}

// latestLink returns the last link to a peer, which may have ended, or nil.
func (t *Transport) latestLink(id uint64) *Link {
	t.mu.Lock()
	defer t.mu.Unlock()
	if r := t.peers[id]; r != nil {
		return r.link
	}
	return nil
}

// Close closes the listener and every link. It returns once each link's Down
// has been delivered, so Deliver must not stay blocked, or call it.
func (t *Transport) Close() {
	t.mu.Lock()
	t.cancel()
	t.mu.Unlock()
	t.config.Listener.Close()
	t.goroutines.Wait()
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
