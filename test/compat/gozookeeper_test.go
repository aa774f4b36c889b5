//go:build compat

package compat

import (
	"errors"
	"io"
	"log"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/paddock/paddock/internal/testkit/processtest"
	"github.com/paddock/paddock/internal/testkit/servertest"
)

func connectGo(t *testing.T, addresses ...string) *zk.Conn {
	c, _, err := zk.Connect(addresses, 30*time.Second, zk.WithLogger(log.New(io.Discard, "", 0)))
	must(t, err)
	t.Cleanup(c.Close)
	servertest.Eventually(t, "the client has a session", func() bool { return c.State() == zk.StateHasSession })
	return c
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func expectEvent(t *testing.T, events <-chan zk.Event, want zk.EventType) {
	t.Helper()
	select {
	case e := <-events:
		equal(t, e.Type, want)
	case <-time.After(servertest.Patience):
		t.Fatalf("no %v", want)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func TestGoZooKeeperKernel(t *testing.T) {
	address := processtest.Start(t).Addr
	c, other := connectGo(t, address), connectGo(t, address)
	open := zk.WorldACL(zk.PermAll)
	found, _, events, err := c.ExistsW("/k")
	equal(t, found || err != nil, false)
	must(t, errorOf(c.Create("/k", []byte("one"), 0, open)))
	expectEvent(t, events, zk.EventNodeCreated)
	equal(t, errorOf(c.Create("/k", nil, 0, open)), zk.ErrNodeExists)
	data, _, events, err := c.GetW("/k")
	must(t, err)
	equal(t, string(data), "one")
	equal(t, errorOf(other.Set("/k", nil, 4)), zk.ErrBadVersion)
	must(t, errorOf(other.Set("/k", nil, 0)))
	expectEvent(t, events, zk.EventNodeDataChanged)
	name, err := other.Create("/k/e-", nil, zk.FlagEphemeralSequential, open)
	must(t, err)
	equal(t, name, "/k/e-0000000000")
	children, stat, events, err := c.ChildrenW("/k")
	must(t, err)
	equal(t, len(children) == 1 && stat.Version == 1 && stat.Cversion == 1, true)
	equal(t, c.Delete("/k", -1), zk.ErrNotEmpty)
	other.Close()
	expectEvent(t, events, zk.EventNodeChildrenChanged)
	must(t, errorOf(c.Sync("/k")))

	createOp := &zk.CreateRequest{Path: "/k/m", Acl: open}
	equal(t, errorOf(c.Multi(createOp, &zk.CheckVersionRequest{Path: "/k", Version: 0})), zk.ErrBadVersion)
	results, err := c.Multi(createOp, &zk.CheckVersionRequest{Path: "/k", Version: 1}, &zk.SetDataRequest{Path: "/k/m"})
	must(t, err)
	equal(t, results[0].String == "/k/m" && results[2].Stat.Version == 1, true)
	must(t, errorOf(c.CreateContainer("/k/box", nil, zk.FlagContainer, open)))
	must(t, errorOf(c.CreateTTL("/k/ttl", nil, zk.FlagTTL, open, time.Hour)))
	must(t, errorOf(c.SetACL("/k/m", zk.DigestACL(zk.PermAll, "ann", "secret"), 0)))
	equal(t, errorOf(c.Set("/k/m", nil, -1)), zk.ErrNoAuth)
	must(t, c.AddAuth("digest", []byte("ann:secret")))
	must(t, errorOf(c.Set("/k/m", nil, -1)))
	must(t, c.Delete("/k/m", 2))
}

func TestGoZooKeeperWords(t *testing.T) {
	_, addresses := leaderFirst(processtest.StartEnsemble(t, 3))
	addresses = append(addresses, processtest.Start(t).Addr)
	c := connectGo(t, addresses[0])
	must(t, errorOf(c.Create("/k", nil, 0, zk.WorldACL(zk.PermAll))))
	equal(t, slices.Contains(zk.FLWRuok(addresses, servertest.Patience), false), false)
	stats, _ := zk.FLWSrvr(addresses, servertest.Patience)
	for i, mode := range []zk.Mode{zk.ModeLeader, zk.ModeFollower, zk.ModeFollower, zk.ModeStandalone} {
		must(t, stats[i].Error)
		equal(t, stats[i].Mode, mode)
		equal(t, strings.HasPrefix(stats[i].Version, "3.9."), true)
	}
	connections, _ := zk.FLWCons(addresses[:1], servertest.Patience)
	must(t, connections[0].Error)
	equal(t, slices.ContainsFunc(connections[0].Clients, func(client *zk.ServerClient) bool { return client.SessionID == c.SessionID() }), true)
}

func TestGoZooKeeperFailover(t *testing.T) {
	leader, addresses := leaderFirst(processtest.StartEnsemble(t, 3))
	c, other := connectGo(t, addresses...), connectGo(t, addresses[1])
	open := zk.WorldACL(zk.PermAll)
	for c.Server() != leader.Addr {
		c.Close()
		c = connectGo(t, addresses...)
	}
	session := c.SessionID()
	held := zk.NewLock(c, "/held", open)
	must(t, held.Lock())
	must(t, c.AddAuth("digest", []byte("ann:secret")))
	must(t, errorOf(c.Create("/mine", nil, zk.FlagEphemeral, zk.AuthACL(zk.PermAll))))
	_, _, events, err := c.ExistsW("/watched")
	must(t, err)

	leader.Kill()
	servertest.Eventually(t, "the client writes again", func() bool {
		_, err = c.Set("/mine", nil, -1)
		return err == nil || errors.Is(err, zk.ErrNoAuth) || errors.Is(err, zk.ErrNoNode)
	})
	must(t, err)
	equal(t, c.SessionID(), session)
	must(t, errorOf(other.Create("/watched", nil, 0, open)))
	expectEvent(t, events, zk.EventNodeCreated)
	holders, _, err := other.Children("/held")
	must(t, err)
	equal(t, len(holders), 1)
	must(t, held.Unlock())
	must(t, zk.NewLock(other, "/held", open).Lock())
}
