package offline

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/paddock/paddock/internal/ensemble/store"
	"github.com/paddock/paddock/internal/vfs"
	"github.com/paddock/paddock/internal/zkdata"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/snapshot"
	"github.com/paddock/paddock/txnlog"
	"github.com/paddock/paddock/wire"
)

const segmentPrefix = "txnlog-"

// Inspector verifies logs, snapshots and promises. It takes no lock and changes nothing.
type Inspector struct {
	FS vfs.FS
	// Out gets a record for each thing found, whose message says what it is.
	// Session secrets and the hashes in digest ACLs are left out.
	Out *slog.Logger
	// These add a snapshot's nodes and sessions, a log's transactions, and the data of both.
	Nodes, Transactions, Data bool
	// ZooKeeperLogDir is ZooKeeper's dataLogDir, if it has one.
	ZooKeeperLogDir string
	Logger          *slog.Logger // for what an import would warn of
}

// inspection is one run of an Inspector.
type inspection struct {
	Inspector
	files        int
	snapshotZxid int64 // of the newest sound one
	lastZxid     int64
	faults       []error
}

// Inspect goes through a folder or one file, and returns every fault that it finds.
func (i Inspector) Inspect(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	run := inspection{Inspector: i}
	dir, name := filepath.Split(path)
	switch {
	case info.IsDir() && filepath.Base(path) == zkdata.Subfolder:
		err = run.zooKeeper(filepath.Dir(filepath.Clean(path)))
	case info.IsDir():
		err = run.folder(path)
	case strings.Contains(name, segmentPrefix):
		err = run.segment(filepath.Clean(dir), name)
	case name == store.PromiseFile:
		run.promise(filepath.Clean(dir))
	default:
		run.snapshot(path, true)
	}
	if err != nil {
		return err
	}
	if run.files+len(run.faults) == 0 {
		if _, err := os.Stat(filepath.Join(path, zkdata.Subfolder)); err == nil {
			return i.Inspect(filepath.Join(path, zkdata.Subfolder))
		}
		return fmt.Errorf("%s holds no Paddock snapshot or log", path)
	}
	i.Out.Info("summary", "lastZxid", txn.Hex(run.lastZxid), "faults", len(run.faults))
	return errors.Join(run.faults...)
}

func (i *inspection) fault(err error) {
	i.Out.Info("fault", "reason", err.Error())
	i.faults = append(i.faults, err)
}

func (i *inspection) folder(dir string) error {
	snapshots, err := snapshot.List(i.FS, dir)
	if err != nil {
		return err
	}
	i.promise(dir)
	for n, info := range slices.Backward(snapshots) {
		i.snapshot(filepath.Join(dir, info.Name), n == 0)
	}
	exists, err := txnlog.Exists(i.FS, dir)
	if exists {
		i.files++
		i.log(i.FS, dir, "")
	}
	return err
}

func (i *inspection) promise(dir string) {
	switch p, found, err := (store.Folders{FS: i.FS, DataDir: dir}).Promise(); {
	case err != nil:
		i.fault(err)
	case found:
		i.files++
		path := filepath.Join(dir, store.PromiseFile)
		i.Out.Info("promise", "file", path, "acceptedEpoch", p.AcceptedEpoch, "trusted", p.Trusted,
			"inDoubt", p.Doubt != 0, "level", p.Level, "folder", txn.Hex(int64(p.Folder.ID)))
	}
}

func (i *inspection) snapshot(path string, newest bool) {
	st, err := snapshot.Load(i.FS, path)
	if errors.Is(err, fs.ErrNotExist) {
		return // a running server has removed it
	} else if err != nil {
		i.fault(err)
		return
	}
	defer st.Close()
	i.files++
	i.snapshotZxid, i.lastZxid = st.Zxid, st.Zxid
	i.Out.Info("snapshot",
		"file", path,
		"zxid", txn.Hex(st.Zxid),
		"znodes", st.Tree.Len(),
		"sessions", st.SessionCount(),
		"voters", st.Members.Voters(),
		"digest", fmt.Sprintf("%016x", st.Digest()))
	if i.Nodes && newest {
		i.printState(st)
	}
}

func (i *inspection) printState(st *state.State) {
	for _, s := range st.Sessions() {
		i.Out.Info("session", "id", txn.Hex(s.ID), "timeoutMs", s.Timeout)
	}
	var s wire.Stat
	for path, r := range st.Tree.Walk([]byte("/"), nil) {
		st.Stat(r, &s)
		m := st.Tree.Meta(r)
		fields := append(lifetimeFields(path, m.Lifetime, m.Owner),
			"czxid", txn.Hex(s.Czxid), "mzxid", txn.Hex(s.Mzxid), "pzxid", txn.Hex(s.Pzxid),
			"ctime", s.Ctime, "mtime", s.Mtime,
			"version", s.Version, "cversion", s.Cversion, "aversion", s.Aversion,
			"children", s.NumChildren,
			"acl", aclText(st.Tree.ACL(r)))
		i.withData("node", st.Data(r), fields...)
	}
}

func (i *inspection) withData(what string, data []byte, fields ...any) {
	fields = append(fields, "bytes", len(data))
	if i.Data && data != nil {
		fields = append(fields, "data", data)
	}
	i.Out.Info(what, fields...)
}

func lifetimeFields(path []byte, lifetime txn.Lifetime, owner int64) []any {
	fields := []any{"path", string(path)}
	switch lifetime {
	case txn.Ephemeral:
		return append(fields, "ephemeralOwner", txn.Hex(owner))
	case txn.Container:
		return append(fields, "container", true)
	case txn.TTL:
		return append(fields, "ttlMs", owner)
	}
	return fields
}

func aclText(list wire.ACLList) string {
	var entries []string
	for _, e := range list.Decode() {
		if e.Scheme == "digest" {
			user, _, _ := strings.Cut(e.ID, ":")
			e.ID = user + ":x"
		}
		perms := ""
		for bit, letter := range "rwcda" {
			if e.Perms&(1<<bit) != 0 {
				perms += string(letter)
			}
		}
		entries = append(entries, e.Scheme+":"+e.ID+":"+perms)
	}
	return strings.Join(entries, ",")
}
