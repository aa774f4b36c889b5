package server_test

import (
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/server"
	"github.com/paddock/paddock/wire"
)

func wantsEnsemble(name string) wire.Request {
	return wire.Request{Op: wire.OpAuth, Scheme: []byte("ensemble"), Data: []byte(name)}
}

func TestEnsembleScheme(t *testing.T) {
	tr := startTrial(t, server.Config{EnsembleNames: []string{"blue", "green"}})
	write := wire.Request{Op: wire.OpCreate, Path: []byte("/stray")}
	for _, protocol := range []wire.Protocol{wire.ZooKeeper, wire.Native} {
		c := servertest.DialRaw(t, tr.server.Addr(), wire.Hello{Protocol: protocol})
		c.Expect(wire.OK, wantsEnsemble("green"), wantsEnsemble(""))
		trialEqual(tr, len(c.Expect(wire.OK, wire.Request{Op: wire.OpWhoAmI}).Identities), 1)
		trialEqual(tr, len(c.Ask(wire.Request{Op: wire.OpPing}, wantsEnsemble("red"), write)), 1)
	}
	tr.logged("authentication failed", "red")
	c := tr.connect(client.WithAuth("ensemble", []byte("blue")))
	tr.is(trialError(c.Get(tr.ctx, "/stray")), client.ErrNoNode)
	named := client.WithACL(client.ACL{Scheme: "ensemble", ID: "blue", Perms: client.PermAll})
	tr.is(trialError(c.Create(tr.ctx, "/a", nil, named)), client.ErrInvalidACL)

	for want, cfg := range map[wire.Code]server.Config{wire.OK: {EnsembleProvider: true}, wire.ErrAuthFailed: {}} {
		servertest.DialRaw(t, startTrial(t, cfg).server.Addr(), wire.Hello{}).Expect(want, wantsEnsemble("red"))
	}
}
