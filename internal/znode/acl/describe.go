package acl

import "strings"

const maxDescriptionBytes = 200

// PublicID is an id without its secrets.
func (p *Policy) PublicID(scheme, id string) string {
	if scheme != schemeDigest {
		return id
	}
	user, _, _ := strings.Cut(id, ":")
	// A credential without a colon is its own user name, and may be a password.
	if bare, _ := Digest(p.DigestAlgorithm, user); bare == id {
		return "?"
	}
	return user
}

// Describe names who a connection has authenticated as, briefly and without secrets.
func (p *Policy) Describe(who Identities) string {
	var names []string
	for scheme, id := range who.all() {
		if string(scheme) != schemeIP && string(scheme) != schemeSuper {
			names = append(names, string(scheme)+":"+p.PublicID(string(scheme), string(id)))
		}
	}
	text := strings.Join(names, " ")
	if len(text) > maxDescriptionBytes {
		return strings.ToValidUTF8(text[:maxDescriptionBytes], "") + "…"
	}
	return text
}
