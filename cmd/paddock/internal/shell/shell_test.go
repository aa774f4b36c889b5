package shell

import (
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/health"
)

func TestEscape(t *testing.T) {
	for text, want := range map[string]string{
		"plain é 世界 \\": "plain é 世界 \\", "\x1b[2J": `\x1b[2J`, "a\r\nb": `a\r\nb`, "\xff\x7f": `\xff\x7f`, "\u009b\u202e": `\u009b\u202e`,
	} {
		if got := Escape(text); got != want {
			t.Errorf("Escape(%q) = %s, want %s", text, got, want)
		}
	}
}

func FuzzText(f *testing.F) {
	f.Add("a\x1b]0;title\a\u202e\U000e0041\x7f")
	f.Fuzz(func(t *testing.T, text string) {
		var encoded strings.Builder
		if err := WriteJSON(&encoded, text); err != nil {
			t.Fatal(err)
		}
		shown := Escape(text) + strings.TrimSuffix(encoded.String(), "\n")
		if !utf8.ValidString(shown) || strings.ContainsFunc(shown, func(r rune) bool { return !unicode.IsGraphic(r) }) {
			t.Fatalf("%q is shown as %q", text, shown)
		}
		var back string
		if err := json.Unmarshal([]byte(encoded.String()), &back); err != nil || utf8.ValidString(text) && back != text {
			t.Fatalf("%q came back as %q, %v", text, back, err)
		}
	})
}

func TestParseACL(t *testing.T) {
	got, err := parseACL([]string{"digest:al:aGk=:cd,ip:::1:w", "x509:CN=a,O=b:ra"})
	want := []client.ACL{
		{Scheme: "digest", ID: "al:aGk=", Perms: client.PermCreate | client.PermDelete},
		{Scheme: "ip", ID: "::1", Perms: client.PermWrite},
		{Scheme: "x509", ID: "CN=a,O=b", Perms: client.PermRead | client.PermAdmin},
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func FuzzParseACL(f *testing.F) {
	f.Add("world:anyone:cdrwa,auth::r")
	f.Fuzz(func(t *testing.T, text string) {
		acl, _ := parseACL([]string{text})
		for _, entry := range acl {
			again, err := parseACL([]string{entry.Scheme + ":" + entry.ID + ":" + formatPerms(entry.Perms)})
			if err != nil || len(again) != 1 || again[0] != entry {
				t.Fatalf("%v came back as %v, %v", entry, again, err)
			}
		}
	})
}

func FuzzServerAnswers(f *testing.F) {
	f.Add("Zxid: 0x100000002\nMode: leader\n")
	f.Add("server.1=a:1:2:participant;0.0.0.0:3\nversion=0")
	f.Add("clientPort=2181\nserverId=3\n")
	f.Add("\nCommands: //0//0")
	f.Add("Zookeeper version: 3.9.5-paddock-0.1.0, built\nLevel: 1\nKnown level: 1\nCommands: https://other:9/zk\n")
	self := health.Member{ID: 1, Voter: true, Available: true, Condition: health.Condition{Role: health.Leader}}
	facts := health.Facts{Self: self, Roster: health.Roster{Members: []health.Member{self, {ID: 2, Voter: true}}}}
	verdicts, _ := json.Marshal(health.Judge(facts, health.MaxLag))
	f.Add(string(verdicts))
	f.Fuzz(func(t *testing.T, text string) {
		checkStatusOf(t, text)
		if address := parseAdminAddress(text, "asked", false); address != "" {
			endpoint, _, err := AdminPort{Address: address}.Command("", "top")
			if err == nil && endpoint.Hostname() != "asked" {
				t.Fatalf("the password would go to %s", endpoint)
			}
		}
		if id, known := parseServerID(text); known && (!strings.Contains(text, "serverId=") || !strings.Contains(text, strconv.FormatUint(id, 10))) {
			t.Fatalf("server id %d", id)
		}
		if r := parseReport(text); r.zxid < 0 || r.err != nil && r.mode != "" {
			t.Fatalf("report %+v", r)
		}
		if set, err := parseMembers([]byte(text)); err == nil && len(set.Members) > strings.Count(text, "server.") {
			t.Fatalf("members %v", set)
		}
	})
}

// checkStatusOf prints the status of a server that gives this answer to every word.
func checkStatusOf(t *testing.T, answer string) {
	for _, maxLag := range []int64{health.MaxLag, 1} {
		asked := serverView{address: "a:1", report: parseReport(answer)}
		asked.parseLevels(answer)
		asked.verdicts = parseVerdicts(answer, maxLag)
		if asked.verdicts != nil {
			asked.err = nil
		}
		status, _ := survey{servers: []serverView{asked, {member: &member.Member{ID: 2}}}}.assess(maxLag)
		var out strings.Builder
		err := (&Session{Out: &out}).printStatus(status)
		if err != nil || EscapeLines(out.String()) != out.String() {
			t.Fatalf("printed %q, %v", &out, err)
		}
	}
}

func TestJudge(t *testing.T) {
	at := func(mode string, zxid int64) serverView {
		return serverView{address: "a:1", report: report{mode: mode, zxid: zxid}}
	}
	leader := at("leader", 2<<32|20)
	for name, c := range map[string]struct {
		survey survey
		want   int
	}{
		"within the lag":        {survey{servers: []serverView{leader, at("follower", 2<<32|10), at("observer", 2<<32|30)}}, 0},
		"past the lag":          {survey{servers: []serverView{leader, at("follower", 2<<32|9)}}, ExitDegraded},
		"a new epoch is no lag": {survey{servers: []serverView{at("leader", 2<<32), at("follower", 1<<32|7)}}, 0},
		"no leader seen":        {survey{servers: []serverView{at("follower", 1)}}, ExitDegraded},
		"read-only":             {survey{servers: []serverView{at("read-only", 1)}}, ExitDown},
		"a leader cut off":      {survey{[]serverView{leader}, &ExitError{ExitUnreachable, errors.New("silence")}}, ExitDown},
		"membership forbidden":  {survey{[]serverView{leader}, client.ErrNoAuth}, ExitDegraded},
	} {
		if status, code := c.survey.assess(10); code != c.want {
			t.Errorf("%s: exit code %d, want %d: %+v", name, code, c.want, status)
		}
	}
}

func TestClientAddress(t *testing.T) {
	set, err := parseMembers([]byte("server.1=a:1:2;3\nserver.2=b:1:2;c:4\nserver.3=d:1:2\nserver.4=e:1:2\nserver.5=e:3:4"))
	if err != nil {
		t.Fatal(err)
	}
	for target, want := range map[Target]string{{Server: "x:9"}: "a:3 c:4 d:9  ", {Server: "x:9", TLS: true}: "a:9 c:9 d:9  "} {
		var got []string
		for _, m := range set.Members {
			got = append(got, target.clientAddress(m, set.Members))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%+v: %q, want %q", target, got, want)
		}
	}
}

func TestCommandURL(t *testing.T) {
	for admin, want := range map[string]string{
		"9": "http://[::1]:9/commands/transfer_leader", "h:7": "http://h:7/commands/transfer_leader", "https://h/zk/": "https://h/zk/transfer_leader",
	} {
		if got, _, err := (AdminPort{Address: admin}).Command("::1", "transfer_leader"); err != nil || got.String() != want {
			t.Errorf("%s: %v, %v", admin, got, err)
		}
	}
	if _, _, err := (AdminPort{Address: "99999"}).Command("h", "snapshot"); ExitCode(err) != ExitUsage {
		t.Errorf("a bad port gave %v", err)
	}
}

func TestHistoryKeepsNoPassword(t *testing.T) {
	for line, want := range map[string]bool{
		"ls /": true, "": false, " ls /": false, "addauth digest a:b": false, "\t'addAuth' digest a:b": false, "ls --auth a:b": false,
	} {
		if isWorthKeeping(line) != want {
			t.Errorf("%q: want %v", line, want)
		}
	}
}
