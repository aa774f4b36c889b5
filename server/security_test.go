package server_test

import (
	"crypto/tls"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/keystoretest"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/server"
	"github.com/paddock/paddock/wire"
)

func trialUser(name string) client.Option { return client.WithDigest(name, name+"-password") }

func trialOwner(name string) client.ACL {
	return client.DigestACL(client.PermAll, name, name+"-password")
}

func trialJAAS(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "jaas.conf")
	const text = `Server { org.apache.zookeeper.server.auth.DigestLoginModule required user_ann="ann-password" user_root="root-password"; };`
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func (t *trial) aclOf(c *client.Client, path string) []client.ACL {
	t.Helper()
	n, err := c.GetACL(t.ctx, path)
	t.ok(err)
	return n.ACL
}

func TestACLSchemes(t *testing.T) {
	trialInBothProtocols(t, server.Config{SuperDigest: trialOwner("root").ID}, func(t *trial) {
		ann := t.connect(trialUser("ann"))
		root := t.connect(trialUser("root"))
		stranger := t.connect()
		impostor := t.connect(client.WithDigest("ann", "guess"), client.WithDigest("root", "guess"))
		t.is(trialError(stranger.Create(t.ctx, "/a", nil, client.WithACL(client.CreatorACL(client.PermAll)))), client.ErrInvalidACL)
		t.create(ann, "/a", "", client.WithACL(client.CreatorACL(client.PermAll)))
		trialEqual(t, t.aclOf(ann, "/a"), []client.ACL{trialOwner("ann")})
		t.get(root, "/a")
		t.is(trialError(stranger.Get(t.ctx, "/a")), client.ErrNoAuth)
		t.is(trialError(impostor.Get(t.ctx, "/a")), client.ErrNoAuth)
		t.is(root.Delete(t.ctx, "/zookeeper/config", -1), client.ErrBadArguments)

		t.create(ann, "/a/public", "", client.WithACL(trialOwner("ann"), client.WorldACL(client.PermRead)))
		trialEqual(t, t.aclOf(stranger, "/a/public")[0].ID, "ann:x")
		for i, id := range []string{"127.0.0.1", "127.0.0.0/8", "127.0.0.2", "::/0"} {
			path := t.create(ann, "/ip-", "", client.Sequential(), client.WithACL(client.ACL{Perms: client.PermRead, Scheme: "ip", ID: id})).Path
			t.is(trialError(stranger.Get(t.ctx, path)), []error{nil, client.ErrNoAuth}[i/2])
		}
		for _, scheme := range []string{"super", "sasl", "x509", "ip", "digest", "other"} {
			t.is(trialError(root.Create(t.ctx, "/b", nil, client.WithACL(client.ACL{Perms: client.PermAll, Scheme: scheme, ID: "CN=x"}))), client.ErrInvalidACL)
		}
		t.is(stranger.AddAuth(t.ctx, "world", []byte("anyone")), client.ErrAuthFailed)
	})
	trialInBothProtocols(t, server.Config{SkipACL: true}, func(t *trial) {
		c := t.connect()
		t.create(c, "/a", "", client.WithACL(trialOwner("ann")))
		t.get(c, "/a")
	})
}

func TestOperationOfAMultiObeysTheACLThatAnEarlierOneGave(t *testing.T) {
	trialInBothProtocols(t, server.Config{}, func(t *trial) {
		c := t.connect()
		t.is(trialError(c.Multi(t.ctx, client.CreateOp("/m", nil, client.WithACL(trialOwner("ann"))), client.CreateOp("/m/a", nil))), client.ErrNoAuth)
	})
}

func TestNotificationsNeedRead(t *testing.T) {
	trialInBothProtocols(t, server.Config{}, func(t *trial) {
		ann, c := t.connect(trialUser("ann")), t.connect()
		tree, err := c.WatchTree(t.ctx, "/")
		t.ok(err)
		parent, err := t.connect().Watch(t.ctx, "/secret")
		t.ok(err)
		t.create(ann, "/secret", "", client.WithACL(trialOwner("ann")))
		t.ok(trialError(ann.Set(t.ctx, "/secret", nil, -1)))
		t.create(ann, "/secret/open", "")
		t.ok(trialError(ann.SetACL(t.ctx, "/secret/open", []client.ACL{trialOwner("ann")}, -1)))
		t.ok(ann.Delete(t.ctx, "/secret/open", -1))
		t.ok(ann.Delete(t.ctx, "/secret", -1))
		zxid := t.create(ann, "/secret", "").Stat.Czxid
		t.nextEvent(tree, client.NodeCreated, "/secret/open")
		trialEqual(t, t.nextEvent(tree, client.NodeCreated, "/secret").Zxid, zxid)
		trialEqual(t, t.nextEvent(parent, client.NodeCreated, "/secret").Zxid, zxid)
	})
}

func TestNativeTreeOperationsObeyACLs(tt *testing.T) {
	t := startTrial(tt, server.Config{})
	ann, c := t.connect(trialUser("ann")), t.connect()
	start := t.create(ann, "/t", "").Stat.Czxid
	live, err := c.OpenStream(t.ctx, "/t", client.Subtree())
	t.ok(err)
	t.create(ann, "/t/secret", "hidden", client.WithACL(trialOwner("ann")))
	t.ok(trialError(ann.Multi(t.ctx, client.SetOp("/t/secret", []byte("hidden"), -1), client.CreateOp("/t/secret/open", nil))))
	t.create(ann, "/t/z", "")
	replayed, err := c.OpenStream(t.ctx, "/t", client.Subtree(), client.After(start))
	t.ok(err)
	for _, stream := range []*client.Stream{live, replayed} {
		var paths []string
		for !slices.Contains(paths, "/t/z") {
			update, err := stream.Next(t.ctx)
			t.ok(err)
			for _, change := range update.Changes {
				paths = append(paths, change.Path)
			}
		}
		trialEqual(t, paths, []string{"/t/z"})
	}
	var walked []string
	for n, err := range c.Walk(t.ctx, "/t") {
		t.ok(err)
		walked = append(walked, n.Path)
	}
	trialEqual(t, walked, []string{"/t", "/t/z"})

	t.is(trialError(c.Multi(t.ctx, client.CheckAbsentOp("/t/secret"))), client.ErrNodeExists)
	t.is(trialError(c.Multi(t.ctx, client.CheckCreatedOp("/t/secret", start+1))), client.ErrNoAuth)
	t.is(trialError(c.DeleteTree(t.ctx, "/t", -1, 0)), client.ErrNoAuth)
	deleted, err := ann.DeleteTree(t.ctx, "/t", -1, 0)
	t.ok(err)
	trialEqual(t, deleted, 4)
}

func TestSASLIdentities(t *testing.T) {
	trialInBothProtocols(t, server.Config{JAASFile: trialJAAS(t), SASLSuperUsers: []string{"root"}}, func(t *trial) {
		ann := t.connect(client.WithSASL("ann", "ann-password"))
		t.create(ann, "/a", "", client.WithACL(client.CreatorACL(client.PermAll)))
		trialEqual(t, t.aclOf(ann, "/a"), []client.ACL{{Perms: client.PermAll, Scheme: "sasl", ID: "ann"}})
		t.is(trialError(t.connect(trialUser("ann")).Get(t.ctx, "/a")), client.ErrNoAuth)
		t.get(t.connect(client.WithSASL("root", "root-password")), "/a")
		for _, wrong := range []client.Option{client.WithSASL("ann", "guess"), client.WithSASL("nobody", "")} {
			t.is(trialError(client.Connect(t.ctx, t.server.Addr(), append(t.protocol, wrong)...)), client.ErrAuthFailed)
		}
		t.logged("authentication failed", "scheme=sasl", "client=127.0.0.1")
	})
}

func TestEnforcedAuthentication(t *testing.T) {
	trialInBothProtocols(t, server.Config{JAASFile: trialJAAS(t), EnforceAuthSchemes: []string{"sasl"}, AllowSASLFailure: true}, func(t *trial) {
		t.create(t.connect(client.WithSASL("ann", "ann-password")), "/a", "")
		for _, identity := range [][]client.Option{nil, {trialUser("ann")}, {client.WithSASL("ann", "guess")}} {
			c, err := client.Connect(t.ctx, t.server.Addr(), slices.Concat(t.protocol, identity)...)
			if err == nil {
				_, err = c.Get(t.ctx, "/a")
				c.Close()
			}
			t.is(err, wire.ErrAuthRequired)
		}
	})
}

func TestWrongSessionPassword(t *testing.T) {
	trialInBothProtocols(t, server.Config{}, func(t *trial) {
		owner := t.connect(client.WithFailFast())
		t.create(owner, "/e", "", client.Ephemeral())
		guess := owner.Session()
		trialEqual(t, guess.Password != t.connect().Session().Password, true)
		guess.Password[15] ^= 1
		t.is(trialError(client.Connect(t.ctx, t.server.Addr(), append(t.protocol, client.WithSession(guess))...)), client.ErrSessionExpired)
		t.get(owner, "/e")
	})
}

func TestAuditLogNamesUsersAndHoldsNoSecret(t *testing.T) {
	trialInBothProtocols(t, server.Config{Audit: true, JAASFile: trialJAAS(t), SuperDigest: trialOwner("root").ID}, func(t *trial) {
		c := t.connect(trialUser("ann"))
		t.create(c, "/a", "private data")
		t.ok(trialError(c.SetACL(t.ctx, "/a", []client.ACL{trialOwner("ann")}, -1)))
		t.is(trialError(t.connect(client.WithDigest("bob\nforged", "x")).Set(t.ctx, "/a", nil, -1)), client.ErrNoAuth)
		t.ok(trialError(c.Multi(t.ctx, client.SetOp("/a", []byte("private data"), -1), client.DeleteOp("/a", -1))))
		session := fmt.Sprintf("session=%#x", c.Session().ID)
		for _, operation := range []wire.Op{wire.OpCreate, wire.OpSetACL, wire.OpSetData, wire.OpDelete} {
			t.logged("audit", session, "ann", "ip=127.0.0.1", "operation="+operation.String(), "znode=/a", "result=success")
		}
		t.logged("audit", "bob", "znode=/a", "result=failure")

		t.connect(trialUser("root"), client.WithSASL("ann", "ann-password"))
		t.is(trialError(client.Connect(t.ctx, t.server.Addr(), append(t.protocol, client.WithSASL("ann", "wrong-password"))...)), client.ErrAuthFailed)
		t.is(t.connect().AddAuth(t.ctx, "digets", []byte("ann:ann-password")), client.ErrAuthFailed)
		t.create(t.connect(client.WithAuth("digest", []byte("ann-password"))), "/forgot-the-colon", "")
		t.logged("/forgot-the-colon")
		t.logged("authentication failed", "scheme=sasl")
		t.logged("authentication failed", "scheme=digets")
		password := c.Session().Password
		for _, secret := range []string{
			"-password", "private data", "\nforged", trialOwner("ann").ID[4:], trialOwner("root").ID[5:],
			hex.EncodeToString(password[:]), base64.StdEncoding.EncodeToString(password[:]), fmt.Sprint(password),
		} {
			if strings.Contains(t.log.String(), secret) {
				t.Errorf("the log holds %q", secret)
			}
		}
	})
}

func TestAuditLogHoldsWritesOfAClientThatLeft(tt *testing.T) {
	cfg := server.Config{Audit: true}
	t := newTrial(tt, &cfg)
	cfg.NoSync = false // a write is then in flight for longer
	e := servertest.StartEnsemble(t, 3, cfg)
	c := t.connectTo(e[0].Addr())
	for i := range 30 {
		conn, err := net.Dial("tcp", e[i%3].Addr())
		t.ok(err)
		t.ok(trialError(conn.Write(wire.AppendHello(nil, &wire.Hello{Protocol: wire.ZooKeeper, Timeout: 60_000}))))
		t.ok(trialError(io.ReadFull(conn, make([]byte, 4+36))))
		for id := range int64(20) {
			frame, _ := wire.AppendZooKeeperRequest(nil, id+1, &wire.Request{Op: wire.OpSetData, Path: []byte("/"), Version: -1})
			t.ok(trialError(conn.Write(frame)))
			runtime.Gosched()
		}
		t.ok(conn.(*net.TCPConn).SetLinger(0))
		t.ok(conn.Close())
	}
	t.create(c, "/last", "")
	applied := int(t.get(c, "/").Stat.Version)
	servertest.Eventually(t, fmt.Sprintf("all %d writes are audited", applied), func() bool {
		return strings.Count(t.log.String(), "operation=setData") >= applied
	})
}

func trialTLS(t *testing.T, ca *keystoretest.CA) *server.TLSConfig {
	return &server.TLSConfig{KeyStore: server.TLSStore{Location: ca.Issue(t, "server").KeyStore}, TrustStore: server.TLSStore{Location: ca.TrustStore}}
}

func TestClientCertificates(t *testing.T) {
	ca := keystoretest.NewCA(t)
	cfg := server.Config{SecureClientAddress: "127.0.0.1:0", ClientTLS: trialTLS(t, ca), X509SuperUser: "CN=root"}
	trialInBothProtocols(t, cfg, func(t *trial) {
		address := t.server.Config().SecureClientAddress
		as := func(name string) *client.Client {
			return t.connectTo(address, client.WithTLS(ca.ClientConfig(ca.Issue(t, name))))
		}
		ann := as("ann")
		t.create(ann, "/a", strings.Repeat("x", 500_000), client.WithACL(client.CreatorACL(client.PermAll)))
		trialEqual(t, t.aclOf(ann, "/a"), []client.ACL{{Perms: client.PermAll, Scheme: "x509", ID: "CN=ann"}})
		trialEqual(t, len(t.get(as("root"), "/a").Data), 500_000)
		t.is(trialError(as("bob").Get(t.ctx, "/a")), client.ErrNoAuth)
		t.is(t.connect().AddAuth(t.ctx, "x509", []byte("CN=ann")), client.ErrAuthFailed)
	})

	foreign := keystoretest.NewCA(t).Issue(t, "ann").Certificate
	insistent := ca.ClientConfig()
	insistent.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &foreign, nil }
	for reason, options := range map[string][]client.Option{
		"didn't provide a certificate": {client.WithTLS(ca.ClientConfig())},
		"unknown authority":            {client.WithTLS(insistent)},
		"not look like a TLS":          nil,
	} {
		tr := startTrial(t, cfg)
		tr.expectRefusal(tr.server.Config().SecureClientAddress, options, "TLS handshake failed", reason)
	}
}

func TestCertificateRenewalNeedsNoRestart(tt *testing.T) {
	tt.Parallel()
	ca := keystoretest.NewCA(tt)
	settings := trialTLS(tt, ca)
	trusting := ca.ClientConfig(ca.Issue(tt, "ann"))
	t := startTrial(tt, server.Config{SecureClientAddress: "127.0.0.1:0", ClientTLS: settings})
	address := t.server.Config().SecureClientAddress
	earlier := t.connectTo(address, client.WithTLS(trusting), client.WithFailFast())
	t.ok(os.Rename(ca.Issue(t, "renewed").KeyStore, settings.KeyStore.Location))
	servertest.Eventually(t, "the new certificate is served", func() bool {
		conn, err := tls.Dial("tcp", address, trusting)
		t.ok(err)
		defer conn.Close()
		return conn.ConnectionState().PeerCertificates[0].Subject.CommonName == "renewed"
	})
	t.create(earlier, "/still-connected", "")
}

func TestQuorumTLSAdmitsOnlyTrustedPeers(tt *testing.T) {
	tt.Parallel()
	ca := keystoretest.NewCA(tt)
	cfg := server.Config{QuorumTLS: trialTLS(tt, ca)}
	t := newTrial(tt, &cfg)
	e := servertest.StartEnsemble(t, 3, cfg)
	t.create(t.connectTo(e[0].Addr()), "/a", "replicated")

	third := e[2].Config()
	t.ok(e[2].Close())
	third.QuorumTLS = trialTLS(tt, keystoretest.NewCA(t))
	third.QuorumTLS.TrustStore.Location = ca.TrustStore
	outsider := servertest.Start(t, third)
	t.logged("certificate")
	t.create(t.connectTo(e[0].Addr()), "/b", "")
	trialEqual(t, slices.Contains([]string{"leader", "follower"}, outsider.Mode()), false)
	t.ok(outsider.Close())

	third.QuorumTLS = trialTLS(tt, ca)
	c := t.connectTo(servertest.Start(t, third).Addr())
	trialEqual(t, string(t.get(c, "/a").Data), "replicated")
	t.get(c, "/b")
}
