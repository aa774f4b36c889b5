package takeover

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"syscall"
	"time"
)

// Addresses are the host:port on which ZooKeeper listens, each of which may be empty.
type Addresses struct {
	Client, SecureClient string
	Election, Quorum     string
}

// Ports are the listeners at those Addresses. Callers on the election port are turned away.
// So are the clients of an ensemble, which have other servers to try, until AdmitClients.
type Ports struct {
	Client, SecureClient, Quorum net.Listener

	election           net.Listener
	turningPeersAway   sync.WaitGroup
	turningClientsAway sync.WaitGroup
}

// AdmitClients leaves the client ports to the caller.
func (p *Ports) AdmitClients() error {
	if err := p.setClientDeadline(time.Now()); err != nil {
		return err
	}
	p.turningClientsAway.Wait()
	return p.setClientDeadline(time.Time{})
}

func (p *Ports) setClientDeadline(deadline time.Time) (err error) {
	for _, l := range p.clientListeners() {
		err = errors.Join(err, l.SetDeadline(deadline))
	}
	return err
}

func (p *Ports) clientListeners() (bound []*net.TCPListener) {
	for _, l := range []net.Listener{p.Client, p.SecureClient} {
		if tcp, ok := l.(*net.TCPListener); ok {
			bound = append(bound, tcp)
		}
	}
	return bound
}

// Close closes every listener. It may be repeated.
func (p *Ports) Close() {
	for _, l := range []net.Listener{p.Client, p.SecureClient, p.election, p.Quorum} {
		if l != nil {
			l.Close()
		}
	}
	p.turningPeersAway.Wait()
	p.turningClientsAway.Wait()
}

// check finds an address that could not be bound once ZooKeeper has let go of it.
func (a Addresses) check() error {
	for _, address := range []string{a.Client, a.SecureClient, a.Election, a.Quorum} {
		if address == "" {
			continue
		}
		host, port, err := net.SplitHostPort(address)
		if err != nil {
			return err
		}
		if port == "0" {
			return fmt.Errorf("%s names no port of ZooKeeper's to take over", address)
		}
		l, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
		if err != nil {
			return fmt.Errorf("%s cannot be taken over: %w", address, err)
		}
		l.Close()
	}
	return nil
}

// take binds every address or none, and returns nil if one is in use. The quorum port
// comes last, since a ZooKeeper that does not lead leaves it free and may yet need it.
func (a Addresses) take() (*Ports, error) {
	p := new(Ports)
	inOrder := []struct {
		address  string
		listener *net.Listener
	}{
		{a.Client, &p.Client},
		{a.SecureClient, &p.SecureClient},
		{a.Election, &p.election},
		{a.Quorum, &p.Quorum},
	}
	for _, port := range inOrder {
		if port.address == "" {
			continue
		}
		l, err := net.Listen("tcp", port.address)
		if err != nil {
			p.Close()
			if errors.Is(err, syscall.EADDRINUSE) {
				return nil, nil
			}
			return nil, err
		}
		*port.listener = l
	}
	if p.election != nil {
		p.turningPeersAway.Go(func() { turnAway(p.election) })
		for _, l := range p.clientListeners() {
			p.turningClientsAway.Go(func() { turnAway(l) })
		}
	}
	return p, nil
}

// await takes the addresses as soon as they are free, which is long before a new JVM could.
func (a Addresses) await(ctx context.Context) (*Ports, error) {
	ticker := time.NewTicker(10 * time.Millisecond)
	defer ticker.Stop()
	for {
		ports, err := a.take()
		if ports != nil || err != nil {
			return ports, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-ticker.C:
		}
	}
}

// turnAway closes each connection, so that its caller does not wait for an answer.
func turnAway(l net.Listener) {
	for {
		conn, err := l.Accept()
		switch {
		case errors.Is(err, net.ErrClosed), errors.Is(err, os.ErrDeadlineExceeded):
			return
		case err != nil:
			time.Sleep(100 * time.Millisecond) // descriptors have run out
		default:
			conn.Close()
		}
	}
}
