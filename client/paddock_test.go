package client_test

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/server"
	"github.com/paddock/paddock/wire"
)

func startPaddock(t *testing.T) site {
	s, err := server.Start(server.Config{DataDir: t.TempDir(), ClientAddress: "127.0.0.1:0"})
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return site{T: t, ctx: testContext(t), address: s.Addr()}
}

func TestPaddockNative(t *testing.T) {
	s := startPaddock(t)
	equal(t, s.connect().Protocol(), wire.Native)
	testOperations(t, s.address)
}

func TestPaddockInZooKeepersProtocol(t *testing.T) {
	testOperations(t, startPaddock(t).address, client.WithZooKeeperProtocol())
}

func TestCreatesApplyOnceThroughCutConnections(t *testing.T) {
	const total, cutEvery = 100_000, 4001
	s := startPaddock(t)
	var link cable
	c := s.connect(client.WithDialer(link.dial))
	s.create(c, "/q")
	stream, err := c.OpenStream(s.ctx, "/q", client.Subtree(), client.WithStreamBuffer(1<<20))
	check(t, err)
	creates := make([]*client.Future[client.Node], total)
	for i := range creates {
		creates[i] = c.CreateAsync(s.ctx, "/q/", nil, client.Sequential())
		if i%cutEvery == 0 {
			link.cut()
		}
	}
	for i, create := range creates {
		node, err := create.Wait(s.ctx)
		check(t, err)
		update, err := stream.Next(s.ctx)
		check(t, err)
		if want := fmt.Sprintf("/q/%010d", i); node.Path != want || len(update.Changes) != 1 || update.Changes[0].Path != want || update.Zxid != create.Zxid() {
			t.Fatalf("create %d made %s at %d, and the stream has %+v", i, node.Path, create.Zxid(), update)
		}
	}
	count := 0
	for name, err := range c.AllChildren(s.ctx, "/q") {
		check(t, err)
		if name != fmt.Sprintf("%010d", count) {
			t.Fatalf("child %d is %s", count, name)
		}
		count++
	}
	equal(t, count, total)
}

func TestFailuresAreResentAsFailures(t *testing.T) {
	s := startPaddock(t)
	var link cable
	c := s.connect(client.WithDialer(link.dial))
	s.create(c, "/a")
	var sets []*client.Future[client.Stat]
	for i := range int32(3000) {
		sets = append(sets, c.SetAsync(s.ctx, "/a", nil, i+1), c.SetAsync(s.ctx, "/a", nil, i))
		if i%500 == 499 {
			check(t, sets[len(sets)-599].Err(s.ctx))
			link.cut()
		}
	}
	for i := 0; i < len(sets); i += 2 {
		failure, ok := errors.AsType[*client.Error](sets[i].Err(s.ctx))
		if !ok || !errors.Is(failure, client.ErrBadVersion) || int(failure.Version) != i/2 {
			t.Fatalf("set %d: %v", i, failure)
		}
		check(t, sets[i+1].Err(s.ctx))
	}
}

func TestListingIsOneStateOfAChangingTree(t *testing.T) {
	const nodes = 3 * wire.MaxPageItems
	s := startPaddock(t)
	c, writer := s.connect(), s.connect()
	name := func(i int) string { return fmt.Sprintf("/t/%05d", i) }
	s.create(writer, "/t")
	for i := range nodes {
		writer.CreateAsync(s.ctx, name(i), nil, client.WithoutStat())
	}
	check(t, writer.Sync(s.ctx))

	// Each multi moves a node, so every state has the same number of them.
	var mover sync.WaitGroup
	opened := make(chan struct{})
	mover.Go(func() {
		for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(nodes) {
			select {
			case <-opened:
				return
			default:
			}
			_, err := writer.Multi(s.ctx, client.DeleteOp(name(i), 0), client.CreateOp(name(nodes-i)+"m", []byte(name(i))))
			if err != nil {
				t.Error(err)
				return
			}
		}
	})
	stream, err := c.OpenStream(s.ctx, "/t", client.Subtree(), client.WithListing())
	close(opened)
	mover.Wait()
	check(t, err)
	last := writer.SetAsync(s.ctx, "/t", []byte("end"), 0)
	check(t, last.Err(s.ctx))

	mirror := map[string]string{}
	for update, err := range stream.All(s.ctx) {
		check(t, err)
		for _, change := range update.Changes {
			mirror[change.Path] = string(change.Data)
			if change.Type == client.NodeDeleted {
				delete(mirror, change.Path)
			}
		}
		equal(t, len(mirror), nodes+1)
		if update.Zxid == last.Zxid() {
			break
		}
	}
	actual := map[string]string{}
	for node, err := range writer.Walk(s.ctx, "/t") {
		check(t, err)
		actual[node.Path] = string(node.Data)
	}
	equal(t, maps.Equal(mirror, actual), true)
}

func TestStreamOfOneMissingNode(t *testing.T) {
	s := startPaddock(t)
	c := s.connect()
	stream, err := c.OpenStream(s.ctx, "/a", client.WithListing())
	check(t, err)
	listing, err := stream.Next(s.ctx)
	check(t, err)
	equal(t, listing, client.Update{Zxid: listing.Zxid, Listing: true})
	created := s.create(c, "/a").Stat
	s.create(c, "/a/child")
	check(t, errOf(c.DeleteTree(s.ctx, "/a", 0, 0)))
	update, err := stream.Next(s.ctx)
	check(t, err)
	equal(t, update.Changes, []client.Change{{Type: client.NodeCreated, Path: "/a", Data: []byte("/a"), Mzxid: created.Mzxid, Mtime: created.Mtime}})
	equal(t, nextUpdate(t, stream), fmt.Sprint(created.Czxid+2, ", deleted /a="))
}

func TestNativeChecks(t *testing.T) {
	s := startPaddock(t)
	c := s.connect()
	fence := client.CheckCreatedOp("/lock", s.create(c, "/lock").Stat.Czxid)
	check(t, errOf(c.Multi(s.ctx, fence, client.CheckAbsentOp("/a"), client.DeleteOp("/lock", 0))))
	wantError(t, errOf(c.Multi(s.ctx, fence)), client.ErrFenced)
	s.create(c, "/lock")
	wantError(t, errOf(c.Multi(s.ctx, fence)), client.ErrFenced)
	wantError(t, errOf(c.Multi(s.ctx, client.CheckAbsentOp("/lock"))), client.ErrNodeExists)
	node, err := c.Get(s.ctx, "/lock", client.Linearizable(), client.WithoutStat())
	check(t, err)
	equal(t, node, client.Node{Path: "/lock", Data: []byte("/lock")})
}

func TestSessionOutlivesARestart(t *testing.T) {
	config := server.Config{DataDir: t.TempDir(), ClientAddress: "127.0.0.1:0"}
	running, err := server.Start(config)
	check(t, err)
	t.Cleanup(func() { running.Close() })
	config.ClientAddress = running.Addr()
	s := site{T: t, ctx: testContext(t), address: running.Addr()}
	c := s.connect()
	s.create(c, "/mine", client.Ephemeral())
	stream, err := c.OpenStream(s.ctx, "/mine")
	check(t, err)
	sets := make([]*client.Future[client.Stat], 9000)
	for i := range sets {
		sets[i] = c.SetAsync(s.ctx, "/mine", nil, int32(i))
		if i == 5000 {
			check(t, running.Close())
			restarted, err := server.Start(config)
			check(t, err)
			running = restarted
		}
	}
	for i, set := range sets {
		check(t, set.Err(s.ctx))
		update, err := stream.Next(s.ctx)
		check(t, err)
		equal(t, update.Changes[0].Version, int32(i+1))
	}
}

func TestLoggerAndZooKeeperRequestLimit(t *testing.T) {
	s := startPaddock(t)
	var log strings.Builder
	c := s.connect(client.WithZooKeeperProtocol(), client.WithZooKeeperRequestBytes(200), client.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
	check(t, errOf(c.Create(s.ctx, "/small", make([]byte, 100))))
	wantError(t, errOf(c.Create(s.ctx, "/large", make([]byte, 200))), client.ErrTooLarge)
	check(t, c.Close())
	equal(t, strings.Contains(log.String(), "msg=connected server="+s.address), true)
}
