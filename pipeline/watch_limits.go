package pipeline

import "github.com/paddock/paddock/wire"

// A full server still takes a few watches and streams from each connection, so
// that no client can deny them to all. The checks run under watchMu.

// limitReached is why one more watch or stream is refused. The zero value is no refusal.
type limitReached struct {
	err   wire.Code
	name  string
	value int
}

func (c *Conn) refuseWatch(l limitReached) wire.Code {
	c.r.warn("refusing a watch or a stream", "client", c.client.Address, "limit", l.name, "value", l.value)
	return l.err
}

func (c *Conn) watchLimit(path []byte) limitReached {
	r, limit := c.r, c.r.opts.MaxWatches
	switch count, bytes := c.watcher.Paths(); {
	case count >= limit || bytes > limit*watchPathBytes:
		return limitReached{wire.ErrLimitReached, "maxWatchesPerConnection", limit}
	case bytes+len(path)+count*watchPathBytes <= floorBytes:
		return limitReached{}
	case r.watches.Len() >= 10*limit || r.watches.PathBytes() > 2*limit*watchPathBytes:
		return limitReached{wire.ErrLimitReached, "watches of the server, which follows maxWatchesPerConnection", 10 * limit}
	}
	return r.watchMemoryLimit()
}

func (c *Conn) streamLimit(path []byte) limitReached {
	switch r := c.r; {
	case len(c.streams) == maxStreamsPerConn:
		return limitReached{wire.ErrLimitReached, "streams of a connection", maxStreamsPerConn}
	case len(path) > floorBytes:
		return limitReached{wire.ErrLimitReached, "bytes of a stream's path", floorBytes}
	case c.streamBytes+streamBytes(1, len(path)) <= floorBytes:
		return limitReached{}
	case streamBytes(r.streams.Len(), r.streams.PathBytes()) >= maxStreamBytes:
		return limitReached{wire.ErrLimitReached, "bytes of the server's streams", maxStreamBytes}
	}
	return c.r.watchMemoryLimit()
}

func (r *Replica) watchMemoryLimit() limitReached {
	if r.watchRoom > 0 && r.watchBytes() >= r.watchRoom {
		return limitReached{wire.ErrNoSpace, "memoryLimit", int(r.opts.MemoryLimit)}
	}
	return limitReached{}
}

// streamBytes estimates the memory of streams, each of which has its path twice.
func streamBytes(count, pathBytes int) int { return 768*count + 2*pathBytes }

func (r *Replica) watchBytes() int64 {
	return int64(r.watches.ResidentBytes() + streamBytes(r.streams.Len(), r.streams.PathBytes()))
}

// shareMemory returns what counts towards the memory limit, and sets the watches' part of it.
// They stop short of the limit, so as to be refused before writes are, but keep an eighth
// beside a full tree, whose clients must still be able to reconnect.
func (r *Replica) shareMemory() (used int64) {
	limit, tree := r.opts.MemoryLimit, r.state.Tree.ResidentBytes()
	r.watchMu.Lock()
	defer r.watchMu.Unlock()
	r.watchRoom = max(limit/8, limit/10*9-tree)
	return tree + r.watchBytes()
}
