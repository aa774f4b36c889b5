package keystore

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/paddock/paddock/internal/testkit/keystoretest"
)

const password = "changeit"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, name string, data []byte) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func pemOptions(ca *keystoretest.CA, identity keystoretest.Identity) Options {
	return Options{KeyStore: Store{Location: identity.KeyStore}, TrustStore: Store{Location: ca.TrustStore}}
}

func open(options Options) *Source { return must(Open(options, slog.New(slog.DiscardHandler))) }

func dialling(s *Source) *tls.Config {
	return s.ClientConfig(context.Background(), "127.0.0.1", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
}

func accepting(s *Source) *tls.Config { return s.ServerConfig() }

// handshake returns the client's view, and an error from either side.
func handshake(server, client *tls.Config) (tls.ConnectionState, error) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	dialled := tls.Client(must(net.Dial("tcp", listener.Addr().String())), client)
	defer dialled.Close()
	accepted := tls.Server(must(listener.Accept()), server)
	defer accepted.Close()
	result := make(chan error)
	go func() { result <- accepted.Handshake() }()
	err := errors.Join(dialled.Handshake(), <-result)
	return dialled.ConnectionState(), err
}

func encodings(ca *keystoretest.CA, identity keystoretest.Identity) (keys, trust map[string][]byte) {
	key, leaf := identity.Certificate.PrivateKey, identity.Certificate.Leaf
	keyStore, trustStore := jks.New(), jks.New()
	var keyJKS, trustJKS bytes.Buffer
	must(0, errors.Join(
		keyStore.SetPrivateKeyEntry("key", jks.PrivateKeyEntry{
			PrivateKey: must(x509.MarshalPKCS8PrivateKey(key)), CertificateChain: []jks.Certificate{{Type: "X509", Content: leaf.Raw}},
		}, []byte(password)),
		trustStore.SetTrustedCertificateEntry("ca", jks.TrustedCertificateEntry{Certificate: jks.Certificate{Type: "X509", Content: ca.Certificate.Raw}}),
		keyStore.Store(&keyJKS, []byte(password)), trustStore.Store(&trustJKS, []byte(password))))
	authorities := []*x509.Certificate{ca.Certificate}
	keyP12, trustP12 := must(pkcs12.Modern.Encode(key, leaf, authorities, password)), must(pkcs12.Modern.EncodeTrustStore(authorities, password))
	trustPEM := must(os.ReadFile(ca.TrustStore))
	keyPEM := bytes.Join([][]byte{
		[]byte("\ufeff"), trustPEM, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: leaf.Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: must(pkcs8.MarshalPrivateKey(key, []byte(password), nil))}),
	}, nil)
	keyPEM = bytes.ReplaceAll(keyPEM, []byte("\n"), []byte("\r\n"))
	return map[string][]byte{"s.jks": keyJKS.Bytes(), "s.p12": keyP12, "pkcs12.jks": keyP12, "s.pem": keyPEM},
		map[string][]byte{"s.jks": trustJKS.Bytes(), "s.p12": trustP12, "pkcs12.jks": trustP12, "s.pem": trustPEM}
}

func TestFormats(t *testing.T) {
	ca := keystoretest.NewCA(t)
	keys, trust := encodings(ca, ca.Issue(t, "node"))
	for name := range keys {
		options := Options{
			KeyStore:   Store{Location: write(t, name, keys[name]), PasswordPath: write(t, "password", []byte(password+"\r\n"))},
			TrustStore: Store{Location: write(t, name, trust[name]), Password: password},
		}
		source := open(options)
		if _, err := handshake(accepting(source), dialling(source)); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		options.KeyStore.PasswordPath, options.KeyStore.Password = "", "wrong password"
		if _, err := Open(options, slog.Default()); err == nil || !strings.Contains(err.Error(), "password") {
			t.Errorf("%s with a wrong password: %v", name, err)
		}
	}
}

func TestDamagedJKS(t *testing.T) {
	ca := keystoretest.NewCA(t)
	keys, _ := encodings(ca, ca.Issue(t, "node"))
	for i := len(jksMagic); i < len(keys["s.jks"]); i++ {
		damaged := bytes.Clone(keys["s.jks"])
		damaged[i] ^= 0xff
		for _, data := range [][]byte{damaged, damaged[:i]} {
			if _, err := (content{data: string(data), password: password}).identity(); err == nil {
				t.Fatalf("damage at offset %d was accepted", i)
			}
		}
	}
}

func TestWhoGetsIn(t *testing.T) {
	ca, other := keystoretest.NewCA(t), keystoretest.NewCA(t)
	good := ca.Issue(t, "good")
	elsewhere, foreign := ca.Issue(t, "elsewhere", "192.0.2.1"), other.Issue(t, "foreign")
	plain := func(*Options) {}
	skip := func(o *Options) { o.SkipHostnameVerification, o.VerifyClientHostname = true, true }
	strict := func(o *Options) { o.VerifyClientHostname = true }
	for name, c := range map[string]struct {
		server, client keystoretest.Identity
		adjust         func(*Options)
		want           bool
	}{
		"foreign client":                  {good, foreign, plain, false},
		"foreign client, want":            {good, foreign, func(o *Options) { o.ClientAuth = "want" }, false},
		"foreign client, none":            {good, foreign, func(o *Options) { o.ClientAuth = "none" }, true},
		"foreign server":                  {foreign, good, plain, false},
		"foreign server, names skipped":   {foreign, good, skip, false},
		"misnamed server":                 {elsewhere, good, plain, false},
		"both misnamed, names skipped":    {elsewhere, elsewhere, skip, true},
		"misnamed client":                 {good, elsewhere, plain, true},
		"misnamed client, names verified": {good, elsewhere, strict, false},
		"names verified":                  {good, good, strict, true},
	} {
		server, client := pemOptions(ca, c.server), pemOptions(ca, c.client)
		c.adjust(&server)
		c.adjust(&client)
		if _, err := handshake(accepting(open(server)), dialling(open(client))); (err == nil) != c.want {
			t.Errorf("%s: %v", name, err)
		}
	}
	for clientAuth, want := range map[string]bool{"": false, "want": true} {
		options := pemOptions(ca, good)
		options.ClientAuth = clientAuth
		if _, err := handshake(accepting(open(options)), ca.ClientConfig()); (err == nil) != want {
			t.Errorf("no certificate under clientAuth %q: %v", clientAuth, err)
		}
	}
}

func TestProtocolsAndSuites(t *testing.T) {
	ca := keystoretest.NewCA(t)
	identity := ca.Issue(t, "node")
	options := pemOptions(ca, identity)
	options.CipherSuites = []string{"TLS_RSA_WITH_RC4_128_SHA", "TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384"}
	state, err := handshake(accepting(open(options)), ca.ClientConfig(identity))
	if err != nil || state.CipherSuite != tls.TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384 {
		t.Errorf("got %s, %v", tls.CipherSuiteName(state.CipherSuite), err)
	}
	options.Protocols = []string{"TLSv1.3"}
	if options.Validate() == nil {
		t.Error("TLS 1.3 with none of its suites was accepted")
	}
	options.CipherSuites = nil
	old := ca.ClientConfig(identity)
	old.MaxVersion = tls.VersionTLS12
	if _, err := handshake(accepting(open(options)), old); err == nil {
		t.Error("TLS 1.2 got in")
	}
}

func TestRenewal(t *testing.T) {
	ca, nextCA := keystoretest.NewCA(t), keystoretest.NewCA(t)
	first, second := ca.Issue(t, "first"), nextCA.Issue(t, "second")
	var log bytes.Buffer
	source := must(Open(pemOptions(ca, first), slog.New(slog.NewTextHandler(&log, nil))))
	server := accepting(source)

	renewed := must(os.ReadFile(second.KeyStore))
	must(0, os.WriteFile(first.KeyStore, renewed[:len(renewed)-99], 0o600))
	for range 2 {
		source.checked = time.Time{}
		if _, err := handshake(server, ca.ClientConfig(first)); err != nil || strings.Count(log.String(), "cut short") != 1 {
			t.Fatalf("after a bad renewal: %v; log: %s", err, &log)
		}
	}

	must(0, errors.Join(os.Rename(second.KeyStore, first.KeyStore), os.Rename(nextCA.TrustStore, ca.TrustStore)))
	source.checked = time.Time{}
	if state, err := handshake(server, dialling(source)); err != nil || state.PeerCertificates[0].Subject.CommonName != "second" {
		t.Fatalf("after a renewal: %v", err)
	}
	if _, err := handshake(server, nextCA.ClientConfig(first)); err == nil {
		t.Error("the earlier authority is still trusted")
	}
}

func TestStoreSizeIsBounded(t *testing.T) {
	ca := keystoretest.NewCA(t)
	options := pemOptions(ca, ca.Issue(t, "node"))
	for _, store := range []*Store{&options.KeyStore, &options.TrustStore} {
		padded := bytes.Repeat([]byte("x"), 4<<20+1)
		copy(padded, must(os.ReadFile(store.Location)))
		for _, size := range []int{4<<20 + 1, 4 << 20} {
			store.Location = write(t, "store.pem", padded[:size])
			_, err := Open(options, slog.New(slog.DiscardHandler))
			if refused := size > 4<<20; (err != nil) != refused || refused && !strings.Contains(err.Error(), "larger than") {
				t.Errorf("%d bytes: %v", size, err)
			}
		}
	}
}

func FuzzPEM(f *testing.F) {
	ca := keystoretest.NewCA(f)
	f.Add(string(must(os.ReadFile(ca.Issue(f, "node").KeyStore))))
	f.Fuzz(func(t *testing.T, data string) {
		if identity, err := (content{data: data, isPEM: true}).identity(); err == nil && !bytes.Equal(identity.Certificate[0], identity.Leaf.Raw) {
			t.Fatal("the chain does not start with the key's certificate")
		}
	})
}
