package offline

import (
	"cmp"
	"errors"
	"path/filepath"

	"github.com/paddock/paddock/internal/zkdata"
	"github.com/paddock/paddock/internal/znode/txn"
)

// zooKeeper reads ZooKeeper's folders as an import would.
func (i *inspection) zooKeeper(dataDir string) error {
	if i.Transactions {
		return errors.New("--transactions prints only Paddock's logs: use zkTxnLogToolkit.sh for ZooKeeper's")
	}
	folders := zkdata.Folders{FS: i.FS, DataDir: dataDir, LogDir: cmp.Or(i.ZooKeeperLogDir, dataDir)}
	loaded, err := folders.Load(i.Logger)
	if err != nil {
		i.fault(err)
		return nil
	}
	st := loaded.State
	defer st.Close()
	i.files++
	i.lastZxid = st.Zxid
	i.Out.Info("import",
		"folder", filepath.Join(dataDir, zkdata.Subfolder),
		"snapshot", filepath.Base(loaded.Snapshot),
		"transactions", loaded.Transactions,
		"zxid", txn.Hex(st.Zxid),
		"znodes", st.Tree.Len(),
		"sessions", st.SessionCount())
	if i.Nodes {
		i.printState(st)
	}
	return nil
}
