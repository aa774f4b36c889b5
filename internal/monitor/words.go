package monitor

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/paddock/paddock/pipeline"
)

// Word returns the answer to a four-letter word, or nothing if it is unknown.
// It reads from rest only the argument of stmk.
func (m *Monitor) Word(word string, rest io.Reader) []byte {
	write, needsQuorum := m.lookUpWord(word, rest)
	var b bytes.Buffer
	switch {
	case write == nil:
	case word != levelWord && word != verdictWord && !slices.Contains(m.cfg.Words, word):
		b.WriteString(word + " is not executed because it is not in the whitelist.\n")
	case needsQuorum && m.replica.View().Mode == "":
		b.WriteString(notServing + "\n")
	default:
		write(&b)
	}
	return b.Bytes()
}

func (m *Monitor) lookUpWord(word string, rest io.Reader) (write func(*bytes.Buffer), needsQuorum bool) {
	switch word {
	case "ruok":
		return func(b *bytes.Buffer) { b.WriteString("imok") }, false
	case "isro":
		return m.isro, false
	case levelWord:
		return m.levl, false
	case verdictWord:
		return m.well, false
	case "envi":
		return m.envi, false
	case "gtmk":
		return func(b *bytes.Buffer) { fmt.Fprint(b, m.traceMask.Load()) }, false
	case "stmk":
		return func(b *bytes.Buffer) { m.stmk(b, rest) }, false
	case "srvr", "stat":
		return func(b *bytes.Buffer) { m.srvr(b, word == "stat") }, true
	case "crst":
		return m.crst, true
	case "srst":
		return m.srst, true
	}
	return map[string]func(*bytes.Buffer){
		"conf": m.conf, "cons": m.cons, "dirs": m.dirs, "dump": m.dump, "hash": m.hash,
		"mntr": m.mntr, "wchc": m.wchc, "wchp": m.wchp, "wchs": m.wchs,
	}[word], true
}

func (m *Monitor) crst(b *bytes.Buffer) {
	m.resetTraffic(true)
	b.WriteString("Connection stats reset.\n")
}

func (m *Monitor) srst(b *bytes.Buffer) {
	m.resetTraffic(false)
	b.WriteString("Server stats reset.\n")
}

func (m *Monitor) isro(b *bytes.Buffer) {
	switch m.replica.View().Mode {
	case "":
		b.WriteString("null")
	case "read-only":
		b.WriteString("ro")
	default:
		b.WriteString("rw")
	}
}

func (m *Monitor) envi(b *bytes.Buffer) {
	b.WriteString("Environment:\n")
	for _, p := range m.environment() {
		b.WriteString(p.key + "=" + p.value + "\n")
	}
}

func (m *Monitor) stmk(b *bytes.Buffer, rest io.Reader) {
	var mask int64
	if binary.Read(rest, binary.BigEndian, &mask) == nil {
		m.traceMask.Store(mask)
		fmt.Fprint(b, mask)
	}
}

func (m *Monitor) srvr(b *bytes.Buffer, withClients bool) {
	s := m.replica.Status()
	if s.Mode == "" {
		b.WriteString(notServing + "\n")
		return
	}
	fmt.Fprintf(b, "Zookeeper version: %s\n", m.build.ZooKeeper())
	if s.Mode == "read-only" {
		b.WriteString("READ-ONLY mode; serving only read-only clients\n")
	}
	if withClients {
		b.WriteString("Clients:\n")
		m.writeConns(b, false)
	}
	t := s.Traffic
	average := javaDouble(milliseconds(averageLatency(t)))
	fmt.Fprintf(b, "Latency min/avg/max: %d/%s/%d\n", t.MinLatency.Milliseconds(), average, t.MaxLatency.Milliseconds())
	fmt.Fprintf(b, "Received: %d\nSent: %d\n", t.Received, t.Sent)
	fmt.Fprintf(b, "Connections: %d\nOutstanding: %d\n", s.Connections, s.Outstanding)
	fmt.Fprintf(b, "Zxid: %#x\nMode: %s\nNode count: %d\n", s.Zxid, s.Mode, nodeCount(&s))
	if s.Mode == "leader" {
		fmt.Fprintf(b, "Proposal sizes last/min/max: %d/%d/%d\n", s.Proposals.Last, s.Proposals.Min, s.Proposals.Max)
	}
}

// nodeCount counts the root twice, as ZooKeeper does, so that the two agree on the same tree.
func nodeCount(s *pipeline.Status) int { return s.Nodes + 1 }

func (m *Monitor) conf(b *bytes.Buffer) {
	c := &m.cfg
	fmt.Fprintf(b, "clientPort=%d\nsecureClientPort=%d\n", m.clientPort(), portOf(c.SecureClientAddress))
	fmt.Fprintf(b, "dataDir=%s\ndataDirSize=%d\n", c.DataDir, folderBytes(c.DataDir))
	fmt.Fprintf(b, "dataLogDir=%s\ndataLogSize=%d\n", c.DataLogDir, folderBytes(c.DataLogDir))
	fmt.Fprintf(b, "tickTime=%d\nmaxClientCnxns=%d\n", c.TickTime.Milliseconds(), c.MaxConnectionsPerAddress)
	fmt.Fprintf(b, "minSessionTimeout=%d\n", c.MinSessionTimeout.Milliseconds())
	fmt.Fprintf(b, "maxSessionTimeout=%d\n", c.MaxSessionTimeout.Milliseconds())
	fmt.Fprintf(b, "clientPortListenBacklog=-1\nserverId=%d\n", c.ID)
	members := m.replica.View().Members
	if members.Standalone() {
		return
	}
	self, _ := members.Find(c.ID)
	peerType := 1
	if members.IsVoter(c.ID) {
		peerType = 0
	}
	fmt.Fprintf(b, "initLimit=%d\nsyncLimit=%d\nelectionAlg=3\n", c.InitLimit, c.SyncLimit)
	fmt.Fprintf(b, "electionPort=%d\nquorumPort=%d\npeerType=%d\n", self.ElectionPort, self.QuorumPort, peerType)
	b.WriteString("membership: \n" + strings.TrimSuffix(string(members.Text()), "\n"))
}

func (m *Monitor) dirs(b *bytes.Buffer) {
	fmt.Fprintf(b, "datadir_size: %d\nlogdir_size: %d\n", folderBytes(m.cfg.DataDir), folderBytes(m.cfg.DataLogDir))
}

func (m *Monitor) hash(b *bytes.Buffer) {
	s := m.replica.Status()
	fmt.Fprintf(b, "%x: %d\n", s.Zxid, int64(s.Digest))
}

func (m *Monitor) mntr(b *bytes.Buffer) {
	s := m.replica.Status()
	for _, p := range m.identity(&s) {
		b.WriteString("zk_" + p.key + "\t" + p.value + "\n")
	}
	for name, value := range m.flatFigures(&s) {
		b.WriteString("zk_" + name + "\t" + decimal(value) + "\n")
	}
}

// identity is the text that comes before the figures in mntr.
func (m *Monitor) identity(s *pipeline.Status) []property {
	all := []property{{"version", m.build.ZooKeeper()}, {"server_state", s.Mode}}
	if !s.Members.Standalone() {
		all = append(all, property{"peer_state", peerState(s.Mode)})
	}
	return all
}
