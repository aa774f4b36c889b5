package bench

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"os"
	"testing"

	"github.com/paddock/paddock/server"
	"github.com/paddock/paddock/wire"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func quietConfig(t *testing.T) server.Config {
	return server.Config{DataDir: t.TempDir(), ClientAddress: "127.0.0.1:0", Logger: slog.New(slog.DiscardHandler)}
}

func embeddedServer(t *testing.T) rawDialer {
	s, err := server.Start(quietConfig(t))
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return rawDialer{address: s.Addr()}
}

func TestWatchersCountEachNotificationOnce(t *testing.T) {
	const watchers, children = 3, 6000
	dialer := embeddedServer(t)
	sessions, err := dialer.openMany(t.Context(), watchers, func(s *rawSession) error {
		err := s.do(watchTreeRequest("/"))
		s.queue(wire.Request{Op: wire.OpPing}) // whose reply is neither a notification nor the end
		return errors.Join(err, s.flush())
	})
	must(t, err)
	group := startWatching(sessions)
	writer, err := dialer.open(t.Context())
	must(t, err)
	must(t, writer.createChildren("/a", children, wire.Persistent))
	must(t, group.finish(children+1))
	if got := group.delivered(); got != watchers*(children+1) {
		t.Errorf("counted %d", got)
	}
	listing, err := writer.call(wire.Request{Op: wire.OpGetChildren, Path: []byte("/a")})
	must(t, err)
	if len(listing.Names) != children {
		t.Errorf("listed %d", len(listing.Names))
	}
	if err := startWatching(sessions).finish(1); err == nil {
		t.Error("a missed notification was not noticed")
	}
	sessions[0].close()
	if err := startWatching(sessions[:1]).finish(1); err == nil {
		t.Error("a closed watcher was not noticed")
	}
}

func TestABurstAddsUpItsFailures(t *testing.T) {
	o := burst{clients: 4, client: func(i int) (int, error) {
		if i%2 == 1 {
			return 1, io.EOF
		}
		return 10, nil
	}}.run()
	if o.delivered != 22 || o.failed != 2 || !errors.Is(o.firstErr, io.EOF) {
		t.Errorf("got %+v", o)
	}
}

func TestAProbeCountsALostConnectionAndGoesOn(t *testing.T) {
	dialer := embeddedServer(t)
	session, err := dialer.open(t.Context())
	must(t, err)
	must(t, session.socket.Close())
	measuring, stop := context.WithCancel(t.Context())
	stop()
	p := probe{dialer, session, createRequest("/a", wire.Persistent)}
	if found := p.run(t.Context(), measuring); found.Drops != 1 {
		t.Errorf("got %+v", found)
	}
	must(t, p.session.do(setRequest("/a", nil)))
}

func TestTheBystanderReportsWhenItsInputEnds(t *testing.T) {
	var in, out bytes.Buffer
	must(t, json.NewEncoder(&in).Encode(bystanderTarget{embeddedServer(t).address, os.Getpid()}))
	must(t, RunBystander(t.Context(), &in, &out))
	var found bystanderFindings
	decoder := json.NewDecoder(&out)
	must(t, errors.Join(decoder.Decode(new(string)), decoder.Decode(&found)))
	if found.Reads.Worst <= 0 || found.Writes.Worst <= 0 || found.PeakMiB <= 0 || found.Writes.Drops > 0 {
		t.Errorf("got %+v", found)
	}
}

func TestAReadLoadCountsItsReadsAndChecksTheirValue(t *testing.T) {
	dialer := embeddedServer(t)
	reads, err := newReadLoad(t.Context(), dialer)
	must(t, err)
	sessions, err := dialer.openMany(t.Context(), 2, (*rawSession).sync)
	must(t, err)
	if o := reads.run(sessions, 0); o.delivered != 2*128 || o.firstErr != nil {
		t.Errorf("one window on each session gave %+v", o)
	}
	must(t, sessions[0].do(setRequest(string(reads.path), []byte("other"))))
	if o := reads.run(sessions, 0); o.delivered != 0 || o.failed != 2 {
		t.Errorf("a wrong value gave %+v", o)
	}
}
