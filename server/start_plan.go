package server

import (
	"errors"
	"fmt"
	"log/slog"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/ensemble/store"
	"github.com/paddock/paddock/internal/zkdata"
)

// PlanStart compares the members in c with those in its data folders, and says what
// Start would do. It returns an error if Start would refuse them. It changes
// nothing, and a server may be running on the folders.
func (c Config) PlanStart() ([]Notice, error) {
	c, err := c.withDefaults()
	if err != nil {
		return nil, err
	}
	listed, err := c.internal().MemberSet()
	if err != nil {
		return nil, err
	}
	folders := store.Options{Folders: c.folders(), Listed: listed}
	empty, err := folders.Empty()
	if err == nil && empty {
		return []Notice{{slog.LevelInfo, c.planFirstStart(listed)}}, nil
	}
	stored, err := folders.StoredMembers()
	if errors.Is(err, store.ErrLogMissing) {
		return nil, err
	} else if err != nil {
		return []Notice{{slog.LevelWarn, fmt.Sprintf("the configuration cannot be compared with the data: %v", err)}}, nil
	}
	start := c.startWith(stored, listed)
	if err := start.Refusal(); err != nil {
		return nil, fmt.Errorf("%s: %w", c.DataDir, err)
	}
	var notices []Notice
	for _, text := range start.Differences() {
		notices = append(notices, Notice{slog.LevelWarn, text})
	}
	if len(notices) == 0 {
		notices = append(notices, Notice{slog.LevelInfo, planPlainStart(stored, listed)})
	}
	return notices, nil
}

func (c Config) startWith(stored, listed member.Set) member.Start {
	return member.Start{Self: c.ID, Stored: stored, Listed: listed, Static: !c.ReconfigEnabled}
}

func (c Config) planFirstStart(listed member.Set) string {
	if source, err := zkdata.Folders(c.folders()).Fingerprint(); err != nil || !source.Empty() {
		return "the folders hold no Paddock data, so a start imports ZooKeeper's"
	}
	if listed.Standalone() {
		return "the folders hold no data, so a start serves an empty tree"
	}
	const format = "the folders hold no data, so a start copies it from the leader, " +
		"or founds an ensemble once the voters %v all run and are empty"
	return fmt.Sprintf(format, listed.Voters())
}

func planPlainStart(stored, listed member.Set) string {
	switch {
	case listed.Standalone():
		return "a start serves the data as a standalone server"
	case len(stored.Members) == 0:
		return "the data names no members yet, so a start looks for " + listed.Roles()
	}
	return "the data and the configuration agree on " + listed.Roles()
}

// warnOfDifferences logs at a start what PlanStart would have said.
func (s *Server) warnOfDifferences(listed member.Set) {
	node, _ := s.replica.Inspect() // the Core is not running yet
	for _, text := range s.cfg.startWith(node.Log().Members(), listed).Differences() {
		s.cfg.Logger.Warn(text)
	}
}
