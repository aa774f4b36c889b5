package pipeline

import (
	"net/netip"
	"slices"
	"time"

	"github.com/paddock/paddock/internal/session/watch"
	"github.com/paddock/paddock/wire"
)

// ConnInfo describes a client connection.
type ConnInfo struct {
	Address          netip.AddrPort
	Secure           bool
	Protocol         wire.Protocol
	Session          int64 // 0 before the handshake ends
	Timeout          time.Duration
	Opened, ActiveAt time.Time
	Queued           int
	Traffic          Traffic
	LastOp           wire.Op
	LastID, LastZxid int64
	LastLatency      time.Duration
	// Watches holds the paths with a watch other than a one-shot child watch, sorted, if asked for.
	Watches []string
}

// Conns describes the open connections, oldest first.
func (r *Replica) Conns(withWatches bool) (infos []ConnInfo) {
	for _, c := range r.allConns() {
		r.mu.RLock()
		c.mu.Lock()
		info := ConnInfo{
			Address: c.client.Address, Secure: c.client.Secure, Protocol: c.codec.Protocol, Session: c.session, Timeout: c.timeout,
			Opened: c.opened, ActiveAt: c.activeAt, Queued: c.queue.len(), Traffic: c.stats.total,
			LastOp: c.stats.lastOp, LastID: c.stats.lastID, LastZxid: c.stats.lastZxid, LastLatency: c.stats.lastLatency,
		}
		live := c.phase != closed
		if withWatches {
			r.watchMu.Lock()
			for path, kinds := range c.watcher.All() {
				if kinds != watch.Children {
					info.Watches = append(info.Watches, path)
				}
			}
			r.watchMu.Unlock()
		}
		c.mu.Unlock()
		r.mu.RUnlock()
		if slices.Sort(info.Watches); live {
			infos = append(infos, info)
		}
	}
	return infos
}

// SessionInfo describes a session of the ensemble.
type SessionInfo struct {
	ID         int64
	Timeout    time.Duration
	Ephemerals []string // sorted
	Unlisted   int      // ephemerals for which there was no room
}

// Sessions describes every session, by id, with up to 16 MiB of paths in all.
// Writes go on between one session and the next.
func (r *Replica) Sessions() (infos []SessionInfo) {
	r.mu.RLock()
	for _, s := range r.state.Sessions() {
		infos = append(infos, SessionInfo{ID: s.ID, Timeout: time.Duration(s.Timeout) * time.Millisecond})
	}
	r.mu.RUnlock()
	room := maxListedPathBytes
	for i := range infos {
		info := &infos[i]
		r.mu.RLock()
		nodes := r.state.Ephemerals(info.ID)
		for ; len(nodes) > 0 && room > 0; nodes = nodes[1:] {
			path := r.state.EphemeralPath(info.ID, nodes[0])
			info.Ephemerals = append(info.Ephemerals, string(path))
			room -= len(path)
		}
		r.mu.RUnlock()
		info.Unlisted = len(nodes)
		slices.Sort(info.Ephemerals)
	}
	return infos
}
