package session

import (
	"slices"

	"github.com/valyala/bytebufferpool"
)

const (
	// readBytes is the most that one turn reads, other than of a large request. A connection
	// that was quiet starts from less, since a thousand may wake together.
	readBytes      = 128 << 10
	firstReadBytes = 4 << 10
	// readAheadBytes are held for a blocked connection, so that a short wait needs no pause.
	readAheadBytes = 128 << 10
)

// flow says whether a socket has bytes that the lane has not read.
type flow uint8

const (
	drained  flow = iota // no: the transport will say when it has
	readable             // perhaps
	paused               // perhaps, but the connection has no room for them
)

// input is what has been read and not yet decoded.
type input struct {
	flow flow
	// blocked says that admission stopped for want of room or of a leader, and not of bytes.
	blocked bool
	// reserved is the room taken for a large request that is still arriving.
	reserved int
	// streaming says that a read has been filled since the connection was last quiet.
	streaming bool

	buffer *bytebufferpool.ByteBuffer
	start  int
	usage  recentUsage
}

func (in *input) held() []byte {
	if in.buffer == nil {
		return nil
	}
	return in.buffer.B[in.start:]
}

// receive reads once, and admits the requests that are whole.
func (c *Conn) receive() {
	c.reserveInput()
	data := c.read()
	if c.state == closed {
		return
	}
	wasBlocked := c.in.blocked
	used := c.admit(data)
	if wasBlocked && !c.in.blocked && c.in.reserved > 0 {
		c.charges.restartStallTimer(c.lane.now) // the server made this upload wait
	}
	c.keepInput(data[used:])
	c.reserveInput()
	switch {
	case c.in.flow == drained:
	case c.inputRoom() > 0:
		c.markBusy()
	case c.in.flow != paused:
		c.in.flow = paused
		c.lane.stats.Pauses++
	}
}

// read returns all the undecoded input.
func (c *Conn) read() []byte {
	in := &c.in
	if in.flow == drained {
		return in.held()
	}
	room := c.inputRoom()
	if room == 0 {
		return in.held()
	}
	if in.reserved > 0 {
		filled := slices.Grow(in.buffer.B, room)
		c.lane.work -= cap(filled) - cap(in.buffer.B)
		fresh := c.readSocket(filled[len(filled) : len(filled)+room])
		if in.buffer != nil {
			in.buffer.B = filled[:len(filled)+len(fresh)]
		}
		return in.held()
	}
	if !in.streaming {
		room = min(room, firstReadBytes)
	}
	fresh := c.readSocket(c.lane.readBuffer[:min(room, readBytes)])
	in.streaming = in.streaming || in.flow == readable
	if in.buffer == nil {
		return fresh
	}
	in.buffer.B = append(in.buffer.B, fresh...)
	return in.held()
}

func (c *Conn) readSocket(into []byte) []byte {
	n, err := c.socket.Read(into)
	if err != nil {
		c.close()
		return nil
	}
	c.in.flow = readable
	if n < len(into) {
		c.in.flow = drained
	}
	c.use.BytesIn += int64(n)
	c.lane.stats.BytesReceived += int64(n)
	c.lane.work -= n
	if c.in.reserved > 0 {
		c.noteProgress(n)
	}
	return into[:n]
}

// inputRoom returns how much may be read now.
func (c *Conn) inputRoom() int {
	in, budget := &c.in, &c.lane.budget
	held := len(in.held())
	switch {
	case c.state >= closing:
		return readBytes
	case in.blocked && held >= readAheadBytes:
		return 0
	case c.awaitsLargeRequest() && in.reserved == 0:
		return 0
	case c.awaitsLargeRequest():
		return c.codec.Need - held + budget.floor
	case budget.isAmple(inputAccount):
		return readBytes
	case in.blocked && held > 0:
		return 0
	}
	return budget.floor
}

func (c *Conn) awaitsLargeRequest() bool {
	held := len(c.in.held())
	return !c.in.blocked && held > 0 && c.codec.Need > max(held, c.lane.budget.floor)
}

// reserveInput takes all the room for a large request before reading on, so that
// many of them cannot arrive half way and jam the budget.
func (c *Conn) reserveInput() {
	isNeeded := c.in.flow != drained && c.in.reserved == 0 && c.awaitsLargeRequest()
	if isNeeded && c.lane.budget.claim(c, requestAccount) {
		c.in.reserved = c.codec.Need
		c.charges.restartStallTimer(c.lane.now)
		c.recharge()
	}
}

// keepInput keeps the end of what read returned.
func (c *Conn) keepInput(rest []byte) {
	in, pool := &c.in, &c.lane.hub.inputs
	switch {
	case len(rest) == 0 || c.state >= closing:
		pool.put(in.buffer, &in.usage)
		in.buffer = nil
		in.start = 0
		in.reserved = 0
	case in.buffer == nil:
		in.buffer = pool.get(in.usage)
		in.buffer.B = append(in.buffer.B, rest...)
	default:
		in.start = len(in.buffer.B) - len(rest)
		if in.start > len(rest) {
			in.buffer.B = in.buffer.B[:copy(in.buffer.B, rest)]
			in.start = 0
		}
	}
}

// trimInput keeps a few bytes from holding on to a large buffer.
func (c *Conn) trimInput() {
	in := &c.in
	if in.buffer != nil && in.reserved == 0 && isSparse(in.buffer, in.start) {
		in.buffer = c.lane.hub.inputs.shrink(in.buffer, in.start, &in.usage)
		in.start = 0
	}
}
