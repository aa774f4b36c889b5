package transport

import (
	"crypto/tls"
	"net"

	"github.com/panjf2000/gnet/v2/pkg/netpoll"

	"github.com/paddock/paddock/internal/session"
)

// stream carries a client's plain bytes. It is a descriptor, or a tlsFilter in front of one.
type stream interface {
	// read may return bytes and an error together.
	read(p []byte) (int, error)
	write(p []byte) (int, error)
	closeWrite()
}

// socket implements session.Socket, and turns the poller's events into calls of its endpoint.
type socket struct {
	loop     *Loop
	client   session.Client
	endpoint session.Endpoint
	onClose  func()

	descriptor descriptor
	filter     *tlsFilter // nil without TLS
	stream     stream
	first      []byte // read before Adopt, and not yet by the lane
	readErr    error  // ends the input, once the bytes before it have been returned

	reminded bool // is among the loop's reminders
	closed   bool
}

// takeOver makes conn's socket this one's. It always closes conn.
func (s *socket) takeOver(conn net.Conn) (err error) {
	s.stream = &s.descriptor
	if secured, ok := conn.(*tls.Conn); ok {
		if link, ok := secured.NetConn().(*tlsLink); ok {
			s.filter = newTLSFilter(secured, &s.descriptor, &s.loop.buffers)
			s.stream = s.filter
			link.records = s.filter
			conn = link.Conn
		}
	}
	s.descriptor, err = detach(conn)
	return err
}

func (s *socket) Read(p []byte) (int, error) {
	if s.closed {
		return 0, net.ErrClosed
	}
	n := copy(p, s.first)
	s.first = s.first[n:]
	if n == len(p) {
		return n, nil
	}
	if s.readErr == nil {
		var more int
		more, s.readErr = s.stream.read(p[n:])
		n += more
	}
	if n == 0 && s.readErr != nil {
		return 0, s.readErr
	}
	if n < len(p) && (s.readErr != nil || !s.descriptor.drained) {
		s.remind()
	}
	return n, nil
}

// remind arranges a Readable for input, or an end of input, whose event has passed.
func (s *socket) remind() {
	if !s.reminded {
		s.reminded = true
		s.loop.reminders.Put(s)
	}
}

func (s *socket) Write(p []byte) (int, error) {
	if s.closed {
		return 0, net.ErrClosed
	}
	s.descriptor.full = false // the lane may try again before Writable
	return s.stream.write(p)
}

func (s *socket) CloseWrite() {
	if !s.closed {
		s.stream.closeWrite()
	}
}

func (s *socket) Close() {
	if s.closed {
		return
	}
	s.closed = true
	delete(s.loop.sockets, s.descriptor.fd)
	s.descriptor.close()
	s.onClose()
}

// handle takes an event as a hint only: it may be meant for a socket
// that had the same descriptor, and was closed since the poll.
func (s *socket) handle(event netpoll.IOEvent, flags netpoll.IOFlags) {
	hungUp := netpoll.IsErrorEvent(event, flags) || event&halfCloseEvent != 0
	if hungUp {
		s.descriptor.hungUp = true
	}
	if netpoll.IsWriteEvent(event) && s.descriptor.full {
		s.descriptor.full = false
		if s.filter != nil {
			s.filter.flush()
		}
		s.endpoint.Writable()
	}
	if netpoll.IsReadEvent(event) || hungUp {
		s.descriptor.drained = false
		s.notifyReadable()
	}
	if hungUp && !s.closed && s.descriptor.failed() {
		s.endpoint.Lost()
	}
}

func (s *socket) notifyReadable() {
	if !s.closed {
		s.endpoint.Readable()
	}
}
