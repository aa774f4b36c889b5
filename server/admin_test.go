package server_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/server"
)

const anyLoopbackPort = "127.0.0.1:0"

type adminAnswer struct {
	status int
	header http.Header
	body   string
}

func (a adminAnswer) fields(t testing.TB) (fields map[string]json.RawMessage) {
	t.Helper()
	if err := json.Unmarshal([]byte(a.body), &fields); err != nil {
		t.Fatalf("%v in %q", err, a.body)
	}
	return fields
}

func openAdmin(t testing.TB, method, address, path, authorization string) *http.Response {
	t.Helper()
	request, err := http.NewRequestWithContext(servertest.Context(t), method, "http://"+address+path, nil)
	if err != nil {
		t.Fatal(err)
	}
	request.Close = true
	if authorization != "" {
		request.Header.Set("Authorization", authorization)
	}
	response, err := new(http.Transport).RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	return response
}

func callAdmin(t testing.TB, method, address, path, authorization string) adminAnswer {
	t.Helper()
	response := openAdmin(t, method, address, path, authorization)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return adminAnswer{response.StatusCode, response.Header, string(body)}
}

func getAdmin(t testing.TB, s *server.Server, path string) adminAnswer {
	t.Helper()
	return callAdmin(t, http.MethodGet, s.AdminAddr(), path, "")
}

func expectAnswer(t testing.TB, got adminAnswer, status int, parts ...string) {
	t.Helper()
	if got.status != status {
		t.Errorf("status %d, want %d: %.200s", got.status, status, got.body)
	}
	for _, part := range parts {
		if !strings.Contains(got.body, part) {
			t.Errorf("no %q in %.1000s", part, got.body)
		}
	}
}

func TestAdminReports(t *testing.T) {
	t.Parallel()
	e := servertest.StartEnsemble(t, 3, server.Config{AdminAddress: anyLoopbackPort, AdminCommandURL: "/zk"})
	s := e.Leader()
	id := watchingSession(t, s.Addr()).Session().ID

	list := getAdmin(t, s, "/zk").body
	if changing := regexp.MustCompile(`href="[^"]*(reset|set_|restore|transfer)`).FindString(list); changing != "" {
		t.Errorf("a link changes the server: %s", changing)
	}
	links := regexp.MustCompile(`/zk/(\w+)`).FindAllStringSubmatch(list, -1)
	if len(links) != 36 {
		t.Errorf("%d commands are listed", len(links))
	}
	for _, link := range links {
		answer := getAdmin(t, s, "/zk/"+link[1])
		fields := answer.fields(t)
		const guarded = " history kill_session restore set_log_level set_trace_mask snapshot subtree transfer_leader "
		refused := strings.Contains(guarded, " "+link[1]+" ")
		if string(fields["command"]) != `"`+link[1]+`"` || (string(fields["error"]) != "null") != refused || strings.Contains(answer.body, "classified") {
			t.Errorf("%s: %s", link[1], answer.body)
		}
	}
	for path, want := range map[string]string{
		"wchc":             fmt.Sprintf(`"session_id_to_watched_paths":{"%d":["/held"]}`, id),
		"wchp":             fmt.Sprintf(`"path_to_session_ids":{"/held":[%d]}`, id),
		"wchs":             `"num_connections":1,"num_paths":1,"num_total_watches":1`,
		"dump":             fmt.Sprintf(`"session_id_to_ephemeral_paths":{"%d":["/held"]}`, id),
		"cons":             fmt.Sprintf(`"session_id":%d,`, id),
		"lead":             fmt.Sprintf(`"is_leader":true,"leader_id":%d,"leader_ip":"127.0.0.1"`, s.Config().ID),
		"mntr":             `"znode_count":6,`,
		"stat":             `"secure_connections":[]`,
		"stmk?traceMask=7": `"tracemask":7,"command":"set_trace_mask"`,
		"<b>":              `"error":"Unknowncommand:\u003cb\u003e"`,
	} {
		answer := getAdmin(t, s, "/zk/"+path)
		answer.body = strings.Join(strings.Fields(answer.body), "")
		expectAnswer(t, answer, http.StatusOK, want)
	}
	expectAnswer(t, callAdmin(t, http.MethodPost, s.AdminAddr(), "/zk/restore", ""), http.StatusNotImplemented, "paddock restore")
	expectAnswer(t, getAdmin(t, s, "/debug/pprof/heap"), http.StatusNotFound)
	expectAnswer(t, getAdmin(t, s, "/readyz"), http.StatusOK)

	for _, other := range e {
		if other != s {
			other.Close()
		}
	}
	servertest.Eventually(t, "the loss of the quorum", func() bool { return s.Mode() == "" })
	expectAnswer(t, getAdmin(t, s, "/zk/srvr"), http.StatusOK, noQuorumText)
	expectAnswer(t, getAdmin(t, s, "/readyz"), http.StatusServiceUnavailable, "not ready: ")
	expectAnswer(t, getAdmin(t, s, "/livez"), http.StatusOK)
	expectAnswer(t, getAdmin(t, s, "/metrics"), http.StatusOK, "\nserving 0\n")
}

func TestAdminMetrics(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, server.Config{AdminAddress: anyLoopbackPort, MetricsAddress: anyLoopbackPort, MaxConnections: 1, AdminPprof: true})
	watchingSession(t, s.Addr())
	if answer := sayWord(t, s.Addr(), ""); answer != "" {
		t.Fatalf("a connection past the limit got %q", answer)
	}
	for _, address := range []string{s.AdminAddr(), s.Config().MetricsAddress} {
		metrics := callAdmin(t, http.MethodGet, address, "/metrics", "")
		expectAnswer(t, metrics, http.StatusOK, "\nznode_count 6\n", "\nephemerals_count 1\n", "\nwatch_count 2\n", "\nglobal_sessions 1\n",
			"\nnum_alive_connections 1\n", "\nconnection_rejected 1\n", "\nread_count 2\n", "\nwrite_count 1\n", "\ndigest_mismatches_count 0\n",
			`fsynctime{quantile="0.99"} `, `stage_queue_depth{stage="prep"} 0`, `stage_batch_size_sum{stage="final"} `, "\ngo_goroutines ")
		if strings.Contains(metrics.body, "\nlearners ") {
			t.Error("a standalone server reports a leader's figures")
		}
	}
	expectAnswer(t, callAdmin(t, http.MethodGet, s.Config().MetricsAddress, "/commands/dump", ""), http.StatusNotFound)
	expectAnswer(t, getAdmin(t, s, "/debug/pprof/goroutine?debug=1"), http.StatusOK, "goroutine profile")
	expectAnswer(t, getAdmin(t, s, "/debug/pprof/profile?seconds=9999"), http.StatusBadRequest)

	page := getAdmin(t, s, "/")
	expectAnswer(t, page, http.StatusOK, "<title>Paddock</title>")
	if policy := page.header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") {
		t.Errorf("the page's policy is %q", policy)
	}
}

func TestAdminInReadOnlyMode(t *testing.T) {
	t.Parallel()
	e := servertest.StartEnsemble(t, 3, server.Config{AdminAddress: anyLoopbackPort, ReadOnlyMode: true, TickTime: time.Second})
	s := e[0]
	e[1:].Close()
	servertest.Eventually(t, "read-only mode", func() bool { return s.Mode() == "read-only" })
	reader := servertest.Connect(t, s.Addr(), client.WithReadOnly()) // outlasts the closing of connections
	expectShape(t, "isro", sayWord(t, s.Addr(), "isro"), "ro")
	expectShape(t, "srvr", sayWord(t, s.Addr(), "srvr"),
		versionShape+"READ-ONLY mode; serving only read-only clients\n"+totalsShape+"Mode: read-only\nNode count: 5\n")
	expectAnswer(t, getAdmin(t, s, "/commands/isro"), http.StatusOK, `"read_only": true`)
	expectAnswer(t, getAdmin(t, s, "/readyz"), http.StatusServiceUnavailable, "read-only")
	expectAnswer(t, getAdmin(t, s, "/metrics"), http.StatusOK, "\nserving 0\n", "\nensemble_health 2\n", "\nlocal_sessions 1\n")
	reader.Close()
	awaitMetrics(t, s, "local_sessions 0")
}

// BenchmarkAdminScrape includes the client's work and a new connection each time.
func BenchmarkAdminScrape(b *testing.B) {
	s := servertest.Start(b, server.Config{AdminAddress: anyLoopbackPort})
	ctx := servertest.Context(b)
	for i := range 16 {
		c := servertest.Connect(b, s.Addr())
		for j := range 64 {
			if _, err := c.Create(ctx, fmt.Sprintf("/n%d-%d", i, j), nil); err != nil {
				b.Fatal(err)
			}
		}
	}
	for _, path := range []string{"metrics", "status.json"} {
		b.Run(path, func(b *testing.B) {
			for b.Loop() {
				expectAnswer(b, getAdmin(b, s, "/"+path), http.StatusOK)
			}
		})
	}
}

func TestAdminPortTaken(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", anyLoopbackPort)
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	cfg := server.Config{DataDir: t.TempDir(), ClientAddress: anyLoopbackPort, AdminAddress: taken.Addr().String(), MetricsAddress: anyLoopbackPort}
	if _, err := server.Start(cfg); err == nil || !strings.Contains(err.Error(), "admin.serverPort") {
		t.Fatalf("got %v", err)
	}
	cfg.AdminOptional = true
	if s := servertest.Start(t, cfg); s.AdminAddr() != "" || sayWord(t, s.Addr(), "ruok") != "imok" {
		t.Errorf("the admin address is %q", s.AdminAddr())
	}
}

func TestAdminSilentConnectionsMakeWay(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, server.Config{AdminAddress: anyLoopbackPort})
	var silent []net.Conn
	for range 40 {
		silent = append(silent, sendWord(t, s.AdminAddr(), ""))
	}
	expectAnswer(t, getAdmin(t, s, "/livez"), http.StatusOK)
	// The oldest are gone, and the newest is still served.
	_, _ = io.WriteString(silent[0], "GET /livez HTTP/1.0\r\n\r\n")
	if answer, err := io.ReadAll(silent[0]); len(answer) > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("the oldest connection got %q, %v", answer, err)
	}
	_, _ = io.WriteString(silent[39], "GET /livez HTTP/1.0\r\n\r\n")
	expectShape(t, "the answer", wordAnswer(t, silent[39]), "HTTP/1.0 200(?s:.*)")

	long := callAdmin(t, http.MethodGet, s.AdminAddr(), "/livez", strings.Repeat("x", 32<<10))
	expectAnswer(t, long, http.StatusRequestHeaderFieldsTooLarge)
}

func TestAdminClosesARequestThatNeverEnds(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, server.Config{AdminAddress: anyLoopbackPort})
	began := time.Now()
	_, err := io.ReadAll(sendWord(t, s.AdminAddr(), "GET /livez HTTP/1.1\r\nHost: localhost\r\n"))
	if waited := time.Since(began); err != nil || waited < 10*time.Second {
		t.Errorf("got %v after %v", err, waited)
	}
}
