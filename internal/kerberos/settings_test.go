package kerberos

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/testkit/fuzztest"
	"github.com/paddock/paddock/internal/testkit/kerberostest"
)

func TestMapping(t *testing.T) {
	const hadoop = `RULE:[2:$1@$0](nn@.*\.TEST)s/.*/hdfs/ RULE:[1:$1@$0](.*@FRIEND.TEST)s/@.*//
		DEFAULT`
	for _, c := range []struct {
		rules                   string
		removeHost, removeRealm bool
		principal, want         string
	}{
		{"DEFAULT", false, false, "ann@HOME.TEST", "ann@HOME.TEST"},
		{"DEFAULT", false, true, "hbase/a@HOME.TEST", "hbase/a"},
		{"DEFAULT", true, false, "hbase/a@HOME.TEST", "hbase@HOME.TEST"},
		{"DEFAULT", true, true, "hbase/a@HOME.TEST", "hbase"},
		{"DEFAULT", true, true, "hbase/a@FRIEND.TEST", "hbase/a@FRIEND.TEST"},
		{hadoop, true, true, "nn/a@FRIEND.TEST", "hdfs"},
		{hadoop, false, false, "nn/a@FRIEND.TEST", "hdfs/a@FRIEND.TEST"},
		{hadoop, true, true, "xnn/a@FRIEND.TEST", "xnn/a@FRIEND.TEST"},
		{hadoop, true, true, "bob@FRIEND.TEST", "bob"},
		{hadoop, true, true, "bob@FRIEND.TEST.EVIL", "bob@FRIEND.TEST.EVIL"},
		{hadoop, true, true, "nn@HOME.TEST", "nn"},
		{"RULE:[1:$1](a|b)s/./x/DEFAULT", true, true, "ab@HOME.TEST", "ab"},
		{"RULE:[1:$1]s/a/x/", true, true, "banana@R", "bxnana"},
		{"RULE:[1:$1]s/a/x/g", true, true, "banana@R", "bxnxnx"},
		{`RULE:[2:$2-$1]s/(.*)-(.*)/$2_\$$1x/`, true, true, "a/b@R", "a_$bx"},
		{"RULE:[1:$1@$0] DEFAULT", true, true, "ann@HOME.TEST", "ann@HOME.TEST"},
		{"RULE:[1:$1]s/.*// DEFAULT", true, true, "ann@HOME.TEST", "ann@HOME.TEST"},
	} {
		m := Mapping{must(ParseRules(c.rules)), "HOME.TEST", c.removeHost, c.removeRealm}
		if got := m.ID(must(ParsePrincipal(c.principal))); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
	for rules, why := range map[string]string{
		"default":               "neither DEFAULT",
		"RULE:[1:$1]s/a/b//L":   `"/L" is neither`,
		"RULE:[1:$2]":           "from 0 to 1",
		"RULE:[1:$]":            "from 0 to 1",
		"RULE:[1:$1]([)":        "regexp",
		"RULE:[1:$1]s/(?=a)/b/": "regexp",
		"RULE:[1:$1]s/a/$1/":    "from 0 to 0",
	} {
		_, err := ParseRules(rules)
		wantError(t, err, why)
	}
}

func TestProfileAsDistributionsShipIt(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) string {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
		return path
	}
	write("d/realm.conf", "[libdefaults]\n default_realm = HOME.TEST\n")
	write("d/a.conf~", "[libdefaults]\n default_realm = BACKUP.TEST\n")
	p := must(LoadProfile(write("krb5.conf", "\ufeff# comment\r\nincludedir "+dir+"/d/\r\n"+`
[libdefaults]
    dns_canonicalize_hostname = fallback
    qualify_shortname = ""
;   default_realm = COMMENT.TEST
    default_realm = LATER.TEST
[realms]
  HOME.TEST = {
    kdc = a.test
    auth_to_local_names = {
      kdc = nobody
    }
    auth_to_local = RULE:[1:$1](a{1,2})
    kdc = b.test:750
  }
[domain_realm]
  .home.test = HOME.TEST
  odd.home.test = FRIEND.TEST
`)))
	if p.DefaultRealm() != "HOME.TEST" || !slices.Equal(p.Realms(), []string{"HOME.TEST"}) {
		t.Errorf("got %q of %q", p.DefaultRealm(), p.Realms())
	}
	if got := p.Values("realms", "HOME.TEST", "kdc"); !slices.Equal(got, []string{"a.test", "b.test:750"}) {
		t.Errorf("the KDCs are %q", got)
	}
	for host, want := range map[string]string{"a.b.home.test": "HOME.TEST", "odd.home.test": "FRIEND.TEST", "x.test": ""} {
		if got := p.RealmOfHost(host); got != want {
			t.Errorf("%s is in %q, want %q", host, got, want)
		}
	}
	_, err := LoadProfile(write("loop.conf", "include "+dir+"/loop.conf"))
	wantError(t, err, "files are included")
	_, err = LoadProfile(write("deep.conf", "[realms]\n"+strings.Repeat("a = {\nb = c\n", 1000)))
	wantError(t, err, "over 1024 bytes")
	_, err = LoadProfile(dir + "/missing")
	wantError(t, err, "no such file")
}

func TestClockSkewSetting(t *testing.T) {
	for text, want := range map[string]time.Duration{"": 5 * time.Minute, "30": 30 * time.Second, "2m": 2 * time.Minute, "0": 0, "x": 0} {
		if got, err := parseSkew(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

func FuzzFiles(f *testing.F) {
	f.Add(must(os.ReadFile(kerberostest.NewService(f, "zookeeper/host@HOME.TEST").Keytab)))
	f.Add([]byte("[realms]\nHOME.TEST = {\nkdc = a:88\n}\n[domain_realm]\n.test = HOME.TEST\n"))
	f.Add([]byte(`RULE:[2:$1@$0](nn@.*)s/(.*)@.*/$1\$/g DEFAULT`))
	f.Fuzz(func(t *testing.T, content []byte) {
		text := string(content)
		if rules, err := ParseRules(text); err == nil {
			id := Mapping{Rules: rules, DefaultRealm: "HOME.TEST"}.ID(Principal{"nn", "a", "FRIEND.TEST"})
			if strings.Count(id, "@") != 1 || !strings.HasSuffix(id, "/a@FRIEND.TEST") {
				t.Fatalf("the id %q has lost its host or its realm", id)
			}
		}
		fuzztest.LimitAllocation(t, len(content)) // only now, since a short regular expression may be large
		if keys, err := ParseKeytab("keytab", content); (err == nil) != (len(keys) > 0) {
			t.Fatalf("got the keys of %v, and the error %v", keys, err)
		}
		p := Profile{values: map[string][]string{}}
		if !strings.Contains(text, "include") && p.readText(text) == nil {
			for _, realm := range p.Realms() {
				if len(p.Values("realms", realm, "kdc")) == 0 {
					t.Fatalf("%q is listed without a KDC", realm)
				}
			}
		}
	})
}
