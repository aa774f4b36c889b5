// Package sasl speaks SASL DIGEST-MD5 (RFC 2831) as ZooKeeper does: the quality
// of protection is "auth", with no security layer. It also reads the JAAS file
// that sets up a server's mechanisms. Errors are for the server's log; a client is told no cause.
package sasl

import (
	"crypto/md5"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"

	"golang.org/x/text/encoding/charmap"
)

const (
	serverRealm     = "zk-sasl-md5"
	digestURI       = "zookeeper/" + serverRealm
	firstNonceCount = "00000001"
	maxTokenBytes   = 4096
	nonceBytes      = 30
)

// proof holds what both sides hash.
type proof struct {
	user, realm, password    string
	nonce, clientNonce       string
	uri, authorizationIDPart string
}

func (p proof) response() string { return p.digest("AUTHENTICATE") }
func (p proof) rspauth() string  { return p.digest("") }

func (p proof) digest(method string) string {
	secret := md5.Sum([]byte(p.user + ":" + p.realm + ":" + p.password))
	a1 := string(secret[:]) + ":" + p.nonce + ":" + p.clientNonce + p.authorizationIDPart
	a2 := method + ":" + p.uri
	return hexMD5(strings.Join([]string{hexMD5(a1), p.nonce, firstNonceCount, p.clientNonce, "auth", hexMD5(a2)}, ":"))
}

// inLatin1 has the user and password in ISO 8859-1 where they fit, as the RFC
// demands. Java does so; some clients hash UTF-8 regardless.
func (p proof) inLatin1() proof {
	for _, text := range []*string{&p.user, &p.password} {
		if narrow, err := charmap.ISO8859_1.NewEncoder().String(*text); err == nil {
			*text = narrow
		}
	}
	return p
}

func hexMD5(text string) string {
	sum := md5.Sum([]byte(text))
	return hex.EncodeToString(sum[:])
}

func newNonce(random io.Reader) (string, error) {
	var nonce [nonceBytes]byte
	if _, err := io.ReadFull(random, nonce[:]); err != nil {
		return "", fmt.Errorf("making a SASL nonce: %w", err)
	}
	return base64.StdEncoding.EncodeToString(nonce[:]), nil
}

// parseDirectives reads a list of name=value and name="value".
func parseDirectives(token []byte) (map[string]string, error) {
	if len(token) > maxTokenBytes {
		return nil, fmt.Errorf("the SASL token has %d bytes, over the limit of %d", len(token), maxTokenBytes)
	}
	directives := make(map[string]string)
	for rest := string(token); ; {
		rest = strings.TrimLeft(rest, ", \t\r\n")
		if rest == "" {
			return directives, nil
		}
		name, after, found := strings.Cut(rest, "=")
		name = strings.ToLower(strings.TrimSpace(name))
		if !found || name == "" || strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII || r < ' ' }) {
			return nil, errors.New("the SASL token is not DIGEST-MD5")
		}
		if _, repeated := directives[name]; repeated {
			return nil, fmt.Errorf("the SASL token repeats %.40q", name)
		}
		after = strings.TrimLeft(after, " \t")
		if strings.HasPrefix(after, `"`) {
			directives[name], rest, found = cutQuoted(after[1:])
			if !found {
				return nil, fmt.Errorf("the SASL token has no closing quote for %.40q", name)
			}
		} else {
			after, rest, _ = strings.Cut(after, ",")
			directives[name] = strings.TrimSpace(after)
		}
	}
}

func cutQuoted(text string) (value, rest string, closed bool) {
	var unescaped []byte
	for i := 0; i < len(text); i++ {
		if text[i] == '"' {
			return string(unescaped), text[i+1:], true
		}
		if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		unescaped = append(unescaped, text[i])
	}
	return "", "", false
}

func quote(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"`
}
