package session

import (
	"time"

	"github.com/paddock/paddock/internal/fifo"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// delivery moves a lane's cursor through the applied batches. For each
// transaction it queues the notifications, then the stream events, and then the
// replies that waited for it. It can stop anywhere, even between two watchers of one change.
type delivery struct {
	lane    *Lane
	cursor  int64
	backlog fifo.Queue[txn.Batch]
	waiting waitingConns
	live    feed // the streams that keep up

	inBatch bool // txns reads the first batch of the backlog
	txns    txn.Cursor
	inTxn   bool // txn is the one after the cursor, and has been delivered in part
	txn     txn.Txn
	// Each change has two events to fire: its node's, and its parent's.
	fired      int
	event      wire.Reply
	eventACL   wire.ACLList
	recipients fifo.Queue[*Conn]

	lagging bool
	// While unsent notifications have spent the budget, delivery waits for them to fall to resumeBytes.
	pausedAt    time.Time
	resumeBytes int
}

func (d *delivery) hasWork() bool {
	return d.waiting.hasDue(d.cursor) || d.backlog.Len() > 0 && !d.isPaused()
}

func (d *delivery) isPaused() bool {
	budget := &d.lane.budget
	return !d.pausedAt.IsZero() && budget.used[eventAccount] > d.resumeBytes && budget.isTight()
}

// earliestZxid returns the zxid for a reply that shows nothing of the state, and so need not wait for the backlog.
func (d *delivery) earliestZxid(reply *wire.Reply) int64 {
	if d.inTxn && isAuthentication(reply.Op) && reply.Err == wire.OK {
		return d.txn.Zxid // a new identity must not hear of half a transaction
	}
	return d.cursor
}

func (d *delivery) step() {
	if !d.isPaused() {
		d.pausedAt = time.Time{}
	}
	for d.lane.work > 0 && d.hasWork() {
		switch {
		case d.waiting.hasDue(d.cursor):
			d.lane.work -= itemCost
			d.waiting.finishFirst()
		case d.inTxn:
			d.continueTxn()
		case d.inBatch:
			d.beginTxn()
		default:
			d.beginBatch()
		}
	}
	d.setLagging(d.backlog.Len() > 0)
}

func (d *delivery) beginBatch() {
	l := d.lane
	batch := *d.backlog.First()
	l.replay.keepRecent(batch)
	l.work -= itemCost
	hasWatchers := l.watches.table.Len()+d.live.table.Len() > 0 || l.listings.listing != nil
	if !hasWatchers && !d.waiting.hasDue(batch.Last()-1) {
		d.endBatch() // without decoding it
		return
	}
	d.txns = batch.Txns()
	d.inBatch = true
}

func (d *delivery) endBatch() {
	batch := d.backlog.Pop()
	d.inBatch = false
	d.cursor = batch.Last()
	if cap(d.txn.Changes) > wire.WindowRequests {
		d.txn = txn.Txn{}
	}
	d.lane.delivered.Store(d.cursor)
	d.lane.noteDelivered(len(batch))
}

func (d *delivery) beginTxn() {
	d.inTxn = d.txns.Next(&d.txn)
	d.fired = 0
	d.lane.work -= itemCost
	if !d.inTxn {
		d.endBatch()
	}
}

func (d *delivery) continueTxn() {
	switch {
	case d.recipients.Len() > 0:
		d.notify()
	case d.fired < 2*len(d.txn.Changes):
		d.fireNext()
	default:
		done := d.live.pass(d.lane, &d.txn, d.cursor)
		if done {
			d.inTxn = false
			d.cursor = d.txn.Zxid
		}
	}
}

// fireNext finds the recipients of the next event, and uses up their one-shot watches.
func (d *delivery) fireNext() {
	l := d.lane
	change := &d.txn.Changes[d.fired/2]
	isForParent := d.fired%2 == 1
	d.fired++
	event := change.Event()
	if event == 0 || isForParent && event == wire.NodeDataChanged {
		return
	}
	path, list := change.Path, change.ACL
	if isForParent {
		path, _ = wire.SplitPath(path)
		event = wire.NodeChildrenChanged
		list = change.ParentACL
	} else if l.listings.listing != nil {
		l.listings.listing.Observe(change)
	}
	l.work -= itemCost + len(path)
	l.watches.table.Fire(path, event, d.addRecipient)
	if d.recipients.Len() > 0 {
		d.event.Reset(wire.OpNotification)
		d.event.Zxid = d.txn.Zxid
		d.event.Event = event
		d.event.Path = path
		d.eventACL = list
	}
}

func (d *delivery) addRecipient(c *Conn) {
	c.isRecipient = true
	d.recipients.Push(c)
}

func (d *delivery) notify() {
	l := d.lane
	for d.recipients.Len() > 0 && l.work > 0 {
		if !l.budget.hasRoom(eventAccount) {
			d.pausedAt = l.now
			d.resumeBytes = l.budget.used[eventAccount] / 4 * 3
			return
		}
		c := d.recipients.Pop()
		c.isRecipient = false
		l.work -= itemCost / 4
		if c.state == open && l.opts.ACL.Allows(d.eventACL, c.watchesAs, wire.PermRead) {
			c.sendEvent(&d.event)
			l.stats.Notifications++
		}
	}
}

// sendEvent queues a message that no request of this turn has asked for.
func (c *Conn) sendEvent(event *wire.Reply) {
	if !c.isReady {
		c.lane.work -= turnCost
		c.markReady()
	}
	c.send(event)
}

// setLagging counts this lane among those that are behind. The last to catch up wakes the others, whose writes waited.
func (d *delivery) setLagging(lagging bool) {
	if lagging == d.lagging {
		return
	}
	d.lagging = lagging
	hub := d.lane.hub
	if lagging {
		hub.lagging.Add(1)
		return
	}
	stillLagging := hub.lagging.Add(-1)
	if stillLagging == 0 {
		hub.wakeLanes(d.lane)
	}
}

// skipTo moves the cursor to a snapshot's zxid. Every connection has been ended.
func (d *delivery) skipTo(zxid int64) {
	for d.backlog.Len() > 0 {
		d.endBatch()
	}
	d.setLagging(false)
	*d = delivery{lane: d.lane, cursor: zxid, live: feed{table: d.live.table}}
	d.lane.delivered.Store(zxid)
}
