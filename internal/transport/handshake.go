package transport

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"runtime"
	"time"
)

// Handshaker keeps a burst of TLS handshakes from taking every core. A server needs only one.
type Handshaker struct{ slots slots }

// NewHandshaker returns a Handshaker that computes on at most half of the cores, or on one.
func NewHandshaker() *Handshaker {
	return &Handshaker{slots: slots{free: max(1, runtime.GOMAXPROCS(0)/2)}}
}

// Handshake runs the server's side of TLS on raw. Time spent waiting for other
// handshakes does not count against timeout. On failure the caller closes raw.
//
// The result is an ordinary blocking connection, with no deadline, until it is given
// to Adopt. cert is the client's, checked as config demands, or nil if it sent none.
func (h *Handshaker) Handshake(
	ctx context.Context, raw net.Conn, config *tls.Config, timeout time.Duration,
) (secured net.Conn, cert *x509.Certificate, err error) {
	paced := &pacedConn{ctx: ctx, raw: raw, slots: &h.slots, deadline: time.Now().Add(timeout)}
	defer paced.release()
	link := &tlsLink{Conn: raw, records: paced}
	conn := tls.Server(link, paced.adapt(config))
	if err := conn.HandshakeContext(ctx); err != nil {
		return nil, nil, err
	}
	link.records = raw
	if err := raw.SetDeadline(time.Time{}); err != nil {
		return nil, nil, err
	}
	if chain := conn.ConnectionState().PeerCertificates; len(chain) > 0 {
		cert = chain[0]
	}
	return conn, cert, nil
}

// tlsLink lies under a tls.Conn, whose own connection cannot be replaced. Records
// pass through a pacedConn in the handshake, then the socket, and a tlsFilter after Adopt.
type tlsLink struct {
	net.Conn
	records io.ReadWriter
}

func (l *tlsLink) Read(p []byte) (int, error)  { return l.records.Read(p) }
func (l *tlsLink) Write(p []byte) (int, error) { return l.records.Write(p) }
