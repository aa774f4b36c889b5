package server_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/health"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/server"
)

func verdictsOf(t testing.TB, s *server.Server) (r health.Report) {
	t.Helper()
	if err := json.Unmarshal([]byte(sayWord(t, s.Addr(), "well")), &r); err != nil {
		t.Fatal(err)
	}
	return r
}

func inBrief(v health.Verdict) string {
	return strings.TrimSuffix(fmt.Sprintf("%s: %s", v.State, v.Cause), ": ")
}

// awaitNoComplaint is Eventually for a check that can say what is wrong.
func awaitNoComplaint(t testing.TB, check func() string) {
	t.Helper()
	for deadline := time.Now().Add(servertest.Patience); ; time.Sleep(50 * time.Millisecond) {
		complaint := check()
		if complaint == "" {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal(complaint)
		}
	}
}

// awaitVerdicts waits until every running member says what is expected, in every way that it can be asked.
func (s *scene) awaitVerdicts(want expectation) {
	s.t.Helper()
	awaitNoComplaint(s.t, func() string {
		var ensemble []health.Verdict
		for i, one := range s.running {
			r := verdictsOf(s.t, one)
			own := want.others
			if i == s.subject {
				own = want.subject
			}
			if inBrief(r.Server) != own || inBrief(r.Ensemble) != want.ensemble || !strings.Contains(r.Ensemble.Reason, want.reason) {
				return fmt.Sprintf("server %d says %+v and %+v, want %+v", i+1, r.Server, r.Ensemble, want)
			}
			if complaint := disagreement(s.t, one, &r); complaint != "" {
				return fmt.Sprintf("server %d: %s", i+1, complaint)
			}
			ensemble = append(ensemble, r.Ensemble)
		}
		if len(slices.Compact(ensemble)) != 1 {
			return fmt.Sprintf("the members disagree: %+v", ensemble)
		}
		return ""
	})
}

// disagreement says where the admin port departs from r, if it does.
func disagreement(t testing.TB, s *server.Server, r *health.Report) string {
	var page struct{ Server, Ensemble health.Verdict }
	if err := json.Unmarshal([]byte(getAdmin(t, s, "/status.json").body), &page); err != nil {
		t.Fatal(err)
	}
	if page.Server != r.Server || page.Ensemble != r.Ensemble {
		return fmt.Sprintf("the page has %+v", page)
	}
	ready, metrics := getAdmin(t, s, "/readyz?verbose"), getAdmin(t, s, "/metrics").body
	isDown := r.Server.State == health.Down
	plain, wantBody := getAdmin(t, s, "/readyz"), "ok\n"
	if isDown {
		wantBody = ready.body
	}
	headers := plain.header.Get("Server-Health") + ", " + plain.header.Get("Ensemble-Health")
	if plain.status != ready.status || plain.body != wantBody || headers != r.Server.Brief()+", "+r.Ensemble.Brief() {
		return fmt.Sprintf("a plain /readyz gives %+v", plain)
	}
	if isDown != (ready.status == http.StatusServiceUnavailable) || isDown != strings.Contains(metrics, "\nserving 0\n") {
		return fmt.Sprintf("it is %s, but /readyz gives %d, or serving is wrong", r.Server.State, ready.status)
	}
	for scope, v := range map[string]health.Verdict{"server": r.Server, "ensemble": r.Ensemble} {
		for _, line := range []string{
			fmt.Sprintf("\n%s %s: %s\n", scope, v.State, v.Reason),
			v.Next,
			fmt.Sprintf("\n%s_health %d\n", scope, v.State.Severity()),
			fmt.Sprintf("\nhealth_info{cause=%q,scope=%q,state=%q} 1\n", v.Cause, scope, v.State),
		} {
			if !strings.Contains(ready.body+metrics, line) {
				return fmt.Sprintf("no %q in the metrics or in\n%s", line, ready.body)
			}
		}
	}
	return ""
}

// These cases are quick. `make monitoring` has each trouble in each role.
func TestOneVerdictEverywhere(t *testing.T) {
	t.Parallel()
	roles := map[string]health.Role{
		"stalled disk": health.Standalone, "expired certificate": health.Standalone, "failed snapshot": health.Standalone,
		"short of memory": health.Leader, "catching up": health.Follower,
	}
	for _, tr := range troubles() {
		if role, isQuick := roles[tr.name]; isQuick {
			t.Run(tr.name, func(t *testing.T) {
				t.Parallel()
				s, want := tr.stage(t, role)
				s.awaitVerdicts(want)
				s.checkWrites(want)
			})
		}
	}
}
