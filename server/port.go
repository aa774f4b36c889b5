package server

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
)

// port is a listener whose addresses can change. Its connections outlive an address.
type port struct {
	accepted chan acceptResult
	closed   chan struct{}
	first    net.Addr

	mu        sync.Mutex
	listeners map[string]net.Listener // by address; nil once closed
	accepting sync.WaitGroup
}

type acceptResult struct {
	conn net.Conn
	err  error
}

// newPort takes over a listener that is bound to address.
func newPort(l net.Listener, address string) *port {
	p := &port{
		accepted:  make(chan acceptResult),
		closed:    make(chan struct{}),
		first:     l.Addr(),
		listeners: map[string]net.Listener{address: l},
	}
	p.accepting.Go(func() { p.acceptFrom(l) })
	return p
}

func (p *port) acceptFrom(l net.Listener) {
	for {
		conn, err := l.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		select {
		case p.accepted <- acceptResult{conn, err}:
		case <-p.closed:
			if err == nil {
				conn.Close()
			}
			return
		}
	}
}

// listenOn binds these addresses and no other. It closes first, so that two servers can swap ports.
func (p *port) listenOn(addresses []string) (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.listeners == nil {
		return nil
	}
	for address, l := range p.listeners {
		if !slices.Contains(addresses, address) {
			l.Close()
			delete(p.listeners, address)
		}
	}
	for _, address := range addresses {
		if p.listeners[address] != nil {
			continue
		}
		l, failure := net.Listen("tcp", address)
		if failure != nil {
			err = errors.Join(err, failure)
			continue
		}
		p.listeners[address] = l
		p.accepting.Go(func() { p.acceptFrom(l) })
	}
	return err
}

func (p *port) Accept() (net.Conn, error) {
	select {
	case a := <-p.accepted:
		return a.conn, a.err
	case <-p.closed:
		return nil, fmt.Errorf("accept: %w", net.ErrClosed)
	}
}

// Addr returns the address with which the port began.
func (p *port) Addr() net.Addr { return p.first }

func (p *port) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.listeners == nil {
		return nil
	}
	close(p.closed)
	for _, l := range p.listeners {
		l.Close()
	}
	p.listeners = nil
	p.accepting.Wait()
	return nil
}
