package main

import (
	"context"
	"errors"
	"slices"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/spf13/cobra"

	"github.com/paddock/paddock/server"
)

var errMembersChanged = errors.New("the members or ports in the configuration have changed")

// takeOver returns no server if it is stopped while it waits. It loads cfg again whenever a reconfig
// of ZooKeeper's rewrites it: a quorum of the old members need not hold the writes of the new.
func (s *settings) takeOver(cmd *cobra.Command, cfg *server.Config) (server.Ensemble, error) {
	checkUnchanged := func() error {
		// A file that does not load is being edited, and ZooKeeper is not running on it.
		now, _, err := s.read(cmd)
		if err == nil && !sameMembersAndPorts(now, *cfg) {
			return errMembersChanged
		}
		return nil
	}
	for {
		taken, err := server.TakeOver(cmd.Context(), *cfg, checkUnchanged)
		switch {
		case err == nil:
			return server.Ensemble{taken}, nil
		case errors.Is(err, context.Canceled):
			cfg.Logger.Info("stopping, without having taken over")
			return nil, nil
		case !errors.Is(err, errMembersChanged):
			return nil, err
		}
		cfg.Logger.Warn("not ready to take over: starting again", "reason", err)
		*cfg, err = s.loadForServers(cmd, 1, memlimit.FromCgroup)
		if err != nil {
			return nil, err
		}
	}
}

func sameMembersAndPorts(a, b server.Config) bool {
	samePorts := a.ClientAddress == b.ClientAddress && a.SecureClientAddress == b.SecureClientAddress
	return samePorts && slices.Equal(a.Members, b.Members)
}
