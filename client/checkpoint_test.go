package client_test

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/paddocktest"
	"github.com/paddock/paddock/wire"
)

func TestCheckpointCoversOnlyWhatWasTaken(t *testing.T) {
	f := newFake(t, wire.Native)
	f.welcome.Features, f.welcome.Ensemble = wire.AllFeatures, 0xe
	c, p := f.connect()
	opened := openStream(t, c, client.WithProgress())
	open := p.serve(wire.OpOpenStream, wire.Reply{Zxid: 10})
	s := opened()
	p.stream(open, 11)
	p.stream(open, 12, entry(wire.NodeCreated, "/s", "a"))
	p.stream(open, 13, entry(wire.NodeDeleted, "/s", ""))
	p.stream(open, 14)
	p.stream(open, 15)
	p.settle(c)
	equal(t, s.Checkpoint(), client.Checkpoint{Ensemble: 0xe, Zxid: 11})
	equal(t, nextUpdate(t, s), "12, created /s=a")
	equal(t, s.Checkpoint().Zxid, 12)
	equal(t, nextUpdate(t, s), "13, deleted /s=")
	equal(t, nextUpdate(t, s), "15")
	p.stream(open, 16, entry(wire.NodeCreated, "/s", "b"))
	p.settle(c)
	s.Close()
	equal(t, s.Checkpoint().Zxid, 15)
}

func TestQuietStreamResumesOnAnyServerFromItsCheckpoint(t *testing.T) {
	e := paddocktest.Start(t, 3)
	s := site{T: t, ctx: testContext(t), address: e.Servers[0].Addr()}
	c := s.connect()
	stream := s.stream(c, "/quiet", client.WithListing())
	equal(t, stream.Checkpoint(), client.Checkpoint{})
	expectChanges(t, stream, "")
	busy := s.create(c, "/busy").Stat.Czxid
	servertest.Eventually(t, "the checkpoint moves", func() bool { return stream.Checkpoint().Zxid >= busy })
	stored, err := json.Marshal(stream.Checkpoint())
	check(t, err)
	s.create(c, "/quiet")

	var checkpoint client.Checkpoint
	check(t, json.Unmarshal(stored, &checkpoint))
	for _, server := range e.Servers {
		s.address = server.Addr()
		expectChanges(t, s.stream(s.connect(), "/quiet", client.Resume(checkpoint)), "created /quiet=/quiet")
	}
}

func TestCheckpointOfAnotherEnsembleIsRefused(t *testing.T) {
	wiped, s := startPaddock(t), startPaddock(t)
	checkpoint := wiped.stream(wiped.connect(), "/a").Checkpoint()
	c := s.connect()
	s.create(c, "/a")
	for _, ahead := range []int64{0, 1 << 40} {
		checkpoint.Zxid += ahead
		wantError(t, errOf(c.OpenStream(s.ctx, "/a", client.Resume(checkpoint))), client.ErrOtherEnsemble, client.ErrHistoryLost)
	}
	wantError(t, errOf(c.OpenStream(s.ctx, "/a", client.Resume(client.Checkpoint{}))), client.ErrBadArguments)
}

func TestOldServerRefusesWhatItCannotCheck(t *testing.T) {
	ctx := testContext(t)
	c, p := newFake(t, wire.Native).connect()
	for _, option := range []client.StreamOption{client.Resume(client.Checkpoint{Ensemble: 1, Zxid: 5}), client.WithACLChanges()} {
		failure := inBackground(t, func() (error, error) { return errOf(c.OpenStream(ctx, "/s", option)), nil })
		p.serve(wire.OpOpenStream, wire.Reply{Zxid: 10})
		p.serve(wire.OpCloseStream, wire.Reply{})
		wantError(t, failure(), client.ErrOldServer)
	}
	opened := openStream(t, c, client.Resume(client.Checkpoint{Zxid: 5}))
	p.serve(wire.OpOpenStream, wire.Reply{Zxid: 10})
	equal(t, opened().Checkpoint(), client.Checkpoint{Zxid: 5})
}

func TestCheckpointAsText(t *testing.T) {
	var got client.Checkpoint
	check(t, got.UnmarshalText([]byte("\ufeffffffffffffffffff-100000002\r\n")))
	equal(t, got, client.Checkpoint{Ensemble: 1<<64 - 1, Zxid: 1<<32 + 2})
	for _, bad := range []string{"", "12", "1-", "-1", "1--1", "1-2-3", "1-8000000000000000", "x-1"} {
		if err := got.UnmarshalText([]byte(bad)); !errors.Is(err, client.ErrBadArguments) {
			t.Errorf("%q gives %v", bad, err)
		}
	}
}

func FuzzCheckpoint(f *testing.F) {
	for _, text := range []string{"", "0-0", "e-100000002\n", "\ufeffFFFFFFFFFFFFFFFF-7fffffffffffffff", "1--1"} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var got, again client.Checkpoint
		if err := got.UnmarshalText(text); err != nil {
			wantError(t, err, client.ErrBadArguments)
			equal(t, got, client.Checkpoint{})
			return
		}
		equal(t, got.Zxid >= 0, true)
		stored, err := got.MarshalText()
		check(t, err)
		check(t, again.UnmarshalText(stored))
		equal(t, again, got)
	})
}
