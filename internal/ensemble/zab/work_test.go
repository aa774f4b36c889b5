package zab

import (
	"slices"
	"testing"
)

func decodeSends(t *testing.T, work *Work) (messages []Message) {
	t.Helper()
	for _, e := range work.Sends {
		var m Message
		if err := m.Decode(slices.Concat(e.Head, e.Body)); err != nil {
			t.Fatal(err)
		}
		messages = append(messages, m)
	}
	return messages
}

func TestSendForAnEndedLinkDoesNotTravelOnTheNext(t *testing.T) {
	c, _, leader := established(t)
	c.start(3, 1, 0, zxid(1, 0))
	c.link(2, 3)
	c.settle()
	leader.RequestSync(1)
	leader.Flush() // begins a round, with a message to each follower
	leader.LinkUp(1)
	work := leader.TakeWork()
	if len(work.Sends) != 1 || work.Sends[0].To != 3 {
		t.Errorf("the sends are %+v, want only the one to node 3", work.Sends)
	}
	if len(work.Forwards) != 1 || !work.Forwards[0].Lost || work.Forwards[0].From != 1 {
		t.Errorf("the forwards are %+v, want the loss of node 1", work.Forwards)
	}
}

func TestWorkOutlivesCallsToTheNode(t *testing.T) {
	_, follower, _ := established(t)
	follower.RequestSync(1)
	work := follower.TakeWork()
	follower.RequestSync(2)
	follower.LinkDown(2)
	if got := decodeSends(t, work); len(got) != 1 || got[0].Ticket != 1 {
		t.Errorf("the work has become %+v", got)
	}
}

func TestTakeWorkDoesNotAllocate(t *testing.T) {
	_, follower, _ := established(t)
	body := []byte("write")
	allocations := testing.AllocsPerRun(100, func() {
		follower.Forward(body)
		follower.RequestSync(1)
		follower.Flush()
		if sends := follower.TakeWork().Sends; len(sends) != 2 {
			t.Fatalf("%d sends", len(sends))
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations for each step", allocations)
	}
}
