package bench

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/paddock/paddock/wire"
)

const (
	pingInterval = 10 * time.Second
	// askedTimeout is more than servers allow, so a session gets their maxSessionTimeout.
	askedTimeout = time.Hour
)

// rawSession is a session on a bare socket. It has no goroutine and never reconnects, so
// thousands cost little, and a connection that the server drops shows as an error.
//
// One goroutine may send while another receives.
type rawSession struct {
	socket net.Conn
	close  context.CancelFunc // drops the connection, and leaves the session to expire

	encoder wire.RequestEncoder
	lastID  int64
	output  []byte

	decoder wire.ReplyDecoder
	buffer  []byte
	unread  []byte // the part of buffer that is not yet decoded
	reply   wire.Reply
}

// rawDialer says where and how to open sessions.
type rawDialer struct {
	address  string
	protocol wire.Protocol
	features wire.Features
	tls      *tls.Config
}

// open returns a new session, whose connection lasts until ctx ends.
func (d rawDialer) open(ctx context.Context) (*rawSession, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", d.address)
	if err != nil {
		return nil, err
	}
	// With a reset in place of TIME_WAIT, many short connections do not use up the ports.
	_ = socket.(*net.TCPConn).SetLinger(0)
	ctx, cancel := context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	s := &rawSession{socket: socket, close: cancel}
	s.encoder.Protocol, s.decoder.Protocol = d.protocol, d.protocol
	if d.tls != nil {
		s.socket = tls.Client(socket, d.tls)
	}
	if err := s.handshake(d); err != nil {
		s.close()
		return nil, err
	}
	s.keepAlive()
	return s, nil
}

func (s *rawSession) handshake(d rawDialer) error {
	s.output = wire.AppendHello(nil, &wire.Hello{
		Protocol:    d.protocol,
		Timeout:     int32(askedTimeout.Milliseconds()),
		Password:    make([]byte, wire.PasswordBytes),
		HasReadOnly: true,
		Version:     wire.NativeVersion,
		Features:    d.features,
	})
	if err := s.flush(); err != nil {
		return err
	}
	for {
		if err := s.fill(); err != nil {
			return err
		}
		welcome, size, err := wire.DecodeWelcome(s.unread)
		s.unread = s.unread[size:]
		switch {
		case err != nil:
			return err
		case size == 0:
		case welcome.Session == 0:
			return errors.New("the server refused a session")
		default:
			return nil
		}
	}
}

// keepAlive pings until the socket fails. A socket does not interleave concurrent writes.
func (s *rawSession) keepAlive() {
	encoder := wire.RequestEncoder{Protocol: s.encoder.Protocol}
	ping := encoder.Append(nil, &wire.Request{Op: wire.OpPing})
	encoder.Seal(ping)
	pingLater(s.socket, ping)
}

func pingLater(socket net.Conn, ping []byte) {
	time.AfterFunc(pingInterval, func() {
		if _, err := socket.Write(ping); err == nil {
			pingLater(socket, ping)
		}
	})
}

// queue encodes a request for the next flush.
func (s *rawSession) queue(request wire.Request) {
	s.lastID++
	request.ID = s.lastID
	s.output = s.encoder.Append(s.output, &request)
}

func (s *rawSession) flush() error {
	s.encoder.Seal(s.output)
	_, err := s.socket.Write(s.output)
	s.output = s.output[:0]
	return err
}

// fill reads more input. The buffer grows when it has been filled, so only busy sessions have large ones.
func (s *rawSession) fill() error {
	const smallest, largestForSpeed = 1 << 10, 64 << 10
	size := max(len(s.buffer), smallest)
	if len(s.unread) == size || cap(s.unread) == len(s.unread) && size < largestForSpeed {
		size *= 2
	}
	if size > len(s.buffer) {
		s.buffer = make([]byte, size)
	}
	kept := copy(s.buffer, s.unread)
	n, err := s.socket.Read(s.buffer[kept:])
	s.unread = s.buffer[:kept+n]
	if n > 0 {
		return nil
	}
	return err
}

// next returns the next reply or event other than a ping. It is valid until the next call.
func (s *rawSession) next(due wire.Op) (*wire.Reply, error) {
	for {
		size, err := s.decoder.Decode(s.unread, due, &s.reply)
		s.unread = s.unread[size:]
		switch {
		case err != nil:
			return nil, err
		case size == 0:
			if err := s.fill(); err != nil {
				return nil, err
			}
		case s.reply.Err != wire.OK:
			return nil, fmt.Errorf("%v: %w", s.reply.Op, s.reply.Err)
		case s.reply.Op != wire.OpPing:
			return &s.reply, nil
		}
	}
}

// await returns the reply to the oldest request, and skips the events before it.
func (s *rawSession) await(due wire.Op) (*wire.Reply, error) {
	for {
		reply, err := s.next(due)
		if err != nil || reply.Op == due {
			return reply, err
		}
	}
}

func (s *rawSession) call(request wire.Request) (*wire.Reply, error) {
	s.queue(request)
	if err := s.flush(); err != nil {
		return nil, err
	}
	return s.await(request.Op)
}

// do is call for a request that only has to succeed.
func (s *rawSession) do(request wire.Request) error {
	_, err := s.call(request)
	return err
}

// pipeline makes count requests, window at a time. All must succeed.
func (s *rawSession) pipeline(count, window int, request func(i int) wire.Request) error {
	var due []wire.Op
	for i := range count {
		r := request(i)
		s.queue(r)
		due = append(due, r.Op)
		if len(due) < window && i < count-1 {
			continue
		}
		if err := s.flush(); err != nil {
			return err
		}
		for _, op := range due {
			if _, err := s.await(op); err != nil {
				return err
			}
		}
		due = due[:0]
	}
	return nil
}

// countNotifications adds to seen until that reaches enough, or a request is answered. It reads only
// the headers of ZooKeeper's frames, so that the watchers leave the machine to the server.
func (s *rawSession) countNotifications(seen *atomic.Int64, enough int64) error {
	const lengthBytes, headerBytes = 4, 8
	const notificationXid, pingXid = -1, -2
	for {
		var arrived int64
		answered := false
		for len(s.unread) >= headerBytes && !answered {
			size := lengthBytes + int(binary.BigEndian.Uint32(s.unread))
			if size > len(s.unread) {
				break
			}
			switch int32(binary.BigEndian.Uint32(s.unread[lengthBytes:])) {
			case notificationXid:
				arrived++
			case pingXid:
			default:
				answered = true
			}
			s.unread = s.unread[size:]
		}
		total := seen.Add(arrived)
		if answered || total >= enough {
			return nil
		}
		if err := s.fill(); err != nil {
			return err
		}
	}
}
