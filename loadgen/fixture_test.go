package loadgen

import (
	"io"
	"log/slog"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/server"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// startServer returns a small dataset's description, and a session on its server.
func startServer(t testing.TB) (Data, *client.Client) {
	t.Helper()
	s := must(server.Start(server.Config{DataDir: t.TempDir(), ClientAddress: "127.0.0.1:0", Logger: slog.New(slog.DiscardHandler)}))
	t.Cleanup(func() { _ = s.Close() })
	c := must(client.Connect(t.Context(), s.Addr()))
	t.Cleanup(func() { _ = c.Close() })
	return Data{Server: s.Addr(), Keys: 50, ValueSize: 100, Fanout: 16}, c
}

func shortLoad(mix Mix) Load {
	load := DefaultLoad()
	load.Mix, load.Warmup, load.Duration, load.Connections, load.Window = mix, 0, 300*time.Millisecond, 3, 8
	return load
}

func expectNothingLeft(t *testing.T, c *client.Client) {
	t.Helper()
	for _, name := range must(c.Children(t.Context(), "/")) {
		if strings.HasPrefix(name, "loadgen") {
			t.Errorf("/%s is left behind", name)
		}
	}
}

// proxy forwards connections, and holds requests back while stall is locked.
type proxy struct {
	address string
	stall   sync.RWMutex

	mu      sync.Mutex
	sockets []net.Conn
}

func startProxy(t *testing.T, target string) *proxy {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	p := &proxy{address: listener.Addr().String()}
	t.Cleanup(func() { _ = listener.Close(); p.cut() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far := must(net.Dial("tcp", target))
			p.mu.Lock()
			p.sockets = append(p.sockets, near, far)
			p.mu.Unlock()
			go func() { _, _ = io.Copy(near, far) }()
			go func() { _, _ = io.Copy(stalledWriter{far, p}, near) }()
		}
	}()
	return p
}

func (p *proxy) cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, socket := range p.sockets {
		_ = socket.Close()
	}
}

func (p *proxy) connections() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.sockets) / 2
}

type stalledWriter struct {
	to    io.Writer
	proxy *proxy
}

func (w stalledWriter) Write(data []byte) (int, error) {
	w.proxy.stall.RLock()
	defer w.proxy.stall.RUnlock()
	return w.to.Write(data)
}

func keyPath(d *Dataset, key uint32) string {
	names := newNames(d.root, d.data)
	return string(names.key(key))
}
