package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/paddock/paddock/cmd/paddock/internal/shell"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/server"
)

// writeSelfSigned writes a certificate for 127.0.0.1 together with its key.
func writeSelfSigned(t *testing.T) string {
	public, private, keyErr := ed25519.GenerateKey(nil)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "a"}, NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{{127, 0, 0, 1}}}
	certificate, signErr := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, marshalErr := x509.MarshalPKCS8PrivateKey(private)
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	file := filepath.Join(t.TempDir(), "identity.pem")
	if err := errors.Join(keyErr, signErr, marshalErr, os.WriteFile(file, text, 0o600)); err != nil {
		t.Fatal(err)
	}
	return file
}

func TestCommandsOverTLS(t *testing.T) {
	store := server.TLSStore{Location: writeSelfSigned(t)}
	s := servertest.Start(t, server.Config{SecureClientAddress: "127.0.0.1:0", ClientTLS: &server.TLSConfig{KeyStore: store, TrustStore: store}})
	o := terminalUser{t, s.Config().SecureClientAddress}
	trust, identity := "--tls-ca="+store.Location, "--tls-cert="+store.Location
	o.run("create /a --acl auth::r", trust, identity).exits(0, "")
	o.prints("acl get /a "+trust+" "+identity, "x509:CN=a:r\n")
	o.run("status", trust, identity).exits(0, "")
	o.run("ls /", identity).exits(shell.ExitUnreachable, "certificate")
	o.run("ls /", trust, identity, "--tls-server-name=other").exits(shell.ExitUnreachable, "other")
	o.run("ls /").exits(shell.ExitUnreachable, "TLS")
}
