package takeover

import (
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/testkit/fuzztest"
)

func FuzzReport(f *testing.F) {
	f.Add("Zookeeper version: 3.9\nZxid: 0x100000002\nMode: leader\n")
	f.Add("membership: \nserver.2=a:1:2:participant;0.0.0.0:3\nserver.1=b:1:2:observer\nversion=0")
	f.Fuzz(func(t *testing.T, answer string) {
		fuzztest.LimitAllocation(t, len(answer))
		if r, err := parseStatus(answer); err == nil && (r.role == "" || r.role == observer && r.zxid != 0) {
			t.Fatalf("got %+v", r)
		}
		if voters := votersIn(answer); !slices.IsSorted(voters) || len(voters) > strings.Count(answer, "server.") {
			t.Fatalf("got the voters %v", voters)
		}
	})
}
