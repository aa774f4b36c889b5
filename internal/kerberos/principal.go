package kerberos

import (
	"fmt"
	"strings"

	"github.com/jcmturner/gokrb5/v8/iana/nametype"
	"github.com/jcmturner/gokrb5/v8/types"
)

// Principal is name[/host]@REALM, the only form that ZooKeeper knows.
type Principal struct{ Name, Host, Realm string }

// ParsePrincipal reads name[/host][@REALM].
func ParsePrincipal(text string) (Principal, error) {
	name, realm, _ := strings.Cut(text, "@")
	return NewPrincipal(strings.Split(name, "/"), realm)
}

// NewPrincipal refuses parts that would print like those of another principal.
func NewPrincipal(components []string, realm string) (Principal, error) {
	isPlain := (len(components) == 1 || len(components) == 2) && !strings.ContainsAny(realm, "/@")
	for _, component := range components {
		isPlain = isPlain && component != "" && !strings.ContainsAny(component, "/@")
	}
	if !isPlain {
		text := strings.Join(components, "/") + "@" + realm
		return Principal{}, fmt.Errorf("the principal %.200q is not of the form name[/host]@REALM", text)
	}
	p := Principal{Name: components[0], Realm: realm}
	if len(components) == 2 {
		p.Host = components[1]
	}
	return p, nil
}

// isAnonymous recognises the name of RFC 8062, under which a KDC may issue tickets to anyone.
func (p Principal) isAnonymous() bool { return p.Name == "WELLKNOWN" && p.Host == "ANONYMOUS" }

func (p Principal) components() []string {
	if p.Host == "" {
		return []string{p.Name}
	}
	return []string{p.Name, p.Host}
}

// WithoutRealm returns the name and the host in the library's form.
func (p Principal) WithoutRealm() types.PrincipalName {
	return types.PrincipalName{NameType: nametype.KRB_NT_PRINCIPAL, NameString: p.components()}
}

func (p Principal) String() string { return strings.Join(p.components(), "/") + "@" + p.Realm }
