package server

import (
	"net"
	"strconv"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/ensemble/peer"
	"github.com/paddock/paddock/internal/ensemble/zab"
	"github.com/paddock/paddock/pipeline"
)

// network joins the peer transport to the replica's Core. A standalone server has no transport.
type network struct {
	listener  net.Listener
	address   string // of the listener
	transport *peer.Transport
	events    chan peer.Event

	self   uint64
	listed member.Set
	static bool
	links  map[uint64]*peer.Link
	sent   []*peer.Link // since the last Flush
}

func newNetwork(listener net.Listener) *network {
	return &network{listener: listener, events: make(chan peer.Event, 64), links: map[uint64]*peer.Link{}}
}

// listen binds the port for peers, unless the caller has.
func (n *network) listen(c *Config, listed member.Set) (err error) {
	self, _ := listed.Find(c.ID)
	if n.listener != nil {
		n.address = self.PeerAddress()
		return nil
	}
	n.address = peerListenAddress(c, self)
	n.listener, err = listen("server."+strconv.FormatUint(c.ID, 10), &n.address)
	return err
}

func (n *network) start(s *Server, listed member.Set) {
	c := &s.cfg
	n.self = c.ID
	n.listed = listed
	n.static = !c.ReconfigEnabled
	self, _ := listed.Find(c.ID)
	config := peer.Config{
		ID:        c.ID,
		Listener:  n.listener,
		Advertise: self.PeerAddress(),
		Ensemble:  s.replica.Ensemble,
		Timeout:   c.PeerTimeout,
		Patience:  diskDeadlineTimeouts * c.PeerTimeout,
		Logger:    c.Logger,
		Deliver: func(event peer.Event) {
			select {
			case n.events <- event:
			case <-s.life.Done():
			}
		},
	}
	if source := s.certificates.quorum; source != nil {
		config.TLS = source
		config.AcceptPlain = c.QuorumPortUnification
		config.DialPlain = c.QuorumDialPlain
	}
	if !n.static {
		config.Fallbacks = map[uint64]string{}
		for _, m := range listed.Members {
			config.Fallbacks[m.ID] = m.PeerAddress()
		}
	}
	n.transport = peer.Start(config)
	n.SetMembers(s.replica.View().Members.Members)
}

func peerListenAddress(c *Config, self member.Member) string {
	everywhere := net.JoinHostPort("", strconv.Itoa(self.QuorumPort))
	if c.QuorumListenOnAllIPs {
		return everywhere
	}
	// An orchestrator may publish this server's own name only after it has started.
	if _, err := net.LookupHost(self.Host); err != nil {
		c.Logger.Warn("this server's own name does not resolve yet: listening for peers on every address", "name", self.Host)
		return everywhere
	}
	return self.PeerAddress()
}

func (n *network) close() {
	if n.transport != nil {
		n.transport.Close()
	} else if n.listener != nil {
		n.listener.Close()
	}
}

func (n *network) deliver(r *pipeline.Replica, event peer.Event) {
	switch event.Kind {
	case peer.Up:
		n.links[event.Peer] = event.Link
		r.LinkUp(event.Peer)
	case peer.Down:
		delete(n.links, event.Peer)
		r.LinkDown(event.Peer)
	case peer.Refused:
		r.Claim(event.Peer, event.Ensemble)
	case peer.Messages:
		r.Deliver(event.Peer, event.Messages)
	}
}

func (n *network) Send(e zab.Envelope) {
	link := n.links[e.To]
	if link == nil {
		return
	}
	switch e.Delivery {
	case zab.Prompt:
		link.Send(e.Head, e.Body)
	case zab.Heartbeat:
		link.SendHeartbeat(e.Head)
	case zab.Bulk:
		link.SendPaced(e.Head, e.Body)
	}
	if len(n.sent) == 0 || n.sent[len(n.sent)-1] != link {
		n.sent = append(n.sent, link)
	}
}

func (n *network) DiscardBulk(id uint64) {
	if link := n.links[id]; link != nil {
		link.DiscardPaced()
	}
}

func (n *network) Flush() {
	for _, link := range n.sent {
		link.Flush()
	}
	n.sent = n.sent[:0]
}

func (n *network) Drop(id uint64) {
	if link := n.links[id]; link != nil {
		link.Close()
	}
}

// SetMembers dials the logged members and the listed ones, since either list may be the
// older. The logged address wins if reconfigs are enabled, and otherwise the listed one.
// A wildcard host never replaces another, since it is only how a server names itself.
func (n *network) SetMembers(members []member.Member) {
	if n.transport == nil {
		return
	}
	lists := [][]member.Member{n.listed.Members, members}
	if n.static {
		lists = [][]member.Member{members, n.listed.Members}
	}
	addresses := map[uint64]string{}
	for _, list := range lists {
		for _, m := range list {
			if m.ID != n.self && m.Host != "" && (!m.Wildcard() || addresses[m.ID] == "") {
				addresses[m.ID] = m.PeerAddress()
			}
		}
	}
	n.transport.SetPeers(addresses)
}
