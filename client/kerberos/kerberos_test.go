package kerberos_test

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/kerberos"
	"github.com/paddock/paddock/internal/testkit/kerberostest"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/server"
)

const (
	ann         = "ann@HOME.TEST"
	serviceName = "zookeeper/127.0.0.1@HOME.TEST"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func option(t *testing.T, config kerberos.Config) client.Option {
	t.Helper()
	login, err := kerberos.New(config)
	must(t, err)
	return client.WithSASLMechanism(login)
}

func expectAnn(t *testing.T, c *client.Client) {
	t.Helper()
	identities, err := c.WhoAmI(servertest.Context(t))
	if !slices.Contains(identities, client.Identity{Scheme: "sasl", ID: ann}) {
		t.Fatalf("got %v, %v", identities, err)
	}
}

func TestSessionLogsInAgainAfterTheServersKeyChanges(t *testing.T) {
	service := kerberostest.NewService(t, serviceName)
	s := servertest.Start(t, server.Config{JAASFile: service.JAAS, KerberosConfigFile: service.Conf})
	cache := service.Cache(ann)
	c := servertest.Connect(t, s.Addr(), option(t, kerberos.Config{Cache: cache, KRB5Conf: service.Conf}))
	expectAnn(t, c)

	must(t, s.Close())
	must(t, os.Remove(cache)) // only the kept ticket can help
	s = servertest.Start(t, s.Config())
	expectAnn(t, c)

	must(t, s.Close())
	service.Rekey()
	service.WriteCache(cache, ann, time.Now().Add(time.Hour))
	servertest.Start(t, s.Config())
	expectAnn(t, c)
}

func TestRefusalsEndTheClient(t *testing.T) {
	service := kerberostest.NewService(t, serviceName)
	secured := servertest.Start(t, server.Config{JAASFile: service.JAAS, KerberosConfigFile: service.Conf})
	expired := filepath.Join(t.TempDir(), "cache")
	service.WriteCache(expired, ann, time.Now().Add(-time.Second))
	for _, c := range []struct{ address, cache, want string }{
		{secured.Addr(), expired, "run kinit"},
		{secured.Addr(), kerberostest.NewService(t, serviceName).Cache(ann), "SASL"},
		{servertest.Start(t, server.Config{}).Addr(), service.Cache(ann), "no Kerberos set up"},
	} {
		_, err := client.Connect(servertest.Context(t), c.address, option(t, kerberos.Config{Cache: c.cache, KRB5Conf: service.Conf}))
		if !errors.Is(err, client.ErrAuthFailed) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want ErrAuthFailed with %q", err, c.want)
		}
	}
}

func TestKDCOutageDoesNotEndOrHoldTheClient(t *testing.T) {
	kdc, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	conf := filepath.Join(t.TempDir(), "krb5.conf")
	text := "[libdefaults]\nudp_preference_limit = 1\n[realms]\nHOME.TEST = {\nkdc = " + kdc.Addr().String() + "\n}\n"
	must(t, os.WriteFile(conf, []byte(text), 0o600))
	login, err := kerberos.New(kerberos.Config{Keytab: kerberostest.NewService(t, ann).Keytab, KRB5Conf: conf})
	must(t, err)

	ctx, cancel := context.WithCancel(t.Context())
	accepted := make(chan net.Conn, 1)
	go func() {
		conn, _ := kdc.Accept()
		accepted <- conn
		cancel()
	}()
	_, silent := login.Prepare(ctx, "host:2181")
	must(t, errors.Join(kdc.Close(), (<-accepted).Close()))
	_, down := login.Prepare(t.Context(), "host:2181")
	for want, err := range map[string]error{"has not answered": silent, "communication error": down} {
		if err == nil || errors.Is(err, client.ErrAuthFailed) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a passing failure with %q", err, want)
		}
	}
}

func TestNewNamesWhatIsWrong(t *testing.T) {
	service := kerberostest.NewService(t, serviceName)
	cache := service.Cache(ann)
	cut := service.Cache(ann)
	must(t, os.Truncate(cut, 100))
	for want, config := range map[string]kerberos.Config{
		"run kinit, or use a keytab":    {Cache: cache + "x"},
		"is not a file":                 {Cache: "KEYRING:persistent:0"},
		"is malformed":                  {Cache: "FILE:" + cut},
		`not of "bob@HOME.TEST"`:        {Cache: cache, Principal: "bob"},
		"is not a keytab":               {Keytab: service.JAAS},
		`no AES key of "bob@HOME.TEST"`: {Keytab: service.Keytab, Principal: "bob"},
		"both a keytab and":             {Keytab: service.Keytab, Cache: cache},
		"not of the form":               {Cache: cache, Service: "a/b/c"},
	} {
		config.KRB5Conf = service.Conf
		if _, err := kerberos.New(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
