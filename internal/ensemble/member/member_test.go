package member

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/testkit/fuzztest"
)

func TestParseMember(t *testing.T) {
	for value, want := range map[string]string{
		"a:2888:3888":                       "a:2888:3888:participant",
		" a:2888:3888:OBSERVER; 2181 ":      "a:2888:3888:observer;0.0.0.0:2181",
		"[::]:2888:3888;2181":               "[::]:2888:3888:participant;0.0.0.0:2181",
		"[fd00::1]:1:2:participant;[::1]:3": "[fd00::1]:1:2:participant;[::1]:3",
		"a:1:2|b:3:4:observer;c:5":          "a:1:2:observer;c:5",
	} {
		if m, err := parseMember(0, value); err != nil || m.String() != "server.0="+want {
			t.Errorf("%q: got %v, %v", value, m, err)
		}
	}
	for value, want := range map[string]string{
		"": "want host", "a:1": "want host", "fd00::1:1:2": "brackets", "[::1:1:2": "brackets", "a:1:1": "must differ",
		"a:0:2": "quorum port", "a:1:65536": "election port", "a:1:2;x": "client port", "a:1:2:voter": "role",
		"a b:1:2": "host name", "a:1:2:observer|b:1:2:participant": "different roles",
	} {
		if _, err := parseMember(1, value); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error with %q", value, err, want)
		}
	}
}

func mustSet(t testing.TB, lines string) Set {
	t.Helper()
	s, err := Set{Ensemble: 9, Version: 0x100000007}.Reconfigure(nil, nil, []byte(lines), 1)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestTextAndQuorum(t *testing.T) {
	s := mustSet(t, "server.2=b:1:2:observer,server.0=a:1:2;3,server.3=c:1:2")
	want := "server.0=a:1:2:participant;0.0.0.0:3\nserver.2=b:1:2:observer\nserver.3=c:1:2:participant\nversion=100000007"
	if string(s.Text()) != want || !reflect.DeepEqual(mustSet(t, want), s) {
		t.Errorf("got %q", s.Text())
	}
	if text := (Set{Members: []Member{{ID: 1}}}).Text(); len(text) > 0 {
		t.Errorf("standalone: %q", text)
	}
	allocations := testing.AllocsPerRun(10, func() {
		if s.HasQuorum(func(id uint64) bool { return id != 3 }) || !s.HasQuorum(func(id uint64) bool { return id != 2 }) {
			t.Error("a quorum of two voters is both of them, and no observer")
		}
	})
	if allocations > 0 {
		t.Errorf("HasQuorum allocates %v times", allocations)
	}
}

func TestReconfigure(t *testing.T) {
	s := mustSet(t, "server.1=a:1:2,server.2=b:1:2,server.3=c:1:2")
	got, err := s.Reconfigure([]byte("server.4=d:1:2;3, server.2=b:1:2:observer;3"), []byte("3, 99"), nil, 2)
	if err != nil || !slices.Equal(got.Voters(), []uint64{1, 4}) || len(got.Members) != 3 || got.Ensemble != 9 || got.SameVoters(s) {
		t.Errorf("got %+v, %v", got, err)
	}
	for want, request := range map[string][3][]byte{
		"client port":     {[]byte("server.4=d:1:2")},
		"both have":       {[]byte("server.4=a:1:2;3")},
		"cannot dial":     {[]byte("server.4=0.0.0.0:1:2;3")},
		"not of the form": {[]byte("weight.1=2")},
		"not a number":    {nil, []byte("x")},
		"has 1 voters":    {nil, []byte("1,2")},
		"has 0 voters":    {nil, nil, {}},
		"twice":           {nil, nil, []byte("server.1=a:1:2,server.1=b:1:2")},
		"at most 255":     {bytes.Repeat([]byte("server.4=d:1:2;3,"), 256)},
	} {
		if _, err := s.Reconfigure(request[0], request[1], request[2], 2); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestLargestSetIsEncodedAndCannotGrow(t *testing.T) {
	host := func(id, length int) string { return fmt.Sprintf("h%0*d", length-1, id) }
	var lines []string
	for id := range 255 {
		lines = append(lines, fmt.Sprintf("server.%d=%s:1:2;%[2]s:3", id, host(id, 255)))
	}
	s := mustSet(t, strings.Join(lines, ","))
	if got, err := Decode(s.Append(nil)); err != nil || !reflect.DeepEqual(got, s) {
		t.Errorf("decoded %d members, %v", len(got.Members), err)
	}
	if _, err := s.Reconfigure([]byte("server.255=a:1:2;3"), nil, nil, 1); !errors.Is(err, errTooMany) {
		t.Errorf("one more member: %v", err)
	}
	for _, value := range []string{host(1, 256) + ":1:2", "a:1:2;" + host(1, 256) + ":3"} {
		if _, err := parseMember(1, value); err == nil || !strings.Contains(err.Error(), "not a host name") {
			t.Errorf("a host of 256 bytes: %v", err)
		}
	}
}

func TestStepsChangeOneVoterAtATime(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	randomSet := func() (s Set) {
		for len(s.Voters()) == 0 {
			s.Members = nil
			for id := range uint64(7) {
				if kind := random.IntN(4); kind > 0 {
					s.Members = append(s.Members, Member{ID: id, Host: fmt.Sprint("h", random.IntN(99)), Observer: kind == 1})
				}
			}
		}
		return s
	}
	for range 2000 {
		s, target := randomSet(), randomSet()
		leader := s.Voters()[random.IntN(len(s.Voters()))]
		stopped := random.Uint64() & random.Uint64()
		running := func(id uint64) bool { return id == leader || stopped>>id&1 == 0 }
		feasible := s.HasQuorum(running) && target.HasQuorum(running)
		for steps, last := 0, false; !last; steps++ {
			var next Set
			next, last = s.StepToward(target, leader, running)
			changed := 0
			for id := range uint64(7) {
				if s.IsVoter(id) != next.IsVoter(id) {
					changed++
				}
			}
			if changed > 1 || steps > 7 || feasible && !next.HasQuorum(running) || !last && !next.IsVoter(leader) || !slices.IsSortedFunc(next.Members, byID) {
				t.Fatalf("from %v to %v toward %v, led by %d", s, next, target, leader)
			}
			s = next
		}
		if !slices.Equal(s.Members, target.Members) {
			t.Fatalf("ended at %v, want %v", s, target)
		}
	}
}

func FuzzReconfigure(f *testing.F) {
	f.Add([]byte("server.4=[::1]:1:2:observer;[::]:3,server.5=a:5:6|b:7:8;9"), []byte("1"))
	s := mustSet(f, "server.1=a:1:2,server.2=b:1:2")
	f.Fuzz(func(t *testing.T, joining, leaving []byte) {
		fuzztest.LimitAllocation(t, len(joining)+len(leaving))
		got, err := s.Reconfigure(joining, leaving, nil, 1)
		if err != nil {
			return
		}
		decoded, err := Decode(got.Append(nil))
		if err != nil || !reflect.DeepEqual(decoded, got) || !reflect.DeepEqual(mustSet(t, string(got.Text())), got) {
			t.Fatalf("%v does not survive encoding: %v", got, err)
		}
	})
}

func FuzzDecode(f *testing.F) {
	set := mustSet(f, "server.1=a:1:2;c:3,server.2=b:1:2:observer")
	set.Level = LevelFolders
	set.Records = []Record{{1, Folder{ID: 4, Joined: 5}}, {3, Folder{ID: 6}}}
	encoded := set.Append(nil) // one of its prefixes is the set at LevelBase
	for n := range encoded {
		f.Add(encoded[:n+1])
	}
	f.Add(append(encoded, 0))
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzztest.LimitAllocation(t, len(data))
		if s, err := Decode(data); err == nil && !bytes.Equal(s.Append(nil), data) {
			t.Fatalf("%x decodes to %v", data, s)
		}
	})
}
