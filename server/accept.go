package server

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"time"

	"github.com/paddock/paddock/internal/session"
	"github.com/paddock/paddock/internal/sniff"
)

// greetingTimeout bounds the TLS handshake, the first bytes, and a four-letter word's answer.
const greetingTimeout = 10 * time.Second

// accept serves a client port, if there is one. After an error, such as a lack of descriptors, it tries again.
func (s *Server) accept(l net.Listener, secure bool) {
	if l == nil {
		return
	}
	s.background.Go(func() {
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
			client := session.Client{Address: addressOf(socket), Secure: secure}
			if !s.gate.enter(client.Address.Addr()) {
				socket.Close()
				continue
			}
			s.background.Go(func() { s.greet(socket, client) })
		}
	})
}

// greet hands a new connection to a lane, unless it was a four-letter word, failed, or the server is stopping.
func (s *Server) greet(raw net.Conn, client session.Client) {
	leave := func() { s.gate.leave(client.Address.Addr()) }
	cancelClose := context.AfterFunc(s.life, func() { raw.Close() })
	socket, first, isSession := s.readGreeting(raw, &client)
	isOpen := cancelClose()
	if !isOpen || !isSession {
		socket.Close()
		leave()
		return
	}
	if err := s.lanes.adopt(socket, client, first, leave); err != nil {
		s.gate.acceptFailed(err)
		leave()
	}
}

// readGreeting reads the first bytes, which tell a session from a four-letter word. It answers a word.
func (s *Server) readGreeting(raw net.Conn, client *session.Client) (socket net.Conn, first []byte, isSession bool) {
	socket = raw
	if !client.Secure && s.cfg.ClientPortUnification {
		err := raw.SetDeadline(time.Now().Add(greetingTimeout))
		if err == nil {
			client.Secure, err = sniff.IsTLS(raw)
		}
		if err != nil {
			return raw, nil, false
		}
	}
	if client.Secure {
		config := s.certificates.client.ServerConfig()
		secured, certificate, err := s.handshaker.Handshake(s.life, raw, config, greetingTimeout)
		if err != nil {
			s.gate.handshakeFailed(client.Address, err)
			return raw, nil, false
		}
		socket = secured
		client.Certificate = certificate
	}
	if socket.SetDeadline(time.Now().Add(greetingTimeout)) != nil {
		return socket, nil, false
	}
	first = make([]byte, 4)
	if _, err := io.ReadFull(socket, first); err != nil {
		return socket, nil, false
	}
	if isWord(first) {
		s.serveWord(socket, string(first))
		return socket, nil, false
	}
	return socket, first, socket.SetDeadline(time.Time{}) == nil
}

func isWord(first []byte) bool {
	for _, c := range first {
		if c < 'a' || c > 'z' {
			return false
		}
	}
	return true
}

func addressOf(socket net.Conn) netip.AddrPort {
	address := socket.RemoteAddr().(*net.TCPAddr).AddrPort()
	return netip.AddrPortFrom(address.Addr().Unmap(), address.Port())
}
