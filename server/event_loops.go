package server

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/panjf2000/gnet/v2"
	"github.com/valyala/bytebufferpool"
	"golang.org/x/sys/unix"

	"github.com/paddock/paddock/pipeline"
)

// eventLoops serves plain connections with gnet.
//
// gnet can neither stop reading a socket nor bound what it buffers, so nothing
// is ever left in its buffers. A connection that must wait, for room in the
// pipeline or in its socket, is parked: it moves to a blockingConn, whose
// goroutines pause simply by not reading.
type eventLoops struct {
	gnet.BuiltinEventEngine
	s      *Server
	engine *gnet.Client

	// enrolling is held for reading while a socket is on its way to a loop.
	enrolling sync.RWMutex
	closed    bool

	mu    sync.Mutex
	loops map[gnet.EventLoop]*loop
}

// loop gathers the connections that the Core has woken, to serve them with one signal.
type loop struct {
	events gnet.EventLoop
	mu     sync.Mutex
	woken  []*loopConn
	spare  []*loopConn
}

type loopConn struct {
	loops  *eventLoops
	client pipeline.Client
	first  []byte

	loop   *loop
	woken  atomic.Bool
	parked atomic.Pointer[blockingConn]

	// The loop's own.
	socket gnet.Conn // nil once closed or parked: its descriptor may belong to another
	conn   *pipeline.Conn
	shut   bool
}

func startEventLoops(s *Server) (*eventLoops, error) {
	count := s.cfg.EventLoops
	if count == 0 {
		count = max(1, runtime.GOMAXPROCS(0)/2-1) // the Core and the log need cores too
	}
	e := &eventLoops{s: s, loops: map[gnet.EventLoop]*loop{}}
	var err error
	if e.engine, err = gnet.NewClient(e, gnet.WithNumEventLoop(count), gnet.WithLogger(gnetLogger{s.cfg.Logger})); err == nil {
		err = e.engine.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("start the event loops: %w", err)
	}
	return e, nil
}

func (e *eventLoops) close() {
	if e == nil {
		return
	}
	e.enrolling.Lock()
	defer e.enrolling.Unlock()
	e.closed = true
	if err := e.engine.Stop(); err != nil {
		e.s.cfg.Logger.Warn("the event loops stopped with an error", "reason", err)
	}
}

// enroll moves a socket, whose first bytes have been read, to a loop.
func (e *eventLoops) enroll(socket net.Conn, client pipeline.Client, first []byte) bool {
	e.enrolling.RLock()
	defer e.enrolling.RUnlock()
	if e.closed {
		return false
	}
	_, err := e.engine.EnrollContext(socket, &loopConn{loops: e, client: client, first: first})
	return err == nil
}

func (e *eventLoops) OnOpen(socket gnet.Conn) ([]byte, gnet.Action) {
	c := socket.Context().(*loopConn)
	e.mu.Lock()
	if c.loop = e.loops[socket.EventLoop()]; c.loop == nil {
		c.loop = &loop{events: socket.EventLoop()}
		e.loops[socket.EventLoop()] = c.loop
	}
	e.mu.Unlock()
	c.socket, c.client.Wake = socket, c.wake
	c.conn = e.s.replica.Connect(c.client)
	return nil, c.serve(c.first)
}

func (e *eventLoops) OnTraffic(socket gnet.Conn) gnet.Action {
	data, _ := socket.Next(-1)
	return socket.Context().(*loopConn).serve(data)
}

func (e *eventLoops) OnClose(socket gnet.Conn, _ error) gnet.Action {
	c := socket.Context().(*loopConn)
	if c.socket = nil; c.parked.Load() == nil {
		c.conn.Close()
		e.s.gate.leave(c.client.Address.Addr())
	}
	return gnet.None
}

// serve gives the pipeline what was read, and writes all that is ready in one call.
func (c *loopConn) serve(data []byte) gnet.Action {
	wantsMore := c.conn.Receive(data)
	out, last := c.conn.Output()
	if out != nil {
		n, err := unix.Write(c.socket.Fd(), out.B)
		if err != nil && err != unix.EAGAIN && err != unix.EINTR {
			c.conn.Sent(out)
			return gnet.Close
		}
		if n < len(out.B) {
			return c.park(out, max(n, 0))
		}
		if c.conn.Sent(out) {
			c.wake()
		}
	}
	switch {
	case last && c.conn.Aborted():
		return gnet.Close
	case last && !c.shut:
		// Closing with input unread would reset the connection, and could destroy the last replies.
		if c.shut = true; unix.Shutdown(c.socket.Fd(), unix.SHUT_WR) != nil {
			return gnet.Close
		}
	case !wantsMore:
		return c.park(nil, 0)
	}
	return gnet.None
}

// park moves the connection to goroutines, which first send the rest of out.
func (c *loopConn) park(out *bytebufferpool.ByteBuffer, sent int) gnet.Action {
	s := c.loops.s
	fd, err := c.socket.Dup()
	if err != nil {
		s.cfg.Logger.Warn("closing a connection that cannot be paused", "client", c.client.Address, "reason", err)
		if out != nil {
			c.conn.Sent(out)
		}
		return gnet.Close
	}
	b := newBlockingConn(s, socketFile{os.NewFile(uintptr(fd), "client")}, c.client.Address.Addr())
	b.attach(c.conn)
	c.parked.Store(b)
	s.clients.Go(func() { b.serve(nil, out, sent) })
	return gnet.Close
}

func (c *loopConn) wake() {
	if b := c.parked.Load(); b != nil {
		b.wake()
		return
	}
	if c.woken.Swap(true) {
		return
	}
	l := c.loop
	l.mu.Lock()
	l.woken = append(l.woken, c)
	first := len(l.woken) == 1
	l.mu.Unlock()
	if first {
		_ = l.events.Execute(context.Background(), l) // fails only once the engine has stopped
	}
}

// Run serves the woken connections, on their loop.
func (l *loop) Run(context.Context) error {
	l.mu.Lock()
	woken := l.woken
	l.woken = l.spare[:0]
	l.mu.Unlock()
	for _, c := range woken {
		c.woken.Store(false)
		if b := c.parked.Load(); b != nil {
			b.wake()
		} else if c.socket != nil && c.serve(nil) == gnet.Close {
			_ = l.events.Close(c.socket) // OnClose has run whatever the outcome
		}
	}
	clear(woken)
	l.spare = woken
	return nil
}

// gnetLogger sends gnet's messages to slog, its chatter at debug level.
type gnetLogger struct{ log *slog.Logger }

func (l gnetLogger) Debugf(string, ...any)             {}
func (l gnetLogger) Infof(format string, args ...any)  { l.log.Debug(fmt.Sprintf(format, args...)) }
func (l gnetLogger) Warnf(format string, args ...any)  { l.log.Debug(fmt.Sprintf(format, args...)) }
func (l gnetLogger) Errorf(format string, args ...any) { l.log.Error(fmt.Sprintf(format, args...)) }
func (l gnetLogger) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }
