package server

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"time"

	"github.com/paddock/paddock/pipeline"
)

// greetingTimeout bounds the TLS handshake, the first bytes, and a four-letter word's answer.
const greetingTimeout = 10 * time.Second

// accept serves a client port. The server accepts for itself, and hands sockets
// to the event loops afterwards, because gnet's own acceptor stops the engine
// when descriptors run out.
func (s *Server) accept(l net.Listener, secure bool) {
	if l == nil {
		return
	}
	s.clients.Go(func() {
		for {
			socket, err := l.Accept()
			if errors.Is(err, net.ErrClosed) {
				return
			}
			if err != nil {
				s.gate.acceptFailed(err)
				time.Sleep(100 * time.Millisecond)
				continue
			}
			client := pipeline.Client{Address: addressOf(socket), Secure: secure}
			if !s.gate.enter(client.Address.Addr()) {
				socket.Close()
				continue
			}
			s.clients.Go(func() { s.greet(socket, client) })
		}
	})
}

// greet reads the first bytes, which tell a four-letter word from a session.
func (s *Server) greet(socket net.Conn, client pipeline.Client) {
	raw := socket
	keep := context.AfterFunc(s.life, func() { raw.Close() })
	first := make([]byte, 4)
	err := socket.SetDeadline(time.Now().Add(greetingTimeout))
	if err == nil && client.Secure {
		socket, err = s.handshake(socket, &client)
	}
	if err == nil {
		_, err = io.ReadFull(socket, first)
	}
	switch {
	case err != nil:
	case isWord(first):
		s.serveWord(socket, string(first))
	case socket.SetDeadline(time.Time{}) != nil || !keep():
	case client.Secure:
		b := newBlockingConn(s, secureSocket{socket.(*tls.Conn)}, client.Address.Addr())
		client.Wake = b.wake
		b.attach(s.replica.Connect(client))
		b.serve(first, nil, 0)
		return
	case s.loops.enroll(socket, client, first):
		return
	}
	keep()
	socket.Close()
	s.gate.leave(client.Address.Addr())
}

func (s *Server) handshake(socket net.Conn, client *pipeline.Client) (net.Conn, error) {
	config, _ := s.clientTLS.Configs()
	secured := tls.Server(socket, config)
	if err := secured.Handshake(); err != nil {
		s.gate.handshakeFailed(client.Address, err)
		return socket, err
	}
	if chain := secured.ConnectionState().PeerCertificates; len(chain) > 0 {
		client.Certificate = chain[0]
	}
	return secured, nil
}

func isWord(first []byte) bool {
	for _, c := range first {
		if c < 'a' || c > 'z' {
			return false
		}
	}
	return true
}
