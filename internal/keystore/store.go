package keystore

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const maxFileBytes = 4 << 20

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
	case "BCFKS":
		return c, errors.New("BCFKS is not supported: with Bouncy Castle as its provider, " + convertStoreHint)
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

// isJKS goes by the magic number. Java reads either format under either
// type, and keytool writes PKCS12 into files named .jks.
func (c content) isJKS() bool { return strings.HasPrefix(c.data, jksMagic) }

// keyring is what a key store holds, whatever its format.
type keyring struct {
	keys         []crypto.PrivateKey
	certificates []*x509.Certificate
}

func (c content) keyring() (keyring, error) {
	switch {
	case c.isPEM:
		return pemKeys(c.data, c.password)
	case c.isJKS():
		return jksKeys(c.data, c.password)
	}
	return pkcs12Keys(c.data, c.password)
}

// identity returns a key of the store with its certificate and that one's issuers.
// Of several it prefers, as Java does, one whose certificate is valid now.
func (c content) identity() (tls.Certificate, error) {
	k, err := c.keyring()
	if err != nil {
		return tls.Certificate{}, err
	}
	if len(k.keys) == 0 {
		const hint = "a PEM key store has the key and its certificates in one file"
		return tls.Certificate{}, errors.New("it holds no private key; " + hint)
	}
	var pairs []tls.Certificate
	for _, key := range k.keys {
		for _, certificate := range k.certificates {
			if certifies(certificate, key) {
				pairs = append(pairs, tls.Certificate{PrivateKey: key, Leaf: certificate})
			}
		}
	}
	if len(pairs) == 0 {
		return tls.Certificate{}, errors.New("it holds no certificate for its private key")
	}
	valid := slices.IndexFunc(pairs, func(pair tls.Certificate) bool { return isValidNow(pair.Leaf) })
	identity := pairs[max(valid, 0)]
	identity.Certificate = k.chainOf(identity.Leaf)
	return identity, nil
}

func certifies(certificate *x509.Certificate, key crypto.PrivateKey) bool {
	signer, isSigner := key.(crypto.Signer)
	if !isSigner {
		return false
	}
	public, canCompare := signer.Public().(interface{ Equal(crypto.PublicKey) bool })
	return canCompare && public.Equal(certificate.PublicKey)
}

func isValidNow(certificate *x509.Certificate) bool {
	now := time.Now()
	return !now.Before(certificate.NotBefore) && !now.After(certificate.NotAfter)
}

func (k keyring) chainOf(link *x509.Certificate) (chain [][]byte) {
	rest := slices.Clone(k.certificates)
	for {
		chain = append(chain, link.Raw)
		rest = slices.DeleteFunc(rest, link.Equal)
		issuer := slices.IndexFunc(rest, func(c *x509.Certificate) bool { return bytes.Equal(c.RawSubject, link.RawIssuer) })
		if issuer < 0 {
			return chain
		}
		link = rest[issuer]
	}
}

// trusted returns every certificate of a PEM file, and the trusted-certificate entries of
// any other. A key's chain does not count: its authority may issue to strangers too.
func (c content) trusted() ([]*x509.Certificate, error) {
	switch {
	case c.isPEM:
		return pemCertificates(c.data)
	case c.isJKS():
		return jksTrusted(c.data, c.password)
	}
	return pkcs12Trusted(c.data, c.password)
}

func (c content) roots() (*x509.CertPool, error) {
	certificates, err := c.trusted()
	switch {
	case err != nil:
		return nil, err
	case len(certificates) == 0 && c.isPEM:
		return nil, errors.New("it holds no certificate")
	case len(certificates) == 0:
		const remedy = "add the authority with `keytool -importcert`, or name a PEM file of it"
		return nil, errors.New("it holds no trusted-certificate entry, and a key's chain does not count: " + remedy)
	}
	pool := x509.NewCertPool()
	for _, certificate := range certificates {
		pool.AddCert(certificate)
	}
	return pool, nil
}
