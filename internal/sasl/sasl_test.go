package sasl

import (
	"bytes"
	"crypto/rand"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/testkit/fuzztest"
)

// The worked example of RFC 2831, section 4.
func TestDigestMatchesTheRFC(t *testing.T) {
	p := proof{user: "chris", realm: "elwood.innosoft.com", password: "secret",
		nonce: "OA6MG9tEQGm2hh", clientNonce: "OA6MHXh6VqTrRk", uri: "imap/elwood.innosoft.com"}
	if p.response() != "d388dad90d4bbd760a152321f2143af7" || p.rspauth() != "ea40f60335c427b5527b84dbabcdfffd" {
		t.Errorf("got %s and %s", p.response(), p.rspauth())
	}
}

func begin(t *testing.T, users Users, user, password string) (*Exchange, string, func([]byte) error) {
	t.Helper()
	exchange := NewExchange(users, rand.Reader)
	challenge, done, err := exchange.Step(nil)
	if err != nil || done != "" {
		t.Fatal(done, err)
	}
	response, verify, err := Respond(challenge, user, password, rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	return exchange, string(response), verify
}

func TestExchange(t *testing.T) {
	users := Users{"alice": "secret", `a"b\,c`: "", "zoë": "pässword", "李": "密码"}
	for user, password := range users {
		exchange, response, verify := begin(t, users, user, password)
		reply, got, err := exchange.Step([]byte(response))
		if err != nil || got != user || verify(reply) != nil {
			t.Errorf("%s: got %q, %v", user, got, err)
		}
		if verify([]byte("rspauth=00")) == nil || verify(nil) == nil {
			t.Error("the client accepts a server without the password")
		}
		if _, _, err := exchange.Step([]byte(response)); err == nil {
			t.Error("a finished exchange goes on")
		}
	}
}

func TestExchangeRefuses(t *testing.T) {
	users := Users{"alice": "secret"}
	_, earlier, _ := begin(t, users, "alice", "secret")
	for _, c := range []struct{ user, password, old, new, want string }{
		{"alice", "wrong", "", "", "wrong password"},
		{"nobody", "", "", "", "unknown SASL user"},
		{"alice", "secret", "qop=auth", "qop=auth-conf", "qop"},
		{"alice", "secret", "qop=auth", `authzid="super"`, "may not act"},
		{"alice", "secret", "qop=auth", `username="super"`, "repeats"},
		{"alice", "secret", "qop=auth", `x="`, "closing quote"},
		{"alice", "secret", "zookeeper/", "imap/", "digest-uri"},
		{"alice", "secret", "qop=auth", strings.Repeat(" ", maxTokenBytes), "limit"},
	} {
		exchange, response, _ := begin(t, users, c.user, c.password)
		_, user, err := exchange.Step([]byte(strings.Replace(response, c.old, c.new, 1)))
		if user != "" || err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %q, %v; want an error with %q", user, err, c.want)
		}
	}
	exchange, response, _ := begin(t, users, "alice", "secret")
	if _, _, err := exchange.Step([]byte(earlier)); err == nil {
		t.Error("another connection's response was accepted")
	}
	if _, _, err := exchange.Step([]byte(response)); err == nil {
		t.Error("a failed exchange allows a second try")
	}
	if _, _, err := NewExchange(users, rand.Reader).Step([]byte("\x60\x82\x02\x06=\x09")); err == nil || !strings.Contains(err.Error(), "Kerberos") {
		t.Errorf("a GSSAPI token: %v", err)
	}
}

func TestTokenSizeIsBounded(t *testing.T) {
	for size, want := range map[int]string{4096: "alice", 4097: ""} {
		exchange, response, _ := begin(t, Users{"alice": "secret"}, "alice", "secret")
		_, user, err := exchange.Step([]byte(strings.Repeat(" ", size-len(response)) + response))
		if user != want || want == "" && (err == nil || !strings.Contains(err.Error(), "over the limit")) {
			t.Errorf("%d bytes: got %q, %v", size, user, err)
		}
	}
}

const sampleJAAS = `// comment
Client { com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true keyTab="${home}/k"; };
/* Server { m required user_old="x"; }; */
Server {
  org.apache.zookeeper.server.auth.DigestLoginModule REQUIRED
  username="me" user_a.b-c="p;//\"\\\101\t" user_bob = 'x y'
  user_plain=word;
};
`

func TestLoadUsers(t *testing.T) {
	want := Users{"a.b-c": "p;//\"\\A\t", "bob": "x y", "plain": "word"}
	for _, text := range []string{sampleJAAS, "\ufeff" + strings.ReplaceAll(sampleJAAS, "\n", "\r\n")} {
		path := filepath.Join(t.TempDir(), "jaas.conf")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := LoadSection(path, ""); err != nil || !maps.Equal(got.Users, want) || got.Keytab != "" {
			t.Errorf("got %q, %v", got, err)
		}
		if _, err := LoadSection(path, "Client"); err == nil || !strings.Contains(err.Error(), "Java property") {
			t.Errorf("a keytab in ${home}: %v", err)
		}
	}
	for text, want := range map[string]string{
		"":                        "no section",
		"Server { m required; };": "no user_",
		"Server {\n m required user_a=\"hunter2\"\n};":              "line 3: expected ';'",
		`Server { m required user_a="hunter2; };`:                   "not closed",
		`Server { m user_a="hunter2"; };`:                           "expected required",
		`Server { m required user_a="${hunter2}"; };`:               "Java property",
		`Server { }; Server { };`:                                   "a second",
		`Server { Krb5LoginModule required useTicketCache=true; };`: "needs the options keyTab and principal",
		`/* Server`: "comment",
	} {
		if _, err := parseJAAS(text, "Server"); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want an error with %q", text, err, want)
		}
	}
}

func TestKerberosModule(t *testing.T) {
	const module = `com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true keyTab="file:/k" principal="zk/h@R";`
	got, err := parseJAAS("Server { "+module+" };", "Server")
	if err != nil || got.Keytab != "/k" || got.Principal != "zk/h@R" || got.Users != nil {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := parseJAAS("Server { "+module+module+" };", "Server"); err == nil || !strings.Contains(err.Error(), "a second") {
		t.Errorf("two modules: %v", err)
	}
}

func TestJAASFileSizeIsBounded(t *testing.T) {
	path := filepath.Join(t.TempDir(), "jaas.conf")
	for size, refused := range map[int]bool{4 << 20: false, 4<<20 + 1: true} {
		if err := os.WriteFile(path, []byte(sampleJAAS+"//"+strings.Repeat("x", size-len(sampleJAAS)-2)), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := LoadSection(path, ""); (err != nil) != refused || refused && !strings.Contains(err.Error(), "larger than") {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
}

func FuzzJAAS(f *testing.F) {
	f.Add(sampleJAAS)
	f.Fuzz(func(t *testing.T, text string) {
		fuzztest.LimitAllocation(t, len(text))
		if got, err := parseJAAS(text, "Server"); (err == nil) != (len(got.Users) > 0 || got.Keytab != "") {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

// FuzzTokens fixes the nonces, so that a response can reach the comparison of proofs.
func FuzzTokens(f *testing.F) {
	zeros := func() io.Reader { return bytes.NewReader(make([]byte, 256)) }
	challenged := func(password string) (*Exchange, []byte) {
		exchange := NewExchange(Users{"alice": password}, zeros())
		challenge, _, _ := exchange.Step(nil)
		return exchange, challenge
	}
	_, challenge := challenged("secret")
	response, _, _ := Respond(challenge, "alice", "secret", zeros())
	f.Add(challenge)
	f.Add(response)
	f.Add(append(bytes.Clone(response), `, authzid="alice",x="\""`...))
	f.Fuzz(func(t *testing.T, token []byte) {
		fuzztest.LimitAllocation(t, len(token))
		for _, password := range []string{"secret", "another"} {
			exchange, _ := challenged(password)
			_, user, err := exchange.Step(token)
			mayPass := password == "secret"
			if user != "" && (user != "alice" || !mayPass) || mayPass && bytes.Equal(token, response) && user == "" {
				t.Fatalf("against the password %q, %q proves %q: %v", password, token, user, err)
			}
		}
		if _, user, _ := NewExchange(Users{"alice": "secret"}, zeros()).Step(token); user != "" {
			t.Fatalf("%q proves %s with no challenge", token, user)
		}
		if _, verify, err := Respond(token, "alice", "secret", rand.Reader); err == nil && verify(token) == nil {
			t.Fatalf("%q proves the server", token)
		}
	})
}
