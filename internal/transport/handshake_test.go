package transport

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"flag"
	"net"
	"os"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/paddock/paddock/internal/testkit/keystoretest"
)

var burst = flag.Int("burst", 100, "how many TLS handshakes arrive together")

func oneSlot() *Handshaker { return &Handshaker{slots: slots{free: 1}} }

func (s *slots) waiting() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.urgent) + len(s.normal)
}

// startServer runs the server's side of the handshake.
func (p *pair) startServer(ctx context.Context, h *Handshaker, config *tls.Config, timeout time.Duration) <-chan error {
	return inBackground(func() error {
		_, _, err := h.Handshake(ctx, p.server, config, timeout)
		return err
	})
}

func rsaCertificate(t *testing.T) *tls.Certificate {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	check(t, err)
	template := &x509.Certificate{}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	check(t, err)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}
}

func TestBurstBesideSilentClients(t *testing.T) {
	h := oneSlot()
	certificate := rsaCertificate(t)
	var computing atomic.Int32
	config := &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		defer computing.Add(-1)
		if computing.Add(1) > 1 {
			return nil, errors.New("two handshakes share one slot")
		}
		runtime.Gosched()
		return certificate, nil
	}}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var silent, results []<-chan error
	for i := range 10 {
		p := newPair(t, plain)
		check(t, p.send([]byte{22, 3, 1}[:i%4])) // nothing, or the start of a record
		silent = append(silent, p.startServer(ctx, h, config, time.Hour))
	}
	h.slots.acquire(false)
	for range *burst {
		p := newPair(t, plain)
		results = append(results, p.startClient(&tls.Config{InsecureSkipVerify: true}))
		results = append(results, p.startServer(ctx, h, config, patience))
	}
	h.slots.release()
	for _, result := range results {
		check(t, <-result)
	}
	cancel()
	for _, result := range silent {
		if err := <-result; !errors.Is(err, context.Canceled) {
			t.Errorf("a silent client's handshake ended with %v", err)
		}
	}
	if h.slots.free != 1 {
		t.Errorf("%d free slots remain, want 1", h.slots.free)
	}
}

func TestSilentClientTimesOut(t *testing.T) {
	config, _ := configs(t, tls.VersionTLS13)
	err := <-newPair(t, plain).startServer(t.Context(), oneSlot(), config, time.Millisecond)
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("the handshake ended with %v", err)
	}
}

func TestTimeInTheQueueDoesNotCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		serverConfig, clientConfig := configs(t, tls.VersionTLS12)
		h := oneSlot()
		h.slots.acquire(false)
		var p pair
		p.client, p.server = net.Pipe()
		client := p.startClient(clientConfig)
		server := p.startServer(t.Context(), h, serverConfig, time.Second)
		time.Sleep(time.Minute) // of the bubble's clock
		h.slots.release()
		check(t, <-server)
		check(t, <-client)
	})
}

func TestUrgentWaitersGoFirst(t *testing.T) {
	var s slots
	order := make(chan bool)
	for i, urgent := range []bool{false, true} {
		go func() {
			s.acquire(urgent)
			order <- urgent
			s.release()
		}()
		eventually(t, "the waiter", func() bool { return s.waiting() == i+1 })
	}
	s.release()
	if urgent := <-order; !urgent {
		t.Error("the earlier, normal waiter went first")
	}
	<-order
}

func TestSlowVerificationHoldsNoSlot(t *testing.T) {
	h := oneSlot()
	serverConfig, clientConfig := configs(t, tls.VersionTLS13)
	verifying := make(chan struct{})
	verdict := make(chan error)
	chosen := serverConfig.Clone()
	chosen.VerifyConnection = func(tls.ConnectionState) error {
		close(verifying)
		return <-verdict
	}
	slowConfig := &tls.Config{
		GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return chosen, nil },
	}
	slow := newPair(t, plain)
	client := slow.startClient(clientConfig)
	server := slow.startServer(t.Context(), h, slowConfig, patience)
	<-verifying
	newPair(t, plain).secure(t, h, serverConfig, clientConfig)
	refusal := errors.New("refused")
	verdict <- refusal
	if err := <-server; !errors.Is(err, refusal) {
		t.Errorf("the handshake ended with %v", err)
	}
	check(t, <-client) // in TLS 1.3 the client finishes first
}

func TestHandshakeReturnsTheClientsCertificate(t *testing.T) {
	ca := keystoretest.NewCA(t)
	config := &tls.Config{
		Certificates: []tls.Certificate{ca.Issue(t, "server").Certificate},
		ClientAuth:   tls.RequireAndVerifyClientCert,
		ClientCAs:    ca.ClientConfig().RootCAs,
	}
	p := newPair(t, plain)
	client := p.startClient(ca.ClientConfig(ca.Issue(t, "alice")))
	_, cert, err := NewHandshaker().Handshake(t.Context(), p.server, config, patience)
	check(t, err)
	check(t, <-client)
	if cert.Subject.CommonName != "alice" {
		t.Errorf("the certificate is %v's", cert.Subject)
	}
}
