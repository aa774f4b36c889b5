package transport

import (
	"bytes"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"

	gneterrors "github.com/panjf2000/gnet/v2/pkg/errors"
	"github.com/panjf2000/gnet/v2/pkg/netpoll"

	"github.com/paddock/paddock/internal/mailbox"
	"github.com/paddock/paddock/internal/session"
)

// Lane owns the connections of a Loop, which calls it on the loop's goroutine.
type Lane interface {
	// Connect takes over a socket. A call of Readable follows.
	Connect(session.Client, session.Socket) session.Endpoint
	// Step does a bounded amount of work, and reports whether more is left.
	Step() (more bool)
}

// Loop serves one lane's sockets.
type Loop struct {
	logger  *slog.Logger
	poller  *netpoll.Poller
	waker   *waker
	adopted *mailbox.Mailbox[*socket]
	running sync.WaitGroup
	once    sync.Once

	mu      sync.Mutex // held to set closing, so that nothing starts or is adopted after that
	closing atomic.Bool

	// The rest belongs to the loop's goroutine.
	lane      Lane
	sockets   map[int]*socket           // by descriptor
	reminders *mailbox.Mailbox[*socket] // owed a Readable for which no event will come
	buffers   sync.Pool                 // of *bytes.Buffer, for ciphertext
}

// NewLoop returns a loop that must be closed, whether or not it is started.
func NewLoop(logger *slog.Logger) (*Loop, error) {
	poller, err := netpoll.OpenPoller()
	if err != nil {
		return nil, fmt.Errorf("open an event loop: %w", err)
	}
	waker, err := newWaker(poller)
	if err != nil {
		poller.Close()
		return nil, fmt.Errorf("open an event loop: %w", err)
	}
	return &Loop{
		logger:    logger,
		poller:    poller,
		waker:     waker,
		adopted:   mailbox.New[*socket](waker.wake),
		sockets:   map[int]*socket{},
		reminders: mailbox.New[*socket](waker.wake),
		buffers:   sync.Pool{New: func() any { return new(bytes.Buffer) }},
	}, nil
}

// Start begins to serve lane. It may be called once.
func (l *Loop) Start(lane Lane) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closing.Load() {
		return net.ErrClosed
	}
	l.lane = lane
	l.running.Go(l.run)
	return nil
}

// Wake makes the loop call Step until it returns false, polling the sockets in between.
// It never blocks. Any goroutine may call it, also before Start and after Close.
func (l *Loop) Wake() { l.waker.wake() }

// Adopt gives the lane a *net.TCPConn, or a connection that Handshake returned, from
// which first has been read. The caller must not use conn or first again.
//
// If Adopt fails, it closes conn and does not call closed. Otherwise closed is
// called once, when the socket has been closed. It must not block.
func (l *Loop) Adopt(conn net.Conn, client session.Client, first []byte, closed func()) error {
	s := &socket{loop: l, client: client, first: first, onClose: closed}
	if err := s.takeOver(conn); err != nil {
		return fmt.Errorf("adopt a connection: %w", err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closing.Load() {
		s.descriptor.close()
		return net.ErrClosed
	}
	l.adopted.Put(s)
	return nil
}

// Close gives the lane a last Step, calls Lost for each connection, closes every socket, and returns when
// the loop's goroutine has ended. That goroutine must not call it.
func (l *Loop) Close() {
	l.once.Do(func() {
		l.beginClosing()
		l.Wake()
		l.running.Wait()
		for _, s := range l.adopted.Take() {
			s.Close()
		}
		l.waker.close()
		l.poller.Close()
	})
}

func (l *Loop) beginClosing() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closing.Store(true)
}

func (l *Loop) run() {
	err := l.poller.Polling(l.dispatch)
	if !l.closing.Load() {
		l.logger.Error("an event loop has failed, and is closing its connections", "reason", err)
		l.beginClosing()
	}
	for _, s := range l.sockets {
		s.endpoint.Lost()
		s.Close()
	}
}

func (l *Loop) dispatch(fd int, event netpoll.IOEvent, flags netpoll.IOFlags) error {
	if fd == l.waker.readEnd {
		return l.turn()
	}
	if s := l.sockets[fd]; s != nil {
		s.handle(event, flags)
	}
	return nil
}

// turn does the work for which the loop was woken.
func (l *Loop) turn() error {
	l.waker.beginTurn()
	if l.closing.Load() {
		l.lane.Step() // its last mail may hold writes that have yet to be audited
		return gneterrors.ErrEngineShutdown
	}
	for _, s := range l.adopted.Take() {
		l.connect(s)
	}
	for _, s := range l.reminders.Take() {
		s.reminded = false
		s.notifyReadable()
	}
	if more := l.lane.Step(); !more {
		l.waker.rest()
	}
	return nil
}

func (l *Loop) connect(s *socket) {
	const edgeTriggered = true
	fd := s.descriptor.fd
	if err := l.poller.AddReadWrite(&netpoll.PollAttachment{FD: fd}, edgeTriggered); err != nil {
		l.logger.Warn("closing a connection that cannot be polled", "client", s.client.Address, "reason", err)
		s.Close()
		return
	}
	l.sockets[fd] = s
	s.endpoint = l.lane.Connect(s.client, s)
	s.notifyReadable()
}
