package session

import "testing"

func TestSmallMessagesGetSmallBuffersAfterARunOfLargeOnes(t *testing.T) {
	const calibrationPuts = 42_001 // after which bytebufferpool makes all new buffers the commonest size
	var p bufferPool
	var bulk recentUsage
	message := make([]byte, 20_000)
	for range calibrationPuts + 1 {
		b := p.get(bulk)
		b.Set(message)
		p.put(b, &bulk)
	}
	for range 50 {
		if room := cap(p.get(0).B); room > smallBytes {
			t.Fatalf("a new connection gets a buffer of %d bytes", room)
		}
	}
}

func TestWideListingsShareABufferAndKeepTheirOwnContent(t *testing.T) {
	var p bufferPool
	var usage recentUsage
	first := p.get(usage)
	p.grow(first, 2*pooledBytes)
	spare := &first.B[:1][0]
	p.put(first, &usage)

	second, third := p.get(usage), p.get(usage)
	second.SetString("earlier replies")
	p.grow(second, 2*pooledBytes-100)
	p.grow(third, 2*pooledBytes-100)
	if &second.B[0] != spare || second.String() != "earlier replies" {
		t.Errorf("the second buffer holds %q at %p; the spare was at %p", second.B, second.B, spare)
	}
	if &third.B[:1][0] == spare {
		t.Error("two buffers have the spare")
	}
}
