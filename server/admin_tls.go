package server

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/netip"

	"github.com/paddock/paddock/internal/sniff"
)

const httpsOnlyAnswer = "HTTP/1.1 400 Bad Request\r\nConnection: close\r\nContent-Length: 28\r\n\r\n" +
	"this port serves only HTTPS\n"

// httpsListener serves TLS on the admin port, and perhaps plain text beside it.
type httpsListener struct {
	net.Listener
	config      *tls.Config
	allowsPlain bool
	report      func(client netip.AddrPort, err error) // a failed handshake
}

func (s *Server) withAdminTLS(l net.Listener) net.Listener {
	if s.certificates.admin == nil {
		return l
	}
	return &httpsListener{
		Listener:    l,
		config:      s.certificates.admin.ServerConfig(),
		allowsPlain: s.cfg.AdminPortUnification,
		report:      s.gate.handshakeFailed,
	}
}

func (l *httpsListener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &httpsConn{Conn: socket, listener: l}, nil
}

// httpsConn shakes hands in its first Read, and so on the connection's own goroutine
// and within the time for a request. Close closes the socket, which never blocks.
type httpsConn struct {
	net.Conn
	listener *httpsListener
	stream   io.ReadWriter // the socket, or TLS over it; nil until that is known
	failed   bool          // the handshake failed, or the client left before it
}

func (c *httpsConn) Read(p []byte) (int, error) {
	if c.stream == nil && !c.failed {
		c.stream = c.open()
		c.failed = c.stream == nil
	}
	if c.failed {
		return 0, io.EOF
	}
	return c.stream.Read(p)
}

func (c *httpsConn) Write(p []byte) (int, error) {
	if c.stream == nil {
		return 0, errors.New("the connection has had no TLS handshake")
	}
	return c.stream.Write(p)
}

func (c *httpsConn) open() io.ReadWriter {
	isTLS, err := sniff.IsTLS(c.Conn)
	switch {
	case err != nil:
		return nil // a probe that only connects
	case !isTLS && c.listener.allowsPlain:
		return c.Conn
	case !isTLS:
		c.listener.report(addressOf(c.Conn), errors.New("it sent plain text to the admin port"))
		sendLast(c.Conn, []byte(httpsOnlyAnswer))
		return nil
	}
	secured := tls.Server(c.Conn, c.listener.config)
	if err := secured.Handshake(); err != nil {
		c.listener.report(addressOf(c.Conn), err)
		sendLast(c.Conn, nil) // so that the alert arrives
		return nil
	}
	return secured
}
