package keystore

import (
	"crypto/sha1"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
	"golang.org/x/text/encoding/charmap"
)

const jksMagic = "\xfe\xed\xfe\xed"

// jksFile is a JKS store whose digest has been checked.
type jksFile struct {
	store    jks.KeyStore
	password []byte
}

func openJKS(data, password string) (jksFile, error) {
	// Java hashes the password's UTF-16, which the library makes by widening each byte.
	narrow, err := charmap.ISO8859_1.NewEncoder().Bytes([]byte(password))
	if err != nil {
		const remedy = "change it with `keytool -storepasswd` and `keytool -keypasswd`"
		return jksFile{}, errors.New("a JKS password may have only characters of ISO-8859-1: " + remedy)
	}
	if !jksDigestMatches(data, narrow) {
		return jksFile{}, errors.New("wrong password or damaged JKS file")
	}
	store := jks.New(jks.WithOrderedAliases(), jks.WithCaseExactAliases())
	if err := store.Load(strings.NewReader(data), narrow); err != nil {
		return jksFile{}, fmt.Errorf("JKS: %w", err)
	}
	return jksFile{store, narrow}, nil
}

// jksDigestMatches checks the digest that ends a JKS file. The library does so only
// after it has allocated whatever a damaged length field asks for.
func jksDigestMatches(data string, password []byte) bool {
	var wide []byte
	for _, b := range password {
		wide = append(wide, 0, b)
	}
	end := max(len(data)-sha1.Size, 0)
	sum := sha1.Sum(slices.Concat(wide, []byte("Mighty Aphrodite"), []byte(data[:end])))
	return string(sum[:]) == data[end:]
}

// jksKeys returns every key with its chain, and the trusted certificates, which may complete a chain.
func jksKeys(data, password string) (k keyring, err error) {
	f, err := openJKS(data, password)
	if err != nil {
		return k, err
	}
	for _, alias := range f.store.Aliases() {
		if !f.store.IsPrivateKeyEntry(alias) {
			continue
		}
		entry, err := f.store.GetPrivateKeyEntry(alias, f.password)
		if err != nil {
			return k, fmt.Errorf("key %q, whose password must be the store's: %w", alias, err)
		}
		key, err := x509.ParsePKCS8PrivateKey(entry.PrivateKey)
		if err != nil {
			return k, fmt.Errorf("key %q, which must be RSA, ECDSA or Ed25519: %w", alias, err)
		}
		k.keys = append(k.keys, key)
		for _, link := range entry.CertificateChain {
			certificate, err := x509.ParseCertificate(link.Content)
			if err != nil {
				return k, fmt.Errorf("the chain of key %q: %w", alias, err)
			}
			k.certificates = append(k.certificates, certificate)
		}
	}
	trusted, err := f.trusted()
	k.certificates = append(k.certificates, trusted...)
	return k, err
}

func jksTrusted(data, password string) ([]*x509.Certificate, error) {
	f, err := openJKS(data, password)
	if err != nil {
		return nil, err
	}
	return f.trusted()
}

func (f jksFile) trusted() (certificates []*x509.Certificate, err error) {
	for _, alias := range f.store.Aliases() {
		if !f.store.IsTrustedCertificateEntry(alias) {
			continue
		}
		entry, err := f.store.GetTrustedCertificateEntry(alias)
		if err != nil {
			return nil, fmt.Errorf("entry %q: %w", alias, err)
		}
		certificate, err := x509.ParseCertificate(entry.Certificate.Content)
		if err != nil {
			return nil, fmt.Errorf("entry %q must be removed with `keytool -delete`: %w", alias, err)
		}
		certificates = append(certificates, certificate)
	}
	return certificates, nil
}
