package health

import (
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

// ensembleOf has a leader, which is server 1, and followers. change alters one of them.
func ensembleOf(size int, change func(m *Member)) (r Roster) {
	for id := 1; id <= size; id++ {
		m := Member{ID: uint64(id), Voter: true, Available: true, Condition: Condition{Role: Follower}}
		if id == 1 {
			m.Role = Leader
		}
		change(&m)
		r.Members = append(r.Members, m)
	}
	return r
}

func seenBy(id int, r Roster) Report { return Judge(Facts{Self: r.Members[id-1], Roster: r}, MaxLag) }

func TestEachTroubleOfAFollower(t *testing.T) {
	for cause, c := range map[Cause]struct {
		change func(*Member)
		state  State
		reason string
	}{
		Unreachable:        {func(m *Member) { m.Role = Disconnected }, Down, "server 3 is unreachable"},
		Stopping:           {func(m *Member) { m.Stopping = true }, Down, "server 3 is stopping"},
		Stuck:              {func(m *Member) { m.Stuck = true }, Down, "server 3 has stopped making progress"},
		DiskStalled:        {func(m *Member) { m.DiskStalled = true }, Down, "disk of server 3 has stalled"},
		Joining:            {func(m *Member) { m.Role, m.Lag = CatchingUp, 7 }, Down, "and is 7 transactions behind"},
		NoLeader:           {func(m *Member) { m.Role, m.Obstacle = Looking, "100%s" }, Down, "is not serving (100%s)"},
		Blocked:            {func(m *Member) { m.Role, m.Blocked = Looking, true }, Down, "server 3 is not serving"},
		Differs:            {func(m *Member) { m.Differs = true }, Degraded, "data of server 3 differs"},
		ShortOfSpace:       {func(m *Member) { m.ShortOfDisk, m.ShortOfMemory = true, true }, Degraded, "of disk and memory"},
		CertificateExpired: {func(m *Member) { m.CertificateExpired = true }, Degraded, "has expired"},
		DiskSlow:           {func(m *Member) { m.DiskSlow = true }, Degraded, "is slow"},
		Lagging:            {func(m *Member) { m.Lag = MaxLag + 1 }, Degraded, "by 100001 transactions"},
		SnapshotFailed:     {func(m *Member) { m.SnapshotFailed = true }, Degraded, "snapshot of server 3 failed"},
		RenewalRefused:     {func(m *Member) { m.RenewalRefused = true }, Degraded, "renewed TLS files"},
	} {
		roster := ensembleOf(3, func(m *Member) {
			if m.ID == 3 {
				c.change(m)
			}
		})
		own, other := seenBy(3, roster), seenBy(2, roster)
		if v := own.Server; v.State != c.state || v.Cause != cause || !strings.Contains(v.Reason, c.reason) || !strings.Contains(v.Next, "server 3") {
			t.Errorf("%s: the server is %+v", cause, v)
		}
		want := own.Server
		want.State = Degraded
		if own.Ensemble != want || other.Ensemble != want || other.Server.State != Healthy {
			t.Errorf("%s: the ensemble is %+v, and another member says %+v", cause, own.Ensemble, other)
		}
	}
}

func TestNoQuorumSaysHowManyMustReturn(t *testing.T) {
	for _, c := range []struct {
		size, left   int
		reason, next string
	}{
		{2, 1, "1 of 2 voters can vote and 2 are needed, so 1 more", "repair server 2;"},
		{5, 1, "so 2 more must return", "repair 2 of servers 2, 3, 4, 5;"},
		{5, 2, "so 1 more must return", "repair 1 of servers 3, 4, 5;"},
		{9, 1, "so 4 more must return", "2, 3, 4, 5, 6, and 3 more;"},
		{3, 2, "no leader yet", "wait for the election"},
	} {
		r := seenBy(1, ensembleOf(c.size, func(m *Member) {
			m.Role = Looking
			if m.ID > uint64(c.left) {
				m.Role, m.Available = Disconnected, false
			}
		}))
		if v := r.Ensemble; v.State != Down || !strings.Contains(v.Reason, c.reason) || !strings.Contains(v.Next, c.next) {
			t.Errorf("%d of %d: %+v", c.left, c.size, v)
		}
	}
}

func TestAnObserverIsDownWithItsOnlyVoter(t *testing.T) {
	r := seenBy(2, ensembleOf(2, func(m *Member) {
		m.DiskStalled = m.ID == 1
		if m.ID == 2 {
			m.Role, m.Voter = Observer, false
		}
	}))
	if r.Server.Cause != DiskStalled || r.Server.State != Down || r.Ensemble != r.Server {
		t.Errorf("got %+v", r)
	}
}

func TestAnyFactsGetAWholeVerdict(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	roles := []Role{Leader, Follower, Observer, CatchingUp, Looking, ReadOnly, Disconnected, "of a later release"}
	for range 5000 {
		roster := ensembleOf(1+random.IntN(7), func(m *Member) {
			m.Role = roles[random.IntN(len(roles))]
			for _, flag := range []*bool{
				&m.Voter, &m.Available, &m.Behind, &m.Differs, &m.ShortOfSpace, &m.Blocked, &m.Stopping, &m.Stuck,
				&m.DiskSlow, &m.DiskStalled, &m.ShortOfDisk, &m.ShortOfMemory, &m.SnapshotFailed, &m.RenewalRefused,
			} {
				*flag = *flag != (random.IntN(12) == 0)
			}
		})
		roster.WritesRefused = random.IntN(8) == 0
		r := seenBy(1, roster)
		for _, v := range append(r.Members, r.Server, r.Ensemble) {
			isHealthy := v.State == Healthy
			if v.Reason == "" || isHealthy != (v.Next == "") || isHealthy != (v.Cause == "") || strings.Contains(v.Reason+v.Next, "%") {
				t.Fatalf("%+v for %+v", v, roster)
			}
		}
		for i := range roster.Members {
			if own := seenBy(i+1, roster); r.Ensemble == own.Ensemble && r.Members[i] != own.Server {
				t.Fatalf("a member says %+v, and another says of it %+v", own.Server, r.Members[i])
			}
		}
		if r.Ensemble.State == Healthy && r.Server.State != Healthy || r.Ensemble.State == Down && r.Server.State != Down {
			t.Fatalf("the server is %+v, but the ensemble %+v", r.Server, r.Ensemble)
		}
	}
}

func TestNoticesOnTheWire(t *testing.T) {
	const text = `{"condition":{"role":"leader","admin":"http://:8080"},"roster":{"members":[` +
		`{"id":"9223372036854775807","voter":true,"role":"follower","shortOfDisk":true,"available":true,"lag":4}]}}`
	m := Member{ID: math.MaxInt64, Voter: true, Available: true, Lag: 4, Condition: Condition{Role: Follower, ShortOfDisk: true}}
	want := Notice{Condition{Role: Leader, Ports: Ports{Admin: "http://:8080"}}, &Roster{Members: []Member{m}}}
	if got := string(want.Encode()); got != text {
		t.Errorf("it is encoded as %s", got)
	}
	if got, ok := DecodeNotice([]byte(`{"later":1,` + text[1:])); !ok || !reflect.DeepEqual(got, want) {
		t.Errorf("with a field of a later release it is %+v", got)
	}
	for _, bad := range []string{"", "{}", "null", text[:40]} {
		if _, ok := DecodeNotice([]byte(bad)); ok {
			t.Errorf("%q is taken for a notice", bad)
		}
	}
}
