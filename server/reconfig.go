package server

import (
	"errors"
	"net"
	"strconv"

	"github.com/paddock/paddock/internal/config"
	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/pipeline"
)

// reconfigTracker keeps this server's ports and its dynamic file in step with the membership.
//
// The file and the membership may give the server different addresses. The file may be
// read-only, or have been edited for a move, or name the inside of a NAT. So the server
// listens on both, and gives one up only when it sees a reconfig change it.
type reconfigTracker struct {
	s             *Server
	peer, clients *port // clients is nil without a plain port
	files         config.MemberFiles

	// own is this server's line in its file, with what reconfigs have changed since.
	own                        member.Member
	peerAddress, clientAddress string // where the server listens for that line
	// logged is its line in the membership, if hasLogged.
	logged    member.Member
	hasLogged bool

	written     int64  // the version that the files stand for
	bindFailure string // the last one that was logged
}

// newReconfigTracker takes over the listeners for peers and plain clients.
func newReconfigTracker(s *Server, listed member.Set) *reconfigTracker {
	t := &reconfigTracker{
		s:             s,
		files:         config.MemberFiles{Static: s.cfg.ConfigFile, Dynamic: s.cfg.DynamicConfigFile},
		peerAddress:   s.network.address,
		clientAddress: s.cfg.ClientAddress,
	}
	t.own, _ = listed.Find(s.cfg.ID)
	t.peer = newPort(s.network.listener, t.peerAddress)
	s.network.listener = t.peer
	if s.plain != nil {
		t.clients = newPort(s.plain, t.clientAddress)
		s.plain = t.clients
	}
	stored := s.replica.View().Members
	if stored.SameRoles(listed) {
		t.written = stored.Version
	}
	t.takeMembers(stored)
	t.bind()
	return t
}

func (t *reconfigTracker) run() {
	for {
		view := t.s.replica.View()
		// A server that is catching up passes through memberships of the past.
		if view.Mode != "" && view.HasLeader {
			t.takeMembers(view.Members)
			t.rewriteFiles(view)
		}
		t.bind()
		select {
		case <-view.Outdated:
		case <-t.s.life.Done():
			return
		}
	}
}

// byReconfig is false for a membership that a new leader took from its own file.
func byReconfig(set member.Set) bool { return uint32(set.Version) != 0 }

func (t *reconfigTracker) takeMembers(set member.Set) {
	line, found := set.Find(t.own.ID)
	if !found || set.Ensemble == 0 || set.Standalone() {
		return
	}
	if t.hasLogged && byReconfig(set) {
		t.movePeerPort(line)
		t.moveClientPort(line)
	}
	t.own.Observer = line.Observer
	t.logged, t.hasLogged = line, true
}

func (t *reconfigTracker) movePeerPort(line member.Member) {
	t.own.ElectionPort = line.ElectionPort
	if line.PeerAddress() == t.logged.PeerAddress() {
		return
	}
	t.own.QuorumPort = line.QuorumPort
	if !t.own.Wildcard() {
		t.own.Host = line.Host
	}
	t.peerAddress = peerListenAddress(&t.s.cfg, t.own)
	t.s.cfg.Logger.Info("a reconfig moves the port for peers", "address", t.peerAddress)
}

func (t *reconfigTracker) moveClientPort(line member.Member) {
	same := line.ClientHost == t.logged.ClientHost && line.ClientPort == t.logged.ClientPort
	if same || line.ClientPort == 0 || t.clients == nil {
		return
	}
	t.own.ClientHost, t.own.ClientPort = line.ClientHost, line.ClientPort
	if address := t.clientAddressOf(line); address != t.clientAddress {
		t.clientAddress = address
		t.s.movedAddress.Store(&address)
		t.s.admin.monitor.SetClientAddress(address)
		t.s.cfg.Logger.Info("a reconfig moves the port for clients", "address", address)
	}
}

// clientAddressOf does not let a line that names only a port widen clientPortAddress.
func (t *reconfigTracker) clientAddressOf(line member.Member) string {
	host := line.ClientHost
	if net.ParseIP(host).IsUnspecified() {
		host, _, _ = net.SplitHostPort(t.s.cfg.ClientAddress)
	}
	return net.JoinHostPort(host, strconv.Itoa(line.ClientPort))
}

// bind is tried again with each view, since another server may be about to give up the port.
func (t *reconfigTracker) bind() {
	peers, clients := []string{t.peerAddress}, []string{t.clientAddress}
	if t.hasLogged && t.logged.QuorumPort != t.own.QuorumPort {
		host, _, _ := net.SplitHostPort(t.peerAddress)
		peers = append(peers, net.JoinHostPort(host, strconv.Itoa(t.logged.QuorumPort)))
	}
	err := t.peer.listenOn(peers)
	if t.clients != nil {
		_, port, _ := net.SplitHostPort(t.clientAddress)
		logged := t.logged.ClientPort
		if logged != 0 && logged != t.own.ClientPort && strconv.Itoa(logged) != port {
			clients = append(clients, t.clientAddressOf(t.logged))
		}
		err = errors.Join(err, t.clients.listenOn(clients))
	}
	switch {
	case err == nil:
		t.bindFailure = ""
	case err.Error() != t.bindFailure:
		t.bindFailure = err.Error()
		t.s.cfg.Logger.Warn("cannot listen where the membership says: trying again", "error", err)
	}
}

// rewriteFiles stores a committed reconfig. A removed server keeps its files, since it cannot start without its line.
func (t *reconfigTracker) rewriteFiles(view *pipeline.EnsembleView) {
	set := view.Members
	_, isMember := set.Find(t.own.ID)
	isNewReconfig := byReconfig(set) && set.Version != t.written && set.Version <= view.Commit
	if t.files.Dynamic == "" || !isMember || !isNewReconfig {
		return
	}
	t.written = set.Version
	if err := t.files.Rewrite(set, t.own); err != nil {
		t.s.cfg.Logger.Warn("cannot rewrite dynamicConfigFile: the membership is stored with the data all the same",
			"error", err)
		return
	}
	t.s.cfg.Logger.Info("rewrote dynamicConfigFile", "file", t.files.Dynamic)
}
