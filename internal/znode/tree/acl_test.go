package tree

import (
	"fmt"
	"testing"

	"github.com/paddock/paddock/wire"
)

func TestACLTableSpansChunksAndReusesIDs(t *testing.T) {
	const count = 2*aclChunkEntries + 5
	var table aclTable
	for round := range 2 {
		lists := map[uint32]string{}
		for i := range count {
			list := fmt.Sprint(round, "/", i)
			lists[table.acquire(wire.ACLList(list))] = list
		}
		for id, want := range lists {
			if got := string(table.list(id)); got != want {
				t.Fatalf("id %d holds %q, want %q", id, got, want)
			}
			table.release(id)
		}
		if len(lists) != count || table.lastID != count || table.bytes != 0 {
			t.Fatalf("round %d used %d ids up to %d, and left %d bytes", round, len(lists), table.lastID, table.bytes)
		}
	}
}
