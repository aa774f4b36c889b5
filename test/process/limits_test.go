//go:build linux

package process

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/processtest"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/wire"
)

// bounded is a server whose limit is being tried, with a native session.
type bounded struct {
	*testing.T
	*servertest.Raw
	server *processtest.Server
}

func (b bounded) dial(protocol wire.Protocol) *servertest.Raw {
	return servertest.DialRaw(b, b.server.Addr, wire.Hello{Protocol: protocol})
}

func (b bounded) require(holds bool, what string) {
	b.Helper()
	if !holds {
		b.Fatal("it is not so that " + what)
	}
}

func at(op wire.Op, path string) wire.Request {
	return wire.Request{Op: op, Path: []byte(path), Version: wire.AnyVersion, WatchKind: wire.WatchPersistent, Zxid: -1}
}

func setRoot(size int) wire.Request {
	return wire.Request{Op: wire.OpSetData, Path: []byte("/"), Data: make([]byte, size), Version: wire.AnyVersion}
}

func several(count int, request func(i int) wire.Request) []wire.Request {
	all := make([]wire.Request, count)
	for i := range all {
		all[i] = request(i)
	}
	return all
}

func repeated(outer wire.Op, count int, inner wire.Request) wire.Request {
	return wire.Request{Op: outer, Ops: slices.Repeat([]wire.Request{inner}, count)}
}

// withACL gives the root an ACL of exactly size bytes in ZooKeeper's encoding.
func withACL(size int) wire.Request {
	request := at(wire.OpSetACL, "/")
	request.ACL = wire.EncodeACL([]wire.ACL{client.WorldACL(client.PermAll), {Scheme: "digest", ID: strings.Repeat("u", size-47) + ":x"}})
	return request
}

func longName(i, length int) string { return fmt.Sprintf("/%07d", i) + strings.Repeat("x", length-8) }

// watchMany asks for 50,000 watches, from the path numbered first.
func watchMany(first int) wire.Request {
	request := wire.Request{Op: wire.OpSetWatches}
	for i := range 50_000 {
		request.Watches = append(request.Watches, wire.Watch{Kind: wire.WatchPersistent, Path: fmt.Append(nil, "/w", first+i)})
	}
	return request
}

// Each case works at its limit and is refused past it. The log must then name the cause.
func TestLimits(t *testing.T) {
	for _, limit := range []struct {
		name, settings, logged string
		try                    func(b bounded)
	}{
		{"handshake", "", "does not start a handshake", tryHandshake},
		{"request", "", "jute.maxbuffer", func(b bounded) {
			size := 1<<20 - 1 - (len(wire.AppendRequestBody(nil, new(setRoot(1_000_000)))) - 1_000_000)
			b.Expect(wire.ErrTooLarge, setRoot(size+1))
			b.Expect(wire.OK, setRoot(size))
			old := b.dial(wire.ZooKeeper)
			old.Expect(wire.OK, setRoot(1<<20-1-21))
			b.require(len(old.Ask(setRoot(1<<20-21))) == 0, "a larger request ends the connection")
		}},
		{"depth", "", "depth of a path", func(b bounded) {
			b.Expect(wire.OK, several(4096, func(i int) wire.Request { return at(wire.OpCreate, strings.Repeat("/d", i+1)) })...)
			b.Expect(wire.ErrBadArguments, at(wire.OpCreate, strings.Repeat("/d", 4097)))
		}},
		{"operations in a multi", "jute.maxbuffer=2000000", "", func(b bounded) {
			b.Expect(wire.ErrTooLarge, repeated(wire.OpMulti, 65537, at(wire.OpCheck, "/")))
			b.Expect(wire.OK, repeated(wire.OpMulti, 65536, at(wire.OpCheck, "/")))
			old := b.dial(wire.ZooKeeper)
			old.Expect(wire.OK, repeated(wire.OpMulti, 65536, at(wire.OpCheck, "/")))
			old.Expect(wire.ErrMarshalling, repeated(wire.OpMulti, 65537, at(wire.OpCheck, "/")))
		}},
		{"ACL and transaction", "", "bytes of a transaction", func(b bounded) {
			b.Expect(wire.ErrInvalidACL, withACL(64<<10+1))
			b.Expect(wire.OK, withACL(64<<10))
			b.Expect(wire.ErrTooLarge, repeated(wire.OpMulti, 513, setRoot(0)))
			b.Expect(wire.OK, repeated(wire.OpMulti, 510, setRoot(0)))
		}},
		{"time to live", "", "", func(b bounded) {
			b.Expect(wire.ErrBadArguments, wire.Request{Op: wire.OpCreate, Path: []byte("/a"), Mode: wire.PersistentTTL, TTL: 1 << 40})
			b.Expect(wire.OK, wire.Request{Op: wire.OpCreate, Path: []byte("/a"), Mode: wire.PersistentTTL, TTL: 1<<40 - 1})
		}},
		{"recursive delete and page", "", "", func(b bounded) {
			child := wire.Request{Op: wire.OpCreate, Path: []byte("/a/"), Mode: wire.PersistentSequential}
			b.Expect(wire.OK, at(wire.OpCreate, "/a"), repeated(wire.OpMulti, 50_000, child), repeated(wire.OpMulti, 50_000, child))
			page := b.Expect(wire.OK, wire.Request{Op: wire.OpChildrenPage, Path: []byte("/a"), Limit: 10_001})
			b.require(len(page.Names) == 10_000 && page.More, "a page ends at 10,000 names")
			b.Expect(wire.ErrLimitReached, at(wire.OpDeleteTree, "/a"))
			b.require(b.Expect(wire.OK, at(wire.OpDelete, "/a/0000000000"), at(wire.OpDeleteTree, "/a")).Count == 100_000, "all is deleted")
		}},
		// In the default budget, a pause of a second while reading this reply would end the connection.
		{"listing", "clientBufferLimit=128MiB", "listing that is too large", func(b bounded) {
			b.Expect(wire.OK, several(66, func(i int) wire.Request { return at(wire.OpCreate, longName(i, 1_016_500)) })...)
			b.require(len(b.Expect(wire.OK, at(wire.OpGetChildren, "/")).Names) == 67, "all is listed")
			b.Expect(wire.OK, at(wire.OpCreate, longName(66, 1_000_000)))
			b.Expect(wire.ErrTooLarge, at(wire.OpGetChildren, "/"))
			b.require(len(b.Expect(wire.OK, at(wire.OpChildrenPage, "/")).Names) == 2, "a page ends at 1 MiB")
		}},
		{"listing of ephemerals", "clientBufferLimit=128MiB", "listing of ephemerals", func(b bounded) {
			create := func(i int) wire.Request {
				return wire.Request{Op: wire.OpCreate, Path: []byte(longName(i, 1_016_500)), Mode: wire.Ephemeral}
			}
			b.Expect(wire.OK, several(66, create)...)
			b.require(len(b.Expect(wire.OK, at(wire.OpGetEphemerals, "/")).Names) == 66, "all is listed")
			b.Expect(wire.OK, create(66))
			b.Expect(wire.ErrTooLarge, at(wire.OpGetEphemerals, "/"))
			b.require(len(b.Expect(wire.OK, at(wire.OpGetEphemerals, "/0000066")).Names) == 1, "a prefix narrows the listing")
		}},
		// The tree holds the parent's name once, so memoryLimit does not see what the paths add up to.
		{"ephemerals of a session", "", "", func(b bounded) {
			parent := longName(0, 1_000_000)
			owner := b.dial(wire.ZooKeeper)
			b.Expect(wire.OK, at(wire.OpCreate, parent))
			for range 300 / processtest.Overhead {
				owner.Expect(wire.OK, wire.Request{Op: wire.OpCreate, Path: []byte(parent + "/"), Mode: wire.EphemeralSequential})
			}
			b.require(len(owner.Expect(wire.OK, at(wire.OpGetEphemerals, parent+"/000000002")).Names) == 10, "ten are listed")
			owner.Expect(wire.OK, wire.Request{Op: wire.OpCloseSession})
			b.Expect(wire.OK, at(wire.OpDelete, parent))
			checkPeak(b.T, b.server, 280<<20) // the paths are never all in memory
		}},
		{"ephemerals of many sessions", "maxClientCnxns=0", "", func(b bounded) {
			parent := longName(0, 1_000_000)
			b.Expect(wire.OK, at(wire.OpCreate, parent))
			for range 300 / processtest.Overhead {
				b.dial(wire.ZooKeeper).Expect(wire.OK, wire.Request{Op: wire.OpCreate, Path: []byte(parent + "/"), Mode: wire.EphemeralSequential})
			}
			checkPeak(b.T, b.server, 280<<20) // the paths are never all in memory
		}},
		{"dump", "", "", func(b bounded) {
			b.Expect(wire.OK, several(19, func(i int) wire.Request {
				return wire.Request{Op: wire.OpCreate, Path: []byte(longName(i, 1_000_000)), Mode: wire.Ephemeral}
			})...)
			conn := dial(b.T, b.server)
			_, err := io.WriteString(conn, "dump")
			must(b.T, err)
			dump, err := io.ReadAll(conn)
			must(b.T, err)
			b.require(bytes.Count(dump, []byte("\t/")) == 17 && bytes.Contains(dump, []byte(`"and 2 more"`)), "the list is cut, and says so")
		}},
		{"multiRead", "clientBufferLimit=128MiB", "bytes of a multiRead", func(b bounded) {
			b.Expect(wire.OK, setRoot(1_000_000), repeated(wire.OpMultiRead, 67, at(wire.OpGetData, "/")))
			b.Expect(wire.ErrTooLarge, repeated(wire.OpMultiRead, 68, at(wire.OpGetData, "/")))
		}},
		{"connections of an address", "maxClientCnxns=3", "maxClientCnxns", tryThreeSessions},
		{"connections", "maxCnxns=3", "maxCnxns", tryThreeSessions},
		{"sessions", "maxSessions=3", "maxSessions", tryThreeSessions},
		{"identities", "", "32 identities", func(b bounded) {
			login := func(user string) wire.Request {
				return wire.Request{Op: wire.OpAuth, Scheme: []byte("digest"), Data: []byte(user + ":x")}
			}
			b.Expect(wire.OK, several(31, func(i int) wire.Request { return login(fmt.Sprint(i)) })...)
			b.Expect(wire.ErrAuthFailed, login("last"))
			long := b.dial(wire.ZooKeeper)
			long.Expect(wire.OK, login(strings.Repeat("u", 16_300)))
			long.Expect(wire.ErrAuthFailed, login("last"))
		}},
		{"watches of a connection", "", "maxWatchesPerConnection", func(b bounded) {
			for first := 0; first < 1_000_000; first += 50_000 {
				b.Expect(wire.OK, watchMany(first))
			}
			b.Expect(wire.ErrLimitReached, at(wire.OpAddWatch, "/last"))
			b.dial(wire.ZooKeeper).Expect(wire.OK, at(wire.OpAddWatch, "/last"))
		}},
		{"watches of a server", "maxWatchesPerConnection=1000", "watches of the server", func(b bounded) {
			watches := several(1000, func(i int) wire.Request { return at(wire.OpAddWatch, fmt.Sprint("/", i)) })
			for range 10 {
				b.dial(wire.Native).Expect(wire.OK, watches...)
			}
			b.Expect(wire.OK, watches[:200]...)
			b.require(b.Ask(watches[200:300]...)[99].Err == wire.ErrLimitReached, "a full server gives a connection only a few")
		}},
		{"watches in memory", "memoryLimit=64MiB", "memoryLimit", func(b bounded) {
			first := 0
			for b.dial(wire.Native).Ask(watchMany(first))[0].Err == wire.OK {
				first += 50_000
				b.require(first < 500_000, "watches are refused")
			}
			b.require(first >= 200_000, "the watches take about their limit")
			checkPeak(b.T, b.server, 200<<20)
			b.Expect(wire.OK, at(wire.OpAddWatch, "/few"), setRoot(1000))
		}},
		{"streams", "", "streams of a connection", func(b bounded) {
			stream := func(id, length int) wire.Request {
				return wire.Request{Op: wire.OpOpenStream, Path: []byte(longName(id, length)), Zxid: -1, Stream: uint32(id)}
			}
			b.Expect(wire.ErrLimitReached, stream(0, 16<<10+1))
			b.Expect(wire.OK, several(1024, func(i int) wire.Request { return stream(i, 16<<10) })...)
			b.Expect(wire.ErrLimitReached, stream(1024, 10))
		}},
		{"kept results", "", "", func(b bounded) {
			create := func(i int) wire.Request { return at(wire.OpCreate, longName(i, 1_000_000)) }
			b.Expect(wire.OK, several(10, create)...)
			resumed := servertest.DialRaw(b, b.server.Addr, wire.Hello{Protocol: wire.Native, Session: b.Welcome.Session, Password: b.Welcome.Password[:]})
			resumed.Expect(wire.ErrResultLost, create(0))
			resumed.Expect(wire.OK, create(1))
		}},
		{"tree", "memoryLimit=8MiB", "memoryLimit", func(b bounded) {
			create := func(i int) wire.Request { return at(wire.OpCreate, longName(i, 1_000_000)) }
			b.Expect(wire.OK, several(8, create)...)
			next := 7
			servertest.Eventually(b, "growth is refused", func() bool {
				next++
				return b.Ask(create(next))[0].Err == wire.ErrNoSpace
			})
			b.Expect(wire.OK, at(wire.OpDelete, longName(0, 1_000_000)))
		}},
		{"disk", "minFreeDisk=1000000GiB", "minFreeDisk", func(b bounded) {
			size := 0
			servertest.Eventually(b, "growth is refused", func() bool {
				size++
				return b.Ask(setRoot(size))[0].Err == wire.ErrNoSpace
			})
			b.Expect(wire.OK, setRoot(0))
		}},
		{"history", "logRetainBytes=1 snapCount=2", "", func(b bounded) {
			first := b.Expect(wire.OK, setRoot(0)).Zxid
			after := func(zxid int64) wire.Request {
				return wire.Request{Op: wire.OpOpenStream, Path: []byte("/quiet"), Zxid: zxid, Stream: uint32(b.LastID)}
			}
			b.Expect(wire.OK, after(first))
			b.Expect(wire.ErrBadArguments, after(first+1))
			var last int64
			servertest.Eventually(b, "the history is lost", func() bool {
				last = b.Expect(wire.OK, setRoot(500_000), after(first)).Zxid
				return slices.ContainsFunc(b.Events, func(e wire.Reply) bool { return e.Err == wire.ErrHistoryLost })
			})
			b.Expect(wire.OK, after(last))
		}},
	} {
		t.Run(limit.name, func(t *testing.T) {
			t.Parallel()
			s := startCapped(t, append(strings.Fields(limit.settings), "forceSync=no")...)
			first := servertest.DialRaw(t, s.Addr, wire.Hello{Protocol: wire.Native})
			limit.try(bounded{t, first, s})
			checkPeak(t, s, memoryCap)
			servertest.Eventually(t, "the log names "+limit.logged, func() bool { return strings.Contains(s.Log(), limit.logged) })
		})
	}
}

func tryThreeSessions(b bounded) {
	for _, admitted := range []bool{true, true, false} {
		b.require((b.dial(wire.ZooKeeper).Welcome.Session != 0) == admitted, "just three are admitted")
	}
	b.Expect(wire.OK, setRoot(1))
}

func tryHandshake(b bounded) {
	hello := func(size int) wire.Hello { return wire.Hello{Password: make([]byte, size-28)} }
	b.require(servertest.DialRaw(b, b.server.Addr, hello(1024)).Welcome.Session != 0, "a hello of 1 KiB is taken")
	b.require(servertest.DialRaw(b, b.server.Addr, hello(1025)).Welcome.Session == 0, "a larger one is refused")
	silent, halfway := dial(b.T, b.server), dial(b.T, b.server)
	_, err := halfway.Write(wire.AppendHello(nil, &wire.Hello{})[:10])
	must(b.T, err)
	began := time.Now()
	for _, conn := range []net.Conn{silent, halfway} {
		_, err := io.ReadAll(conn)
		b.require(err == nil && time.Since(began) > 9*time.Second, "a slow hello is closed after 10 s")
	}
}
