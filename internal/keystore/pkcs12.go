package keystore

import (
	"crypto"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"slices"

	"software.sslmate.com/src/go-pkcs12"
)

const (
	oidEncryptedData  = "1.2.840.113549.1.7.6"
	oidCertificateBag = "1.2.840.113549.1.12.10.1.3"
	oidJavaTrusted    = "2.16.840.1.113894.746875.1.1"

	convertStoreHint = "copy it with `keytool -importkeystore -srckeystore OLD -destkeystore NEW.jks -deststoretype JKS`"
)

func pkcs12Keys(data, password string) (keyring, error) {
	key, first, others, err := pkcs12.DecodeChain([]byte(data), password)
	if err != nil {
		return keyring{}, pkcs12Error(err)
	}
	return keyring{[]crypto.PrivateKey{key}, append([]*x509.Certificate{first}, others...)}, nil
}

func pkcs12Error(err error) error {
	if errors.Is(err, pkcs12.ErrIncorrectPassword) {
		return err
	}
	return fmt.Errorf("%w; if Java reads this store, %s", err, convertStoreHint)
}

// pkcs12Trusted returns the certificates that bear Java's mark of trust.
func pkcs12Trusted(data, password string) ([]*x509.Certificate, error) {
	var file pfx
	if _, err := asn1.Unmarshal([]byte(data), &file); err != nil {
		return nil, pkcs12Error(errors.New("it is neither JKS nor PKCS12 in DER, and its type is not PEM"))
	}
	if len(file.MAC.FullBytes) == 0 {
		password = "" // Java opens such a store, its own cacerts among them, with any password
	}
	certificates, trustErr := pkcs12.DecodeTrustStore([]byte(data), password)
	if trustErr == nil {
		return certificates, nil
	}
	// The library checks a store that has a key too, but does not say which of its certificates are marked.
	if _, _, _, err := pkcs12.DecodeChain([]byte(data), password); err != nil {
		if errors.Is(err, pkcs12.ErrIncorrectPassword) {
			return nil, err
		}
		return nil, pkcs12Error(fmt.Errorf("as a trust store: %w; as a key store: %w", trustErr, err))
	}
	certificates, err := file.markedCertificates(password)
	if err != nil {
		return nil, pkcs12Error(err)
	}
	return certificates, nil
}

// The structures of RFC 7292, as far as they lead to certificates.
type (
	pfx struct {
		Version int
		Safes   struct {
			Type asn1.ObjectIdentifier
			DER  []byte `asn1:"tag:0,explicit"`
		}
		MAC asn1.RawValue `asn1:"optional"`
	}
	safe struct {
		Type    asn1.ObjectIdentifier
		Content asn1.RawValue `asn1:"tag:0,explicit"`
	}
	encryptedSafe struct {
		Version int
		Content struct {
			Type      asn1.ObjectIdentifier
			Algorithm pkix.AlgorithmIdentifier
			Encrypted []byte `asn1:"tag:0"`
		}
	}
	bag struct {
		Type       asn1.ObjectIdentifier
		Value      asn1.RawValue  `asn1:"tag:0,explicit"`
		Attributes []bagAttribute `asn1:"set,optional"`
	}
	bagAttribute struct {
		Type   asn1.ObjectIdentifier
		Values asn1.RawValue
	}
	certificateBag struct {
		Type asn1.ObjectIdentifier
		DER  []byte `asn1:"tag:0,explicit"`
	}
)

func (f pfx) markedCertificates(password string) (certificates []*x509.Certificate, err error) {
	var safes []safe
	if _, err := asn1.Unmarshal(f.Safes.DER, &safes); err != nil {
		return nil, err
	}
	for _, s := range safes {
		bags, err := s.open(password)
		if err != nil {
			return nil, err
		}
		for _, b := range bags {
			if !b.isMarkedCertificate() {
				continue
			}
			var content certificateBag
			if _, err := asn1.Unmarshal(b.Value.Bytes, &content); err != nil {
				return nil, err
			}
			certificate, err := x509.ParseCertificate(content.DER)
			if err != nil {
				return nil, err
			}
			certificates = append(certificates, certificate)
		}
	}
	return certificates, nil
}

func (s safe) open(password string) (bags []bag, err error) {
	der, err := s.plainText(password)
	if err != nil {
		return nil, err
	}
	_, err = asn1.Unmarshal(der, &bags)
	return bags, err
}

func (s safe) plainText(password string) (der []byte, err error) {
	if s.Type.String() != oidEncryptedData {
		_, err = asn1.Unmarshal(s.Content.Bytes, &der)
		return der, err
	}
	var encrypted encryptedSafe
	if _, err := asn1.Unmarshal(s.Content.Bytes, &encrypted); err != nil {
		return nil, err
	}
	return decrypt(encrypted.Content.Algorithm, encrypted.Content.Encrypted, password)
}

func (b bag) isMarkedCertificate() bool {
	isMark := func(a bagAttribute) bool { return a.Type.String() == oidJavaTrusted }
	return b.Type.String() == oidCertificateBag && slices.ContainsFunc(b.Attributes, isMark)
}
