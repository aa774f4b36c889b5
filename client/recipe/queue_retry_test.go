package recipe

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/servertest"
)

func TestQueueCountsAttemptsAndDelaysRetries(t *testing.T) {
	inBothProtocols(t, func(t *testing.T, options ...client.Option) {
		testQueueRetries(newSite(t, servertest.Start(t, quickConfig()).Addr(), "/site", options...))
	})
}

func testQueueRetries(s *site) {
	t, q := s.t, NewQueue(s.c, "/q")
	take := func(q *Queue, expected string) *Item {
		t.Helper()
		item := must(q.Take(s.ctx))(t)
		want(t, fmt.Sprintf("%s %d", item.Data, item.Attempt), expected)
		return item
	}
	for _, data := range []string{"bad", "good"} {
		check(t, q.Put(s.ctx, []byte(data)))
	}
	check(t, take(q, "bad 1").Release(s.ctx))
	doomed, _ := s.connect(time.Minute)
	lost := take(NewQueue(doomed, "/q"), "bad 2")
	check(t, s.c.Delete(s.ctx, lost.Path(), client.AnyVersion))
	wantErr(t, lost.Retry(s.ctx, time.Hour), client.ErrFenced)

	item := take(q, "bad 3")
	const delay = 200 * time.Millisecond
	givenBack := time.Now()
	check(t, item.Retry(item.Context(), delay))
	wantErr(t, context.Cause(item.Context()), ErrReleased)
	good := must(q.Take(s.ctx))(t)
	item = must(q.Take(s.ctx))(t)
	if string(item.Data) == "good" { // the delay had passed already
		item, good = good, item
	}
	if waited := time.Since(givenBack); waited < delay || item.Attempt != 4 {
		t.Errorf("attempt %d came after %v", item.Attempt, waited)
	}
	check(t, item.Retry(s.ctx, time.Hour))
	check(t, good.Release(s.ctx))
	check(t, take(q, "good 2").Ack(s.ctx))
	want(t, len(children(t, s.c, "/q/attempts")), 1)

	waiting := begin(s.ctx, q.Take)
	waiting.stillWaits(s)
	check(t, s.c.Delete(s.ctx, item.node, client.AnyVersion))
	s.awaitChildren("/q/attempts", 0)
	check(t, q.Put(s.ctx, nil))
	want(t, must(waiting.wait())(t).Attempt, 1)
}
