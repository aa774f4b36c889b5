package server_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/server"
	"github.com/paddock/paddock/wire"
)

func TestFirstFailedCheckDecidesTheError(t *testing.T) {
	trialInBothProtocols(t, server.Config{}, func(t *trial) {
		c := t.connect()
		badACL := client.ACL{Perms: client.PermAll, Scheme: "world", ID: "nobody"}
		t.create(c, "/guarded", "")
		t.create(c, "/guarded/child", "")
		t.ok(trialError(c.SetACL(t.ctx, "/guarded", []client.ACL{client.WorldACL(0)}, 0)))
		t.create(c, "/ephemeral", "", client.Ephemeral())

		t.is(trialError(c.Create(t.ctx, "/missing/a", nil, client.WithACL(badACL))), client.ErrInvalidACL)
		t.is(trialError(c.Create(t.ctx, "/missing/a", nil)), client.ErrNoNode)
		t.is(trialError(c.Create(t.ctx, "/guarded/child", nil)), client.ErrNoAuth)
		t.is(trialError(c.Create(t.ctx, "/ephemeral", nil)), client.ErrNodeExists)
		t.is(trialError(c.Create(t.ctx, "/ephemeral/a", nil)), client.ErrNoChildrenForEphemerals)
		t.is(c.Delete(t.ctx, "/guarded/missing", 7), client.ErrNoAuth)
		t.is(c.Delete(t.ctx, "/missing", 7), client.ErrNoNode)
		t.is(c.Delete(t.ctx, "/guarded", 7), client.ErrBadVersion)
		t.is(c.Delete(t.ctx, "/guarded", 0), client.ErrNotEmpty)
		t.is(c.Delete(t.ctx, "/zookeeper/quota", 7), client.ErrBadArguments)
		t.is(trialError(c.Set(t.ctx, "/guarded", nil, 7)), client.ErrNoAuth)
		t.is(trialError(c.SetACL(t.ctx, "/missing", []client.ACL{badACL}, 7)), client.ErrInvalidACL)
		t.is(trialError(c.SetACL(t.ctx, "/guarded", []client.ACL{client.WorldACL(1)}, 7)), client.ErrNoAuth)
		t.is(trialError(c.SetACL(t.ctx, "/ephemeral", []client.ACL{client.WorldACL(1)}, 7)), client.ErrBadVersion)
		t.is(trialError(c.Multi(t.ctx, client.CheckOp("/guarded", 7))), client.ErrNoAuth)
		t.is(trialError(c.Exists(t.ctx, "/guarded")), client.ErrNoAuth)
		t.is(trialError(c.Reconfig(t.ctx, client.Reconfiguration{Leaving: []string{"x"}})), wire.ErrReconfigDisabled)
	})
}

func TestStatArithmetic(t *testing.T) {
	trialInBothProtocols(t, server.Config{}, func(t *trial) {
		c := t.connect()
		before := time.Now().UnixMilli()
		trialEqual(t, t.get(c, "/").Stat, client.Stat{Cversion: -1, NumChildren: 1})
		trialEqual(t, t.get(c, "/zookeeper").Stat, client.Stat{Cversion: -2, NumChildren: 2})
		trialEqual(t, t.get(c, "/zookeeper/config").Stat, client.Stat{Aversion: -1})

		want := t.create(c, "/p", "abc").Stat
		z := want.Czxid
		trialEqual(t, want, client.Stat{Czxid: z, Mzxid: z, Pzxid: z, Ctime: want.Ctime, Mtime: want.Ctime, DataLength: 3})
		trialEqual(t, before <= want.Ctime && want.Ctime <= time.Now().UnixMilli(), true)
		t.create(c, "/p/a", "")
		t.create(c, "/p/b", "")
		t.ok(c.Delete(t.ctx, "/p/a", 0))
		t.is(c.Delete(t.ctx, "/p/a", 0), client.ErrNoNode) // it uses up a zxid
		last := t.create(c, "/p/s-", "", client.Sequential(), client.Ephemeral())
		trialEqual(t, last.Path, "/p/s-0000000002")
		trialEqual(t, last.Stat.EphemeralOwner, c.Session().ID)
		want.Cversion = 4
		want.NumChildren = 2
		want.Pzxid = z + 5
		trialEqual(t, t.get(c, "/p").Stat, want)

		got, err := c.SetACL(t.ctx, "/p", []client.ACL{client.WorldACL(client.PermAll)}, 0)
		t.ok(err)
		want.Aversion = 1
		trialEqual(t, got, want)
		got, err = c.Set(t.ctx, "/p", []byte("abc"), 0)
		t.ok(err)
		want.Version = 1
		want.Mzxid = z + 7
		want.Mtime = max(want.Mtime, got.Mtime)
		trialEqual(t, got, want)
	})
}

func TestFailedMultiLeavesNoTrace(t *testing.T) {
	trialInBothProtocols(t, server.Config{}, func(t *trial) {
		c := t.connect()
		t.create(c, "/w", "old")
		_, w, err := c.GetW(t.ctx, "/w")
		t.ok(err)
		var failure *client.Error
		_, err = c.Multi(t.ctx, client.SetOp("/w", nil, 0), client.CreateOp("/w/s-", nil, client.Sequential()), client.CheckOp("/w", 0), client.DeleteOp("/w", -1))
		t.is(err, client.ErrBadVersion)
		trialEqual(t, errors.As(err, &failure) && failure.Index == 2, true)

		results, err := c.Multi(t.ctx, client.CreateOp("/w/s-", nil, client.Sequential()), client.SetOp("/w", nil, 0), client.SetOp("/w", []byte("new"), 1))
		t.ok(err)
		trialEqual(t, results[0].Path, "/w/s-0000000000")
		trialEqual(t, [2]int32{results[1].Stat.Version, results[2].Stat.Version}, [2]int32{1, 2})
		trialEqual(t, t.nextEvent(w, client.NodeDataChanged, "/w").Zxid, results[2].Stat.Mzxid)

		results, err = c.MultiRead(t.ctx, client.GetOp("/missing"), client.GetOp("/w"))
		t.ok(err)
		t.is(results[0].Err, client.ErrNoNode)
		trialEqual(t, string(results[1].Data), "new")
	})
}

func TestSweepOfContainersAndTTLNodes(t *testing.T) {
	t.Parallel()
	trialInBothProtocols(t, server.Config{ContainerCheckInterval: time.Millisecond}, func(t *trial) {
		c := t.connect()
		trialEqual(t, t.create(c, "/unused", "", client.Container()).Stat.EphemeralOwner, 0)
		trialEqual(t, t.create(c, "/young", "", client.TTL(time.Hour)).Stat.EphemeralOwner, 0)
		t.ok(trialError(c.Multi(t.ctx, client.CreateOp("/box", nil, client.Container()), client.CreateOp("/box/child", nil),
			client.CreateOp("/parent", nil, client.TTL(time.Millisecond)), client.CreateOp("/parent/child", nil))))
		w, err := c.WatchTree(t.ctx, "/")
		t.ok(err)
		for range 2 { // so that one whole sweep has seen the nodes above
			t.create(c, "/brief", "", client.TTL(time.Millisecond))
			t.nextEvent(w, client.NodeCreated, "/brief")
			t.nextEvent(w, client.NodeDeleted, "/brief")
		}
		for _, path := range []string{"/box", "/parent"} {
			t.ok(c.Delete(t.ctx, path+"/child", 0))
			t.nextEvent(w, client.NodeDeleted, path+"/child")
			t.nextEvent(w, client.NodeDeleted, path)
		}
		trialEqual(t, t.exists(c, "/unused") && t.exists(c, "/young"), true)
	})
	trialInBothProtocols(t, server.Config{ContainerCheckInterval: time.Millisecond, ContainerMaxNeverUsed: time.Millisecond, TTLDisabled: true}, func(t *trial) {
		c := t.connect()
		t.is(trialError(c.Create(t.ctx, "/ttl", nil, client.TTL(time.Hour))), wire.ErrUnimplemented)
		t.create(c, "/unused", "", client.Container())
		servertest.Eventually(t, "the unused container has gone", func() bool { return !t.exists(c, "/unused") })
	})
}

func (t *trial) setQuota(c *client.Client, path, limits string) {
	t.create(c, "/zookeeper/quota"+path, "")
	t.create(c, "/zookeeper/quota"+path+"/zookeeper_limits", limits)
	t.create(c, "/zookeeper/quota"+path+"/zookeeper_stats", "count=0,bytes=0")
}

func TestQuotasSoftAndHard(t *testing.T) {
	const hard = "count=-1,bytes=-1=;byteHardLimit=10;countHardLimit=2"
	trialInBothProtocols(t, server.Config{EnforceQuota: true}, func(t *trial) {
		c := t.connect()
		t.create(c, "/hard", "12345")
		t.setQuota(c, "/hard", hard)
		t.is(trialError(c.Create(t.ctx, "/hard/a", []byte("123456"))), client.ErrQuotaExceeded)
		t.create(c, "/hard/a", "12345")
		t.is(trialError(c.Create(t.ctx, "/hard/a/b", nil)), client.ErrQuotaExceeded)
		t.is(trialError(c.Set(t.ctx, "/hard/a", []byte("123456"), 7)), client.ErrQuotaExceeded)
		stats := t.get(c, "/zookeeper/quota/hard/zookeeper_stats")
		trialEqual(t, fmt.Sprintf("%s %d %d", stats.Data, stats.Stat.DataLength, stats.Stat.Version), "count=2,bytes=10 16 0")
		t.ok(trialError(c.Set(t.ctx, "/zookeeper/quota/hard/zookeeper_limits", []byte("count=-1,bytes=-1=;byteHardLimit=1"), -1)))
		t.ok(trialError(c.Set(t.ctx, "/hard/a", []byte("1"), -1))) // shrinking is always allowed

		t.create(c, "/soft", "")
		t.setQuota(c, "/soft", "count=1,bytes=-1")
		t.create(c, "/soft/a", "")
		t.logged("soft quota", "path=/soft", "count=2")
	})
	trialInBothProtocols(t, server.Config{}, func(t *trial) {
		c := t.connect()
		t.setQuota(c, "/later", hard)
		t.create(c, "/later", "more than ten bytes")
		trialEqual(t, string(t.get(c, "/zookeeper/quota/later/zookeeper_stats").Data), "count=1,bytes=19")
	})
}

func TestReadOnlyModeWithoutAQuorum(tt *testing.T) {
	tt.Parallel()
	cfg := server.Config{ReadOnlyMode: true, TickTime: 500 * time.Millisecond}
	t := newTrial(tt, &cfg)
	e := servertest.StartEnsemble(t, 3, cfg)
	t.server = e[0]
	writer := t.connect()
	t.create(writer, "/a", "kept")
	t.ok(errors.Join(writer.Close(), e[1].Close(), e[2].Close()))
	servertest.Eventually(t, "the server is read-only", func() bool { return e[0].Mode() == "read-only" })

	var readers []*client.Client
	for _, t.protocol = range [][]client.Option{nil, {client.WithZooKeeperProtocol()}} {
		c := t.connect(client.WithReadOnly())
		trialEqual(t, c.State(), client.StateReadOnly)
		trialEqual(t, string(t.get(c, "/a").Data), "kept")
		t.is(trialError(c.Set(t.ctx, "/a", nil, -1)), client.ErrReadOnly)
		t.is(trialError(c.Multi(t.ctx, client.CheckOp("/a", -1))), client.ErrReadOnly)
		t.is(c.Sync(t.ctx), client.ErrReadOnly)
		readers = append(readers, c)

		ctx, cancel := context.WithTimeout(t.ctx, 100*time.Millisecond)
		trialEqual(t, trialError(client.Connect(ctx, e[0].Addr(), t.protocol...)) != nil, true)
		cancel()
	}
	servertest.Start(t, e[1].Config())
	for _, c := range readers {
		servertest.Eventually(t, "the read-only connection is dropped", func() bool { return c.State() != client.StateReadOnly })
	}
	t.create(t.connect(), "/b", "")
}

func TestConnectionLimitsAreNamedInTheLog(t *testing.T) {
	for limit, cfg := range map[string]server.Config{"maxClientCnxns": {MaxConnectionsPerAddress: 2}, "maxCnxns": {MaxConnections: 2}} {
		trialInBothProtocols(t, cfg, func(t *trial) {
			first, second := t.connect(), t.connect()
			t.expectRefusal(t.server.Addr(), nil, "limit="+limit, "client=127.0.0.1")
			t.create(first, "/served", "")
			t.ok(second.Close())
			t.connect()
		})
	}
}

func TestRequestOverTheFrameLimit(t *testing.T) {
	const limit = 4096
	trialInBothProtocols(t, server.Config{MaxRequestBytes: limit}, func(t *trial) {
		c := t.connect()
		t.create(c, "/e", "", client.Ephemeral())
		const overhead = 4 + 4 + 4 + len("/e") + 4 + 4 // of a setData in ZooKeeper's protocol
		if t.native() {
			t.is(trialError(c.Set(t.ctx, "/e", make([]byte, limit), -1)), client.ErrTooLarge)
		} else {
			t.ok(trialError(c.Set(t.ctx, "/e", make([]byte, limit-overhead), -1)))
			t.is(trialError(c.Set(t.ctx, "/e", make([]byte, limit-overhead+1), -1)), client.ErrConnectionLost)
			t.logged("client=127.0.0.1:", "4097", "4096")
		}
		trialEqual(t, t.get(c, "/e").Stat.EphemeralOwner, c.Session().ID)
	})
}

func TestMovedSessionLosesItsOldConnection(tt *testing.T) {
	var cfg server.Config
	t := newTrial(tt, &cfg)
	e := servertest.StartEnsemble(t, 3, cfg)
	first := t.connectTo(e[0].Addr())
	t.create(first, "/e", "", client.Ephemeral())
	session := first.Detach()

	old, err := net.Dial("tcp", e[1].Addr())
	t.ok(err)
	defer old.Close()
	t.ok(old.SetDeadline(time.Now().Add(servertest.Patience)))
	t.ok(trialError(old.Write(wire.AppendHello(nil, &wire.Hello{Protocol: wire.ZooKeeper, Session: session.ID, Password: session.Password[:], Timeout: 60_000}))))
	t.ok(trialError(io.ReadFull(old, make([]byte, 4+36))))
	moved := t.connectTo(e[2].Addr(), client.WithSession(session))
	t.is(trialError(old.Read(make([]byte, 1))), io.EOF)
	trialEqual(t, t.get(moved, "/e").Stat.EphemeralOwner, session.ID)
}

// kazoo comes back with its session's id, and never gives that up by itself.
func TestReadOnlyServerResumesOnlySessionsWithoutEphemerals(tt *testing.T) {
	tt.Parallel()
	cfg := server.Config{ReadOnlyMode: true, TickTime: 2 * time.Second}
	t := newTrial(tt, &cfg)
	e := servertest.StartEnsemble(t, 3, cfg)
	t.server = e[0]
	holder := t.connect()
	t.create(holder, "/lock", "", client.Ephemeral())
	holding, idle := holder.Detach(), t.connect().Detach()
	t.ok(errors.Join(e[1].Close(), e[2].Close()))
	servertest.Eventually(t, "the server is read-only", func() bool { return e[0].Mode() == "read-only" })

	greet := func(session client.Session) (w wire.Welcome) {
		conn, err := net.Dial("tcp", e[0].Addr())
		t.ok(err)
		defer conn.Close()
		t.ok(conn.SetDeadline(time.Now().Add(servertest.Patience)))
		hello := wire.Hello{Protocol: wire.ZooKeeper, Session: session.ID, Password: session.Password[:], Timeout: 60_000}
		hello.ReadOnly, hello.HasReadOnly = true, true
		t.ok(trialError(conn.Write(wire.AppendHello(nil, &hello))))
		answer := make([]byte, 4+37)
		if _, err := io.ReadFull(conn, answer); err == nil {
			w, _, err = wire.DecodeWelcome(answer)
			t.ok(err)
		}
		return w
	}
	// A lane enters the mode a moment after Mode shows it, and then closes its connections.
	admit := func(session client.Session) (w wire.Welcome) {
		servertest.Eventually(t, "the session is admitted", func() bool {
			w = greet(session)
			return w.Session != 0
		})
		return w
	}
	resumed := admit(idle)
	trialEqual(t, resumed.Session, idle.ID)
	trialEqual(t, resumed.ReadOnly, true)
	trialEqual(t, greet(holding).Session, 0)
	trialEqual(t, greet(client.Session{ID: idle.ID}).Session, 0)
	local := admit(client.Session{})
	trialEqual(t, admit(client.Session{ID: local.Session, Password: local.Password}).ReadOnly, true)
}
