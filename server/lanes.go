package server

import (
	"fmt"
	"log/slog"
	"net"
	"runtime"
	"sync/atomic"

	"github.com/paddock/paddock/internal/session"
	"github.com/paddock/paddock/internal/transport"
)

// lanes gives each of the replica's lanes an event loop, and shares new connections among them.
type lanes struct {
	loops   []*transport.Loop
	adopted atomic.Uint32
}

// defaultLanes leaves cores for the Core and the log. Each further lane costs the Core
// a message and a wake-up for every batch, so a large machine does not get one for each core.
func defaultLanes(processors int) int {
	const most = 8
	return min(max(1, processors/2-1), most)
}

// open makes count loops, or with 0 as many as suit the machine.
func (ls *lanes) open(count int, logger *slog.Logger) error {
	if count == 0 {
		count = defaultLanes(runtime.GOMAXPROCS(0))
	}
	for range count {
		loop, err := transport.NewLoop(logger)
		if err != nil {
			return fmt.Errorf("make an event loop: %w", err)
		}
		ls.loops = append(ls.loops, loop)
	}
	return nil
}

func (ls *lanes) start(all []*session.Lane) error {
	for i, lane := range all {
		if err := ls.loops[i].Start(lane); err != nil {
			return fmt.Errorf("start an event loop: %w", err)
		}
	}
	return nil
}

func (ls *lanes) wake(lane int) { ls.loops[lane].Wake() }

// adopt moves a socket, whose first bytes have been read, to a lane. On an error it has closed the socket.
func (ls *lanes) adopt(socket net.Conn, client session.Client, first []byte, closed func()) error {
	loop := ls.loops[ls.adopted.Add(1)%uint32(len(ls.loops))]
	return loop.Adopt(socket, client, first, closed)
}

func (ls *lanes) close() {
	for _, loop := range ls.loops {
		loop.Close()
	}
}
