package recipe

import (
	"context"
	"encoding/binary"
	"sync"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/server"
)

// The ZooKeeper protocol leaves the outcome of an interrupted delete unknown.
func TestLowerAfterAnInterruptedDelete(t *testing.T) {
	s := newSite(t, servertest.Start(t, server.Config{NoSync: true}).Addr(), "/site", client.WithZooKeeperProtocol())
	barrier := NewBarrier(s.c, "/barrier")
	isUp := func() bool { return must(s.c.Exists(s.ctx, "/barrier"))(t) != nil }
	lower := func(atFirstDelete func(*link)) (*pending[bool], *link) {
		const opOffset, opDelete = 8, 2
		c, l := s.connect(time.Minute)
		var once sync.Once
		l.change(func() {
			l.beforeWrite = func(frame []byte) {
				if len(frame) >= opOffset+4 && binary.BigEndian.Uint32(frame[opOffset:]) == opDelete {
					once.Do(func() { atFirstDelete(l) })
				}
			}
		})
		return begin(s.ctx, func(ctx context.Context) (bool, error) { return true, NewBarrier(c, "/barrier").Lower(ctx) }), l
	}

	check(t, barrier.Raise(s.ctx))
	requestLost, _ := lower((*link).cut)
	must(requestLost.wait())(t)
	if isUp() {
		t.Fatal("a delete that never arrived was not repeated")
	}

	check(t, barrier.Raise(s.ctx))
	replyLost, l := lower((*link).dropReplies)
	servertest.Eventually(t, "the barrier is down", func() bool { return !isUp() })
	check(t, barrier.Raise(s.ctx))
	l.cut()
	must(replyLost.wait())(t)
	if !isUp() {
		t.Error("one Lower took down two raisings")
	}
}
