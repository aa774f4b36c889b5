package keystore

import (
	"bytes"
	"context"
	"crypto/x509"
	"crypto/x509/pkix"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/testkit/keystoretest"
)

// zone is a DNS in which 127.0.0.1 has one reverse record, and each name one address.
type zone struct {
	reverse string
	forward map[string]string
}

func (z zone) LookupAddr(context.Context, string) ([]string, error) {
	return strings.Fields(z.reverse), nil
}

func (z zone) LookupNetIP(_ context.Context, _, host string) ([]netip.Addr, error) {
	if isAddress(host) {
		return []netip.Addr{netip.MustParseAddr(host)}, nil
	}
	address, err := netip.ParseAddr(z.forward[strings.TrimSuffix(host, ".")])
	if err != nil {
		return nil, err
	}
	return []netip.Addr{address}, nil
}

func TestWhichNamesPass(t *testing.T) {
	ca := keystoretest.NewCA(t)
	named := func(commonName string, names ...string) keystoretest.Identity {
		return ca.IssueFrom(t, &x509.Certificate{Subject: pkix.Name{CommonName: commonName}, DNSNames: names})
	}
	here := map[string]string{"zk-1.test": "127.0.0.1"}
	agreeing := zone{"zk-1.test.", here}
	for name, c := range map[string]struct {
		identity           keystoretest.Identity
		dns                zone
		dialled            string
		asServer, asClient bool
	}{
		"records that agree":        {named("x", "zk-1.test"), agreeing, "127.0.0.1", true, true},
		"a reverse record alone":    {named("x", "zk-1.test"), zone{reverse: "zk-1.test."}, "127.0.0.1", false, false},
		"a forward one elsewhere":   {named("x", "zk-1.test"), zone{"zk-1.test.", map[string]string{"zk-1.test": "192.0.2.1"}}, "zk-1.test", true, false},
		"a forward record alone":    {named("x", "zk-1.test"), zone{forward: here}, "zk-1.test", true, true},
		"common name":               {named("ZK-1.test"), agreeing, "zk-1.test", true, true},
		"common name beside others": {named("zk-1.test", "other.test"), agreeing, "zk-1.test", false, false},
		"part of a label":           {named("x", "zk-*.test"), agreeing, "zk-1.test", true, true},
		"two labels":                {named("*"), agreeing, "zk-1.test", false, false},
		"the address reached":       {ca.Issue(t, "x", "127.0.0.1"), zone{}, "zk-1.test", true, true},
		"shared by all":             {named("zookeeper"), agreeing, "zk-1.test", false, false},
	} {
		options := pemOptions(ca, c.identity)
		options.VerifyClientHostname = true
		strict := open(options)
		strict.resolver = c.dns
		options.SkipHostnameVerification = true
		lax := open(options)
		dial := strict.ClientConfig(t.Context(), c.dialled, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if _, err := handshake(accepting(lax), dial); (err == nil) != c.asServer {
			t.Errorf("%s, as a server: %v", name, err)
		}
		if _, err := handshake(accepting(strict), dialling(lax)); (err == nil) != c.asClient {
			t.Errorf("%s, as a client: %v", name, err)
		}
		strict.options.SkipDNSLookups = true
		if _, err := handshake(accepting(strict), dialling(lax)); (err == nil) != (name == "the address reached") {
			t.Errorf("%s, as a client without lookups: %v", name, err)
		}
	}
}

func expired(t *testing.T, ca *keystoretest.CA) keystoretest.Identity {
	return ca.IssueFrom(t, &x509.Certificate{NotBefore: time.Now().Add(-2 * time.Hour), NotAfter: time.Now().Add(-time.Hour)})
}

func TestSelfCheckNamesTheRemedy(t *testing.T) {
	ca := keystoretest.NewCA(t)
	serverOnly := ca.IssueFrom(t, &x509.Certificate{ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}})
	for want, identity := range map[string]keystoretest.Identity{
		"":                           ca.Issue(t, "good"),
		"hostnameVerification=false": ca.Issue(t, "shared", "zookeeper"),
		"renew it":                   expired(t, ca),
		"clientAuth":                 serverOnly,
		"put its authority":          keystoretest.NewCA(t).Issue(t, "foreign"),
	} {
		source := open(pemOptions(ca, identity))
		source.resolver = zone{}
		err := source.CheckAsPeer("127.0.0.1")
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestCertificateOutsideItsDatesReplacesNoValidOne(t *testing.T) {
	ca := keystoretest.NewCA(t)
	first := ca.Issue(t, "first")
	early := ca.IssueFrom(t, &x509.Certificate{NotBefore: time.Now().Add(time.Hour), NotAfter: time.Now().Add(48 * time.Hour)})
	var log bytes.Buffer
	source := must(Open(pemOptions(ca, first), slog.New(slog.NewTextHandler(&log, nil))))
	renew := func(identity keystoretest.Identity) (time.Time, bool) {
		must(0, os.Rename(identity.KeyStore, first.KeyStore))
		source.checked = time.Time{}
		return source.Status()
	}
	for i, bad := range []keystoretest.Identity{expired(t, ca), early} {
		expires, failed := renew(bad)
		if !failed || !expires.Equal(first.Certificate.Leaf.NotAfter) || strings.Count(log.String(), "level=ERROR") != i+1 {
			t.Errorf("expires %v, failed %v, log: %s", expires, failed, &log)
		}
		if _, err := handshake(accepting(source), dialling(source)); err != nil {
			t.Error(err)
		}
	}
	if _, failed := renew(ca.Issue(t, "second")); failed {
		t.Error("the alarm outlasts a good renewal")
	}
}
