package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"time"

	"github.com/paddock/paddock/wire"
)

// Defaults of the options.
const (
	DefaultSessionTimeout = 10 * time.Second
	DefaultWatchBuffer    = 1024
	defaultWindow         = wire.WindowRequests
	// defaultZooKeeperRequestBytes is the default of ZooKeeper's jute.maxbuffer.
	defaultZooKeeperRequestBytes = 1<<20 - 1
)

// Option configures [Connect].
type Option func(*config)

type config struct {
	timeout               time.Duration
	maxOutage             time.Duration // 0 is no limit
	supervised            bool          // a maxOutage of 0 then means the session timeout
	hooks                 Hooks
	window                int
	watchBuffer           int
	zooKeeperRequestBytes int
	protocol              wire.Protocol
	readOnly, failFast    bool
	session               Session
	credentials           []credential
	sasl                  SASLMechanism
	tls                   *tls.Config
	dial                  func(ctx context.Context, network, address string) (net.Conn, error)
	log                   *slog.Logger
}

func newConfig(options []Option) (config, error) {
	c := config{
		timeout:               DefaultSessionTimeout,
		window:                defaultWindow,
		watchBuffer:           DefaultWatchBuffer,
		zooKeeperRequestBytes: defaultZooKeeperRequestBytes,
		protocol:              wire.Native,
	}
	for _, option := range options {
		option(&c)
	}
	if c.dial == nil {
		c.dial = new(net.Dialer).DialContext
	}
	if c.log == nil {
		c.log = slog.New(slog.DiscardHandler)
	}
	switch {
	case c.timeout < time.Millisecond || c.timeout.Milliseconds() > math.MaxInt32:
		return c, fmt.Errorf("session timeout %v is not between 1ms and 24 days", c.timeout)
	case c.maxOutage < 0:
		return c, fmt.Errorf("the longest outage, %v, is negative", c.maxOutage)
	case c.window < 1 || c.watchBuffer < 1 || c.zooKeeperRequestBytes < 1:
		return c, errors.New("the window, the watch buffer and the request limit must be positive")
	}
	return c, nil
}

// WithSessionTimeout asks for a session timeout. The server may clamp it.
func WithSessionTimeout(d time.Duration) Option { return func(c *config) { c.timeout = d } }

// WithSession resumes a session whose client has died or called [Client.Detach].
// Two live clients would keep taking it from each other.
func WithSession(s Session) Option { return func(c *config) { c.session = s } }

// WithAuth presents a credential on every connection.
func WithAuth(scheme string, secret []byte) Option {
	return func(c *config) { c.credentials = append(c.credentials, credential{scheme, string(secret)}) }
}

// WithDigest authenticates in the digest scheme.
func WithDigest(user, password string) Option { return WithAuth("digest", []byte(user+":"+password)) }

// WithTLS connects over TLS. An empty ServerName means each server's host.
// Nil settings mean plain text, with no encryption: pass &tls.Config{} for TLS with its defaults.
func WithTLS(settings *tls.Config) Option { return func(c *config) { c.tls = settings } }

// WithReadOnly accepts a server that has lost its quorum, until one that has a
// quorum is found. A session that began on a read-only server is then replaced.
func WithReadOnly() Option { return func(c *config) { c.readOnly = true } }

// WithZooKeeperProtocol speaks ZooKeeper's protocol even to Paddock.
func WithZooKeeperProtocol() Option { return func(c *config) { c.protocol = wire.ZooKeeper } }

// WithZooKeeperRequestBytes states the servers' jute.maxbuffer, which
// ZooKeeper's protocol does not tell. Larger requests fail with [ErrTooLarge].
// The default is ZooKeeper's, 1,048,575.
func WithZooKeeperRequestBytes(n int) Option {
	return func(c *config) { c.zooKeeperRequestBytes = n }
}

// WithWindow bounds the unanswered requests, by default to 4,096. Further callers wait for room.
func WithWindow(requests int) Option { return func(c *config) { c.window = requests } }

// WithWatchBuffer sets how many events a persistent watcher may fall behind.
func WithWatchBuffer(events int) Option { return func(c *config) { c.watchBuffer = events } }

// WithFailFast makes Connect try each server only once.
func WithFailFast() Option { return func(c *config) { c.failFast = true } }

// WithDialer replaces the function that opens connections. A connection that
// wraps only the reads of a TCP socket keeps the fastest way of writing if it has
// the method WritesTo() *net.TCPConn.
func WithDialer(dial func(ctx context.Context, network, address string) (net.Conn, error)) Option {
	return func(c *config) { c.dial = dial }
}

// WithLogger logs connections and their failures. Nil logs nothing, as by default.
func WithLogger(log *slog.Logger) Option { return func(c *config) { c.log = log } }
