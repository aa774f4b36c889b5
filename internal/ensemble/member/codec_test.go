package member

import (
	"encoding/hex"
	"reflect"
	"testing"
)

// Logs and snapshots hold these bytes, so the sample is never rewritten.
func TestStoredMembershipOfLevelOne(t *testing.T) {
	const stored = "0000000000000007" + "0000000000000000" + "0002" +
		"0000000000000001" + "00" + "0b480f300885" + "0101" + "61" + "63" +
		"0000000000000002" + "01" + "0b480f300000" + "0100" + "62" +
		"0001" + "0001" +
		"0000000000000001" + "0000000000000005" + "0000000100000006"
	want := Set{
		Ensemble: 7,
		Level:    LevelFolders,
		Members: []Member{
			{ID: 1, Host: "a", QuorumPort: 2888, ElectionPort: 3888, ClientHost: "c", ClientPort: 2181},
			{ID: 2, Host: "b", QuorumPort: 2888, ElectionPort: 3888, Observer: true},
		},
		Records: []Record{{Server: 1, Folder: Folder{ID: 5, Joined: 0x100000006}}},
	}
	data, _ := hex.DecodeString(stored)
	if got, err := Decode(data); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	if got := hex.EncodeToString(want.Append(nil)); got != stored {
		t.Errorf("it is now stored as %s", got)
	}
}
