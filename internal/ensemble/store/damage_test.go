package store

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/txnlog"
)

func TestMemberThatGivesUpItsLogStartsUntrustedAndKeepsItsSnapshot(t *testing.T) {
	disk := withSnapshot(t)
	check(t, txnlog.Erase(disk, "/log"))
	if missing, err := options(disk, 3).GiveUpMissingLog(); !missing || err != nil {
		t.Fatalf("got %v, %v", missing, err)
	}
	_, r := mustOpen(t, options(disk, 3))
	isAside := func(name string) bool {
		return strings.Contains(name, asidePrefix) && strings.Contains(name, "snapshot-")
	}
	if names := fileNames(t, disk); !slices.ContainsFunc(names, isAside) {
		t.Errorf("the files are %q", names)
	}
	if r.Promise.Trusted || r.Promise.AcceptedEpoch != ownPromise.AcceptedEpoch || r.History.Last() != 0 {
		t.Errorf("it starts at %#x with %+v", r.History.Last(), r.Promise)
	}
}

func TestLogIsNotGivenUpIfPresentOrTheOnlyOne(t *testing.T) {
	disk := withSnapshot(t)
	if missing, err := options(disk, 3).GiveUpMissingLog(); missing || err != nil {
		t.Fatalf("got %v, %v", missing, err)
	}
	s, r := mustOpen(t, options(disk, 3))
	if r.History.Last() != ownLast || r.Promise != ownPromise {
		t.Errorf("it starts at %#x with %+v", r.History.Last(), r.Promise)
	}
	if _, err := options(disk, 3).GiveUpMissingLog(); err == nil {
		t.Error("the folders of a running server were accepted")
	}
	check(t, s.Close())

	check(t, txnlog.Erase(disk, "/log"))
	if _, err := options(disk, 1).GiveUpMissingLog(); !errors.Is(err, ErrLogMissing) {
		t.Errorf("a lone voter gets %v", err)
	}
	if _, _, err := Open(options(disk, 1)); !errors.Is(err, ErrLogMissing) {
		t.Errorf("it then opens with %v", err)
	}
}
