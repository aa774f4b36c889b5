// Package top finds the clients and the paths behind a server's load.
//
// A lane owns a [Meter], and each of its connections a [Counter]. Both hold the
// present period and the one before, so a [Report] covers the last 5 to 10 seconds.
// Clients are counted exactly. Paths are sampled, about as often at any load.
// Nothing is ranked until someone takes a [Census].
package top

import (
	"math/rand/v2"
	"net/netip"
	"time"

	"github.com/paddock/paddock/wire"
)

const (
	periodLength = 5 * time.Second
	// maxClosedClients bounds a period's rows for connections that have ended. Any more share one.
	maxClosedClients = 1024
)

// Use is what a client has asked for and got.
type Use struct {
	Requests, BytesIn, BytesOut, Errors int64
	LastError                           wire.Code
}

func (u *Use) add(later *Use) {
	u.Requests += later.Requests
	u.BytesIn += later.BytesIn
	u.BytesOut += later.BytesOut
	u.Errors += later.Errors
	if later.Errors > 0 {
		u.LastError = later.LastError
	}
}

// NoteReply counts a failure. An exists that finds nothing has not failed.
func (u *Use) NoteReply(reply *wire.Reply) {
	if reply.Err != wire.OK && (reply.Op != wire.OpExists || reply.Err != wire.ErrNoNode) {
		u.Errors++
		u.LastError = reply.Err
	}
}

// Counter is one connection's use. Its owner adds to Use.
type Counter struct {
	Use
	previous Use
	period   int
}

// Caller names a connection, or with no port and no session, those of one host that have ended.
type Caller struct {
	Address  netip.AddrPort
	Session  int64
	Identity string
}

type closedUse struct {
	Use
	connections int
}

type period struct {
	since   time.Time
	closed  map[Caller]*closedUse
	samples samples
}

// Meter holds what a lane knows beyond its open connections.
type Meter struct {
	current, previous period
	number            int // of the current period
	sampler           sampler
}

// NewMeter starts to measure at now.
func NewMeter(now time.Time, seed uint64) Meter {
	return Meter{
		current:  period{since: now},
		previous: period{since: now},
		sampler:  sampler{random: rand.New(rand.NewPCG(seed, 0)), stride: 1, weight: 1, left: 1},
	}
}

// Tick begins a new period if that is due. The caller must then Roll each Counter.
func (m *Meter) Tick(now time.Time) {
	if now.Sub(m.current.since) < periodLength {
		return
	}
	m.previous = m.current
	m.current = period{since: now}
	m.number++
	m.sampler.restart()
}

// NewCounter returns the counter of a new connection.
func (m *Meter) NewCounter() Counter { return Counter{period: m.number} }

// Roll moves a counter into the current period.
func (m *Meter) Roll(c *Counter) {
	if c.period != m.number {
		*c = Counter{previous: c.Use, period: m.number}
	}
}

// Close keeps the use of a connection that has ended, so that a client with many short ones still shows.
func (m *Meter) Close(c *Counter, host netip.Addr, identity string) {
	m.Roll(c)
	caller := Caller{Address: netip.AddrPortFrom(host, 0), Identity: identity}
	row := m.current.closedRow(caller)
	row.add(&c.Use)
	row.connections++
	if c.previous != (Use{}) {
		m.previous.closedRow(caller).add(&c.previous)
	}
}

func (p *period) closedRow(caller Caller) *closedUse {
	if p.closed == nil {
		p.closed = map[Caller]*closedUse{}
	}
	if p.closed[caller] == nil && len(p.closed) >= maxClosedClients {
		caller = Caller{}
	}
	if p.closed[caller] == nil {
		p.closed[caller] = new(closedUse)
	}
	return p.closed[caller]
}
