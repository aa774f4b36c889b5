package acl

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/wire"
)

// The digest of "super:test", from ZooKeeper's DigestAuthenticationProvider.
const superDigest = "super:D/InIHSb7yEEbrWz8b9l71RjZJU="

// readable builds a list that grants READ to each "scheme:id".
func readable(names ...string) wire.ACLList {
	var entries []wire.ACL
	for _, name := range names {
		scheme, id, _ := strings.Cut(name, ":")
		entries = append(entries, wire.ACL{Perms: wire.PermRead, Scheme: scheme, ID: id})
	}
	return wire.EncodeACL(entries)
}

func from(address string) Identities { return FromAddress(netip.MustParseAddr(address)) }

func login(t testing.TB, p *Policy, who Identities, credential string) Identities {
	t.Helper()
	who, code := p.Authenticate(who, []byte("digest"), []byte(credential))
	if code != wire.OK {
		t.Fatal(code)
	}
	return who
}

func TestAllows(t *testing.T) {
	p := &Policy{SuperDigest: superDigest, SASLSuperUsers: []string{"root"}}
	for _, c := range []struct {
		entry string
		who   Identities
		want  bool
	}{
		{"world:anyone", nil, true},
		{"digest:" + superDigest, login(t, &Policy{}, nil, "super:test"), true},
		{"digest:" + superDigest, login(t, p, nil, "super:wrong"), false},
		{"digest:a:b", login(t, p, nil, "super:test"), true},
		{"ip:10.1.2.3", from("::ffff:10.1.2.3"), true},
		{"ip:10.1.2.3", from("10.1.2.4"), false},
		{"ip:010.1.9.9/16", from("10.1.2.3"), true},
		{"ip:10.1.0.0/23", from("10.1.2.3"), false},
		{"ip:0.0.0.0/0", from("::1"), false},
		{"ip:fe80::/10", from("fe80::1%eth0"), true},
		{"sasl:bob", p.WithSASL(nil, "bob"), true},
		{"sasl:bob", p.WithSASL(nil, "eve"), false},
		{"sasl:bob", p.WithSASL(nil, "super"), true},
		{"digest:a:b", p.WithSASL(nil, "super"), false},
		{"digest:a:b", p.WithSASL(nil, "a:b"), false},
		{"digest:a:b", p.WithSASL(nil, "root"), true},
	} {
		list := readable(c.entry)
		allocations := testing.AllocsPerRun(1, func() {
			if p.Allows(list, c.who, wire.PermRead|wire.PermAdmin) != c.want || p.Allows(list, c.who, wire.PermWrite) != c.who.IsSuper() {
				t.Errorf("%s for %v: want %v", c.entry, c.who.List(), c.want)
			}
		})
		if allocations > 0 {
			t.Errorf("%s: %v allocations", c.entry, allocations)
		}
	}
	if !p.Allows(nil, nil, wire.PermAdmin) || !(&Policy{Skip: true}).Allows(readable("digest:a:b"), nil, wire.PermAdmin) {
		t.Error("an open list, or Skip, refused")
	}
}

func TestFixUp(t *testing.T) {
	p := &Policy{SASL: true, X509: true}
	var wide []string
	for i := range 2500 {
		wide = append(wide, fmt.Sprint("sasl:u", i))
	}
	for _, list := range []wire.ACLList{nil, readable(wide...),
		readable("world:anyone", "digest::x", "digest:a:b::", "ip:::1/128", "sasl:a/h@R", `x509:CN=a\,b, O="c,d"+C=e`),
	} {
		allocations := testing.AllocsPerRun(1, func() {
			if got, code := p.FixUp(list, nil); code != wire.OK || !slices.Equal(got, list) {
				t.Errorf("%.200q: %v", list, code)
			}
		})
		if allocations > 0 {
			t.Errorf("%.200q: %v allocations", list, allocations)
		}
	}

	who := p.WithSASL(login(t, p, from("10.0.0.1"), "super:test"), "bob")
	for _, c := range [][2]wire.ACLList{
		{readable("sasl:bob", "auth:", "auth:", "sasl:bob"), readable("sasl:bob", "digest:"+superDigest, "sasl:bob")},
		{readable(append(wide, "sasl:u7")...), readable(wide...)},
		{readable(slices.Repeat([]string{"world:anyone"}, 40000)...), readable("world:anyone")},
		{wire.EncodeACL(slices.Repeat(wire.ACLList(nil).Decode(), 2)), nil},
	} {
		if got, code := p.FixUp(c[0], who); code != wire.OK || !slices.Equal(got, c[1]) {
			t.Errorf("got %.200q, %v; want %.200q", got, code, c[1])
		}
	}

	refuse := func(p *Policy, list wire.ACLList, who Identities) {
		t.Helper()
		if _, code := p.FixUp(list, who); code != wire.ErrInvalidACL {
			t.Errorf("%.200q: %v", list, code)
		}
	}
	for name := range strings.FieldsSeq(`world:all super: other:a digest:a digest:a: digest:a:b:c ip:host ip:1.2.3 ip:1.2.3.4.5
		ip:1.2.3.256 ip:1.2.3.4/33 ip:1.2.3.4/ ip:::1/129 sasl:a@b@c x509:name x509:CN=a, x509:CN=a\ auth:`) {
		refuse(p, readable(name), from("10.0.0.1"))
	}
	for _, name := range []string{"sasl:bob", "x509:CN=a", "digest:a:b"} {
		refuse(&Policy{DigestDisabled: true}, readable(name), nil)
	}
	refuse(p, readable(), who)
	refuse(p, readable("sasl:"+strings.Repeat("a", maxListBytes)), who)
	refuse(p, readable("auth:1", "auth:2", "auth:3", "auth:4", "auth:5"), p.WithSASL(nil, strings.Repeat("a", 16000)))
}

func TestHashesStayHidden(t *testing.T) {
	p := &Policy{SuperDigest: superDigest}
	if got := p.Redact(readable("digest:"+superDigest, "ip:::1")); !slices.Equal(got, readable("digest:super:x", "ip:::1")) {
		t.Errorf("got %q", got)
	}
	got := fmt.Sprint(login(t, p, from("::1"), "super:test").WhoAmI())
	if got != "[{ip 0:0:0:0:0:0:0:1} {digest super} {super }]" {
		t.Errorf("got %s", got)
	}
}

func TestAuthenticate(t *testing.T) {
	p := &Policy{}
	who := from("10.0.0.1")
	for scheme, want := range map[string]wire.Code{"ip": wire.OK, "world": wire.ErrAuthFailed, "sasl": wire.ErrAuthFailed, "super": wire.ErrAuthFailed, "x509": wire.ErrAuthFailed} {
		if got, code := p.Authenticate(who, []byte(scheme), []byte("1.1.1.1")); code != want || !slices.Equal(got, who) {
			t.Errorf("%s: %v, %v", scheme, got.List(), code)
		}
	}
	if _, code := (&Policy{DigestDisabled: true}).Authenticate(who, []byte("digest"), []byte("a:b")); code != wire.ErrAuthFailed {
		t.Errorf("disabled digest: %v", code)
	}
	if _, fits := who.With("sasl", strings.Repeat("a", maxIdentitiesBytes)); fits {
		t.Error("an oversized identity fits")
	}
	for i := range maxIdentities - 1 {
		who = login(t, p, who, fmt.Sprint("user:", i))
	}
	who = login(t, p, who, "user:0")
	if _, code := p.Authenticate(who, []byte("digest"), []byte("one:more")); code != wire.ErrAuthFailed || len(who.List()) != maxIdentities {
		t.Errorf("past the limit: %v", code)
	}
}

func TestCertificateSubject(t *testing.T) {
	attribute := func(value string, oid ...int) pkix.RelativeDistinguishedNameSET {
		return pkix.RelativeDistinguishedNameSET{{Type: oid, Value: value}}
	}
	der, err := asn1.Marshal(pkix.RDNSequence{
		attribute("example", 0, 9, 2342, 19200300, 100, 1, 25),
		attribute(" a=b, #é ", 2, 5, 4, 3),
		append(attribute("x", 2, 5, 4, 10), attribute("y", 2, 5, 4, 11)...),
		attribute("7", 2, 5, 4, 5),
	})
	if err != nil {
		t.Fatal(err)
	}
	const want = `2.5.4.5=#130137,O=x+OU=y,CN=\ a\=b\, \#é\ ,DC=example`
	who := (&Policy{X509SuperUser: want}).WithCertificate(nil, &x509.Certificate{RawSubject: der})
	if !who.IsSuper() || who.List()[0] != (wire.Identity{Scheme: "x509", ID: want}) || !validName([]byte(want)) {
		t.Errorf("got %v", who.List())
	}
	if who := (&Policy{}).WithCertificate(nil, &x509.Certificate{RawSubject: []byte{0x30, 0}}); who != nil {
		t.Errorf("an empty subject became %v", who.List())
	}
}

func FuzzPolicy(f *testing.F) {
	f.Add([]byte(readable("auth:", "ip:::1/64", "ip:1.2.3.4", "x509:CN=a", "sasl:a@b")), []byte(login(f, &Policy{}, from("::1"), "a:b")))
	f.Add([]byte{0, 0, 0, 1}, []byte{200, 255, 255, 1})
	p := &Policy{SASL: true, X509: true}
	f.Fuzz(func(t *testing.T, list, encoded []byte) {
		who := Identities(encoded)
		formatName(encoded)
		if grown, fits := who.With("sasl", "bob"); fits && !p.Allows(readable("sasl:bob"), grown, wire.PermRead) {
			t.Fatalf("an identity added to %q is lost", encoded)
		}
		allowed := p.Allows(list, who, wire.PermRead)
		if fixed, code := p.FixUp(list, who); code == wire.OK && allowed && !p.Allows(fixed, who, wire.PermRead) {
			t.Fatalf("fixing up %q took a permission away", list)
		}
	})
}
