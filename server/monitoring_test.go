//go:build trial && compat

package server_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/health"
	"github.com/paddock/paddock/internal/testkit/processtest"
	"github.com/paddock/paddock/server"
)

func TestMonitoringEveryState(t *testing.T) {
	for _, tr := range troubles() {
		for _, role := range tr.roles {
			t.Run(fmt.Sprintf("%s/%s", tr.name, role), func(t *testing.T) {
				t.Parallel()
				b := openBrowser(t) // first, since its start can keep a small machine from the servers
				s, want := tr.stage(t, role)
				s.awaitVerdicts(want)
				s.checkPages(b, want)
				s.checkStatusCommand(want)
				s.checkAlerts(want)
				s.checkWrites(want)
			})
		}
	}
}

func stateOf(brief string) string {
	state, _, _ := strings.Cut(brief, ":")
	return state
}

// checkPages looks at the subject's page and at that of server 2, if they run.
func (s *scene) checkPages(b *browser, want expectation) {
	for i, one := range s.running {
		own, name := stateOf(want.subject), "subject"
		if i != s.subject {
			own, name = stateOf(want.others), "other"
		}
		if i != s.subject && i != 1 {
			continue
		}
		b.visit(one)
		card, ensemble := "ensemble-verdict", stateOf(want.ensemble)
		if s.role == health.Standalone {
			card = "server-verdict"
		} else {
			_, cause, _ := strings.Cut(want.subject, ": ")
			row := fmt.Sprintf(`document.getElementById("members").rows[%d]`, s.subject)
			b.await(fmt.Sprintf(`text("about").startsWith("server %d ") && %s.innerText.includes(%q)`, i+1, row, stateOf(want.subject)))
			b.await(fmt.Sprintf(`%s.innerText.includes(%q)`, row, cause))
			b.await(fmt.Sprintf(`%s.innerText.includes("short of") == %t`, row, strings.Contains(want.reason, "short of")))
			b.await(fmt.Sprintf(`document.getElementById("members").rows[%d].cells[2].innerText.startsWith(%q)`, i, own))
			// Each other member that it has heard of has a link.
			b.await(`document.querySelectorAll("#members a").length == 3`)
		}
		b.await(fmt.Sprintf(`text("server-verdict").startsWith("This server is %s") && text(%q).includes(" is %s")`, own, card, ensemble))
		b.await(fmt.Sprintf(`text(%q).toLowerCase().includes(%q)`, card, want.reason))
		b.await(fmt.Sprintf(`document.title.includes(%q) && document.title.includes(%q)`, own, ensemble))
		for _, width := range []int{phoneWidth, desktopWidth} {
			b.resize(width)
			b.await(nothingIsCutOff)
			b.await(fmt.Sprintf(`document.getElementById(%q).getBoundingClientRect().bottom < 640`, card))
			b.screenshot(fmt.Sprint(name, "-", width))
		}
	}
	for _, problem := range b.problems {
		s.t.Error(problem)
	}
}

func (s *scene) checkStatusCommand(want expectation) {
	binary := processtest.Binary(s.t)
	awaitNoComplaint(s.t, func() string {
		status := exec.Command(binary, "status", "--timeout", "2s", "--server", s.servers.Addr())
		out, _ := status.CombinedOutput()
		var verdict health.Verdict
		for _, one := range s.running {
			verdict = verdictsOf(s.t, one).Ensemble
		}
		ending := fmt.Sprintf("\n%s: %s\n", stateOf(want.ensemble), verdict.Reason)
		if verdict.Next != "" {
			ending += "next: " + verdict.Next + "\n"
		}
		code := []int{0, 7, 8}[verdict.State.Severity()]
		if !strings.HasSuffix(string(out), ending) || status.ProcessState.ExitCode() != code {
			return fmt.Sprintf("%v, where %d and the ending %q are due:\n%s", status.ProcessState, code, ending, out)
		}
		s.t.Logf("paddock status:\n%s", out)
		return ""
	})
}

// checkAlerts shows Prometheus the servers' present metrics for twenty minutes.
func (s *scene) checkAlerts(want expectation) {
	s.awaitVerdicts(want)
	var servers []*server.Server
	for _, one := range s.running {
		servers = append(servers, one)
	}
	firing := exprTest{Expr: `group by (alertname) (ALERTS{alertstate="firing"})`, At: "20m"}
	for _, alert := range want.alerts {
		firing.Want = append(firing.Want, sample{fmt.Sprintf(`{alertname="Paddock%s"}`, alert), 1})
	}
	evaluate(s.t, servers, firing)
}
