//go:build compat

package server_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/paddock/paddock/server"
)

type exprTest struct {
	Expr string   `json:"expr"`
	At   string   `json:"eval_time"`
	Want []sample `json:"exp_samples"`
}

type sample struct {
	Labels string  `json:"labels"`
	Value  float64 `json:"value"`
}

// evaluate has promtool run queries over the alert rules and one scrape of each server. JSON is YAML too.
func evaluate(t *testing.T, servers []*server.Server, tests ...exprTest) {
	type input struct {
		Series string `json:"series"`
		Values string `json:"values"`
	}
	var inputs []input
	for i, s := range servers {
		for series, value := range scrape(t, s) {
			name, labels, _ := strings.Cut(strings.TrimSuffix(series, "}"), "{")
			inputs = append(inputs, input{fmt.Sprintf(`%s{job="paddock",instance="%d",%s}`, name, i, labels), fmt.Sprintf("%f+0x20", value)})
		}
	}
	encodedInputs, _ := json.Marshal(inputs)
	encodedTests, _ := json.Marshal(tests)
	rules, _ := filepath.Abs(monitoringFiles + "alerts.yml")
	file := filepath.Join(t.TempDir(), "test.yml")
	const format = `{"rule_files": [%q], "tests": [{"interval": "1m", "input_series": %s, "promql_expr_test": %s}]}`
	if err := os.WriteFile(file, fmt.Appendf(nil, format, rules, encodedInputs, encodedTests), 0o600); err != nil {
		t.Fatal(err)
	}
	promtool(t, "test", "rules", file)
}

func promtool(t *testing.T, args ...string) {
	t.Helper()
	if out, err := exec.Command("promtool", args...).CombinedOutput(); err != nil {
		t.Errorf("promtool %s: %v\n%s", strings.Join(args, " "), err, out)
	}
}

func TestAlertRules(t *testing.T) {
	t.Parallel()
	promtool(t, "check", "rules", monitoringFiles+"alerts.yml")
	promtool(t, "test", "rules", monitoringFiles+"alerts_test.yml")
	tests := string(readMonitoringFile(t, "alerts_test.yml"))
	for _, m := range regexp.MustCompile(`alert: (\w+)`).FindAllSubmatch(readMonitoringFile(t, "alerts.yml"), -1) {
		if !strings.Contains(tests, string(m[1])) {
			t.Errorf("%s has no test", m[1])
		}
	}
}

func TestEveryDashboardQueryFindsData(t *testing.T) {
	t.Parallel()
	var tests []exprTest
	for _, query := range dashboardQueries(t) {
		tests = append(tests, exprTest{Expr: "group(" + query + ")", At: "20m", Want: []sample{{"{}", 1}}})
	}
	evaluate(t, []*server.Server{fullyEquippedLeader(t)}, tests...)
}
