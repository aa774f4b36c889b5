package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/paddock/paddock/wire"
)

const (
	// preparationLimit bounds a case up to its storm, and stormLimit the storm.
	preparationLimit = 10 * time.Minute
	stormLimit       = 2 * time.Minute
	// Below this scale Apache is left out: it would spend the time on starting ensembles.
	smallestApacheStorm = 0.1
)

// stormCase is one burst. Its run prepares it and then calls measure.
type stormCase struct {
	name       string
	run        func(*storm) error
	nativeOnly bool // Apache has no such operation
	tls        bool
	pipedLog   bool
	settings   []string
	// With writesMayWait, the bystander's writes have no time limit.
	writesMayWait bool
}

func allStorms(scale float64) []stormCase {
	auditSettings := []string{"audit.enable=true"}
	snapshotSettings := []string{
		// The sessions must outlive the preparation with no connection.
		"maxSessionTimeout=900000",
		// At full size this is the default for a small tree.
		fmt.Sprint("snapSizeLimitInKb=", scaled(128<<10, scale)),
	}
	return []stormCase{
		{name: "fan-out", run: fanOut},
		{name: "disconnects", run: disconnects, settings: []string{"4lw.commands.whitelist=srvr,mntr"}},
		{name: "handshakes", run: handshakes, tls: true},
		{name: "large-sets", run: largeSets},
		{name: "session-close", run: sessionClose},
		{name: "blocked-audit", run: blockedAudit, pipedLog: true, settings: auditSettings, writesMayWait: true},
		{name: "stalled-streams", run: stalledStreams, nativeOnly: true},
		{name: "resuming-streams", run: resumingStreams, nativeOnly: true},
		{name: "wide-listing", run: wideListing},
		{name: "get-ephemerals", run: getEphemerals},
		{name: "snapshot", run: snapshotOfSessions, nativeOnly: true, settings: snapshotSettings},
		{name: "recursive-delete", run: recursiveDelete, nativeOnly: true},
	}
}

func stormCases() (names []string) {
	for _, c := range allStorms(1) {
		names = append(names, c.name)
	}
	return names
}

// storms goes on after a case that breaks off, since breaking a server is what a storm is for.
func storms(t *trial) error {
	for _, c := range allStorms(t.options.Scale) {
		skipped := t.system.isApache() && (c.nativeOnly || t.options.Scale < smallestApacheStorm)
		if skipped || !t.wants(c.name) {
			continue
		}
		for range t.options.Runs {
			err := t.runStorm(c)
			if t.ctx.Err() != nil {
				return t.ctx.Err()
			}
			brokeOff := 0.0
			if err != nil {
				brokeOff = 1
				note := fmt.Sprintf("storms/%s broke off on %s: %v", c.name, t.column, err)
				t.logf("%s", note)
				t.report.Notes = append(t.report.Notes, note)
			}
			t.record(stormFigureName(c.name, brokeOffFigure), count, brokeOff)
		}
	}
	return nil
}

// storm is one run of a case, on fresh servers.
type storm struct {
	*trial
	name        string
	cluster     *cluster
	leader      *node
	certificate []byte
	// The storm's sessions lose their connections when connected ends.
	connected context.Context
	limit     *time.Timer // ends connected
}

func (t *trial) runStorm(c stormCase) (err error) {
	servers := setup{servers: 3, settings: c.settings, pipedLog: c.pipedLog}
	if c.tls {
		servers.certificate, err = selfSignedCertificate()
		if err != nil {
			return err
		}
		if t.system.isApache() { // its other layer has no TLS
			servers.settings = append(servers.settings, "serverCnxnFactory="+connectionFactory("netty"))
		}
	}
	return t.on(servers, func(ensemble *cluster) error {
		leader, _, err := ensemble.roles(t.ctx)
		if err != nil {
			return err
		}
		connected, disconnect := context.WithCancel(t.ctx)
		defer disconnect()
		limit := time.AfterFunc(preparationLimit, disconnect)
		defer limit.Stop()
		return c.run(&storm{
			trial:       t,
			name:        c.name,
			cluster:     ensemble,
			leader:      leader,
			certificate: servers.certificate,
			connected:   connected,
			limit:       limit,
		})
	})
}

func (s *storm) dialer(protocol wire.Protocol) rawDialer {
	return rawDialer{address: s.leader.address, protocol: protocol}
}

// sessionWithChildren opens a session on the leader, which creates parent and its children.
func (s *storm) sessionWithChildren(parent string, children int, mode wire.CreateMode) (*rawSession, error) {
	session, err := s.dialer(wire.ZooKeeper).open(s.connected)
	if err != nil {
		return nil, err
	}
	return session, session.createChildren(parent, children, mode)
}

// burst is what the clients of a storm do, all at once.
type burst struct {
	clients  int
	expected int // events or replies, of all clients together
	// client returns how many of them it got. An error counts it as dropped or failed.
	client func(i int) (delivered int, err error)
}

// outcome adds up what the clients of a burst returned.
type outcome struct {
	delivered, failed int
	firstErr          error
	took              time.Duration
}

func (b burst) run() (o outcome) {
	var clients sync.WaitGroup
	delivered := make([]int, b.clients)
	errs := make([]error, b.clients)
	began := time.Now()
	for i := range b.clients {
		clients.Go(func() { delivered[i], errs[i] = b.client(i) })
	}
	clients.Wait()
	o.took = time.Since(began)
	for i, err := range errs {
		o.delivered += delivered[i]
		if err != nil {
			o.failed++
		}
	}
	o.firstErr = cmp.Or(errs...)
	return o
}

// oneReply is the result of a client that expects just that.
func oneReply(err error) (int, error) {
	if err != nil {
		return 0, err
	}
	return 1, nil
}

// measure runs the burst beside a bystander, and records the figures that all cases have.
func (s *storm) measure(b burst) error {
	before, err := s.settledEpoch()
	if err != nil {
		return err
	}
	if !s.leader.leads() {
		return errors.New("the leader was deposed during the preparation")
	}
	var o outcome
	found, err := s.withBystander(s.leader, func() {
		s.limit.Reset(stormLimit)
		o = b.run()
		// A server may go on working, or lose its followers, after its last reply.
		_ = sleep(s.ctx, s.options.Duration/2)
	})
	if err != nil {
		return err
	}
	if o.firstErr != nil {
		s.logf("%s: a client failed: %v", s.name, o.firstErr)
	}
	s.figure(droppedFigure, count, float64(o.failed))
	s.figure(deliveredFigure, percent, 100*float64(o.delivered)/float64(b.expected))
	s.figure(durationFigure, milliseconds, millis(o.took))
	s.figure(peakMemoryFigure, mebibytes, found.PeakMiB)
	s.figure(worstReadFigure, milliseconds, millis(found.Reads.Worst))
	s.figure(worstWriteFigure, milliseconds, millis(found.Writes.Worst))
	s.figure(lostConnectionsFigure, count, float64(found.Reads.Drops+found.Writes.Drops))
	after, err := s.settledEpoch()
	if err != nil {
		return fmt.Errorf("no write succeeds after the storm: %w", err)
	}
	s.figure(electionsFigure, count, float64(after-before))
	return nil
}

// settledEpoch is the epoch of a write. It tries until recoveryLimit, since an election may be under way.
func (s *storm) settledEpoch() (int64, error) {
	ctx, cancel := context.WithTimeout(s.ctx, recoveryLimit)
	defer cancel()
	bounded := *s.trial
	bounded.ctx = ctx
	for {
		epoch, err := bounded.epoch(s.cluster.address)
		if err == nil || sleep(ctx, 5*pollInterval) != nil {
			return epoch, err
		}
	}
}

func (s *storm) figure(name string, u Unit, value float64) {
	s.record(stormFigureName(s.name, name), u, value)
}
