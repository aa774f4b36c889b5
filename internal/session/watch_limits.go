package session

import "github.com/paddock/paddock/wire"

const (
	// A connection's watched paths may average this length at its limit of watches.
	watchPathBytes    = 64
	maxStreamsPerConn = 1024
	maxStreamBytes    = 128 << 20 // of all connections
	// A full server still takes this much in watches, and in streams, from each
	// connection, so that no client can deny them to all.
	watchFloorBytes = 16 << 10
)

// WatchUse is what watches and streams take.
type WatchUse struct {
	Watches, Streams int
	// Memory estimates their resident bytes.
	Memory int64

	watchPathBytes, streamMemory int
}

func (u *WatchUse) add(more *WatchUse) {
	u.Watches += more.Watches
	u.Streams += more.Streams
	u.Memory += more.Memory
	u.watchPathBytes += more.watchPathBytes
	u.streamMemory += more.streamMemory
}

// streamMemory estimates the memory of streams, each of which has its path twice.
func streamMemory(count, pathBytes int) int { return 768*count + 2*pathBytes }

func (w *watches) laneUse() WatchUse {
	streams := streamMemory(w.streams, w.streamPathBytes)
	return WatchUse{
		Watches:        w.table.Len(),
		Streams:        w.streams,
		Memory:         int64(w.table.ResidentBytes() + streams),
		watchPathBytes: w.table.PathBytes(),
		streamMemory:   streams,
	}
}

func (w *watches) serverUse() WatchUse {
	use := w.laneUse()
	use.add(&w.others)
	return use
}

// noteOtherLanes runs once a beat, so the server's limits can be passed by what the others add in one.
func (w *watches) noteOtherLanes() {
	w.others = WatchUse{}
	for _, other := range w.lane.hub.lanes {
		if other != w.lane {
			stats := other.published.read()
			w.others.add(&stats.WatchUse)
		}
	}
}

// limitReached is why one more watch or stream is refused. The zero value is no refusal.
type limitReached struct {
	err   wire.Code
	name  string
	value int
}

func (w *watches) refuse(c *Conn, l limitReached) wire.Code {
	w.lane.warnings.Warn("refusing a watch or a stream", "client", c.client.Address, "limit", l.name, "value", l.value)
	return l.err
}

func (w *watches) watchLimit(c *Conn, path []byte) limitReached {
	limit := w.lane.opts.MaxWatches
	count, bytes := c.watcher.Paths()
	switch {
	case count >= limit || bytes > limit*watchPathBytes:
		return limitReached{wire.ErrLimitReached, "maxWatchesPerConnection", limit}
	case bytes+len(path)+count*watchPathBytes <= watchFloorBytes:
		return limitReached{}
	}
	use := w.serverUse()
	if use.Watches >= 10*limit || use.watchPathBytes > 2*limit*watchPathBytes {
		const name = "watches of the server, which follows maxWatchesPerConnection"
		return limitReached{wire.ErrLimitReached, name, 10 * limit}
	}
	return w.memoryLimit(&use)
}

func (w *watches) streamLimit(c *Conn, path []byte) limitReached {
	use := w.serverUse()
	switch {
	case len(c.streams.all) == maxStreamsPerConn:
		return limitReached{wire.ErrLimitReached, "streams of a connection", maxStreamsPerConn}
	case len(path) > watchFloorBytes:
		return limitReached{wire.ErrLimitReached, "bytes of a stream's path", watchFloorBytes}
	case streamMemory(len(c.streams.all)+1, c.streams.pathBytes+len(path)) <= watchFloorBytes:
		return limitReached{}
	case use.streamMemory >= maxStreamBytes:
		return limitReached{wire.ErrLimitReached, "bytes of the server's streams", maxStreamBytes}
	}
	return w.memoryLimit(&use)
}

func (w *watches) memoryLimit(use *WatchUse) limitReached {
	if room := w.lane.serving.WatchRoom; room > 0 && use.Memory >= room {
		return limitReached{wire.ErrNoSpace, "memoryLimit", int(w.lane.opts.MemoryLimit)}
	}
	return limitReached{}
}
