package server

import (
	"context"
	"errors"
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

// turnsPerPoll is how often in a row a loop serves woken connections before it reads its sockets.
const turnsPerPoll = 4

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

	// inUse is held for reading by goroutines that may reach a loop while it stops,
	// since gnet would then wait for ever, or write to a descriptor that it has closed.
	inUse  sync.RWMutex
	closed bool

	mu    sync.Mutex
	loops map[gnet.EventLoop]*loop
}

// loop gathers the connections that the Core has woken, to serve them with one signal.
type loop struct {
	loops  *eventLoops
	events gnet.EventLoop

	mu        sync.Mutex
	woken     []*loopConn
	scheduled bool // Run is due or running, and will look at woken

	// The loop's own.
	spare []*loopConn
	turns int // of Run, back to back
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
	// Go has set TCP_NODELAY already. TCPDelay keeps gnet from doing so again, which
	// can fail on a socket that was reset, and then leaks its descriptor.
	var err error
	e.engine, err = gnet.NewClient(e, gnet.WithNumEventLoop(count), gnet.WithTCPNoDelay(gnet.TCPDelay), gnet.WithLogger(gnetLogger{s.cfg.Logger}))
	if err == nil {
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
	e.inUse.Lock()
	defer e.inUse.Unlock()
	e.closed = true
	if err := e.engine.Stop(); err != nil {
		e.s.cfg.Logger.Warn("the event loops stopped with an error", "reason", err)
	}
}

// enroll moves a socket, whose first bytes have been read, to a loop.
func (e *eventLoops) enroll(socket net.Conn, client pipeline.Client, first []byte) bool {
	e.inUse.RLock()
	defer e.inUse.RUnlock()
	if e.closed {
		return false
	}
	c := &loopConn{loops: e, client: client, first: first}
	_, err := e.engine.EnrollContext(socket, c)
	if err == nil && c.conn == nil {
		err = errors.New("the poller refused it") // gnet has closed it, with no error and no OnClose
	}
	if err != nil {
		e.s.gate.acceptFailed(err)
	}
	return err == nil
}

func (e *eventLoops) OnOpen(socket gnet.Conn) ([]byte, gnet.Action) {
	c := socket.Context().(*loopConn)
	e.mu.Lock()
	if c.loop = e.loops[socket.EventLoop()]; c.loop == nil {
		c.loop = &loop{loops: e, events: socket.EventLoop()}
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
	idle := !l.scheduled
	l.scheduled = true
	l.mu.Unlock()
	if idle {
		l.schedule()
	}
}

func (l *loop) schedule() {
	_ = l.events.Execute(context.Background(), l) // fails only once the engine has stopped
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
	l.endTurn()
	return nil
}

// endTurn arranges a turn for the connections that were woken during this one.
// gnet reads no socket until it has run out of tasks, so now and then the next
// is left to another goroutine, by whose time the loop has gone back to polling.
func (l *loop) endTurn() {
	l.mu.Lock()
	again := len(l.woken) > 0
	l.scheduled = again
	l.mu.Unlock()
	switch l.turns++; {
	case !again:
		l.turns = 0
	case l.turns < turnsPerPoll:
		l.schedule()
	default:
		l.turns = 0
		e := l.loops
		e.s.clients.Go(func() {
			e.inUse.RLock()
			defer e.inUse.RUnlock()
			if !e.closed {
				l.schedule()
			}
		})
	}
}

// gnetLogger sends gnet's messages to slog, its chatter at debug level.
type gnetLogger struct{ log *slog.Logger }

func (l gnetLogger) Debugf(string, ...any)             {}
func (l gnetLogger) Infof(format string, args ...any)  { l.log.Debug(fmt.Sprintf(format, args...)) }
func (l gnetLogger) Warnf(format string, args ...any)  { l.log.Debug(fmt.Sprintf(format, args...)) }
func (l gnetLogger) Errorf(format string, args ...any) { l.log.Error(fmt.Sprintf(format, args...)) }
func (l gnetLogger) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }
