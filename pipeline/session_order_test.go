package pipeline

import "testing"

func TestReadDoesNotSeeALaterWriteThatTheLaneHasNotHeardOf(t *testing.T) {
	g := newRig(t, func(o *Options) { o.LaneBounds.StepBytes = 1 }) // one connection's turn a step
	other, c := g.native(), g.native()
	other.send(set("/", nil))
	c.send(set("/", []byte("earlier")), get("/"))
	g.stepLane(0)
	g.settleWithoutLanes()

	// The lane hears of the earlier write, but the step's one turn goes to the other connection.
	c.send(set("/", []byte("later")))
	g.stepLane(0)
	g.settleWithoutLanes()
	if c.hasOutput() {
		t.Fatal("the connection has had its turn before the later write is applied")
	}

	c.send(ping)
	replies := c.replies()
	if len(replies) != 4 {
		t.Fatalf("%d of 4 requests have a reply", len(replies))
	}
	if got := string(replies[1].Data); got != "earlier" {
		t.Errorf("the read between two writes returns %q", got)
	}
}
