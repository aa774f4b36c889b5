package keystore

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/des"
	"crypto/pbkdf2"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"hash"
	"slices"

	"golang.org/x/text/encoding/unicode"
)

// This file has the password-based ciphers that the libraries use but do not export.

const (
	oidPBES2     = "1.2.840.113549.1.5.13"
	oidPBKDF2    = "1.2.840.113549.1.5.12"
	oidTripleDES = "1.2.840.113549.1.12.1.3" // PBE-SHA1-3DES

	maxIterations = 5_000_000 // as in Java
)

var (
	errCipher   = errors.New("its cipher is not supported")
	errPassword = errors.New("wrong password or damaged file")
)

func decrypt(algorithm pkix.AlgorithmIdentifier, encrypted []byte, password string) ([]byte, error) {
	var block cipher.Block
	var iv []byte
	var err error
	switch algorithm.Algorithm.String() {
	case oidPBES2:
		block, iv, err = pbes2Cipher(algorithm.Parameters.FullBytes, password)
	case oidTripleDES:
		block, iv, err = tripleDESCipher(algorithm.Parameters.FullBytes, password)
	default:
		err = fmt.Errorf("%w (%.60s)", errCipher, algorithm.Algorithm)
	}
	if err != nil {
		return nil, err
	}
	size := block.BlockSize()
	if len(iv) != size || len(encrypted) == 0 || len(encrypted)%size != 0 {
		return nil, errPassword
	}
	plain := make([]byte, len(encrypted))
	cipher.NewCBCDecrypter(block, iv).CryptBlocks(plain, encrypted)
	last := plain[len(plain)-1:]
	plain, isPadded := bytes.CutSuffix(plain, bytes.Repeat(last, int(last[0])))
	if !isPadded || last[0] == 0 {
		return nil, errPassword
	}
	return plain, nil
}

// derivation holds the parameters of PBKDF2, of which PKCS12's own function has the first two.
type derivation struct {
	Salt       []byte
	Iterations int
	KeyBytes   int                      `asn1:"optional"`
	Hash       pkix.AlgorithmIdentifier `asn1:"optional"`
}

func parseDerivation(der []byte) (d derivation, err error) {
	if _, err := asn1.Unmarshal(der, &d); err != nil {
		return d, err
	}
	if d.Iterations < 1 || d.Iterations > maxIterations {
		return d, fmt.Errorf("%w (%d iterations)", errCipher, d.Iterations)
	}
	return d, nil
}

// pbes2Cipher follows RFC 8018.
func pbes2Cipher(der []byte, password string) (block cipher.Block, iv []byte, err error) {
	var scheme struct{ Derivation, Cipher pkix.AlgorithmIdentifier }
	if _, err := asn1.Unmarshal(der, &scheme); err != nil {
		return nil, nil, err
	}
	d, err := parseDerivation(scheme.Derivation.Parameters.FullBytes)
	if err != nil {
		return nil, nil, err
	}
	newHash := map[string]func() hash.Hash{
		"":                    sha1.New,
		"1.2.840.113549.2.7":  sha1.New,
		"1.2.840.113549.2.9":  sha256.New,
		"1.2.840.113549.2.11": sha512.New,
	}[d.Hash.Algorithm.String()]
	keyBytes := map[string]int{ // of AES in CBC mode
		"2.16.840.1.101.3.4.1.2":  16,
		"2.16.840.1.101.3.4.1.22": 24,
		"2.16.840.1.101.3.4.1.42": 32,
	}[scheme.Cipher.Algorithm.String()]
	if scheme.Derivation.Algorithm.String() != oidPBKDF2 || newHash == nil || keyBytes == 0 {
		return nil, nil, errCipher
	}
	key, err := pbkdf2.Key(newHash, password, d.Salt, d.Iterations, keyBytes)
	if err != nil {
		return nil, nil, err
	}
	block, err = aes.NewCipher(key)
	return block, scheme.Cipher.Parameters.Bytes, err
}

func tripleDESCipher(der []byte, password string) (block cipher.Block, iv []byte, err error) {
	const keyPurpose, ivPurpose = 1, 2
	d, err := parseDerivation(der)
	if err != nil {
		return nil, nil, err
	}
	wide, err := unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewEncoder().Bytes([]byte(password + "\x00"))
	if err != nil {
		return nil, nil, err
	}
	block, err = des.NewTripleDESCipher(d.pkcs12Bytes(wide, keyPurpose, 24))
	return block, d.pkcs12Bytes(wide, ivPurpose, des.BlockSize), err
}

// pkcs12Bytes is the derivation of RFC 7292, appendix B.2, with SHA-1.
func (d derivation) pkcs12Bytes(password []byte, purpose byte, size int) (derived []byte) {
	input := slices.Concat(repeatToBlocks(d.Salt), repeatToBlocks(password))
	for len(derived) < size {
		sum := sha1.Sum(slices.Concat(repeatToBlocks([]byte{purpose}), input))
		for range d.Iterations - 1 {
			sum = sha1.Sum(sum[:])
		}
		derived = append(derived, sum[:]...)
		// Add the sum, plus one, to each block as a big-endian number.
		addend := repeatToBlocks(sum[:])
		for block := range slices.Chunk(input, sha1.BlockSize) {
			carry := 1
			for i := range slices.Backward(block) {
				carry += int(block[i]) + int(addend[i])
				block[i] = byte(carry)
				carry >>= 8
			}
		}
	}
	return derived[:size]
}

// repeatToBlocks repeats b up to the next multiple of SHA-1's block size.
func repeatToBlocks(b []byte) []byte {
	filled := make([]byte, (len(b)+sha1.BlockSize-1)/sha1.BlockSize*sha1.BlockSize)
	for i := range filled {
		filled[i] = b[i%len(b)]
	}
	return filled
}
