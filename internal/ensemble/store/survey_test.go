package store

import (
	"fmt"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/vfs"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/txnlog"
)

func TestSurveySaysWhatOpenDoes(t *testing.T) {
	move := func(dataDir, logDir string) func(*vfs.Mem, *Options) {
		return func(_ *vfs.Mem, o *Options) { o.DataDir, o.LogDir = dataDir, logDir }
	}
	flip := func(file string, offset int64) func(*vfs.Mem, *Options) {
		return func(fs *vfs.Mem, _ *Options) { check(t, fs.FlipByte(file, offset)) }
	}
	rewrite := func(change func(*record)) func(*vfs.Mem, *Options) {
		return func(_ *vfs.Mem, o *Options) {
			r := record{Promise: ownPromise}
			change(&r)
			check(t, (&Store{Options: *o}).saveRecord(r))
		}
	}
	standalone := member.Set{Members: []member.Member{{ID: 1}}}
	for _, c := range []struct {
		name    string
		voters  uint64
		change  func(*vfs.Mem, *Options)
		refusal string
		healed  bool
	}{
		{name: "sound", voters: 3, change: move("/data", "/log")},
		{name: "new folders", voters: 3, change: move("/new", "/newer")},
		{name: "swapped", voters: 1, change: move("/log", "/data"), refusal: "look swapped"},
		{name: "swapped in an ensemble", voters: 3, change: move("/log", "/data"), refusal: "look swapped"},
		{name: "only the log is named, as dataDir", voters: 1, change: move("/log", "/new"), refusal: "in the dataDir /log"},
		{name: "only the rest is named, as dataLogDir", voters: 1, change: move("/new", "/data"), refusal: "in the dataLogDir /data"},
		{name: "no log", voters: 3, change: func(fs *vfs.Mem, _ *Options) { check(t, txnlog.Erase(fs, "/log")) }, refusal: "log is missing"},
		{name: "damaged log, alone", voters: 1, change: flip(segment, 150), refusal: segment},
		{name: "damaged log", voters: 3, change: flip(segment, 150), healed: true},
		{name: "damaged promise, alone", voters: 1, change: flip("/data/promise", 6), refusal: "/data/promise"},
		{name: "damaged promise", voters: 3, change: flip("/data/promise", 6), healed: true},
		{name: "half restored", voters: 1, change: rewrite(func(r *record) { r.intent = seeding }), refusal: "run it again"},
		{name: "a later release's", voters: 3, change: rewrite(func(r *record) { r.Level = member.NewestLevel + 1 }), refusal: "later release"},
		{name: "no lines", voters: 3, change: func(_ *vfs.Mem, o *Options) { o.Listed = standalone }, refusal: "paddock recover"},
		{name: "no lines, while catching up", voters: 3, refusal: "paddock recover", change: func(fs *vfs.Mem, o *Options) {
			rewrite(func(r *record) { r.Trusted = false })(fs, o)
			o.Listed = standalone
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			fs := used(t, c.voters)
			o := options(fs, c.voters)
			c.change(fs, &o)
			before := fs.Ops()
			found, foreseen := o.Survey()
			if fs.Ops() != before {
				t.Error("the survey changed the disk")
			}
			_, r, err := Open(o)
			if fmt.Sprint(foreseen) != fmt.Sprint(err) || (err == nil) != (c.refusal == "") {
				t.Fatalf("the survey gives %v, and Open %v", foreseen, err)
			}
			if err != nil {
				if !strings.Contains(err.Error(), c.refusal) {
					t.Errorf("got %v, want %q", err, c.refusal)
				}
				return
			}
			defer r.State.Close()
			isHealing := r.History.Last() == 0 && r.Promise.AcceptedEpoch > 0
			if (found.Damage != nil) != c.healed || isHealing != c.healed ||
				found.Empty != (r.Promise.AcceptedEpoch == 0) || !found.Members.SameRoles(r.History.Members()) {
				t.Errorf("the survey finds %+v, and Open %+v", found, r)
			}
		})
	}
}

func TestSurveyPassesOverADamagedSnapshot(t *testing.T) {
	fs := used(t, 3)
	s, r := mustOpen(t, options(fs, 3))
	for done := false; !done; {
		_, isDone, err := s.StepSnapshot(func(use func(*state.State)) { use(r.State) })
		check(t, err)
		done = isDone
	}
	check(t, vfs.WriteAtomic(fs, fmt.Sprintf("/data/snapshot-%016x", ownLast), []byte("cut short")))
	if found, err := s.Survey(); err != nil || found.Damage != nil || len(found.Members.Voters()) != 3 {
		t.Errorf("got %+v, %v", found, err)
	}
}

func TestSurveyNoticesInitialize(t *testing.T) {
	fs := vfs.NewMem()
	check(t, fs.MkdirAll("/data"))
	check(t, vfs.WriteAtomic(fs, "/data/initialize", nil))
	if found, err := options(fs, 3).Survey(); err != nil || !found.Empty || !found.Initialize {
		t.Errorf("got %+v, %v", found, err)
	}
}
