// Package kerberos lets a client log in with Kerberos (SASL GSSAPI), to Paddock or to ZooKeeper:
//
//	login, err := kerberos.New(kerberos.Config{Keytab: "/etc/app.keytab"})
//	…
//	c, err := client.Connect(ctx, "zk1.example.com,zk2.example.com", client.WithSASLMechanism(login))
//
// A server must prove its identity too. Nothing after the login is encrypted or signed: use TLS for that.
//
// A [Login] keeps each server's ticket until it expires. To get another it reads
// its files afresh, so a renewed keytab or a new kinit needs no restart.
package kerberos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/paddock/paddock/client"
	krb "github.com/paddock/paddock/internal/kerberos"
)

// Config says who logs in. The zero value is whoever has run kinit.
type Config struct {
	// Keytab is a file with the client's keys. If it is empty, the tickets in Cache are used.
	Keytab string
	// Cache is the file that kinit writes. The default is KRB5CCNAME, or else that of krb5.conf.
	Cache string
	// Principal is the client's name[/host][@REALM]. The default is the cache's, or the keytab's only one.
	Principal string
	// Service is the servers' name[/host][@REALM], by default zookeeper. The host defaults to each server's
	// as it is dialled. The realm defaults to that host's in krb5.conf, or else to the client's.
	Service string
	// KRB5Conf is the path of krb5.conf. The default is KRB5_CONFIG, or else /etc/krb5.conf.
	KRB5Conf string
}

// Login is a [client.SASLMechanism]. Any number of clients may share one, and it needs no closing.
type Login struct {
	source  source
	service krb.Principal
	fetches singleflight.Group

	mu      sync.Mutex
	tickets map[krb.Principal]krb.Ticket // by service, as Prepare names it
}

// New checks the configuration and its files. It does not call the KDC.
func New(config Config) (*Login, error) {
	service, err := krb.ParsePrincipal(cmp.Or(config.Service, "zookeeper"))
	if err != nil {
		return nil, fmt.Errorf("kerberos: %w", err)
	}
	config.KRB5Conf = cmp.Or(config.KRB5Conf, os.Getenv("KRB5_CONFIG"))
	source, err := newSource(config)
	if err != nil {
		return nil, fmt.Errorf("kerberos: %w", err)
	}
	return &Login{source: source, service: service, tickets: map[krb.Principal]krb.Ticket{}}, nil
}

// Prepare implements [client.SASLMechanism].
func (l *Login) Prepare(ctx context.Context, address string) (client.SASLLogin, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	service := l.service
	service.Host = cmp.Or(service.Host, strings.ToLower(strings.TrimSuffix(host, ".")))
	ticket, isKept := l.kept(service)
	if !isKept {
		ticket, err = l.fetch(ctx, service)
		if err != nil {
			return nil, err
		}
	}
	return func(send func([]byte) ([]byte, error)) error {
		err := ticket.LogIn(send)
		if errors.Is(err, krb.ErrUnproven) {
			err = fmt.Errorf("%w: %w", client.ErrAuthFailed, err)
		}
		if !errors.Is(err, client.ErrAuthFailed) {
			return err
		}
		l.forget(service)
		if isKept {
			// The server may have a new key. This error lets the client try again, with a new ticket.
			return errors.New("the server refused a Kerberos ticket that was kept from an earlier login")
		}
		return err
	}, nil
}

// fetch gets a ticket. The library cannot be interrupted, so if ctx ends it goes on, for the next attempt.
func (l *Login) fetch(ctx context.Context, service krb.Principal) (krb.Ticket, error) {
	fetched := l.fetches.DoChan(service.String(), func() (any, error) {
		ticket, err := l.source.ticket(service)
		if err == nil {
			l.keep(service, ticket)
		}
		return ticket, err
	})
	select {
	case result := <-fetched:
		return result.Val.(krb.Ticket), result.Err
	case <-ctx.Done():
		return krb.Ticket{}, errors.New("the Kerberos KDC has not answered in time")
	}
}

func (l *Login) kept(service krb.Principal) (ticket krb.Ticket, isValid bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	ticket = l.tickets[service]
	return ticket, time.Now().Before(ticket.Expires)
}

func (l *Login) keep(service krb.Principal, ticket krb.Ticket) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tickets[service] = ticket
}

func (l *Login) forget(service krb.Principal) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.tickets, service)
}
