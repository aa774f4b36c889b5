//go:build unix

package server_test

import (
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/kerberos"
	"github.com/paddock/paddock/internal/session"
	"github.com/paddock/paddock/internal/testkit/kerberostest"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/server"
	"github.com/paddock/paddock/wire"
)

func kerberized(t *testing.T, cfg server.Config) (*kerberostest.Service, server.Config) {
	service := kerberostest.NewService(t, "zookeeper/127.0.0.1@HOME.TEST")
	cfg.JAASFile = service.JAAS
	cfg.KerberosConfigFile = service.Conf
	return service, cfg
}

func (t *trial) principal(service *kerberostest.Service, name string) client.Option {
	login, err := kerberos.New(kerberos.Config{Cache: service.Cache(name), KRB5Conf: service.Conf, Service: "zookeeper@HOME.TEST"})
	t.is(err, nil)
	return client.WithSASLMechanism(login)
}

func TestKerberosIdentities(t *testing.T) {
	service, cfg := kerberized(t, server.Config{
		KerberosRemoveHost:  true,
		KerberosRemoveRealm: true,
		KerberosRules:       "RULE:[2:$1](admin)s/.*/root/ DEFAULT",
		SASLSuperUsers:      []string{"root"},
		EnforceAuthSchemes:  []string{"sasl"},
	})
	trialInBothProtocols(t, cfg, func(t *trial) {
		first := t.connect(t.principal(service, "hbase/a@HOME.TEST"))
		t.create(first, "/a", "", client.WithACL(client.CreatorACL(client.PermAll)))
		trialEqual(t, t.aclOf(first, "/a"), []client.ACL{{Perms: client.PermAll, Scheme: "sasl", ID: "hbase"}})
		t.get(t.connect(t.principal(service, "hbase/b@HOME.TEST")), "/a")
		t.get(t.connect(t.principal(service, "admin/b@HOME.TEST")), "/a")
		t.is(trialError(t.connect(t.principal(service, "hbase/a@FRIEND.TEST")).Get(t.ctx, "/a")), client.ErrNoAuth)

		t.is(trialError(client.Connect(t.ctx, t.server.Addr(), append(t.protocol, client.WithSASL("hbase", ""))...)), wire.ErrAuthRequired)
		t.logged("authentication failed", "has no passwords")
	})
}

func TestKerberosIdentitiesReachTheLeader(tt *testing.T) {
	service, cfg := kerberized(tt, server.Config{KerberosRemoveRealm: true, SASLSuperUsers: []string{"root"}})
	t := newTrial(tt, &cfg)
	follower := notLeading(servertest.StartEnsemble(t, 3, cfg)).Addr()
	ann := t.connectTo(follower, t.principal(service, "ann@HOME.TEST"))
	t.create(ann, "/a", "", client.WithACL(client.CreatorACL(client.PermAll)))
	for name, want := range map[string]error{
		"ann@HOME.TEST": nil, "root@HOME.TEST": nil, "super@HOME.TEST": nil,
		"bob@HOME.TEST": client.ErrNoAuth, "ann/host@HOME.TEST": client.ErrNoAuth, "root/host@HOME.TEST": client.ErrNoAuth,
		"ann@FRIEND.TEST": client.ErrNoAuth, "root@FRIEND.TEST": client.ErrNoAuth, "super@FRIEND.TEST": client.ErrNoAuth,
	} {
		_, err := t.connectTo(follower, t.principal(service, name)).Set(t.ctx, "/a", nil, -1)
		if !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", name, err, want)
		}
	}
}

func TestPasswordsBesideKerberos(t *testing.T) {
	service, cfg := kerberized(t, server.Config{SASLSuperPassword: "new", SASLAnyUser: "anyone"})
	jaas, err := os.ReadFile(cfg.JAASFile)
	both := strings.Replace(string(jaas), "};", `DigestLoginModule required user_bob="pw" user_super="old"; };`, 1)
	if err := errors.Join(err, os.WriteFile(cfg.JAASFile, []byte(both), 0o600)); err != nil {
		t.Fatal(err)
	}
	trialInBothProtocols(t, cfg, func(t *trial) {
		t.logged("passwords beside Kerberos")
		super := t.connect(client.WithSASL("super", "new"))
		t.is(trialError(client.Connect(t.ctx, t.server.Addr(), append(t.protocol, client.WithSASL("super", "old"))...)), client.ErrAuthFailed)

		t.create(super, "/a", "", client.WithACL(client.ACL{Perms: client.PermRead, Scheme: "sasl", ID: "anyone"}))
		t.create(super, "/b", "", client.WithACL(client.ACL{Perms: client.PermRead, Scheme: "sasl", ID: "cy"}))
		for _, c := range []*client.Client{t.connect(client.WithSASL("bob", "pw")), t.connect(t.principal(service, "ann@HOME.TEST"))} {
			t.get(c, "/a")
			t.is(trialError(c.Set(t.ctx, "/a", nil, -1)), client.ErrNoAuth)
			t.is(trialError(c.Get(t.ctx, "/b")), client.ErrNoAuth)
		}
		t.is(trialError(t.connect(trialUser("anyone")).Get(t.ctx, "/a")), client.ErrNoAuth)
	})
}

// The keytab becomes a pipe, whose reader waits as it would for a file server that is down.
func TestStuckKeytabHoldsUpOnlyLogins(t *testing.T) {
	service, cfg := kerberized(t, server.Config{EventLoops: 1})
	trialInBothProtocols(t, cfg, func(t *trial) {
		ann := t.principal(service, "ann@HOME.TEST")
		working := t.connect(ann)
		saved := service.Keytab + ".saved"
		t.is(errors.Join(os.Rename(service.Keytab, saved), syscall.Mkfifo(service.Keytab, 0o600)), nil)

		const burst = 2 * session.MaxGSSAPISteps
		var logins errgroup.Group
		for range burst {
			logins.Go(func() error {
				c, err := client.Connect(t.ctx, t.server.Addr(), append([]client.Option{ann}, t.protocol...)...)
				if err != nil {
					return err
				}
				defer c.Close()
				return trialError(c.Get(t.ctx, "/mine"))
			})
		}
		pipe, err := os.OpenFile(service.Keytab, os.O_WRONLY, 0) // returns once the server reads
		t.is(err, nil)
		leaver := servertest.DialRaw(t, t.server.Addr(), wire.Hello{})
		var encoder wire.RequestEncoder
		_, err = leaver.Conn.Write(encoder.Append(nil, &wire.Request{Op: wire.OpSASL, Data: []byte{0x60}}))
		t.is(errors.Join(err, leaver.Conn.Close()), nil)
		t.create(working, "/mine", "", client.WithACL(client.CreatorACL(client.PermAll)))
		t.get(working, "/mine")

		t.is(errors.Join(os.Rename(saved, service.Keytab), pipe.Close()), nil)
		t.is(logins.Wait(), nil)
	})
}

func TestRequestsBehindAKerberosTokenWaitForIt(t *testing.T) {
	for _, isKept := range []bool{false, true} {
		_, cfg := kerberized(t, server.Config{AllowSASLFailure: isKept})
		raw := servertest.DialRaw(t, servertest.Start(t, cfg).Addr(), wire.Hello{})
		token := wire.Request{Op: wire.OpSASL, Data: []byte{0x60, 0}}
		replies := raw.Ask(token, token, wire.Request{Op: wire.OpExists, Path: []byte("/")})
		if isKept && (len(replies) != 3 || replies[2].Err != wire.OK) || !isKept && (len(replies) != 1 || replies[0].Err != wire.ErrAuthFailed) {
			t.Errorf("allowSaslFailedClients=%v: got %+v", isKept, replies)
		}
	}
}
