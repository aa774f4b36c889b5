package paddocktest

import "strings"

// Link is a way to the ensemble that a test can cut. It suits a client of any library or language.
type Link struct{ relays []*relay }

// NewLink returns a link that works. Give each client that is to be cut off alone its own.
func (e *Ensemble) NewLink() *Link {
	e.t.Helper()
	l := &Link{}
	for _, s := range e.Servers {
		r := newRelay(e.t, s.Addr())
		e.t.Cleanup(r.close)
		l.relays = append(l.relays, r)
	}
	return l
}

// Addr is the address for a client to connect to, as "host:port,host:port".
func (l *Link) Addr() string {
	addresses := make([]string, len(l.relays))
	for i, r := range l.relays {
		addresses[i] = r.addr()
	}
	return strings.Join(addresses, ",")
}

// Cut breaks the link's connections, and every new one until Restore. Their sessions expire in their own time.
func (l *Link) Cut() { l.setBlocked(true) }

// Restore lets connections through again.
func (l *Link) Restore() { l.setBlocked(false) }

func (l *Link) setBlocked(blocked bool) {
	for _, r := range l.relays {
		r.setBlocked(blocked)
	}
}
