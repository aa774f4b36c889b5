// Package monitor shows a running replica to operators: ZooKeeper's four-letter
// words and admin commands, Prometheus metrics, probes and a status page.
//
// Every figure is read from the replica when someone asks, so an unwatched
// server does no work here. What the replica does not measure is left out.
// Only the commands snapshot and subtree reveal znode data, and only to the super user.
package monitor

import (
	"context"
	"log/slog"
	"net/url"
	"os"
	"os/user"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/paddock/paddock/internal/buildinfo"
	"github.com/paddock/paddock/internal/logging"
	"github.com/paddock/paddock/internal/znode/acl"
	"github.com/paddock/paddock/pipeline"
)

const (
	notServing       = "This ZooKeeper instance is not currently serving requests"
	defaultTraceMask = 306
)

// Settings is the part of a server's configuration that monitoring reports or obeys.
type Settings struct {
	ID                                             uint64
	ClientAddress, SecureClientAddress             string
	DataDir, DataLogDir                            string
	TickTime, MinSessionTimeout, MaxSessionTimeout time.Duration
	InitLimit, SyncLimit, MaxConnectionsPerAddress int
	NoSync                                         bool

	Words            []string // the four-letter words allowed
	CommandURL       string
	SnapshotDisabled bool
	Pprof            bool
	PublicPaths      bool // reports may show anyone the paths that need no identity to list
	EnforcesAuth     bool // a client with no identity can list nothing
	Policy           acl.Policy
	Certificates     []Certificate
	Logger           *slog.Logger
	Log              *logging.Queue // behind Logger
}

// Monitor reports on one replica. It is safe for concurrent use, until the replica is closed.
type Monitor struct {
	cfg     Settings
	replica *pipeline.Replica
	refused func() int64
	started time.Time
	build   buildinfo.Info
	// snapshotAtStart is when the newest snapshot that the server found was written, if there was one.
	snapshotAtStart time.Time

	clientAddress atomic.Pointer[string] // a reconfig can move it

	adminURL atomic.Pointer[url.URL] // of the commands, without a host name; nil while there is no admin port

	// traceMask is only remembered, for the tools that set it.
	traceMask    atomic.Int64
	snapshotting atomic.Bool
	// deniedAt is the Unix second in which a refused password was last logged.
	deniedAt atomic.Int64
}

// New monitors a replica. refused counts the connections that never reached it.
func New(cfg Settings, replica *pipeline.Replica, started time.Time, refused func() int64) *Monitor {
	m := &Monitor{cfg: cfg, replica: replica, refused: refused, started: started, build: buildinfo.Read()}
	m.snapshotAtStart = newestSnapshotTime(cfg.DataDir)
	m.traceMask.Store(defaultTraceMask)
	m.SetClientAddress(cfg.ClientAddress)
	return m
}

// SetClientAddress replaces the ClientAddress of the settings.
func (m *Monitor) SetClientAddress(address string) { m.clientAddress.Store(&address) }

func (m *Monitor) serverID() string { return strconv.FormatUint(m.cfg.ID, 10) }

func (m *Monitor) clientPort() int { return portOf(*m.clientAddress.Load()) }

// laneTimeout bounds a question to the lanes, so that a stuck one cannot hold a report for ever.
const laneTimeout = 10 * time.Second

func (m *Monitor) conns(withWatches bool) []pipeline.ConnInfo {
	ctx, cancel := context.WithTimeout(context.Background(), laneTimeout)
	defer cancel()
	return m.replica.Conns(ctx, withWatches)
}

func (m *Monitor) resetTraffic(perConn bool) {
	ctx, cancel := context.WithTimeout(context.Background(), laneTimeout)
	defer cancel()
	m.replica.ResetTraffic(ctx, perConn)
}

type property struct{ key, value string }

func (m *Monitor) environment() []property {
	all := []property{
		{"zookeeper.version", m.build.ZooKeeper()},
		{"paddock.version", m.build.Version},
		{"go.version", m.build.Go},
		{"os.name", runtime.GOOS},
		{"os.arch", runtime.GOARCH},
	}
	if host, err := os.Hostname(); err == nil {
		all = append(all, property{"host.name", host})
	}
	if u, err := user.Current(); err == nil {
		all = append(all, property{"user.name", u.Username}, property{"user.home", u.HomeDir})
	}
	if dir, err := os.Getwd(); err == nil {
		all = append(all, property{"user.dir", dir})
	}
	return all
}

// folderBytes adds up the files in dir. It skips one that is purged meanwhile.
func folderBytes(dir string) (total int64) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			total += info.Size()
		}
	}
	return total
}

// portOf returns -1 for a listener that is off, as ZooKeeper does.
func portOf(address string) int {
	port, err := strconv.Atoi(address[strings.LastIndexByte(address, ':')+1:])
	if err != nil {
		return -1
	}
	return port
}

// peerState is ZooKeeper's name for a member's place in the protocol.
func peerState(mode string) string {
	switch mode {
	case "leader":
		return "leading - broadcast"
	case "follower":
		return "following - broadcast"
	case "observer":
		return "observing - broadcast"
	}
	return "looking - election"
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

func averageLatency(t pipeline.Traffic) time.Duration {
	return t.TotalLatency / time.Duration(max(t.Writes, 1))
}

func decimal(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }

// javaDouble always has a decimal point.
func javaDouble(value float64) string {
	text := decimal(value)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}
