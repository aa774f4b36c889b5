package transport

import (
	"crypto/tls"
	"errors"
	"io"
	"testing"

	"github.com/panjf2000/gnet/v2/pkg/netpoll"
)

// flood is more than the kernel buffers of a connection whose ends do not read.
const flood = 16 << 20

func TestBytesReadBeforeAdoptComeFirst(t *testing.T) {
	forEachVersion(t, func(t *testing.T, version uint16) {
		p := newPair(t, version)
		check(t, p.send([]byte("one record, ")))
		check(t, p.send([]byte("and another")))
		first := make([]byte, 4)
		_, err := io.ReadFull(p.server, first)
		check(t, err)
		startLane(t).adopt(t, p, first)
		p.expect(t, []byte("one record, and another"))
		p.roundTrip(t)
	})
}

func TestPausedInputResumes(t *testing.T) {
	forEachVersion(t, func(t *testing.T, version uint16) {
		lane := startLane(t)
		p := lane.adopt(t, newPair(t, version), nil)
		data := randomBytes(1 << 20)
		for range 3 {
			var events int
			lane.do(func() {
				p.echo.paused = true
				events = p.echo.events
			})
			sent := inBackground(func() error { return p.send(data) })
			lane.await(t, "input", func() bool { return p.echo.events > events })
			lane.adopt(t, newPair(t, plain), nil).roundTrip(t)
			lane.do(p.echo.resume)
			p.expect(t, data)
			check(t, <-sent)
			p.roundTrip(t)
		}
	})
}

func TestUnreadInputRaisesNoFurtherEvents(t *testing.T) {
	lane := startLane(t)
	p := lane.adopt(t, newPair(t, plain), nil)
	lane.do(func() { p.echo.paused = true })
	check(t, p.send([]byte("unread")))
	other := lane.adopt(t, newPair(t, plain), nil)
	for range 100 {
		other.roundTrip(t)
	}
	lane.loop.Close()
	if p.echo.events > 5 {
		t.Errorf("%d events for one unread message", p.echo.events)
	}
}

func TestShortWritesResume(t *testing.T) {
	forEachVersion(t, func(t *testing.T, version uint16) {
		lane := startLane(t)
		p := lane.adopt(t, newPair(t, version), nil)
		data := randomBytes(flood)
		sent := inBackground(func() error { return p.send(data) })
		lane.await(t, "a short write", func() bool { return len(p.echo.unsent) > 0 })
		lane.adopt(t, newPair(t, plain), nil).roundTrip(t)
		p.expect(t, data)
		check(t, <-sent)
		p.roundTrip(t)
	})
}

func TestInputBeforeHalfCloseIsAnswered(t *testing.T) {
	forEachVersion(t, func(t *testing.T, version uint16) {
		lane := startLane(t)
		p := lane.adopt(t, newPair(t, version), nil)
		lane.do(func() { p.echo.paused = true })
		check(t, p.send([]byte("last words")))
		if secured, ok := p.client.(*tls.Conn); ok {
			check(t, secured.CloseWrite())
		}
		check(t, p.clientTCP.CloseWrite())
		// The only event for the end of input passes during the pause.
		lane.await(t, "the half-close", func() bool { return p.echo.socket.(*socket).descriptor.hungUp })
		lane.do(p.echo.resume)
		p.expect(t, []byte("last words"))
		lane.await(t, "the end of input", func() bool { return errors.Is(p.echo.err, io.EOF) })
		<-p.closed
	})
}

func TestCloseWriteFollowsAllOutput(t *testing.T) {
	forEachVersion(t, func(t *testing.T, version uint16) {
		lane := startLane(t)
		p := lane.adopt(t, newPair(t, version), nil)
		data := randomBytes(flood)
		lane.do(func() {
			p.echo.unsent = data
			p.echo.pump()
		})
		p.expect(t, data)
		lane.do(p.echo.socket.CloseWrite)
		if _, err := p.client.Read(data); !errors.Is(err, io.EOF) {
			t.Fatalf("read %v after the output, want EOF", err)
		}
		p.client.Close()
		<-p.closed
	})
}

func TestCloseNotifyWaitsForRoom(t *testing.T) {
	lane := startLane(t)
	p := lane.adopt(t, newPair(t, tls.VersionTLS13), nil)
	s := p.echo.socket.(*socket)
	lane.do(func() {
		s.descriptor.full = true
		s.CloseWrite()
	})
	lane.do(func() { s.handle(netpoll.WriteEvents, 0) })
	if _, err := p.client.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Fatalf("read %v, want EOF", err)
	}
	if _, err := p.clientTCP.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Fatalf("read %v after close_notify, want EOF", err)
	}
}

func TestResetIsReportedDuringAPause(t *testing.T) {
	forEachVersion(t, func(t *testing.T, version uint16) {
		lane := startLane(t)
		p := lane.adopt(t, newPair(t, version), nil)
		lane.do(func() { p.echo.paused = true })
		check(t, p.send([]byte("unread")))
		check(t, p.clientTCP.SetLinger(0))
		p.clientTCP.Close()
		lane.await(t, "Lost", func() bool { return p.echo.lost })
		<-p.closed
	})
}

func TestResetEndsAFullSocket(t *testing.T) {
	forEachVersion(t, func(t *testing.T, version uint16) {
		lane := startLane(t)
		p := lane.adopt(t, newPair(t, version), nil)
		lane.do(func() {
			p.echo.unsent = make([]byte, flood)
			p.echo.pump()
		})
		p.clientTCP.Close()
		lane.await(t, "the end", func() bool { return p.echo.closed })
	})
}

func TestStaleEventDoesNoHarm(t *testing.T) {
	lane := startLane(t)
	p := lane.adopt(t, newPair(t, plain), nil)
	// epoll reports an error in the event, and kqueue in the flags.
	errorBits := netpoll.IOFlags(netpoll.ErrEvents)
	lane.do(func() { p.echo.socket.(*socket).handle(netpoll.IOEvent(errorBits), errorBits) })
	p.roundTrip(t)
	p.roundTrip(t)
}

// BenchmarkPipelinedEcho sends requests of 100 bytes, 64 at a time. The time includes the client's.
func BenchmarkPipelinedEcho(b *testing.B) {
	for name, version := range map[string]uint16{"plain": plain, "TLS": tls.VersionTLS13} {
		b.Run(name, func(b *testing.B) {
			p := startLane(b).adopt(b, newPair(b, version), nil)
			batch := make([]byte, 64*100)
			b.ReportAllocs()
			for b.Loop() {
				check(b, p.send(batch))
				_, err := io.ReadFull(p.client, batch)
				check(b, err)
			}
		})
	}
}
