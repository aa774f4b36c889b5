package health

import (
	"reflect"
	"testing"

	"github.com/paddock/paddock/internal/testkit/fuzztest"
)

// FuzzNotice checks that whatever a peer tells of itself and its ensemble can be judged.
func FuzzNotice(f *testing.F) {
	roster := ensembleOf(3, func(m *Member) { m.ShortOfDisk = m.ID == 2 })
	f.Add((&Notice{Condition: Condition{Role: Leader}, Roster: &roster}).Encode())
	f.Add((&Notice{Condition: Condition{Role: Looking, Obstacle: "no quorum", Blocked: true}}).Encode())
	f.Fuzz(func(t *testing.T, encoded []byte) {
		fuzztest.LimitAllocation(t, len(encoded))
		notice, ok := DecodeNotice(encoded)
		if !ok {
			return
		}
		if again, _ := DecodeNotice(notice.Encode()); !reflect.DeepEqual(again, notice) {
			t.Fatalf("%+v comes back as %+v", notice, again)
		}
		facts := Facts{Self: Member{ID: 1, Condition: notice.Condition}}
		if notice.Roster != nil {
			facts.Roster = *notice.Roster
		}
		report := Judge(facts, MaxLag)
		for _, v := range append(report.Members, report.Server, report.Ensemble) {
			if v.Reason == "" || (v.State == Healthy) != (v.Cause == "") {
				t.Fatalf("%+v gives the verdict %+v", facts, v)
			}
		}
	})
}
