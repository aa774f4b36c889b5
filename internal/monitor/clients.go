package monitor

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock/paddock/pipeline"
	"github.com/paddock/paddock/wire"
)

func (m *Monitor) cons(b *bytes.Buffer) { m.writeConns(b, true) }

func (m *Monitor) writeConns(b *bytes.Buffer, detailed bool) {
	for _, c := range m.conns(false) {
		t := c.Traffic
		fmt.Fprintf(b, " /%s[1](queued=%d,recved=%d,sent=%d", c.Address, c.Queued, t.Received, t.Sent)
		if detailed && c.Session != 0 {
			writeSessionDetails(b, &c)
		}
		b.WriteString(")\n")
	}
	b.WriteByte('\n')
}

func writeSessionDetails(b *bytes.Buffer, c *pipeline.ConnInfo) {
	fmt.Fprintf(b, ",sid=%#x,lop=%s", uint64(c.Session), lastOperation(c))
	fmt.Fprintf(b, ",est=%d,to=%d", c.Opened.UnixMilli(), c.Timeout.Milliseconds())
	fmt.Fprintf(b, ",lcxid=%#x,lzxid=%#x", uint64(c.LastID), uint64(c.LastZxid))
	fmt.Fprintf(b, ",lresp=%d,llat=%d", c.ActiveAt.UnixMilli(), c.LastLatency.Milliseconds())
	t := c.Traffic
	fmt.Fprintf(b, ",minlat=%d,avglat=%d,maxlat=%d",
		t.MinLatency.Milliseconds(), averageLatency(t).Milliseconds(), t.MaxLatency.Milliseconds())
}

// lastOperation abbreviates a connection's last request as ZooKeeper does: CREA, SETD, MULT and so on.
func lastOperation(c *pipeline.ConnInfo) string {
	if c.LastOp == wire.OpInvalid {
		return "NA"
	}
	name := c.LastOp.String()
	return strings.ToUpper(name[:min(len(name), 4)])
}

// watchIndex holds sorted paths by session.
type watchIndex map[int64][]string

func (m *Monitor) watches() watchIndex {
	index := watchIndex{}
	for _, c := range m.conns(true) {
		if len(c.Watches) > 0 {
			index[c.Session] = c.Watches
		}
	}
	return index
}

func (w watchIndex) byPath() map[string][]int64 {
	sessions := map[string][]int64{}
	for _, id := range slices.Sorted(maps.Keys(w)) {
		for _, path := range w[id] {
			sessions[path] = append(sessions[path], id)
		}
	}
	return sessions
}

type watchSummary struct{ connections, paths, watches int }

func (w watchIndex) summary() watchSummary {
	s := watchSummary{connections: len(w)}
	distinct := map[string]struct{}{}
	for _, paths := range w {
		s.watches += len(paths)
		for _, path := range paths {
			distinct[path] = struct{}{}
		}
	}
	s.paths = len(distinct)
	return s
}

func (m *Monitor) wchs(b *bytes.Buffer) {
	s := m.watches().summary()
	fmt.Fprintf(b, "%d connections watching %d paths\nTotal watches:%d\n", s.connections, s.paths, s.watches)
}

func (m *Monitor) wchc(b *bytes.Buffer) {
	index := m.watches()
	for _, id := range slices.Sorted(maps.Keys(index)) {
		fmt.Fprintf(b, "%#x\n", uint64(id))
		writeIndented(b, index[id])
	}
	b.WriteByte('\n')
}

func (m *Monitor) wchp(b *bytes.Buffer) {
	index := m.watches().byPath()
	for _, path := range slices.Sorted(maps.Keys(index)) {
		b.WriteString(printable(path) + "\n")
		for _, id := range index[path] {
			fmt.Fprintf(b, "\t%#x\n", uint64(id))
		}
	}
	b.WriteByte('\n')
}

// printable quotes what is not a valid path, since anything can be watched.
func printable(path string) string {
	if wire.ValidPath([]byte(path)) {
		return path
	}
	return strconv.Quote(path)
}

func writeIndented(b *bytes.Buffer, paths []string) {
	for _, path := range paths {
		b.WriteString("\t" + printable(path) + "\n")
	}
}

// listedEphemerals ends a truncated list with "and N more", which cannot be mistaken for a path.
func listedEphemerals(s pipeline.SessionInfo) []string {
	if s.Unlisted == 0 {
		return s.Ephemerals
	}
	return append(s.Ephemerals, fmt.Sprintf("and %d more", s.Unlisted))
}

func (m *Monitor) dump(b *bytes.Buffer) {
	sessions := m.replica.Sessions()
	fmt.Fprintf(b, "SessionTracker dump:\nGlobal Sessions(%d):\n", len(sessions))
	for _, s := range sessions {
		fmt.Fprintf(b, "%#x\t%dms\n", uint64(s.ID), s.Timeout.Milliseconds())
	}
	owners := slices.DeleteFunc(sessions, func(s pipeline.SessionInfo) bool { return len(s.Ephemerals)+s.Unlisted == 0 })
	fmt.Fprintf(b, "ephemeral nodes dump:\nSessions with Ephemerals (%d):\n", len(owners))
	for _, s := range owners {
		fmt.Fprintf(b, "%#x:\n", uint64(s.ID))
		writeIndented(b, listedEphemerals(s))
	}
	b.WriteString("Connections dump:\n")
	for _, c := range m.conns(false) {
		fmt.Fprintf(b, "\tip: /%s sessionId: %#x\n", c.Address, uint64(c.Session))
	}
}
