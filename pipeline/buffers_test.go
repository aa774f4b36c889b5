package pipeline

import (
	"testing"

	"github.com/paddock/paddock/wire"
)

func TestSmallMessagesGetSmallBuffersAfterARunOfLargeOnes(t *testing.T) {
	const calibrationPuts = 42_001 // after which bytebufferpool makes all new buffers the commonest size
	g := newRig(t, nil)
	bulk := g.native()
	bulk.expect(wire.OK, set("/", make([]byte, 20_000)))
	read, write := bulk.encode(get("/")), bulk.encode(set("/", make([]byte, 20_000)))
	for range calibrationPuts {
		bulk.conn.Receive(read)
		out, _ := bulk.conn.Output()
		bulk.conn.Sent(out)
	}
	for range calibrationPuts {
		bulk.conn.keepInput(write)
		bulk.conn.keepInput(nil)
	}
	before := g.Status().BufferedBytes
	const clients = 50
	for range clients {
		c := g.native()
		pings := c.encode(wire.Request{Op: wire.OpPing})
		c.conn.Receive(append(pings, pings[0])) // leaves a reply, and the start of a request
	}
	if each := (g.Status().BufferedBytes - before) / clients; each > floorBytes {
		t.Errorf("a few bytes in each direction hold %d", each)
	}
}

func TestWideListingsShareABufferAndKeepTheirOwnContent(t *testing.T) {
	var p bufferPool
	var a appetite
	first := p.get(a)
	p.grow(first, 2*pooledBytes)
	room := &first.B[:1][0]
	p.put(first, &a)

	second, third := p.get(a), p.get(a)
	second.SetString("earlier replies")
	p.grow(second, 2*pooledBytes-100)
	p.grow(third, 2*pooledBytes-100)
	if &second.B[0] != room || second.String() != "earlier replies" || &third.B[:1][0] == room {
		t.Errorf("the second buffer holds %q at %p, and the third is at %p; the spare was at %p", second.B, second.B, third.B, room)
	}
}
