package bench

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/paddock/paddock/internal/serverlist"
)

// setup describes the servers that an experiment needs.
type setup struct {
	servers     int
	heapMiB     int      // Apache's; 0 is the JVM's default
	settings    []string // more lines of zoo.cfg, which override the usual ones
	certificate []byte   // PEM, with its key; it opens a TLS port
	pipedLog    bool
}

// cluster is a service under test. One that was already running has no nodes.
type cluster struct {
	address string
	nodes   []*node
}

// on runs work against fresh servers, or against the running ones if they are as many.
func (t *trial) on(s setup, work func(*cluster) error) error {
	if address := t.system.servers; address != "" {
		list, err := serverlist.Parse(address)
		if err != nil {
			return err
		}
		if have := len(list.Servers); have != s.servers {
			t.logf("skipped what needs %d servers: the address lists %d", s.servers, have)
			return nil
		}
		return work(&cluster{address: address})
	}
	dir, err := os.MkdirTemp(t.options.Dir, "paddock-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	c, err := t.layOut(dir, s)
	if err != nil {
		return err
	}
	defer c.kill()
	if err := c.each(func(n *node) error { return n.start(t.ctx) }); err != nil {
		return err
	}
	if err := c.each(func(n *node) error { return n.await(t.ctx) }); err != nil {
		return err
	}
	return errors.Join(work(c), c.each((*node).died))
}

func (t *trial) layOut(dir string, s setup) (*cluster, error) {
	ports, err := freePorts(4 * s.servers)
	if err != nil {
		return nil, err
	}
	lines := append(t.system.settings(), s.settings...)
	if s.servers > 1 {
		for i := range s.servers {
			lines = append(lines, fmt.Sprintf("server.%d=127.0.0.1:%d:%d", i+1, ports[3*i+1], ports[3*i+2]))
		}
	}
	c := &cluster{}
	for i := range s.servers {
		id := strconv.Itoa(i + 1)
		n := &node{dir: filepath.Join(dir, id), address: loopback(ports[3*i])}
		n.command = t.system.command(t.options, n.configFile(), s.heapMiB)
		if s.pipedLog {
			n.logGate = new(sync.Mutex)
		}
		err := errors.Join(
			os.MkdirAll(n.dataDir(), 0o755),
			os.WriteFile(filepath.Join(n.dataDir(), "myid"), []byte(id+"\n"), 0o644),
			n.configure(lines...),
			n.configure("dataDir="+escapeProperty(n.dataDir()), fmt.Sprint("clientPort=", ports[3*i])))
		if err == nil && s.certificate != nil {
			err = n.configureTLS(ports[3*s.servers+i], s.certificate)
		}
		if err != nil {
			return nil, err
		}
		c.nodes = append(c.nodes, n)
		c.address = strings.TrimPrefix(c.address+","+n.address, ",")
	}
	return c, nil
}

// configure adds lines to zoo.cfg, for the next start.
func (n *node) configure(lines ...string) error {
	file, err := os.OpenFile(n.configFile(), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(strings.Join(lines, "\n") + "\n")
	return errors.Join(err, file.Close())
}

func (n *node) configureTLS(port int, certificate []byte) error {
	keyStore := filepath.Join(n.dir, "server.pem")
	if err := os.WriteFile(keyStore, certificate, 0o600); err != nil {
		return err
	}
	n.secureAddress = loopback(port)
	return n.configure(
		fmt.Sprint("secureClientPort=", port),
		"secureClientPortAddress=127.0.0.1",
		"ssl.keyStore.location="+escapeProperty(keyStore),
		"ssl.clientAuth=none")
}

// escapeProperty keeps a path intact in a file that is read as ISO-8859-1.
func escapeProperty(text string) string {
	quoted := strconv.QuoteToASCII(text)
	return quoted[1 : len(quoted)-1]
}

func loopback(port int) string { return fmt.Sprint("127.0.0.1:", port) }

// freePorts picks below the range of outgoing connections, which could otherwise
// take the port of a server while it is down.
func freePorts(count int) (ports []int, err error) {
	for attempt := 0; len(ports) < count; attempt++ {
		port := 20000 + rand.N(12000)
		listener, err := net.Listen("tcp", loopback(port))
		if err == nil {
			defer listener.Close()
			ports = append(ports, port)
		} else if attempt > 1000 {
			return nil, err
		}
	}
	return ports, nil
}

func (c *cluster) each(do func(*node) error) error {
	for _, n := range c.nodes {
		if err := do(n); err != nil {
			return err
		}
	}
	return nil
}

func (c *cluster) kill() {
	for _, n := range c.nodes {
		n.kill()
	}
}

// usage adds up the servers that are running.
func (c *cluster) usage() (sum usage, err error) {
	err = c.each(func(n *node) error {
		if n.process == nil {
			return nil
		}
		u, err := n.usage()
		sum.cpuSeconds += u.cpuSeconds
		sum.residentMiB += u.residentMiB
		return err
	})
	return sum, err
}

// roles waits for a leader. Followers are the other servers that are running.
func (c *cluster) roles(ctx context.Context) (leader *node, followers []*node, err error) {
	running := slices.DeleteFunc(slices.Clone(c.nodes), func(n *node) bool { return n.process == nil })
	for began := time.Now(); time.Since(began) < time.Minute; {
		if i := slices.IndexFunc(running, (*node).leads); i >= 0 {
			leader = running[i]
			return leader, slices.Delete(running, i, i+1), nil
		}
		if err := errors.Join(c.each((*node).died), sleep(ctx, 5*pollInterval)); err != nil {
			return nil, nil, err
		}
	}
	return nil, nil, errors.New("for a minute no server has answered srvr as the leader")
}
