package shell

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/health"
)

func TestStatusGivesTheServersVerdictUnlessItSeesWorse(t *testing.T) {
	for name, c := range map[string]struct {
		second health.Member
		maxLag int64
		asked  serverView
		want   string
	}{
		"short of memory": {
			second: health.Member{Condition: health.Condition{ShortOfMemory: true}},
			want:   "degraded: server 2 is short of memory",
		},
		"past the usual lag":     {second: health.Member{Lag: 2 * health.MaxLag}, want: "degraded: server 2 is behind"},
		"within a wider lag":     {second: health.Member{Lag: 2 * health.MaxLag}, maxLag: 3 * health.MaxLag, want: "healthy"},
		"past a narrower lag":    {second: health.Member{Lag: 2}, maxLag: 1, want: "degraded: server 2 is behind"},
		"no known client port":   {want: "healthy: 2 of 2"},
		"its client port closed": {asked: serverView{address: "b:1", report: report{err: errors.New("refused")}}, want: "degraded: 1 of 2"},
	} {
		if c.maxLag == 0 {
			c.maxLag = health.MaxLag
		}
		first := health.Member{ID: 1, Voter: true, Available: true, Condition: health.Condition{Role: health.Leader}}
		c.second.ID, c.second.Role = 2, health.Observer
		facts := health.Facts{Self: first, Roster: health.Roster{Members: []health.Member{first, c.second}}}
		answer, _ := json.Marshal(health.Judge(facts, health.MaxLag))
		leader := serverView{address: "a:1", report: report{mode: "leader", verdicts: parseVerdicts(string(answer), c.maxLag)}}
		c.asked.member = &member.Member{ID: 2}

		status, code := survey{servers: []serverView{leader, c.asked}}.assess(c.maxLag)
		got := string(status.Health) + ": " + status.Reason
		if !strings.HasPrefix(got, c.want) || (code == 0) != (status.Next == "") {
			t.Errorf("%s: got %+v with the exit code %d, want %q", name, status, code, c.want)
		}
	}
	for _, text := range []string{"", "{}", "well is not executed", `{"server":{"state":"down"},"members":[{}]}`} {
		if r := parseVerdicts(text, 1); r != nil {
			t.Errorf("%q is taken for %+v", text, r)
		}
	}
}
