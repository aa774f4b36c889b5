package bench

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/paddock/paddock/loadgen"
	"github.com/paddock/paddock/wire"
)

const tlsCostName = "CPU of a read, TLS against plain"

// tlsCost reads from the plain port and the TLS port of one server in turn. It uses raw
// sessions for both, because the load generator does not speak TLS.
func tlsCost(t *trial) error {
	if t.system.layer == "nio" {
		t.logf("skipped: only Apache's Netty layer has TLS")
		return nil
	}
	certificate, err := selfSignedCertificate()
	if err != nil {
		return err
	}
	return t.on(setup{servers: 1, certificate: certificate}, func(c *cluster) error {
		n := c.nodes[0]
		plain := rawDialer{address: n.address}
		secure := n.secureDialer(certificate)
		reads, err := newReadLoad(t.ctx, plain)
		if err != nil {
			return err
		}
		warmup := t.warmup()
		for range t.options.Runs {
			plainCPU, err := t.timeReads("pipelined reads, plain", n, reads, plain, warmup)
			if err != nil {
				return err
			}
			secureCPU, err := t.timeReads("pipelined reads, TLS", n, reads, secure, warmup)
			if err != nil {
				return err
			}
			if plainCPU > 0 { // a very short run can fall between two ticks of the CPU clock
				t.record(tlsCostName, times, secureCPU/plainCPU)
			}
			t.endTurn()
			warmup = t.briefWarmup()
		}
		return nil
	})
}

// timeReads records the rate of one run, and returns the server's CPU microseconds for one read.
func (t *trial) timeReads(name string, n *node, reads readLoad, d rawDialer, warmup time.Duration) (float64, error) {
	ctx, disconnect := context.WithTimeout(t.ctx, warmup+t.options.Duration+recoveryLimit)
	defer disconnect()
	sessions, err := d.openMany(ctx, loadgen.DefaultLoad().Connections, (*rawSession).sync)
	if err != nil {
		return 0, err
	}
	if err := reads.run(sessions, warmup).firstErr; err != nil {
		return 0, err
	}
	before, errBefore := n.usage()
	o := reads.run(sessions, t.options.Duration)
	after, errAfter := n.usage()
	if err := errors.Join(o.firstErr, errBefore, errAfter); err != nil {
		return 0, err
	}
	cpuMicros := (after.cpuSeconds - before.cpuSeconds) * 1e6 / float64(o.delivered)
	m := t.record(name, perSecond, float64(o.delivered)/o.took.Seconds())
	m.CPUMicros = append(m.CPUMicros, cpuMicros)
	return cpuMicros, nil
}

// readLoad is pipelined reads of one znode, whose replies must hold its value.
type readLoad struct {
	path, value []byte
}

// newReadLoad creates the znode.
func newReadLoad(ctx context.Context, d rawDialer) (readLoad, error) {
	ctx, disconnect := context.WithTimeout(ctx, recoveryLimit)
	defer disconnect()
	session, err := d.open(ctx)
	if err != nil {
		return readLoad{}, err
	}
	create := createRequest("/read", wire.Persistent)
	create.Data = randomValue(loadgen.DefaultData().ValueSize)
	return readLoad{path: create.Path, value: create.Data}, session.do(create)
}

// run has each session read a window at a time until the duration is over, and at least once.
func (l readLoad) run(sessions []*rawSession, duration time.Duration) outcome {
	window := loadgen.DefaultLoad().Window
	end := time.Now().Add(duration)
	return burst{clients: len(sessions), client: func(i int) (reads int, err error) {
		for reads == 0 || time.Now().Before(end) {
			if err := l.readWindow(sessions[i], window); err != nil {
				return reads, err
			}
			reads += window
		}
		return reads, nil
	}}.run()
}

func (l readLoad) readWindow(session *rawSession, window int) error {
	for range window {
		session.queue(wire.Request{Op: wire.OpGetData, Path: l.path})
	}
	if err := session.flush(); err != nil {
		return err
	}
	for range window {
		reply, err := session.await(wire.OpGetData)
		if err != nil {
			return err
		}
		if !bytes.Equal(reply.Data, l.value) {
			return fmt.Errorf("a read of %s returned a wrong value", l.path)
		}
	}
	return nil
}

// secureDialer opens sessions on the TLS port of a server that has this certificate.
func (n *node) secureDialer(certificate []byte) rawDialer {
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(certificate)
	return rawDialer{address: n.secureAddress, tls: &tls.Config{
		RootCAs:          trusted,
		ServerName:       "127.0.0.1",
		CurvePreferences: []tls.CurveID{tls.X25519}, // cheap for the clients, and both servers have it
	}}
}

// selfSignedCertificate returns an RSA-2048 key and its certificate for loopback, as PEM.
func selfSignedCertificate() ([]byte, error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "paddock bench"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().Add(24 * time.Hour),
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	encodedKey, err := x509.MarshalPKCS8PrivateKey(key)
	return slices.Concat(
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encodedKey}),
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})), err
}
