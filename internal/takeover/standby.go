// Package takeover waits beside a running Apache ZooKeeper, to replace it the moment it exits.
//
// It speaks none of ZooKeeper's peer protocols, and writes no file. Its safety rests on an order:
//
//  1. While ZooKeeper holds a port, its files are only read ahead, to save time later.
//  2. Once all ports are taken, this host's ZooKeeper has exited, and cannot start again.
//  3. Only then does the caller import. The import so holds all that this ZooKeeper acknowledged.
//
// A host is thus a voter of ZooKeeper's or of Paddock's, and never both. Once Paddock has a
// quorum ZooKeeper has none, and that quorum includes a host with each committed write.
// That needs both to have the same voters, which are compared as far as ZooKeeper tells them.
package takeover

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"syscall"
	"time"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/offline"
	"github.com/paddock/paddock/internal/zkdata"
	"github.com/paddock/paddock/internal/znode/txn"
)

const (
	followInterval = 50 * time.Millisecond
	checkInterval  = time.Second
	// retryInterval spaces readings that fail, since each starts from a snapshot.
	retryInterval = 5 * time.Second
	// confirmRounds of followInterval are far longer than ZooKeeper's log lags behind its tree.
	confirmRounds = 100
)

// Standby follows one ZooKeeper.
type Standby struct {
	Importer  offline.Importer
	Addresses Addresses
	ID        uint64
	Listed    member.Set // by the configuration
	// Check, if set, can end the wait with an error. Its last call is after ZooKeeper's exit.
	Check  func() error
	Logger *slog.Logger
}

// Wait returns ZooKeeper's ports once it has exited. The caller must then run the Importer.
// followed is false if the ports were free from the start.
func (s Standby) Wait(ctx context.Context) (ports *Ports, followed bool, err error) {
	if err := errors.Join(s.Addresses.check(), s.checkWritable()); err != nil {
		return nil, false, err
	}
	ports, err = s.Addresses.take()
	if err == nil {
		followed = ports == nil
		err = s.Importer.CheckCanTakeOver(followed)
	}
	if err == nil && followed {
		ports, err = s.followUntilExit(ctx)
	}
	if err == nil {
		err = errors.Join(ctx.Err(), s.check())
	}
	if err != nil && ports != nil {
		ports.Close()
		ports = nil
	}
	return ports, followed, err
}

func (s Standby) check() error {
	if s.Check == nil {
		return nil
	}
	return s.Check()
}

// checkWritable finds now what would otherwise fail after ZooKeeper has gone.
func (s Standby) checkWritable() error {
	const writeAndSearch = 0o3
	for _, dir := range []string{s.Importer.Reader.DataDir, s.Importer.Reader.LogDir} {
		if err := syscall.Access(dir, writeAndSearch); err != nil {
			const remedy = "run Paddock as ZooKeeper's user, and under systemd add the folder to ReadWritePaths"
			if errors.Is(err, syscall.ENOENT) {
				return fmt.Errorf("there is nothing to take over in %s: %w", dir, err)
			}
			return fmt.Errorf("cannot write to %s: %w: %s", dir, err, remedy)
		}
	}
	return nil
}

// followUntilExit watches the ports on a goroutine of their own, since reading a snapshot takes long.
// With an error it may return ports too.
func (s Standby) followUntilExit(ctx context.Context) (*Ports, error) {
	s.Logger.Info("ZooKeeper's ports are in use: reading its files", "dataDir", s.Importer.Reader.DataDir)
	waiting, stop := context.WithCancel(ctx)
	defer stop()
	var ports *Ports
	var portsErr error
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer stop()
		ports, portsErr = s.Addresses.await(waiting)
	}()
	err := s.follow(waiting)
	stop()
	<-done
	if err != nil {
		return ports, err
	}
	if ports != nil {
		s.Logger.Info("ZooKeeper has exited: taking over")
	}
	return ports, portsErr
}

// follow returns nil when ctx ends. Once it has been ready, it outlasts any fault in the files.
func (s Standby) follow(ctx context.Context) error {
	if err := s.becomeReady(ctx); err != nil {
		return err
	}
	checked := time.Now()
	ready := true
	for pause := followInterval; sleep(ctx, pause); {
		progress, err := s.Importer.Reader.Advance()
		pause = followInterval
		if err != nil {
			s.Logger.Error("not ready to take over", "reason", err)
			pause = retryInterval
		} else if !ready {
			s.reportReady(progress)
		}
		ready = err == nil
		if time.Since(checked) >= checkInterval {
			checked = time.Now()
			if err := s.check(); err != nil {
				return err
			}
		}
	}
	return nil
}

// becomeReady returns nil also if ctx ends first.
func (s Standby) becomeReady(ctx context.Context) error {
	reported, askErr := s.askZooKeeper(ctx)
	if askErr == nil {
		if err := reported.checkSameQuorums(s.ID, s.Listed); err != nil {
			return err
		}
	}
	progress, err := s.readUpTo(reported.zxid)
	if err != nil || ctx.Err() != nil {
		return err
	}
	switch {
	case askErr != nil:
		s.Logger.Warn("ZooKeeper did not confirm that these are its files and its members: compare them yourself",
			"reason", askErr)
	case reported.role != standalone && reported.voters == nil:
		s.Logger.Info("ZooKeeper does not list its voters to the word conf: make sure that they are these",
			"voters", s.Listed.Voters())
	}
	s.reportReady(progress)
	return nil
}

// readUpTo reads the files until they reach the zxid that ZooKeeper itself reports.
// That shows that they are the files of this ZooKeeper, and all of them.
func (s Standby) readUpTo(zxid int64) (zkdata.Progress, error) {
	reader := s.Importer.Reader
	for round := 0; ; round++ {
		progress, err := reader.Advance()
		switch {
		case err != nil:
			return progress, fmt.Errorf("reading ZooKeeper's data: %w", err)
		case progress.Zxid >= zxid:
			return progress, nil
		case round == confirmRounds:
			const format = "ZooKeeper on %s is at zxid %#x, but the files in %s and %s end at %#x: " +
				"give the dataDir and dataLogDir that ZooKeeper has"
			return progress, fmt.Errorf(format, s.Addresses.Client, zxid, reader.DataDir, reader.LogDir, progress.Zxid)
		}
		time.Sleep(followInterval)
	}
}

// askZooKeeper outlasts a short election.
func (s Standby) askZooKeeper(ctx context.Context) (report, error) {
	const patience, pause = 5 * time.Second, 250 * time.Millisecond
	if s.Addresses.Client == "" {
		return report{}, errors.New("it has no plain client port")
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	reported, err := askForReport(s.Addresses.Client)
	for err != nil && sleep(ctx, pause) {
		reported, err = askForReport(s.Addresses.Client)
	}
	return reported, err
}

func (s Standby) reportReady(p zkdata.Progress) {
	reader := s.Importer.Reader
	// The leader's snapshot arrives beside this server's own.
	needed := 2 * p.SnapshotBytes
	if free, err := reader.FS.FreeBytes(reader.DataDir); err == nil && free < needed {
		s.Logger.Warn("dataDir may lack room for Paddock's snapshots", "freeBytes", free, "neededBytes", needed)
	}
	s.Logger.Info("ready to take over: stop this host's ZooKeeper",
		"zxid", txn.Hex(p.Zxid), "znodes", p.Znodes, "sessions", p.Sessions)
}

// sleep reports whether ctx outlasted the pause.
func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pause):
		return true
	}
}
