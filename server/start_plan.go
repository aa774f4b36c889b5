package server

import (
	"errors"
	"fmt"
	"io/fs"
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
	if c.importsAtStart() {
		return []Notice{{slog.LevelInfo, "the folders hold no Paddock data, so a start imports ZooKeeper's"}}, nil
	}
	found, err := folders.Survey()
	switch {
	case errors.Is(err, fs.ErrPermission), errors.Is(err, fs.ErrNotExist): // a running server may have purged a file
		return []Notice{{slog.LevelWarn, fmt.Sprintf("the configuration cannot be compared with the data: %v", err)}}, nil
	case err != nil:
		return nil, err
	case found.Damage != nil:
		const format = "a start sets the data aside and copies it from the leader, with no vote until then: %v"
		return []Notice{{slog.LevelWarn, fmt.Sprintf(format, found.Damage)}}, nil
	case found.Empty:
		return []Notice{planFirstStart(listed, found.Initialize)}, nil
	}
	var notices []Notice
	for _, text := range c.startWith(found.Members, listed).Differences() {
		notices = append(notices, Notice{slog.LevelWarn, text})
	}
	if len(notices) == 0 {
		notices = append(notices, Notice{slog.LevelInfo, planPlainStart(found.Members, listed)})
	}
	return notices, nil
}

func (c Config) startWith(stored, listed member.Set) member.Start {
	return member.Start{Self: c.ID, Stored: stored, Listed: listed, Static: !c.ReconfigEnabled}
}

func (c Config) importsAtStart() bool {
	empty, _ := c.folders().Empty() // Survey reports a failure
	source, err := zkdata.Folders(c.folders()).Fingerprint()
	return empty && (err != nil || !source.Empty())
}

func planFirstStart(listed member.Set, initialize bool) Notice {
	const copies = "the folders hold no data, so a start copies it from the leader, or founds an ensemble once "
	switch {
	case listed.Standalone():
		return Notice{slog.LevelInfo, "the folders hold no data, so a start serves an empty tree"}
	case initialize:
		const format = copies + "a majority of the voters %v run with an `initialize` file, as this one does. " +
			"Remove that file if the ensemble exists"
		return Notice{slog.LevelWarn, fmt.Sprintf(format, listed.Voters())}
	}
	return Notice{slog.LevelInfo, fmt.Sprintf(copies+"the voters %v all run and are empty", listed.Voters())}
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
