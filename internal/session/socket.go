package session

import (
	"crypto/x509"
	"net/netip"
)

// Client describes the other end of a new connection.
type Client struct {
	Address     netip.AddrPort
	Secure      bool
	Certificate *x509.Certificate // verified; nil if there is none
}

// Socket is the transport's end of a connection: plain, TLS or simulated. Only
// its lane calls it, and no method blocks or calls back into the lane.
type Socket interface {
	// Read returns less than len(p) only if nothing more has arrived. The transport
	// then owes a call of Readable when something does. The lane pauses a client by
	// not reading. An error, io.EOF among them, comes with no bytes and ends the connection.
	Read(p []byte) (n int, err error)
	// Write returns less than len(p) only if the socket is full. The transport then
	// owes a call of Writable, and the lane's next Write starts with the bytes that were left.
	// The lane may try again sooner.
	Write(p []byte) (n int, err error)
	// CloseWrite ends the output, all of which has been written.
	CloseWrite()
	// Close frees the socket. The lane calls it once for each Connect, and no method after it.
	Close()
}

// Endpoint is the lane's end of a connection. The transport calls it on the
// lane's goroutine, and not after Socket.Close. A needless call does no harm.
type Endpoint interface {
	Readable()
	Writable()
	// Lost reports that the socket has failed, or that the client has closed it.
	Lost()
}
