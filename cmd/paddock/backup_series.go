package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/paddock/paddock/cmd/paddock/internal/shell"
	"github.com/paddock/paddock/internal/offline"
)

// backupSeries names and removes scheduled backups, for an image that has no shell to do so.
type backupSeries struct {
	dir  string
	keep int
}

func (s *backupSeries) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&s.dir, "dir", "", "write to this `folder` instead, and name the file by the time")
	cmd.Flags().IntVar(&s.keep, "keep", 0, "then remove all but the newest `N` backups that --dir has named; 0 keeps all")
}

// choose fills in the value of --to.
func (s backupSeries) choose(to *string) error {
	switch {
	case (*to == "") == (s.dir == ""):
		return shell.Usagef("--to must name the file to write, or else --dir a folder")
	case s.keep < 0 || s.keep > 0 && s.dir == "":
		return shell.Usagef("--keep needs --dir, and cannot be negative")
	case s.dir != "":
		*to = offline.NextInSeries(s.dir, time.Now())
	}
	return nil
}

func (s backupSeries) trim(written *offline.Result) error {
	if s.dir == "" {
		return nil
	}
	kept, err := offline.TrimSeries(written.Path, s.keep)
	if err != nil {
		return fmt.Errorf("%s is written, but older backups remain: %w", written.Path, err)
	}
	written.Notes = append(written.Notes, "The folder holds: "+strings.Join(kept, " "))
	return nil
}
