package server_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/health"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/server"
)

const monitoringFiles = "../deploy/monitoring/"

// scrape returns the value of each series, by its name and labels.
func scrape(t testing.TB, s *server.Server) map[string]float64 {
	t.Helper()
	answer := getAdmin(t, s, "/metrics")
	expectAnswer(t, answer, http.StatusOK)
	series := map[string]float64{}
	for _, m := range regexp.MustCompile(`(?m)^([^#].*) (\S+)$`).FindAllStringSubmatch(answer.body, -1) {
		series[m[1]], _ = strconv.ParseFloat(m[2], 64)
	}
	return series
}

func awaitMetrics(t testing.TB, s *server.Server, lines ...string) {
	t.Helper()
	awaitNoComplaint(t, func() string {
		metrics := getAdmin(t, s, "/metrics").body
		for _, line := range lines {
			if !strings.Contains(metrics, "\n"+line+"\n") {
				return fmt.Sprintf("no %q in\n%s", line, metrics)
			}
		}
		return ""
	})
}

// createAll takes paths, each with its data after a tab.
func createAll(t testing.TB, c *client.Client, nodes ...string) {
	t.Helper()
	for _, node := range nodes {
		path, data, _ := strings.Cut(node, "\t")
		if _, err := c.Create(servertest.Context(t), path, []byte(data)); err != nil {
			t.Fatal(path, err)
		}
	}
}

func TestResettingTheStatisticsLeavesPrometheusCounters(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, server.Config{AdminAddress: anyLoopbackPort})
	watchingSession(t, s.Addr())
	before := scrape(t, s)
	expectAnswer(t, getAdmin(t, s, "/commands/stat_reset"), http.StatusOK)
	expectAnswer(t, getAdmin(t, s, "/commands/mntr"), http.StatusOK, `"write_count": 0,`)
	after := scrape(t, s)
	for name := range strings.FieldsSeq("read_count write_count updatelatency_sum updatelatency_count packets_received packets_sent") {
		if before[name] == 0 || after[name] < before[name] {
			t.Errorf("%s went from %v to %v", name, before[name], after[name])
		}
	}
}

func TestQuotaMetrics(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, server.Config{AdminAddress: anyLoopbackPort, EnforceQuota: true})
	c := servertest.Connect(t, s.Addr())
	const q, odd = "/zookeeper/quota", `/a "b"`
	createAll(t, c, "/t", "/t/x\t12", "/t/x/in\t3", "/t/y\t4567", "/t/free\tnot counted", odd,
		q+"/t", q+"/t/x", q+"/t/x/in", q+"/t/y", q+odd,
		q+"/t/x/zookeeper_limits\tcount=9,bytes=-1=;countHardLimit=2",
		q+"/t/x/in/zookeeper_limits\tcount=1000",
		q+"/t/y/zookeeper_limits\tcount=5,bytes=100",
		q+odd+"/zookeeper_limits\tcount=1")
	if _, err := c.Create(servertest.Context(t), "/t/x/more", nil); err == nil {
		t.Fatal("the quota is not enforced")
	}
	awaitMetrics(t, s,
		`quota_count_usage_per_namespace{key="t"} 3`, `quota_count_limit_per_namespace{key="t"} 7`,
		`quota_bytes_usage_per_namespace{key="t"} 7`, `quota_bytes_limit_per_namespace{key="t"} 100`,
		`quota_exceeded_error_per_namespace{key="t"} 1`, `quota_bytes_limit_per_namespace{key="a \"b\""} -1`)
	expectShape(t, "mntr", sayWord(t, s.Addr(), "mntr"), `(?s:.*)\nzk_a%20%22b%22_quota_count_usage_per_namespace\t1\n(?s:.*)`)
}

func TestSnapshotAgeOutlastsARestart(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, server.Config{AdminAddress: anyLoopbackPort})
	createAll(t, servertest.Connect(t, s.Addr()), "/a")
	if err := s.TakeSnapshot(); err != nil {
		t.Fatal(err)
	}
	s.Close()
	files, _ := filepath.Glob(filepath.Join(s.Config().DataDir, "snapshot-*"))
	for _, file := range files {
		if err := os.Chtimes(file, time.Time{}, time.Now().Add(-time.Hour)); err != nil {
			t.Fatal(err)
		}
	}
	s = servertest.Start(t, s.Config())
	if age := scrape(t, s)["snapshot_age"]; age < 3600e3 || age > 7200e3 {
		t.Errorf("a snapshot of an hour ago is %v ms old", age)
	}
	if err := s.TakeSnapshot(); err != nil {
		t.Fatal(err)
	}
	if age, found := scrape(t, s)["snapshot_age"]; !found || age >= 3600e3 {
		t.Errorf("a new snapshot is %v ms old", age)
	}
}

// Zabbix's template "Zookeeper by HTTP" reads these from every server, a standalone one too.
func TestMonitorCommandHasWhatTemplatesRead(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, server.Config{AdminAddress: anyLoopbackPort})
	fields := getAdmin(t, s, "/commands/monitor").fields(t)
	for name := range strings.FieldsSeq(`server_state version uptime approximate_data_size max_file_descriptor_count
		open_file_descriptor_count outstanding_requests commit_count diff_count snap_count looking_count
		num_alive_connections global_sessions local_sessions connection_drop_count connection_rejected
		connection_revalidate_count revalidate_count max_latency min_latency avg_latency znode_count ephemerals_count
		watch_count packets_sent packets_received bytes_received_count avg_election_time cnt_election_time
		avg_fsynctime cnt_fsynctime avg_snapshottime cnt_snapshottime`) {
		if fields[name] == nil {
			t.Errorf("there is no %s", name)
		}
	}
}

// fullyEquippedLeader has every metric: it leads, and has TLS, a quota, a memory limit, a snapshot and some traffic.
func fullyEquippedLeader(t *testing.T) *server.Server {
	s := newScene(t, health.Leader, func(t *testing.T, cfg *server.Config) {
		expireCertificate(t, cfg)
		cfg.MemoryLimit = 1 << 30
	})
	leader := s.servers[s.subject]
	createAll(t, watchingSession(t, leader.Addr()), "/zookeeper/quota/held", "/zookeeper/quota/held/zookeeper_limits\tcount=5,bytes=50")
	if err := leader.TakeSnapshot(); err != nil {
		t.Fatal(err)
	}
	awaitMetrics(t, leader, "min_free_disk_bytes 2.68435456e+08", "synced_followers 2")
	return leader
}

func readMonitoringFile(t testing.TB, name string) []byte {
	text, err := os.ReadFile(monitoringFiles + name)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// dashboardQueries returns the panels' queries, with the variables that Grafana would fill in.
func dashboardQueries(t testing.TB) (queries []string) {
	var dashboard struct {
		Panels []struct {
			Title, Type string
			Targets     []struct{ Expr string }
		}
	}
	if err := json.Unmarshal(readMonitoringFile(t, "dashboard.json"), &dashboard); err != nil {
		t.Fatal(err)
	}
	variables := strings.NewReplacer("$job", "paddock", "$instance", ".*", "$__rate_interval", "5m")
	for _, panel := range dashboard.Panels {
		if len(panel.Targets) == 0 && panel.Type != "row" {
			t.Errorf("the panel %q has no query", panel.Title)
		}
		for _, target := range panel.Targets {
			queries = append(queries, variables.Replace(target.Expr))
		}
	}
	return queries
}

// unmatchedSelectors returns the selectors of a query that pick none of the series.
func unmatchedSelectors(query string, series map[string]float64) (unmatched []string) {
	query = regexp.MustCompile(`\[\w+\]|\b(by|on) \([^)]*\)|\b(and|or|unless)\b`).ReplaceAllString(query, "")
	for _, m := range regexp.MustCompile(`\b([a-z_]\w*)(\s*\(|\{[^}]*\})?`).FindAllStringSubmatch(query, -1) {
		name, rest := m[1], m[2]
		labels := slices.DeleteFunc(regexp.MustCompile(`\w+="[^"]*"`).FindAllString(rest, -1), func(label string) bool {
			return strings.HasPrefix(label, "job=")
		})
		found := strings.HasSuffix(rest, "(") || name == "up" // a function, or Prometheus's own
		for one := range series {
			lacks := func(label string) bool { return !strings.Contains(one, label) }
			found = found || (one == name || strings.HasPrefix(one, name+"{")) && !slices.ContainsFunc(labels, lacks)
		}
		if !found {
			unmatched = append(unmatched, m[0])
		}
	}
	return unmatched
}

func TestDashboardAndRulesAskOnlyForMetricsThatExist(t *testing.T) {
	t.Parallel()
	series := scrape(t, fullyEquippedLeader(t))
	queries := dashboardQueries(t)
	rules := regexp.MustCompile(`(?m)^ +expr: (.+)$`).FindAllSubmatch(readMonitoringFile(t, "alerts.yml"), -1)
	if len(queries) == 0 || len(rules) == 0 {
		t.Fatalf("found %d queries and %d rules", len(queries), len(rules))
	}
	for _, rule := range rules {
		queries = append(queries, string(rule[1]))
	}
	for _, query := range queries {
		if unmatched := unmatchedSelectors(query, series); len(unmatched) > 0 {
			t.Errorf("%s: /metrics has nothing for %q", query, unmatched)
		}
	}
	const wrong = `sum by (job) (rate(nonesuch[5m])) / stage_time{stage="none"} and serving`
	if got := unmatchedSelectors(wrong, series); len(got) != 2 {
		t.Errorf("the check finds %q in %s", got, wrong)
	}
}
