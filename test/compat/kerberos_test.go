//go:build compat

package compat

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jcmturner/gokrb5/v8/credentials"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/kerberos"
	krb "github.com/paddock/paddock/internal/kerberos"
	"github.com/paddock/paddock/internal/testkit/apachetest"
	"github.com/paddock/paddock/internal/testkit/processtest"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/wire"
)

const (
	aesSHA1 = "aes256-cts-hmac-sha1-96"
	aesSHA2 = "aes256-cts-hmac-sha384-192"
)

// kerberosClient returns the command of a program that logs in as a, with a ticket for zookeeper/localhost in realm.
type kerberosClient func(a account, realm string) []string

func kerberosClients(t *testing.T, k *kdc) map[string]kerberosClient {
	dir := t.TempDir()
	cyrus := filepath.Join(dir, "cyrus_client")
	build(t, "cc", "-o", cyrus, "testdata/cyrus_client.c", "-lsasl2")
	build(t, "javac", "-J-XX:TieredStopAtLevel=1", "-d", dir, "-cp", apachetest.ChosenClassPath(), "testdata/KerberosClient.java")
	afterKinit := func(command ...string) kerberosClient {
		return func(a account, realm string) []string {
			return append([]string{"env", "KRB5_CONFIG=" + k.writeConf(realm, ""), "KRB5CCNAME=" + k.kinit(a)}, command...)
		}
	}
	return map[string]kerberosClient{
		"Cyrus": afterKinit(cyrus),
		"kazoo": afterKinit("/usr/bin/python3", "testdata/kazoo_kerberos.py"),
		"Java": func(a account, realm string) []string {
			return []string{
				"java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-D" + k.jaas("Client", a),
				"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
				"-Djava.security.krb5.conf=" + k.writeConf(realm, ""), "-Dzookeeper.server.principal=zookeeper/localhost@" + realm,
				"-cp", dir + ":" + apachetest.ChosenClassPath(), "KerberosClient",
			}
		},
	}
}

// tap stands between a client and its server.
type tap struct {
	target string
	delay  time.Duration // of the first SASL token
}

// logIn runs a client, checks what it prints, and returns its first SASL token.
func (tap tap) logIn(t *testing.T, command []string, want string) []byte {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	heard := make(chan []byte, 1)
	go func() { heard <- tap.relayOne(listener) }()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	launch(t, append(command, "localhost:"+port)...).expect(want)
	token := <-heard
	if token == nil {
		t.Fatal("the client sent no SASL token")
	}
	return token
}

// relayOne relays one connection, and returns its first SASL token. A failure shows in the client.
func (tap tap) relayOne(listener net.Listener) (token []byte) {
	near, err := listener.Accept()
	if err != nil {
		return nil
	}
	defer near.Close()
	far, err := net.Dial("tcp", tap.target)
	if err != nil {
		return nil
	}
	defer far.Close()
	go io.Copy(near, far) //nolint:errcheck // see above
	for {
		var size uint32
		var frame bytes.Buffer
		if binary.Read(io.TeeReader(near, &frame), binary.BigEndian, &size) != nil {
			return token
		}
		if _, err := io.CopyN(&frame, near, int64(size)); err != nil {
			return token
		}
		const opAt, tokenAt, opSASL = 8, 16, 102
		if sent := frame.Bytes(); token == nil && len(sent) > tokenAt && binary.BigEndian.Uint32(sent[opAt:]) == opSASL {
			token = sent[tokenAt:]
			time.Sleep(tap.delay)
		}
		if _, err := far.Write(frame.Bytes()); err != nil {
			return token
		}
	}
}

func expectLogged(t *testing.T, s *processtest.Server, text string) {
	t.Helper()
	servertest.Eventually(t, "the log has "+text, func() bool { return strings.Contains(s.Log(), text) })
}

func TestKerberosClients(t *testing.T) {
	k := startKDC(t)
	service := k.add("zookeeper/localhost@"+homeRealm, aesSHA1)
	k.add("zookeeper/localhost@"+friendRealm, aesSHA1)
	local := k.add("hbase/a.test@"+homeRealm, aesSHA1)
	friend := k.add("hbase/a.test@"+friendRealm, aesSHA1)
	// A server logs only one failure in a while, so each refusal has its own.
	start := func(t *testing.T) *processtest.Server {
		return processtest.Start(t, k.jaas("Server", service), "java.security.krb5.conf="+k.conf,
			"kerberos.removeHostFromPrincipal=true", "kerberos.removeRealmFromPrincipal=true")
	}
	clients := kerberosClients(t, k)
	for name, command := range clients {
		t.Run(name, func(t *testing.T) {
			s := start(t)
			token := tap{target: s.Addr}.logIn(t, command(local, homeRealm), "id=hbase;")
			servertest.DialRaw(t, s.Addr, wire.Hello{}).Expect(wire.ErrAuthFailed, wire.Request{Op: wire.OpSASL, Data: token})
			expectLogged(t, s, "a replay")

			k.rekey(service, aesSHA2)
			tap{target: s.Addr}.logIn(t, command(friend, homeRealm), "id="+friend.principal+";")
			expectLogged(t, s, "renewed keytab")
			k.rekey(service, aesSHA1)

			s = start(t)
			tap{target: s.Addr}.logIn(t, command(friend, friendRealm), "refused")
			expectLogged(t, s, `is for \"zookeeper/localhost@`+friendRealm)
		})
	}

	// No client sends a ticket that it knows to have expired, so the tap holds it until it has.
	const life, skew = 3 * time.Second, time.Second
	k.admin(homeRealm, fmt.Sprintf("modprinc -maxlife %v %s", life, service.principal))
	strict := k.writeConf(homeRealm, fmt.Sprintf("clockskew = %v", skew))
	var all sync.WaitGroup // they only wait, so t.Parallel's limit would waste time
	for name, command := range clients {
		all.Go(func() {
			t.Run(name+" expired", func(t *testing.T) {
				s := processtest.Start(t, k.jaas("Server", service), "java.security.krb5.conf="+strict)
				tap{target: s.Addr, delay: life + skew + time.Second}.logIn(t, command(local, homeRealm), "refused")
				expectLogged(t, s, "ticket expired at")
			})
		})
	}
	all.Wait()
}

// One ticket of the KDC is presented again and again, to see when it stops working.
func TestKerberosTicketExpires(t *testing.T) {
	k := startKDC(t)
	service := k.add("zookeeper/localhost@"+homeRealm, aesSHA1)
	ann := k.add("ann@"+homeRealm, aesSHA1)
	s := processtest.Start(t, k.jaas("Server", service), "java.security.krb5.conf="+k.writeConf(homeRealm, "clockskew = 2"))
	cache, err := credentials.LoadCCache(k.kinit(ann, "-l", "2s", "-S", service.principal))
	must(t, err)
	entry := cache.GetEntries()[0]
	ticket := krb.Ticket{Client: krb.Principal{Name: "ann", Realm: homeRealm}, Key: entry.Key}
	must(t, ticket.Sealed.Unmarshal(entry.Ticket))

	raw := servertest.DialRaw(t, s.Addr, wire.Hello{})
	send := func(token []byte) ([]byte, error) {
		reply := raw.Ask(wire.Request{Op: wire.OpSASL, Data: token})[0]
		if reply.Err != wire.OK {
			return nil, reply.Err
		}
		return reply.Data, nil
	}
	servertest.Eventually(t, "the ticket is refused", func() bool { return errors.Is(ticket.LogIn(send), wire.ErrAuthFailed) })
	if time.Now().Before(entry.EndTime) {
		t.Errorf("the ticket was refused before %v", entry.EndTime)
	}
	expectLogged(t, s, "ticket expired at")
}

// The Go client logs in to both servers, which must give each principal the same id.
func TestKerberosIDsMatchApaches(t *testing.T) {
	k := startKDC(t)
	service := k.add("zookeeper/localhost@"+homeRealm, aesSHA1)
	settings := []string{
		"authProvider.1=org.apache.zookeeper.server.auth.SASLAuthenticationProvider",
		"kerberos.removeRealmFromPrincipal=true",
		`security.auth_to_local=RULE:[2:$1@$0](nn@.*)s/(.)n@.*/$1x/ RULE:[1:$1@$0](b.*@FRIEND.TEST)s/@.*// DEFAULT`,
	}
	files := []string{k.jaas("Server", service), "java.security.krb5.conf=" + k.conf}
	paddock := processtest.Start(t, slices.Concat(settings, files)...)
	apache := apachetest.Start(t, apachetest.Options{Config: settings, JavaFlags: []string{"-D" + files[0], "-D" + files[1]}})

	for _, c := range []struct{ principal, cipher, want string }{
		{"ann@HOME.TEST", aesSHA1, "ann"},
		{"hbase/a.test@HOME.TEST", "aes128-cts-hmac-sha1-96", "hbase/a.test"},
		{"nn/a.test@HOME.TEST", "aes128-cts-hmac-sha256-128", "nx/a.test"},
		{"bob@FRIEND.TEST", aesSHA2, "bob"},
		{"ann@FRIEND.TEST", aesSHA1, "ann@FRIEND.TEST"},
	} {
		a := k.add(c.principal, c.cipher)
		k.rekey(a, c.cipher) // the keytab now has an old key too
		k.rekey(service, c.cipher)
		for _, config := range []kerberos.Config{{Keytab: a.keytab}, {Cache: k.kinit(a)}} {
			config.KRB5Conf = k.conf
			config.Service = "zookeeper/localhost"
			login, err := kerberos.New(config)
			must(t, err)
			for _, address := range []string{paddock.Addr, apache.Address} {
				identities, err := servertest.Connect(t, address, client.WithSASLMechanism(login)).WhoAmI(t.Context())
				if !slices.Contains(identities, client.Identity{Scheme: "sasl", ID: c.want}) {
					t.Errorf("%s at %s: got %v, %v; want %s", c.principal, address, identities, err, c.want)
				}
			}
		}
	}
}

func TestKerberosOnTheCommandLine(t *testing.T) {
	k := startKDC(t)
	service := k.add("zookeeper/localhost@"+homeRealm, aesSHA1)
	ann := k.add("ann@"+homeRealm, aesSHA1)
	s := processtest.Start(t, k.jaas("Server", service), "java.security.krb5.conf="+k.conf, "sessionRequireClientSASLAuth=true")
	cache := "KRB5CCNAME=" + k.kinit(ann)
	run := func(line string) *program {
		words := strings.Fields(line + " --timeout 1m -s " + s.Addr)
		return launch(t, k.command(append([]string{cache, processtest.Binary(t)}, words...)...)...)
	}
	const known = " --kerberos-service zookeeper/localhost"
	run("create /mine data --acl auth::cdrwa --kerberos-keytab " + ann.keytab + known).expect("/mine\n")
	run("acl get /mine" + known).expect("sasl:ann@HOME.TEST:cdrwa")
	run("get /mine --kerberos").expect("KDC_ERR_S_PRINCIPAL_UNKNOWN")
	k.admin(homeRealm, "cpw -randkey "+ann.principal)
	run("get /mine --kerberos-keytab "+ann.keytab+known).expect("authentication failed", `as "ann@HOME.TEST"`)
}
