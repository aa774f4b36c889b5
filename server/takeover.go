package server

import (
	"context"
	"log/slog"
	"net"
	"strconv"
	"time"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/offline"
	"github.com/paddock/paddock/internal/takeover"
)

// inheritance is what a server is given at its start, and would otherwise open by itself. Any of it may be missing.
type inheritance struct {
	plain, secure, peer net.Listener
	admin, metrics      net.Listener
	ports               *takeover.Ports   // those for clients and peers that were ZooKeeper's
	importer            *offline.Importer // has read along with a ZooKeeper that was running
}

func (i inheritance) admitClients() error {
	if i.ports == nil {
		return nil
	}
	return i.ports.AdmitClients()
}

func (i inheritance) close() {
	for _, l := range []net.Listener{i.admin, i.metrics} {
		if l != nil {
			l.Close()
		}
	}
	if i.ports != nil {
		i.ports.Close()
	}
}

// TakeOver is Start beside a running Apache ZooKeeper that has the same folders and ports. It
// follows ZooKeeper's files, and changes nothing until ZooKeeper has exited. It then takes
// ZooKeeper's ports, imports the rest and starts the server. If the ports are free, it does so at once.
//
// ctx ends the wait. So does an error from check, which is called now and then and once more before
// the import. It may be nil; use it to notice that ZooKeeper's membership is no longer that of cfg.
func TakeOver(ctx context.Context, cfg Config, check func() error) (*Server, error) {
	cfg, err := cfg.withDefaults()
	if err != nil {
		return nil, err
	}
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	listed, err := cfg.internal().MemberSet()
	if err != nil {
		return nil, err
	}
	addresses, err := cfg.zooKeeperAddresses(listed)
	if err != nil {
		return nil, err
	}
	importer := cfg.importer(cfg.Logger)
	defer importer.Reader.Close()
	standby := takeover.Standby{
		Importer:  importer,
		Addresses: addresses,
		ID:        cfg.ID,
		Listed:    listed,
		Check:     check,
		Logger:    cfg.Logger,
	}
	ports, followed, err := standby.Wait(ctx)
	if err != nil {
		return nil, err
	}
	inherited := inheritance{plain: ports.Client, secure: ports.SecureClient, peer: ports.Quorum, ports: ports}
	if followed {
		inherited.importer = &importer
		inherited.metrics = takeHTTPPort("metricsProvider.httpPort", &cfg.MetricsAddress, cfg.Logger)
		inherited.admin = takeHTTPPort("admin.serverPort", &cfg.AdminAddress, cfg.Logger)
	}
	return start(cfg, inherited)
}

// takeHTTPPort binds *address ahead of the import, since a restarted ZooKeeper binds its HTTP ports
// before it fails on the others. With ZooKeeper gone the server must start, so a failure clears *address.
func takeHTTPPort(key string, address *string, logger *slog.Logger) net.Listener {
	// A process that exits does not close all its ports at one instant.
	const retries, pause = 10, 10 * time.Millisecond
	l, err := listen(key, address)
	for n := 0; err != nil && n < retries; n++ {
		time.Sleep(pause)
		l, err = listen(key, address)
	}
	if err != nil {
		logger.Warn("taking over without an HTTP port: free it or set another, and restart this server", "reason", err)
		*address = ""
	}
	return l
}

func (c Config) zooKeeperAddresses(listed member.Set) (takeover.Addresses, error) {
	addresses := takeover.Addresses{Client: c.ClientAddress, SecureClient: c.SecureClientAddress}
	if listed.Standalone() {
		return addresses, nil
	}
	self, _ := listed.Find(c.ID)
	addresses.Quorum = peerListenAddress(&c, self)
	host, _, err := net.SplitHostPort(addresses.Quorum)
	addresses.Election = net.JoinHostPort(host, strconv.Itoa(self.ElectionPort))
	return addresses, err
}
