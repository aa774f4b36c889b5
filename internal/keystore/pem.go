package keystore

import (
	"crypto"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"

	"github.com/youmark/pkcs8"
)

const convertKeyHint = "convert the key with `openssl pkcs8 -topk8 -v2 aes-256-cbc -in OLD.pem -out NEW.pem`"

// pemBlocks returns the blocks of a PEM file, and fails if it would have to leave one out.
func pemBlocks(text string) (blocks []*pem.Block, err error) {
	// Files that were joined with cat may have a mark in the middle, or lack a line break.
	text = strings.NewReplacer("\ufeff", "", "----------BEGIN ", "-----\n-----BEGIN ").Replace(text)
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		blocks = append(blocks, block)
	}
	// pem.Decode skips a damaged block, which would hide a half-written chain.
	if len(blocks) != strings.Count(text, "-----BEGIN ") {
		return nil, errors.New("a PEM block is damaged or cut short")
	}
	return blocks, nil
}

func pemCertificates(text string) ([]*x509.Certificate, error) {
	blocks, err := pemBlocks(text)
	if err != nil {
		return nil, err
	}
	var certificates []*x509.Certificate
	for i, block := range blocks {
		if block.Type != "CERTIFICATE" && block.Type != "X509 CERTIFICATE" {
			continue
		}
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("the certificate in block %d must be removed or replaced: %w", i+1, err)
		}
		certificates = append(certificates, certificate)
	}
	return certificates, nil
}

// pemKeys returns the first key, if there is one, with all the certificates.
func pemKeys(text, password string) (k keyring, err error) {
	k.certificates, err = pemCertificates(text)
	if err != nil {
		return k, err
	}
	blocks, err := pemBlocks(text)
	for _, block := range blocks {
		if !strings.HasSuffix(block.Type, "PRIVATE KEY") {
			continue
		}
		key, err := pemKey(block, password)
		if err != nil {
			return k, fmt.Errorf("%.40s: %w", strings.ToLower(block.Type), err)
		}
		k.keys = append(k.keys, key)
		break
	}
	return k, err
}

func pemKey(block *pem.Block, password string) (crypto.PrivateKey, error) {
	switch {
	case block.Headers["DEK-Info"] != "":
		return nil, errors.New("legacy PEM encryption is not supported: " + convertKeyHint)
	case block.Type == "ENCRYPTED PRIVATE KEY":
		return decryptKey(block.Bytes, password)
	case block.Type == "RSA PRIVATE KEY":
		return x509.ParsePKCS1PrivateKey(block.Bytes)
	case block.Type == "EC PRIVATE KEY":
		return x509.ParseECPrivateKey(block.Bytes)
	case block.Type == "PRIVATE KEY":
		return x509.ParsePKCS8PrivateKey(block.Bytes)
	}
	return nil, errors.New("use an RSA, ECDSA or Ed25519 key")
}

func decryptKey(der []byte, password string) (crypto.PrivateKey, error) {
	if password == "" {
		return nil, errors.New("it is encrypted, and no password is set")
	}
	var info struct {
		Algorithm pkix.AlgorithmIdentifier
		Encrypted []byte
	}
	if _, err := asn1.Unmarshal(der, &info); err != nil {
		return nil, err
	}
	if info.Algorithm.Algorithm.String() == oidPBES2 {
		return pkcs8.ParsePKCS8PrivateKey(der, []byte(password))
	}
	plain, err := decrypt(info.Algorithm, info.Encrypted, password)
	if errors.Is(err, errCipher) {
		return nil, fmt.Errorf("%w: %s", err, convertKeyHint)
	}
	if err != nil {
		return nil, err
	}
	key, err := x509.ParsePKCS8PrivateKey(plain)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errPassword, err)
	}
	return key, nil
}
