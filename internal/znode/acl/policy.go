package acl

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha3"
	"crypto/sha512"
	"crypto/subtle"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"hash"
	"slices"
	"strings"

	"github.com/paddock/paddock/wire"
)

// schemeEnsemble gives no identity, and no ACL may name it.
const schemeEnsemble = "ensemble"

// Policy is a server's security settings. The zero value is ZooKeeper's default.
type Policy struct {
	Skip            bool   // allow everything; ACLs are still validated and stored
	SuperDigest     string // "user:base64 hash"
	DigestAlgorithm string // Java's name of the hash; empty is SHA1
	DigestDisabled  bool
	SASL, X509      bool // whether an ACL may name these schemes
	SASLSuperUsers  []string
	SASLAnyUser     string // a sasl entry with this id matches every SASL user
	X509SuperUser   string
	Ensemble        bool     // whether the ensemble scheme is on
	EnsembleNames   []string // with none, any name will do
}

// Allows reports whether list grants who at least one of the permissions.
func (p *Policy) Allows(list wire.ACLList, who Identities, anyOf wire.Perm) bool {
	return list == nil || p.grants(list, who, anyOf)
}

func (p *Policy) grants(list wire.ACLList, who Identities, anyOf wire.Perm) bool {
	if p.Skip {
		return true
	}
	for entry := range list.All() {
		if entry.Perms&anyOf == 0 {
			continue
		}
		if who.matches(entry.Scheme, entry.ID) || p.matchesAnySASL(who, entry.Scheme, entry.ID) {
			return true
		}
	}
	return who.IsSuper()
}

func (p *Policy) matchesAnySASL(who Identities, scheme, id []byte) bool {
	return p.SASLAnyUser != "" && string(scheme) == schemeSASL && string(id) == p.SASLAnyUser && who.Has(schemeSASL)
}

// Redact hides the password hashes in list, for a reader without ADMIN.
func (p *Policy) Redact(list wire.ACLList) wire.ACLList {
	if list == nil {
		return nil
	}
	entries := list.Decode()
	for i, entry := range entries {
		if entry.Scheme == schemeDigest {
			user, _, _ := strings.Cut(entry.ID, ":")
			entries[i].ID = user + ":x"
		}
	}
	return wire.EncodeACL(entries)
}

// Authenticate handles an auth request. On failure it returns who unchanged, with
// ErrBadArguments if the client wants another ensemble, and otherwise with ErrAuthFailed.
func (p *Policy) Authenticate(who Identities, scheme, credential []byte) (Identities, wire.Code) {
	switch string(scheme) {
	case schemeIP:
		return who, wire.OK
	case schemeEnsemble:
		if !p.Ensemble {
			break
		}
		if len(credential) == 0 || len(p.EnsembleNames) == 0 || slices.Contains(p.EnsembleNames, string(credential)) {
			return who, wire.OK
		}
		return who, wire.ErrBadArguments
	case schemeX509:
		if p.X509 && who.Has(schemeX509) {
			return who, wire.OK
		}
	case schemeDigest:
		id, err := Digest(p.DigestAlgorithm, string(credential))
		if p.DigestDisabled || err != nil {
			break
		}
		isSuper := subtle.ConstantTimeCompare([]byte(id), []byte(p.SuperDigest)) == 1
		if grown, fits := who.withUser(schemeDigest, id, isSuper); fits {
			return grown, wire.OK
		}
	}
	return who, wire.ErrAuthFailed
}

// WithSASL adds the user of a finished SASL exchange, if the set has room.
func (p *Policy) WithSASL(who Identities, user string) Identities {
	who, _ = who.withUser(schemeSASL, user, slices.Contains(p.SASLSuperUsers, user))
	return who
}

// WithCertificate adds the subject of a verified client certificate, if it has
// one and the set has room.
func (p *Policy) WithCertificate(who Identities, certificate *x509.Certificate) Identities {
	if certificate == nil {
		return who
	}
	if subject := formatName(certificate.RawSubject); subject != "" {
		who, _ = who.withUser(schemeX509, subject, subject == p.X509SuperUser)
	}
	return who
}

// withUser adds an identity and, for a super user, the super identity too. If either does not fit, it adds neither.
func (who Identities) withUser(scheme, id string, isSuper bool) (Identities, bool) {
	grown, fits := who.With(scheme, id)
	if fits && isSuper {
		grown, fits = grown.With(schemeSuper, "")
	}
	if !fits {
		return who, false
	}
	return grown, true
}

// Digest returns the id that the credential "user:password" has in the digest
// scheme. It fails only for an unknown algorithm.
func Digest(algorithm, credential string) (string, error) {
	var h hash.Hash
	switch strings.ReplaceAll(strings.ToUpper(algorithm), "-", "") {
	case "", "SHA", "SHA1":
		h = sha1.New()
	case "MD5":
		h = md5.New()
	case "SHA512/224":
		h = sha512.New512_224()
	case "SHA512/256":
		h = sha512.New512_256()
	case "SHA224":
		h = sha256.New224()
	case "SHA256":
		h = sha256.New()
	case "SHA384":
		h = sha512.New384()
	case "SHA512":
		h = sha512.New()
	case "SHA3224":
		h = sha3.New224()
	case "SHA3256":
		h = sha3.New256()
	case "SHA3384":
		h = sha3.New384()
	case "SHA3512":
		h = sha3.New512()
	default:
		return "", fmt.Errorf("%.40q is not MD5, SHA1, SHA-224 to SHA-512, or SHA3-224 to SHA3-512", algorithm)
	}
	h.Write([]byte(credential))
	user, _, _ := strings.Cut(credential, ":")
	return user + ":" + base64.StdEncoding.EncodeToString(h.Sum(nil)), nil
}
