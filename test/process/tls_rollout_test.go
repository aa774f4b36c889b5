package process

import (
	"crypto/tls"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/keystoretest"
	"github.com/paddock/paddock/internal/testkit/processtest"
	"github.com/paddock/paddock/internal/testkit/servertest"
)

func TestRollingRestartsTurnOnTLS(t *testing.T) {
	ca := keystoretest.NewCA(t)
	var stores []string
	for _, prefix := range []string{"ssl.", "ssl.quorum."} {
		stores = append(stores,
			prefix+"keyStore.location="+ca.Issue(t, "server").KeyStore, prefix+"trustStore.location="+ca.TrustStore)
	}
	e := processtest.StartEnsemble(t, 3)
	var ledgers []*ledger
	startWriter := func(root string, options ...client.Option) *client.Client {
		c := servertest.Connect(t, e.Addr(), append(options, client.WithSessionTimeout(40*time.Second))...)
		ledgers = append(ledgers, startLedger(t, c, root, 4))
		return c
	}
	roll := func(lines ...string) {
		for _, s := range e.Servers {
			s.Configure(lines...)
			s.Terminate()
			s.Start()
			s.WaitServing()
			for _, l := range ledgers {
				l.advance(t, 20)
			}
		}
	}

	startWriter("/plain")
	roll(append(stores, "portUnification=true", "client.portUnification=true")...)
	certified := ca.ClientConfig(ca.Issue(t, "app"))
	secure := startWriter("/secure", client.WithTLS(certified))
	roll("sslQuorum=true")
	var logged []int
	for _, s := range e.Servers {
		logged = append(logged, len(s.Log()))
	}
	roll("portUnification=false")

	for _, l := range ledgers {
		l.stop()
		must(t, l.failed)
		l.audit(t, servertest.Connect(t, e.Addr()))
	}
	who, err := secure.WhoAmI(servertest.Context(t))
	if err != nil || !strings.Contains(fmt.Sprint(who), "CN=app") {
		t.Errorf("the TLS client is %v, %v", who, err)
	}
	for i, s := range e.Servers {
		if log := s.Log()[logged[i]:]; strings.Contains(log, "tls=false") || !strings.Contains(log, "tls=true") {
			t.Errorf("server %d has had a plain link in the last step", s.ID)
		}
	}

	first := e.Servers[0]
	plain, err := net.Dial("tcp", first.PeerAddr)
	must(t, err)
	defer plain.Close()
	_, err = plain.Write([]byte("PDCKPEER"))
	must(t, err)
	servertest.Eventually(t, "a plain peer is refused", func() bool { return strings.Contains(first.Log(), "called in plain text") })
	anonymous, err := tls.Dial("tcp", first.Addr, ca.ClientConfig())
	must(t, err)
	defer anonymous.Close()
	if _, err := anonymous.Read(make([]byte, 1)); err == nil || !strings.Contains(err.Error(), "certificate required") {
		t.Errorf("a TLS client with no certificate got %v", err)
	}
}
