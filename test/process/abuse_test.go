//go:build linux

package process

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/testkit/processtest"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/wire"
)

func dial(t *testing.T, s *processtest.Server) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", s.Addr)
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(servertest.Patience)))
	return conn
}

// openSessions says every hello before it waits, so that they share their fsyncs.
func openSessions(t *testing.T, s *processtest.Server, count int) []net.Conn {
	t.Helper()
	conns := make([]net.Conn, count)
	for i := range conns {
		conns[i] = dial(t, s)
		_, err := conns[i].Write(wire.AppendHello(nil, &wire.Hello{Timeout: 40000}))
		must(t, err)
	}
	for _, conn := range conns {
		_, err := io.ReadFull(conn, make([]byte, 40))
		must(t, err)
	}
	return conns
}

func openSession(t *testing.T, s *processtest.Server) net.Conn {
	t.Helper()
	return openSessions(t, s, 1)[0]
}

func encode(copies int, requests ...wire.Request) (b []byte) {
	var encoder wire.RequestEncoder
	for i := range requests {
		b = encoder.Append(b, &requests[i])
	}
	return bytes.Repeat(b, copies)
}

func TestAbusiveClientsHarmNobody(t *testing.T) {
	big := make([]byte, 1_000_000)
	getBig := wire.Request{Op: wire.OpGetData, Path: []byte("/big")}
	setBig := wire.Request{Op: wire.OpSetData, Path: []byte("/big"), Data: big, Version: -1}
	setSmall := wire.Request{Op: wire.OpSetData, Path: []byte("/small"), Version: -1}
	multiRead := repeated(wire.OpMultiRead, 24, getBig)
	for _, abuse := range []struct {
		name        string
		connections int
		payload     []byte
		repeats     int
	}{
		{"one never reads large replies", 1, encode(2000, getBig), 1000},
		{"many never read large replies", 800, encode(2000, getBig), 20},
		{"many never read huge replies", 40, encode(20, multiRead), 1},
		{"many never read replies between writes", 200, encode(1000, setSmall, getBig), 20},
		{"small writes and no reading", 50, encode(2000, setSmall), 100},
		{"many send large writes", 600, encode(1, setBig), 1},
		{"many stall in a large request", 800, encode(1, setBig)[:999_000], 1},
		{"many stall in a small request", 2000, encode(1, wire.Request{Op: wire.OpSetData, Data: big[:120_000]})[:119_000], 1},
	} {
		t.Run(abuse.name, func(t *testing.T) {
			t.Parallel()
			s := startCapped(t)
			ctx := servertest.Context(t)
			c := servertest.Connect(t, s.Addr)
			_, err := c.Create(ctx, "/big", big)
			must(t, errors.Join(err, c.EnsurePath(ctx, "/small")))
			conns := openSessions(t, s, max(1, abuse.connections/processtest.Overhead))
			// Each sends until it is done, closed, or held up by the server.
			var senders sync.WaitGroup
			for _, conn := range conns {
				senders.Go(func() {
					for range abuse.repeats {
						_ = conn.SetWriteDeadline(time.Now().Add(time.Second))
						if _, err := conn.Write(abuse.payload); err != nil {
							return
						}
					}
				})
			}
			for range 50 {
				_, err := c.Set(ctx, "/small", []byte("served"), -1)
				must(t, err)
			}
			senders.Wait()
			_, err = c.Set(ctx, "/big", big, -1)
			must(t, err)
			node, err := c.Get(ctx, "/big")
			must(t, err)
			if len(node.Data) != len(big) {
				t.Errorf("read %d bytes", len(node.Data))
			}
			checkPeak(t, s, memoryCap)
		})
	}
}

func TestStalledReaderGetsEveryReplyInOrder(t *testing.T) {
	s := processtest.Start(t)
	_, err := servertest.Connect(t, s.Addr).Create(servertest.Context(t), "/n", make([]byte, 4096))
	must(t, err)
	const count = 20000
	var encoder wire.RequestEncoder
	var requests []byte
	for i := range count {
		request := wire.Request{ID: int64(i + 1), Op: wire.OpGetData, Path: []byte("/n")}
		if i%10 == 9 {
			request.Op = wire.OpSetData
			request.Data = make([]byte, 4096)
			request.Version = int32(i / 10)
		}
		requests = encoder.Append(requests, &request)
	}
	conn := openSession(t, s)
	must(t, conn.SetWriteDeadline(time.Now().Add(time.Second)))
	sent, err := conn.Write(requests)
	wantError(t, err, os.ErrDeadlineExceeded)
	must(t, conn.SetWriteDeadline(time.Time{}))
	go conn.Write(requests[sent:]) //nolint:errcheck // a failure shows as missing replies

	var decoder wire.ReplyDecoder
	var reply wire.Reply
	for i := range count {
		frame := make([]byte, 4, 5000)
		_, err := io.ReadFull(conn, frame)
		must(t, err)
		frame = frame[:4+binary.BigEndian.Uint32(frame)]
		_, err = io.ReadFull(conn, frame[4:])
		must(t, err)
		due := wire.OpGetData
		if i%10 == 9 {
			due = wire.OpSetData
		}
		_, err = decoder.Decode(frame, due, &reply)
		must(t, err)
		if reply.ID != int64(i+1) || reply.Err != wire.OK || reply.Stat.Version != int32((i+1)/10) {
			t.Fatalf("reply %d has the id %d, the error %v and the version %d", i+1, reply.ID, reply.Err, reply.Stat.Version)
		}
	}
}

func TestGarbageIsClosed(t *testing.T) {
	s := processtest.Start(t)
	for name, garbage := range map[string]string{
		"HTTP": "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n", "huge length": "\x7f\xff\xff\xff", "negative length": "\xff\xff\xff\xfe", "empty frame": "\x00\x00\x00\x00",
	} {
		for _, conn := range []net.Conn{dial(t, s), openSession(t, s)} {
			_, err := io.WriteString(conn, garbage)
			must(t, err)
			if answer, err := io.ReadAll(conn); len(answer) > 0 || err != nil {
				t.Errorf("%s: got %q and %v", name, answer, err)
			}
		}
	}
	must(t, servertest.Connect(t, s.Addr).Sync(servertest.Context(t)))
}

func TestRunningOutOfDescriptorsDoesNotStopTheServer(t *testing.T) {
	s := processtest.New(t, 1, "snapCount=1000")
	s.Wrap = []string{"sh", "-c", `ulimit -n 64 && exec "$@"`, "sh"}
	s.Start()
	c := servertest.Connect(t, s.Addr)
	var crowd []net.Conn
	for range 300 {
		conn := dial(t, s)
		_, _ = conn.Write(wire.AppendHello(nil, &wire.Hello{Timeout: 40000})) // most are refused
		crowd = append(crowd, conn)
	}
	// Enough to need new log segments and snapshots.
	l := startLedger(t, c, "/crowded", 256)
	l.advance(t, 20000)
	l.stop()
	for _, conn := range crowd {
		conn.Close()
	}
	l.audit(t, servertest.Connect(t, s.Addr))
	if log := s.Log(); !strings.Contains(log, "ulimit -n") || strings.Contains(log, "level=ERROR") {
		t.Error("the log does not name the limit, or has an error")
	}
}
