package zab

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// The listed voters may be only the first of an ensemble that has grown since.
// If they lose their data, nothing but a call from the later members tells them
// so. They wait for such calls before they found an ensemble, and give way to
// callers that come too late.

const (
	// claimLife is longer than the peer transport's longest pause between calls.
	claimLife = 5 * time.Second
	maxClaims = 256
)

// claim is the last call from a server of another ensemble.
type claim struct {
	ensemble uint64
	at       time.Time
}

// Claim reports that a server of an ensemble has called this one as its peer.
func (n *Node) Claim(from, ensemble uint64) {
	if ensemble == 0 || ensemble == n.log.Members().Ensemble {
		return
	}
	if _, known := n.claims[from]; known || len(n.claims) < maxClaims {
		n.claims[from] = claim{ensemble, n.now}
	}
}

// Claimed reports whether the servers of another ensemble keep this one from leading.
func (n *Node) Claimed() bool { return n.Blank() && len(n.claims) > 0 || n.outnumbered() }

func (n *Node) expireClaims() {
	maps.DeleteFunc(n.claims, func(_ uint64, c claim) bool {
		return n.now.Sub(c.at) > claimLife || c.ensemble == n.log.Members().Ensemble
	})
}

// outnumbered reports whether another ensemble has as many servers calling as this one has voters.
func (n *Node) outnumbered() bool {
	return len(n.claims) > 0 && len(n.claims) >= len(n.Members().Voters())
}

// giveWay ends the role of a leader that is outnumbered. One that has committed
// nothing has only lost the race to found the ensemble, which is no cause for alarm.
func (n *Node) giveWay() {
	if n.log.Ensemble() != 0 {
		n.cfg.Logger.Error("stopping service", "reason", n.claimObstacle())
	}
	n.look("another ensemble claims this server", n.now.Add(-n.cfg.Timeout))
}

func (n *Node) claimObstacle() string {
	callers := slices.Sorted(maps.Keys(n.claims))
	if n.Blank() {
		const format = "the data folder is empty: awaiting the leader of servers %v, which the configuration should list"
		return fmt.Sprintf(format, callers)
	}
	const format = "another ensemble counts this server as a member, and its servers %v keep calling: " +
		"stop them, or empty this server's folders and list them in its configuration"
	return fmt.Sprintf(format, callers)
}

// listening reports whether it is too soon after the start to found an ensemble.
func (n *Node) listening() bool {
	listed := n.cfg.Listed
	if n.log.Members().Ensemble != 0 || n.cfg.Initialize || listed.Standalone() {
		return false
	}
	mayHaveGrown := !n.cfg.Static || len(listed.Voters()) == 1
	return mayHaveGrown && n.now.Sub(n.startedAt) < n.cfg.FoundingDelay
}

// trustIfFounding trusts an empty server if no history can exist that it has forgotten: every
// other voter has said, since this process started, that it is empty too, and no ensemble calls.
func (n *Node) trustIfFounding() {
	if n.promise.Trusted || !n.Blank() || !n.cfg.Listed.IsVoter(n.cfg.ID) || n.listening() || len(n.claims) > 0 {
		return
	}
	blank := func(p *peer) bool { return p.status.blank() }
	if len(n.votersExcept(blank)) == 0 {
		n.savePromise(Promise{Trusted: true})
	}
}
