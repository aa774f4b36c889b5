//go:build compat

package compat

import (
	"fmt"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/testkit/processtest"
)

// converse types each row's first text into zkCli.sh, and waits for the rest.
func converse(p *program, rows ...[]string) {
	p.t.Helper()
	for _, row := range rows {
		p.say(row[0])
		p.expect(row[1:]...)
	}
}

// startZkCli returns a connected shell. Java outlives the script, and ends when its input is closed.
func startZkCli(t *testing.T, addresses string) *program {
	t.Setenv("CLIENT_JVMFLAGS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
	p := launch(t, "/usr/share/zookeeper/bin/zkCli.sh", "-server", addresses)
	p.expect("state:SyncConnected")
	return p
}

func TestZkCliKernel(t *testing.T) {
	address := processtest.Start(t, "enforceQuota=true").Addr
	converse(startZkCli(t, address), [][]string{
		{"ls /", "[zookeeper]"},
		{"create /k one", "Created /k"},
		{"create /k", "Node already exists: /k"},
		{"get -s -w /k", "one\n", "dataVersion = 0", "dataLength = 3", "numChildren = 0"},
		{"set -v 4 /k two", "version No is not valid"},
		{"set -v 0 /k two", "type:NodeDataChanged path:/k"},
		{"ls -w /k", "[]"},
		{"create -s -e /k/e-", "Created /k/e-0000000000", "type:NodeChildrenChanged path:/k"},
		{"getEphemerals /k", "[/k/e-0000000000]"},
		{"create /k/e-0000000000/child", "Ephemerals cannot have children"},
		{"delete /k", "Node not empty: /k"},
		{"addWatch /k\ncreate -c /k/box", "Created /k/box", "type:NodeCreated path:/k/box"},
		{"removewatches /k -a", "type:PersistentWatchRemoved path:/k"},
		{"create -t 600000 /k/ttl", "Created /k/ttl"},
		{"sync /k", "Sync is OK"},
		{"getAllChildrenNumber /k", "3\n"},
		{"stat /k", "cversion = 3", "dataVersion = 1", "numChildren = 3"},
		{"setAcl /k/ttl digest:" + digestID("ann:secret") + ":cdrwa\nget /k/ttl", "Insufficient permission : /k/ttl"},
		{"addauth digest ann:secret\nwhoami", "digest: ann", "ip: 127.0.0.1"},
		{"getAcl /k/ttl", "'digest,'" + digestID("ann:secret"), ": cdrwa"},
		{"setquota -N 4 /k\nlistquota /k", "countHardLimit=4", "Output stat for /k count=4,bytes=3"},
		{"create /k/over", "Quota has exceeded : /k/over"},
		{"delquota /k\ncreate /k/over", "Created /k/over"},
		{"deleteall /k\nls /", "[zookeeper]"},
		{"close", "state:Closed"},
	}...)
}

func TestZkCliFailoverAndReconfig(t *testing.T) {
	e := processtest.StartEnsemble(t, 3, "reconfigEnabled=true", "DigestAuthenticationProvider.superDigest="+digestID(superCredential))
	leader, addresses := leaderFirst(e)
	p := startZkCli(t, strings.Join(addresses, ","))
	converse(p, [][]string{
		{"create -e /held mine", "Created /held"},
		{"stat -w /watched", "Node does not exist"},
		{"config", "server.1=", "server.2=", "server.3=", "version="},
	}...)
	// The shell picks a server at random. If it picked the leader, it must reconnect before it is given more.
	onLeader := strings.Contains(leader.Word("cons"), "sid=0x")
	leader.Kill()
	if onLeader {
		p.expect("state:SyncConnected")
	}
	remove := fmt.Sprint("reconfig -remove ", leader.ID)
	converse(p, [][]string{
		{"create /watched", "Created /watched", "type:NodeCreated path:/watched"},
		{"getEphemerals /", "[/held]"},
		{remove, "Insufficient permission"},
		{"addauth digest " + superCredential + "\n" + remove, "Committed new configuration", "version="},
	}...)
	if conf := e.Leader().Word("conf"); strings.Contains(conf, leader.PeerAddr) || strings.Count(conf, ":participant") != 2 {
		t.Errorf("server %d was removed, but conf says:\n%s", leader.ID, conf)
	}
	converse(p, []string{"reconfig -add " + leader.Line(), "Committed new configuration", leader.PeerAddr})
}
