package session

import (
	"github.com/paddock/paddock/internal/fifo"
	"github.com/paddock/paddock/internal/znode/read"
	"github.com/paddock/paddock/wire"
)

// listingPhase is how far a lane's wide listing has come.
type listingPhase uint8

const (
	gathering listingPhase = iota // names are copied from the state, a bounded number in each step
	sorting
	gathered // the request can be settled
	settled  // the listing follows the log until the cursor reaches its answer's zxid
)

// listings makes a lane's wide listings, one at a time.
type listings struct {
	lane *Lane
	line fifo.Queue[*Conn]

	conn    *Conn
	listing *read.Listing
	phase   listingPhase
}

// isNeeded reports whether req, the first in c's queue, is too wide for one hold of the lock.
// One with a request behind it was narrow when it was admitted. A multiRead has a limit of its own.
func (ls *listings) isNeeded(c *Conn, req *wire.Request, estimate read.Estimate) bool {
	isWide := estimate.Names > ls.lane.opts.Bounds.ListingNames
	return isWide && c.queue.len() == 1 && req.Op != wire.OpMultiRead
}

// enqueue has the listing for c's first request gathered. c gets a turn when it is.
func (ls *listings) enqueue(c *Conn) {
	c.queue.awaitsListing = true
	c.queue.fenced = true
	ls.line.Push(c)
}

// take returns the listing that has been gathered for c, if there is one.
func (ls *listings) take(c *Conn) *read.Listing {
	if ls.conn != c || ls.phase != gathered {
		return nil
	}
	c.queue.awaitsListing = false
	ls.phase = settled
	return ls.listing
}

// finish gives a reply its names.
func (ls *listings) finish(reply *wire.Reply) {
	if reply.Err == wire.OK {
		reply.Names = ls.listing.Names()
	}
	ls.conn = nil
	ls.listing = nil
}

func (ls *listings) hasWork() bool {
	if ls.conn == nil {
		return ls.line.Len() > 0 && ls.lane.budget.hasRoom(replyAccount)
	}
	return ls.phase < gathered || ls.conn.state != open
}

func (ls *listings) step() {
	for ls.lane.work > 0 && ls.hasWork() {
		switch {
		case ls.conn == nil:
			ls.begin(ls.line.Pop())
		case ls.conn.state != open:
			ls.conn = nil
			ls.listing = nil
		case ls.phase == gathering:
			ls.gather()
		default:
			ls.sort()
		}
	}
}

func (ls *listings) begin(c *Conn) {
	if c.state != open {
		return
	}
	req := &ls.lane.view.request
	c.queue.first().decode(c.queue.firstRequest(), req)
	ls.conn = c
	ls.listing = read.NewListing(&c.caller, req)
	ls.phase = gathering
}

func (ls *listings) gather() {
	l := ls.lane
	visited := ls.listing.Gather(l.view.lock(ls.conn), l.opts.Bounds.ListingNames)
	l.view.unlock()
	l.work -= itemCost * visited
	if visited == 0 || ls.listing.Bytes() > wire.MaxReplyBytes {
		ls.phase = sorting
	}
}

func (ls *listings) sort() {
	done := ls.listing.Sort()
	if !done {
		ls.lane.work = 0 // a piece of the sort takes a whole step
		return
	}
	ls.phase = gathered
	ls.conn.markReady()
}
