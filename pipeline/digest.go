package pipeline

const digestRingEntries = 4096

// digestRing remembers the digest after each of the latest batches.
type digestRing struct {
	entries []digestAt
	next    int
}

type digestAt struct {
	zxid   int64
	digest uint64
}

func (d *digestRing) record(zxid int64, digest uint64) {
	if len(d.entries) < digestRingEntries {
		d.entries = append(d.entries, digestAt{zxid, digest})
		return
	}
	d.entries[d.next] = digestAt{zxid, digest}
	d.next = (d.next + 1) % digestRingEntries
}

// at returns the digest that this server had at zxid.
func (d *digestRing) at(zxid int64) (digest uint64, isKnown bool) {
	for back := 1; back <= len(d.entries); back++ {
		own := d.entries[(d.next-back+len(d.entries))%len(d.entries)]
		if own.zxid <= zxid {
			return own.digest, own.zxid == zxid
		}
	}
	return 0, false
}
