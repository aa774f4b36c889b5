package pipeline

import (
	"maps"
	"slices"
)

// remoteQueue holds, on the leader, what one follower has forwarded and prep has not yet taken.
type remoteQueue struct {
	messages [][]byte
	bytes    int
}

// takeForwarded queues a follower's message for prep.
func (r *Replica) takeForwarded(from uint64, message []byte) {
	if len(message) > 0 && message[0] == reportRecord {
		r.takeReport(from, message[1:])
		return
	}
	q := r.remote[from]
	if q == nil {
		q = new(remoteQueue)
		r.remote[from] = q
	}
	if q.bytes += len(message); q.bytes > maxForwardedBytes {
		r.dropPeer(from, "it has forwarded more than the leader will hold")
		return
	}
	q.messages = append(q.messages, message)
}

// takeRemote yields about a batch of each follower's messages.
func (r *Replica) takeRemote(use func(from uint64, message []byte)) {
	if len(r.remote) == 0 {
		return
	}
	for _, id := range slices.Sorted(maps.Keys(r.remote)) {
		q := r.remote[id]
		for taken := 0; len(q.messages) > 0 && taken < r.opts.BatchBytes; {
			message := q.messages[0]
			q.messages[0], q.messages = nil, q.messages[1:]
			q.bytes -= len(message)
			taken += len(message) + 1
			use(id, message)
		}
		if len(q.messages) == 0 {
			delete(r.remote, id)
		}
	}
}
