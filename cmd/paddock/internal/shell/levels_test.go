package shell

import (
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/ensemble/member"
)

func TestStatusIsNotHealthyForTwoEnsembles(t *testing.T) {
	server := func(id uint64, mode, levl string) serverView {
		s := serverView{member: &member.Member{ID: id}, address: strings.Repeat("h", int(id))}
		s.report = parseReport("Zookeeper version: 3.9.5-paddock-0.1.0, built on 01/02/2026\nMode: " + mode)
		s.remote = s.address
		s.parseLevels(levl)
		return s
	}
	for want, servers := range map[string][]serverView{
		"2 of 2 servers are well": {server(1, "leader", "Ensemble: 7"), server(2, "follower", "")},
		"different ensembles":     {server(1, "leader", "Ensemble: 7"), server(2, "follower", "Ensemble: 8")},
		"both lead":               {server(1, "leader", ""), server(2, "leader", "")},
	} {
		status, code := survey{servers: servers}.assess(0)
		if !strings.Contains(status.Reason, want) || (code == 0) != strings.Contains(want, "well") {
			t.Errorf("got %+v with the exit code %d, want %q", status, code, want)
		}
	}
}

func TestVersionsInSrvr(t *testing.T) {
	for text, want := range map[string]string{
		"3.9.5-paddock-0.1.0, built on 12/25/2026 10:00 UTC": "0.1.0",
		"3.9.5-a1b2c3, built on 2026-01-01 00:00 UTC":        "zookeeper-3.9.5",
	} {
		if got := parseVersion(text).version; got != want {
			t.Errorf("%q gives %q", text, got)
		}
	}
}
