package main

import (
	"errors"
	"os"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/paddock/paddock/internal/config"
	"github.com/paddock/paddock/server"
)

// loadForServers is load for a process that will run this many servers. Unless
// memoryLimit is set, even to 0, they share what the process's cgroup allows.
func (s *settings) loadForServers(cmd *cobra.Command, servers int, cgroup memlimit.Provider) (server.Config, error) {
	cfg, err := s.load(cmd)
	if err != nil {
		return cfg, err
	}
	overrides, err := s.overridesOf(cmd)
	if err != nil {
		return cfg, err
	}
	isSet, err := config.IsSet("memoryLimit", s.file, overrides, os.Environ())
	if err != nil || isSet {
		return cfg, err
	}
	allowed, err := cgroup()
	switch {
	case err == nil:
		cfg.MemoryLimit = defaultMemoryLimit(allowed / uint64(servers))
		cfg.Logger.Info("memoryLimit is not set, so it follows the cgroup's limit",
			"memoryLimit", humanize.IBytes(uint64(cfg.MemoryLimit)), "cgroup", humanize.IBytes(allowed))
	case !isUnlimited(err):
		cfg.Logger.Info("memoryLimit is not set, and the cgroup's limit cannot be read", "reason", err)
	}
	return cfg, nil
}

func isUnlimited(err error) bool {
	return errors.Is(err, memlimit.ErrNoLimit) ||
		errors.Is(err, memlimit.ErrNoCgroup) ||
		errors.Is(err, memlimit.ErrCgroupsNotSupported)
}

// defaultMemoryLimit leaves a fifth for what grows with the tree, and 400 MiB for
// sessions and buffers. A small allowance is split evenly.
func defaultMemoryLimit(allowed uint64) int64 {
	const otherBytes, maxBytes = 400 << 20, 1 << 50
	bytes := int64(min(allowed, maxBytes))
	return max(bytes/2, bytes/5*4-otherBytes)
}
