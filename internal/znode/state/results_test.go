package state

import "testing"

func TestQueueShrinksOnceABurstIsOver(t *testing.T) {
	var q resultQueue
	for id := int64(1); id < 30000; id++ {
		acked := id - 2
		if id < 10000 {
			acked = 0
		}
		q.makeRoom(acked, id, maxResultBytes, false)
		q.push(id, append(q.bodies, byte(id), 0, 0, 0))
		if id > 1 && q.find(id - 1)[0] != byte(id-1) {
			t.Fatalf("result %d changed", id-1)
		}
	}
	if room := q.room(); room > smallQueueBytes {
		t.Errorf("two results hold on to %d bytes", room)
	}
}
