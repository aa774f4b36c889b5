// Package keystoretest makes certificate authorities and certificates for tests.
package keystoretest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Identity is a key with its certificate.
type Identity struct {
	Certificate tls.Certificate
	KeyStore    string // a PEM file with the key and the certificate
}

// CA is a certificate authority that lasts as long as its test.
type CA struct {
	Certificate *x509.Certificate
	TrustStore  string // a PEM file with the certificate
	key         *ecdsa.PrivateKey
}

// NewCA makes an authority, and writes its trust store to a temporary folder.
func NewCA(t testing.TB) *CA {
	t.Helper()
	ca := &CA{key: newKey(t)}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "test authority " + rand.Text()},
		IsCA:                  true,
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageCertSign,
	}
	ca.Certificate = ca.sign(t, template, template, ca.key)
	ca.TrustStore = writePEM(t, &pem.Block{Type: "CERTIFICATE", Bytes: ca.Certificate.Raw})
	return ca
}

// Issue makes an identity with the subject CN=commonName, good as a server and
// as a client on the hosts given: by default localhost, 127.0.0.1 and ::1.
func (ca *CA) Issue(t testing.TB, commonName string, hosts ...string) Identity {
	t.Helper()
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: commonName},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	if len(hosts) == 0 {
		hosts = []string{"localhost", "127.0.0.1", "::1"}
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return ca.IssueFrom(t, template)
}

// IssueFrom makes an identity with the certificate described. Unless that has dates, it is valid for a day.
func (ca *CA) IssueFrom(t testing.TB, template *x509.Certificate) Identity {
	t.Helper()
	key := newKey(t)
	leaf := ca.sign(t, template, ca.Certificate, key)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	check(t, err)
	keyBlock := &pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}
	certificateBlock := &pem.Block{Type: "CERTIFICATE", Bytes: leaf.Raw}
	return Identity{
		Certificate: tls.Certificate{Certificate: [][]byte{leaf.Raw}, PrivateKey: key, Leaf: leaf},
		KeyStore:    writePEM(t, keyBlock, certificateBlock),
	}
}

// ClientConfig trusts the authority, expects a server on 127.0.0.1 and presents
// the identities, if any.
func (ca *CA) ClientConfig(identities ...Identity) *tls.Config {
	config := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "127.0.0.1"}
	config.RootCAs.AddCert(ca.Certificate)
	for _, identity := range identities {
		config.Certificates = append(config.Certificates, identity.Certificate)
	}
	return config
}

func (ca *CA) sign(t testing.TB, template, issuer *x509.Certificate, key *ecdsa.PrivateKey) *x509.Certificate {
	if template.NotAfter.IsZero() {
		template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer, key.Public(), ca.key)
	check(t, err)
	certificate, err := x509.ParseCertificate(der)
	check(t, err)
	return certificate
}

func newKey(t testing.TB) *ecdsa.PrivateKey {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	return key
}

func writePEM(t testing.TB, blocks ...*pem.Block) string {
	var text []byte
	for _, block := range blocks {
		text = append(text, pem.EncodeToMemory(block)...)
	}
	path := filepath.Join(t.TempDir(), "store.pem")
	check(t, os.WriteFile(path, text, 0o600))
	return path
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
