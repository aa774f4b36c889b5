package loadgen

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/serverlist"
	"github.com/paddock/paddock/wire"
)

// sessionTimeout is long, so that an overloaded server shows as latency and not as lost connections.
const sessionTimeout = 30 * time.Second

// connect opens a session that sees every write made so far.
func connect(ctx context.Context, address string, options ...client.Option) (*client.Client, error) {
	c, err := client.Connect(ctx, address, append(options, client.WithSessionTimeout(sessionTimeout))...)
	if err != nil {
		return nil, err
	}
	if err := c.Sync(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// connect starts on the worker's share of the servers, and may move to any later.
func (w *worker) connect(ctx context.Context, address string) error {
	list, err := serverlist.Parse(address)
	if err != nil {
		return err
	}
	var started atomic.Bool
	dial := func(ctx context.Context, network, target string) (net.Conn, error) {
		if !started.Load() {
			target = list.Nth(w.number)
		}
		socket, err := new(net.Dialer).DialContext(ctx, network, target)
		if err != nil {
			return nil, err
		}
		return timedSocket{socket.(*net.TCPConn), w}, nil
	}
	options := []client.Option{client.WithDialer(dial)}
	if w.run.load.Protocol == ZooKeeper {
		options = append(options, client.WithZooKeeperProtocol())
	}
	w.client, err = connect(ctx, address, options...)
	if err != nil {
		return err
	}
	started.Store(true)
	if w.run.load.Protocol == Native && w.client.Protocol() != wire.Native {
		return errors.New("the server does not speak the native protocol")
	}
	return nil
}

// timedSocket marks the batches: all replies of one read arrived when it returned.
type timedSocket struct {
	*net.TCPConn
	worker *worker
}

// WritesTo lets the client write as it does to a bare socket.
func (s timedSocket) WritesTo() *net.TCPConn { return s.TCPConn }

func (s timedSocket) Read(buffer []byte) (int, error) {
	s.worker.endBatch()
	n, err := s.TCPConn.Read(buffer)
	s.worker.beginBatch()
	return n, err
}
