package member

import (
	"reflect"
	"strings"
	"testing"
)

func TestLevelAndRecordsFollowTheMembers(t *testing.T) {
	base := Set{Ensemble: 9, Members: []Member{{ID: 1, Host: "a", QuorumPort: 1, ElectionPort: 2}}}
	s := base.WithRecord(Record{4, Folder{5, 6}}).WithRecord(Record{1, Folder{2, 3}})
	s.Level = LevelFolders
	encoded := s.Append(nil)
	if decoded, err := Decode(encoded); err != nil || !reflect.DeepEqual(decoded, s) {
		t.Errorf("%+v is decoded as %+v, %v", s, decoded, err)
	}
	for end := len(base.Append(nil)) + 1; end < len(encoded); end++ {
		if _, err := Decode(encoded[:end]); err == nil {
			t.Errorf("the first %d bytes are accepted", end)
		}
	}

	target, err := s.Reconfigure([]byte("server.2=b:1:2;3,server.3=c:1:2;3"), nil, nil, 1)
	step, _ := s.StepToward(target, 1, s.IsVoter)
	for _, changed := range []Set{target, step} {
		if err != nil || changed.Level != s.Level || !reflect.DeepEqual(changed.Records, s.Records) {
			t.Errorf("a reconfig leads to %+v, %v", changed, err)
		}
	}

	s.Level = NewestLevel + 1
	if _, err := Decode(s.Append(nil)); err == nil || !strings.Contains(err.Error(), "later release") {
		t.Errorf("a later level gives %v", err)
	}
}

func TestOnlyTheRecordsOfStrangersAreDropped(t *testing.T) {
	s := Set{Members: []Member{{ID: 0}}}
	for id := range uint64(maxRecords + 1) {
		s = s.WithRecord(Record{id, Folder{ID: 1, Joined: int64(id)}})
	}
	_, hasMember := s.FolderOf(0)
	_, hasOldestStranger := s.FolderOf(1)
	if len(s.Records) != maxRecords || !hasMember || hasOldestStranger {
		t.Errorf("%d records are left, from %+v on", len(s.Records), s.Records[:2])
	}
}
