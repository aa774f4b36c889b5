//go:build chaos && linux

package chaos

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/processtest"
)

const superUser, superPassword = "super", "chaos"

// node is a server, and its active faults. Only the test's goroutine uses one.
type node struct {
	*processtest.Server
	t    *testing.T
	disk *volume

	oldFolder string // an older copy of its data folder
	returned  bool   // that copy has been put back

	down, paused, full int // by how many faults

	started     bool // and not killed
	logStart    int  // where this process's log begins
	diskWasFull bool // in this process's life
	exits       int
	files       []string // as of the last round
}

func newNodes(t *testing.T) (nodes []*node) {
	superDigest := client.DigestACL(client.PermAll, superUser, superPassword).ID
	for i := range serverCount {
		n := &node{Server: processtest.New(t, i+1), t: t, disk: newVolume(t)}
		t.Cleanup(n.Kill)
		n.oldFolder = filepath.Join(newMemoryFolder(t), "data")
		if startsReleased(i) {
			n.Binary = os.Getenv(releasedBinary)
		}
		n.Addr, n.PeerAddr = host(i)+":2181", host(i)+":2888"
		n.DataDir = filepath.Join(n.disk.dir, "data")
		n.Wrap = []string{"ip", "netns", "exec", namespace(i)}
		n.Configure("dataDir="+n.DataDir, "clientPortAddress="+host(i), "clientPort=2181",
			"tickTime=100", "maxSessionTimeout=60000", "peerTimeout=300",
			"snapCount=400", "logRetainBytes=1", "minFreeDisk=1MiB",
			"reconfigEnabled=true", "DigestAuthenticationProvider.superDigest="+superDigest)
		n.replaceFolder(n.Wipe)
		nodes = append(nodes, n)
	}
	for _, n := range nodes {
		for _, member := range nodes {
			n.Configure(member.Line())
		}
		n.supervise()
	}
	return nodes
}

// supervise checks why a process stopped by itself, and starts a new one unless a fault keeps the server down.
func (n *node) supervise() {
	n.verifyExit()
	if n.started || n.down > 0 || n.full > 0 && n.diskWasFull {
		return
	}
	n.started = true
	n.logStart = len(n.Log())
	n.diskWasFull = n.full > 0
	n.Start()
	if n.paused > 0 {
		n.Pause()
	}
}

func (n *node) verifyExit() {
	if !n.started || n.Running() {
		return
	}
	if err := checkExit(n.Wait(), n.Log()[n.logStart:], n.diskWasFull); err != nil {
		n.t.Fatalf("server %d: %v", n.ID, err)
	}
	n.started = false
	n.exits++
}

// kill keeps the server down until heal.
func (n *node) kill() (heal func()) {
	n.verifyExit()
	n.Kill()
	n.started = false
	n.diskWasFull = false
	n.down++
	return func() { n.down-- }
}

// restart kills the server, and lets supervise start it again.
func (n *node) restart() {
	heal := n.kill()
	heal()
}

func (n *node) pause() (heal func()) {
	n.paused++
	n.Pause()
	return func() {
		n.paused--
		if n.paused == 0 {
			n.Resume()
		}
	}
}

// trusted reports whether a server that is serving counts in quorums again.
func (n *node) trusted() bool {
	const trustedOffset = 9
	promise, _ := os.ReadFile(filepath.Join(n.DataDir, "promise"))
	return len(promise) > trustedOffset && promise[trustedOffset] == 1
}
