package pipeline

import "github.com/paddock/paddock/internal/znode/txn"

// digestRing remembers the digest after each of the latest batches.
type digestRing struct {
	entries []digestAt
	next    int
}

type digestAt struct {
	zxid   int64
	digest uint64
}

const digestRingEntries = 4096

func (r *Replica) recordDigest() {
	d, at := &r.digests, digestAt{r.state.Zxid, r.state.Digest()}
	if len(d.entries) < digestRingEntries {
		d.entries = append(d.entries, at)
		return
	}
	d.entries[d.next] = at
	d.next = (d.next + 1) % digestRingEntries
}

// compareDigest raises the alarm if a follower's state differs from this server's at the same zxid.
func (r *Replica) compareDigest(follower uint64, zxid int64, digest uint64) {
	d := &r.digests
	for back := 1; back <= len(d.entries); back++ {
		own := d.entries[(d.next-back+len(d.entries))%len(d.entries)]
		if own.zxid == zxid && own.digest != digest {
			r.metrics.digestMismatches.Add(1)
			r.alarm("replicas differ: a follower's state does not match the leader's", "follower", follower, "zxid", txn.Hex(zxid))
		}
		if own.zxid <= zxid {
			return
		}
	}
}
