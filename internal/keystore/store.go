package keystore

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/sha1"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"
)

const (
	maxFileBytes = 4 << 20
	jksMagic     = "\xfe\xed\xfe\xed"
)

// Store names one key store or trust store.
type Store struct {
	Location     string
	Password     string
	PasswordPath string // a file holding the password; it wins over Password
	Type         string // PEM, PKCS12 or JKS; empty takes it from the extension
}

// content is a store as it was on disk at one moment.
type content struct {
	data, password string
	isPEM          bool
}

func (s Store) read() (content, error) {
	if s.Location == "" {
		return content{}, nil
	}
	c := content{password: s.Password}
	switch kind := cmp.Or(s.Type, strings.TrimPrefix(filepath.Ext(s.Location), ".")); strings.ToUpper(kind) {
	case "PEM", "CRT":
		c.isPEM = true
	case "JKS", "PKCS12", "P12", "PFX":
	default:
		return c, fmt.Errorf("the type %q is not supported: set the store's type to PEM, PKCS12 or JKS", kind)
	}
	var err error
	if s.PasswordPath != "" {
		c.password, err = readFile(s.PasswordPath)
		if err != nil {
			return c, fmt.Errorf("passwordPath: %w", err)
		}
		c.password = strings.TrimRight(c.password, "\r\n")
	}
	c.data, err = readFile(s.Location)
	return c, err
}

func readFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(data) > maxFileBytes {
		return "", fmt.Errorf("%s is larger than %d bytes", path, maxFileBytes)
	}
	return string(data), err
}

// entries is what a store holds, whatever its format.
type entries struct {
	key          crypto.PrivateKey // the first, or nil
	certificates []*x509.Certificate
}

func (c content) decode() (entries, error) {
	switch {
	case c.isPEM:
		return c.decodePEM()
	case strings.HasPrefix(c.data, jksMagic):
		// Java reads either format under either type, and keytool writes
		// PKCS12 into files named .jks, so only the magic number can tell.
		return c.decodeJKS()
	default:
		return c.decodePKCS12()
	}
}

func (c content) decodePEM() (e entries, err error) {
	rest := bytes.TrimPrefix([]byte(c.data), []byte("\ufeff"))
	for blocks := 0; ; blocks++ {
		var block *pem.Block
		block, rest = pem.Decode(rest)
		if block == nil {
			// pem.Decode skips a damaged block, which would hide a half-written chain.
			if blocks != strings.Count(c.data, "-----BEGIN ") {
				return e, errors.New("a PEM block is damaged or cut short")
			}
			return e, nil
		}
		switch {
		case block.Type == "CERTIFICATE":
			err = e.addCertificate(block.Bytes)
		case e.key != nil:
		case block.Type == "PRIVATE KEY":
			e.key, err = x509.ParsePKCS8PrivateKey(block.Bytes)
		case block.Type == "ENCRYPTED PRIVATE KEY":
			if c.password == "" {
				return e, errors.New("the private key is encrypted, and no password is set")
			}
			e.key, err = pkcs8.ParsePKCS8PrivateKey(block.Bytes, []byte(c.password))
		case block.Headers["DEK-Info"] != "":
			err = errors.New("legacy PEM encryption is not supported: convert the key with `openssl pkcs8 -topk8`")
		case block.Type == "RSA PRIVATE KEY":
			e.key, err = x509.ParsePKCS1PrivateKey(block.Bytes)
		case block.Type == "EC PRIVATE KEY":
			e.key, err = x509.ParseECPrivateKey(block.Bytes)
		}
		if err != nil {
			return e, fmt.Errorf("%s: %w", strings.ToLower(block.Type), err)
		}
	}
}

func (c content) decodePKCS12() (e entries, err error) {
	e.certificates, err = pkcs12.DecodeTrustStore([]byte(c.data), c.password)
	if err == nil {
		return e, nil
	}
	key, first, others, err := pkcs12.DecodeChain([]byte(c.data), c.password)
	if err != nil {
		return e, err
	}
	return entries{key, append([]*x509.Certificate{first}, others...)}, nil
}

func (c content) decodeJKS() (e entries, err error) {
	if !c.jksDigestMatches() {
		return e, errors.New("wrong password or damaged JKS file")
	}
	store := jks.New(jks.WithOrderedAliases())
	if err := store.Load(strings.NewReader(c.data), []byte(c.password)); err != nil {
		return e, fmt.Errorf("JKS: %w", err)
	}
	for _, alias := range store.Aliases() {
		var chain []jks.Certificate
		if store.IsPrivateKeyEntry(alias) {
			entry, err := store.GetPrivateKeyEntry(alias, []byte(c.password))
			if err == nil && e.key == nil {
				e.key, err = x509.ParsePKCS8PrivateKey(entry.PrivateKey)
			}
			if err != nil {
				return e, fmt.Errorf("key %q, whose password must be the store's: %w", alias, err)
			}
			chain = entry.CertificateChain
		} else {
			entry, err := store.GetTrustedCertificateEntry(alias)
			if err != nil {
				return e, fmt.Errorf("entry %q: %w", alias, err)
			}
			chain = []jks.Certificate{entry.Certificate}
		}
		for _, certificate := range chain {
			if err := e.addCertificate(certificate.Content); err != nil {
				return e, fmt.Errorf("entry %q: %w", alias, err)
			}
		}
	}
	return e, nil
}

// jksDigestMatches checks the digest that ends a JKS file. The library does so only
// after it has allocated whatever a damaged length field asks for.
func (c content) jksDigestMatches() bool {
	var password []byte
	for _, b := range []byte(c.password) {
		password = append(password, 0, b)
	}
	end := max(len(c.data)-sha1.Size, 0)
	sum := sha1.Sum(slices.Concat(password, []byte("Mighty Aphrodite"), []byte(c.data[:end])))
	return string(sum[:]) == c.data[end:]
}

func (e *entries) addCertificate(der []byte) error {
	certificate, err := x509.ParseCertificate(der)
	if err == nil {
		e.certificates = append(e.certificates, certificate)
	}
	return err
}

// identity returns the store's key with its certificate and that one's issuers.
func (c content) identity() (tls.Certificate, error) {
	e, err := c.decode()
	if err != nil {
		return tls.Certificate{}, err
	}
	signer, isSigner := e.key.(crypto.Signer)
	if !isSigner {
		const hint = "a PEM key store has the key and its certificates in one file"
		return tls.Certificate{}, errors.New("it holds no private key; " + hint)
	}
	public, canCompare := signer.Public().(interface{ Equal(crypto.PublicKey) bool })
	matchesKey := func(c *x509.Certificate) bool { return canCompare && public.Equal(c.PublicKey) }
	next := slices.IndexFunc(e.certificates, matchesKey)
	if next < 0 {
		return tls.Certificate{}, errors.New("it holds no certificate for its private key")
	}
	identity := tls.Certificate{PrivateKey: e.key, Leaf: e.certificates[next]}
	for next >= 0 {
		link := e.certificates[next]
		identity.Certificate = append(identity.Certificate, link.Raw)
		e.certificates = slices.DeleteFunc(e.certificates, link.Equal)
		isIssuer := func(c *x509.Certificate) bool { return bytes.Equal(c.RawSubject, link.RawIssuer) }
		next = slices.IndexFunc(e.certificates, isIssuer)
	}
	return identity, nil
}

// roots returns every certificate in the store.
func (c content) roots() (*x509.CertPool, error) {
	e, err := c.decode()
	if err != nil {
		return nil, err
	}
	if len(e.certificates) == 0 {
		return nil, errors.New("it holds no certificate")
	}
	pool := x509.NewCertPool()
	for _, certificate := range e.certificates {
		pool.AddCert(certificate)
	}
	return pool, nil
}
