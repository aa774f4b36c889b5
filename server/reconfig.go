package server

import (
	"errors"
	"net"
	"strconv"

	"github.com/paddock/paddock/internal/config"
	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/pipeline"
)

// reconfigFollower keeps this server's ports and its dynamic file in step with the membership.
//
// The file and the membership may give the server different addresses. The file may be
// read-only, or have been edited for a move, or name the inside of a NAT. So the server
// listens on both, and gives one up only when it sees a reconfig change it.
type reconfigFollower struct {
	s             *Server
	peer, clients *port // clients is nil without a plain port
	files         config.MemberFiles

	// own is this server's line in its file, with what reconfigs have changed since.
	own                        member.Member
	peerAddress, clientAddress string // on which own has it listen
	// logged is its line in the membership, if hasLogged.
	logged    member.Member
	hasLogged bool

	written     int64 // the version that the files stand for
	bindFailure string
}

// newReconfigFollower takes over the listeners for peers and plain clients.
func newReconfigFollower(s *Server, listed member.Set) *reconfigFollower {
	f := &reconfigFollower{
		s:             s,
		files:         config.MemberFiles{Static: s.cfg.ConfigFile, Dynamic: s.cfg.DynamicConfigFile},
		peerAddress:   s.network.address,
		clientAddress: s.cfg.ClientAddress,
	}
	f.own, _ = listed.Find(s.cfg.ID)
	f.peer = newPort(s.network.listener, f.peerAddress)
	s.network.listener = f.peer
	if s.plain != nil {
		f.clients = newPort(s.plain, f.clientAddress)
		s.plain = f.clients
	}
	stored := s.replica.View().Members
	if stored.SameRoles(listed) {
		f.written = stored.Version
	}
	f.takeMembers(stored)
	f.bind()
	return f
}

func (f *reconfigFollower) run() {
	for {
		view := f.s.replica.View()
		// A server that is catching up passes through memberships of the past.
		if view.Mode != "" && view.HasLeader {
			f.takeMembers(view.Members)
			f.rewriteFiles(view)
		}
		f.bind()
		select {
		case <-view.Outdated:
		case <-f.s.life.Done():
			return
		}
	}
}

// byReconfig is false for a membership that a new leader took from its own file.
func byReconfig(set member.Set) bool { return uint32(set.Version) != 0 }

func (f *reconfigFollower) takeMembers(set member.Set) {
	line, found := set.Find(f.own.ID)
	if !found || set.Ensemble == 0 || set.Standalone() {
		return
	}
	if f.hasLogged && byReconfig(set) {
		f.movePeerPort(line)
		f.moveClientPort(line)
	}
	f.own.Observer = line.Observer
	f.logged, f.hasLogged = line, true
}

func (f *reconfigFollower) movePeerPort(line member.Member) {
	f.own.ElectionPort = line.ElectionPort
	if line.PeerAddress() == f.logged.PeerAddress() {
		return
	}
	f.own.QuorumPort = line.QuorumPort
	if !f.own.Wildcard() {
		f.own.Host = line.Host
	}
	f.peerAddress = peerListenAddress(&f.s.cfg, f.own)
	f.s.cfg.Logger.Info("a reconfig moves the port for peers", "address", f.peerAddress)
}

func (f *reconfigFollower) moveClientPort(line member.Member) {
	same := line.ClientHost == f.logged.ClientHost && line.ClientPort == f.logged.ClientPort
	if same || line.ClientPort == 0 || f.clients == nil {
		return
	}
	f.own.ClientHost, f.own.ClientPort = line.ClientHost, line.ClientPort
	if address := f.clientAddressOf(line); address != f.clientAddress {
		f.clientAddress = address
		f.s.movedAddress.Store(&address)
		f.s.admin.monitor.SetClientAddress(address)
		f.s.cfg.Logger.Info("a reconfig moves the port for clients", "address", address)
	}
}

// clientAddressOf does not let a line that names only a port widen clientPortAddress.
func (f *reconfigFollower) clientAddressOf(line member.Member) string {
	host := line.ClientHost
	if net.ParseIP(host).IsUnspecified() {
		host, _, _ = net.SplitHostPort(f.s.cfg.ClientAddress)
	}
	return net.JoinHostPort(host, strconv.Itoa(line.ClientPort))
}

// bind is tried again with each view, since another server may be about to give up the port.
func (f *reconfigFollower) bind() {
	peers, clients := []string{f.peerAddress}, []string{f.clientAddress}
	if f.hasLogged && f.logged.QuorumPort != f.own.QuorumPort {
		host, _, _ := net.SplitHostPort(f.peerAddress)
		peers = append(peers, net.JoinHostPort(host, strconv.Itoa(f.logged.QuorumPort)))
	}
	err := f.peer.listenOn(peers)
	if f.clients != nil {
		_, port, _ := net.SplitHostPort(f.clientAddress)
		logged := f.logged.ClientPort
		if logged != 0 && logged != f.own.ClientPort && strconv.Itoa(logged) != port {
			clients = append(clients, f.clientAddressOf(f.logged))
		}
		err = errors.Join(err, f.clients.listenOn(clients))
	}
	switch {
	case err == nil:
		f.bindFailure = ""
	case err.Error() != f.bindFailure:
		f.bindFailure = err.Error()
		f.s.cfg.Logger.Warn("cannot listen where the membership says: trying again", "error", err)
	}
}

// rewriteFiles leaves those of a server that is no member, which could not start without its line.
func (f *reconfigFollower) rewriteFiles(view *pipeline.EnsembleView) {
	set := view.Members
	_, isMember := set.Find(f.own.ID)
	if f.files.Dynamic == "" || !isMember || !byReconfig(set) || set.Version == f.written || set.Version > view.Commit {
		return
	}
	f.written = set.Version
	if err := f.files.Rewrite(set, f.own); err != nil {
		f.s.cfg.Logger.Warn("cannot rewrite dynamicConfigFile: the membership is stored with the data all the same",
			"error", err)
		return
	}
	f.s.cfg.Logger.Info("rewrote dynamicConfigFile", "file", f.files.Dynamic)
}
