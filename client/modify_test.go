package client_test

import (
	"errors"
	"sync"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/wire"
)

func appendByte(data []byte) ([]byte, error) { return append(data, 'x'), nil }

func TestModifyLosesNoChange(t *testing.T) {
	const writers, changes = 8, 10
	for _, options := range [][]client.Option{nil, {client.WithZooKeeperProtocol()}} {
		s := startPaddock(t)
		var running sync.WaitGroup
		for range writers {
			c := s.connect(options...)
			running.Go(func() {
				for range changes {
					if err := errOf(c.ModifyOrCreate(s.ctx, "/a", appendByte)); err != nil {
						t.Error(err)
					}
				}
			})
		}
		running.Wait()
		node, err := s.connect(options...).Modify(s.ctx, "/a", appendByte)
		check(t, err)
		equal(t, len(node.Data), writers*changes+1)
		equal(t, node.Stat.Version, writers*changes)
	}
}

func TestModifyTellsARecreatedNode(t *testing.T) {
	s := startPaddock(t)
	c := s.connect()
	s.create(c, "/a")
	node, err := c.Modify(s.ctx, "/a", func(data []byte) ([]byte, error) {
		if string(data) == "/a" {
			check(t, errOf(c.Multi(s.ctx, client.DeleteOp("/a", 0), client.CreateOp("/a", []byte("new")))))
		}
		return appendByte(data)
	})
	check(t, err)
	equal(t, string(node.Data), "newx")
}

func TestModifyStopsAtOtherFailures(t *testing.T) {
	s := startPaddock(t)
	c := s.connect()
	wantError(t, errOf(c.Modify(s.ctx, "/missing", appendByte)), client.ErrNoNode)
	wantError(t, errOf(c.ModifyOrCreate(s.ctx, "/missing/a", appendByte)), client.ErrNoNode)
	wantError(t, errOf(c.ModifyOrCreate(s.ctx, "/a", appendByte, client.Sequential())), client.ErrBadArguments)
	refused := errors.New("refused")
	equal(t, errOf(c.Modify(s.ctx, "/", func([]byte) ([]byte, error) { return nil, refused })), refused)
}

func TestModifyRepeatsALostReadButNotALostWrite(t *testing.T) {
	ctx, f := testContext(t), newFake(t, wire.ZooKeeper)
	c, p := f.connect()
	failure := inBackground(t, func() (error, error) { return errOf(c.Modify(ctx, "/a", appendByte)), nil })
	p.expect(wire.OpGetData)
	p.Close()
	p = f.accept()
	p.serve(wire.OpGetData, wire.Reply{HasStat: true})
	p.expect(wire.OpSetData)
	p.Close()
	wantError(t, failure(), client.ErrOutcomeUnknown)
}
