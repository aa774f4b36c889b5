//go:build compat

package server_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/testkit/processtest"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/server"
)

// browser is one tab of a headless Chromium, driven over its DevTools pipe.
type browser struct {
	t        *testing.T
	commands *os.File
	answers  *bufio.Reader
	session  string
	lastID   int
	problems []string // uncaught exceptions and breaches of the content policy
}

type browserResult struct {
	TargetID, SessionID string
	Data                []byte
	Result              struct{ Value bool }
}

func openBrowser(t *testing.T) *browser {
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--remote-debugging-pipe", "--user-data-dir=" + t.TempDir(),
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	var ends [4]*os.File
	for i := 0; i < len(ends); i += 2 {
		var err error
		ends[i], ends[i+1], err = os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
	}
	chromium := exec.Command("chromium", args...)
	chromium.ExtraFiles = []*os.File{ends[0], ends[3]}
	if err := chromium.Start(); err != nil {
		t.Fatal(err)
	}
	ends[0].Close()
	ends[3].Close()
	t.Cleanup(func() {
		ends[1].Close() // which asks it to quit
		defer time.AfterFunc(10*time.Second, func() { _ = chromium.Process.Kill() }).Stop()
		_ = chromium.Wait()
		ends[2].Close()
	})
	_ = ends[2].SetReadDeadline(time.Now().Add(5 * servertest.Patience))
	b := &browser{t: t, commands: ends[1], answers: bufio.NewReader(ends[2])}
	target := b.call("Target.createTarget", `{"url":"about:blank"}`).TargetID
	b.session = b.call("Target.attachToTarget", fmt.Sprintf(`{"targetId":%q,"flatten":true}`, target)).SessionID
	b.call("Runtime.enable", "{}")
	b.call("Log.enable", "{}")
	b.resize(desktopWidth)
	return b
}

const desktopWidth, phoneWidth = 1280, 390

// nothingIsCutOff holds if the verdicts, the members and the stages lie within the window and within their
// boxes, and no name is broken over lines.
const nothingIsCutOff = `document.documentElement.scrollWidth <= innerWidth &&
	[...document.querySelectorAll(".verdict *, #members *, #stages *")].every(node =>
		node.getBoundingClientRect().right <= node.closest("section").getBoundingClientRect().right) &&
	[...document.querySelectorAll("#members b, #stages b")].every(name => name.getClientRects().length <= 1)`

func (b *browser) resize(width int) {
	height := map[int]int{desktopWidth: 1400, phoneWidth: 2200}[width]
	b.call("Emulation.setDeviceMetricsOverride", fmt.Sprintf(`{"width":%d,"height":%d,"deviceScaleFactor":1,"mobile":false}`, width, height))
	b.await(fmt.Sprint("innerWidth == ", width))
}

func (b *browser) call(method, params string) browserResult {
	b.t.Helper()
	b.lastID++
	fmt.Fprintf(b.commands, `{"id":%d,"sessionId":%q,"method":%q,"params":%s}`+"\x00", b.lastID, b.session, method, params)
	for {
		text, err := b.answers.ReadString(0)
		if err != nil {
			b.t.Fatalf("%s: %v", method, err)
		}
		var message struct {
			ID     int
			Method string
			Result browserResult
			Error  json.RawMessage
		}
		if err := json.Unmarshal([]byte(text[:len(text)-1]), &message); err != nil || message.Error != nil {
			b.t.Fatalf("%s: %s", method, text)
		}
		if message.ID == b.lastID {
			return message.Result
		}
		if message.Method == "Runtime.exceptionThrown" || strings.Contains(text, "Content Security Policy") {
			b.problems = append(b.problems, text)
		}
	}
}

func (b *browser) visit(s *server.Server) {
	b.call("Page.navigate", fmt.Sprintf(`{"url":"http://%s/"}`, s.AdminAddr()))
}

// await waits for a JavaScript condition, in which text(id) is what an element shows.
func (b *browser) await(condition string) {
	b.t.Helper()
	script := "(text => Boolean(" + condition + "))(id => document.getElementById(id).innerText)"
	servertest.Eventually(b.t, condition, func() bool {
		return b.call("Runtime.evaluate", fmt.Sprintf(`{"expression":%q}`, script)).Result.Value
	})
}

// screenshot is kept by go test -artifacts.
func (b *browser) screenshot(name string) {
	if err := os.WriteFile(filepath.Join(b.t.ArtifactDir(), name+".png"), b.call("Page.captureScreenshot", "{}").Data, 0o644); err != nil {
		b.t.Fatal(err)
	}
}

func TestStatusPage(t *testing.T) {
	binary := processtest.Binary(t)
	b := openBrowser(t)
	e := servertest.StartEnsemble(t, 3, server.Config{AdminAddress: anyLoopbackPort, PeerTimeout: 3 * time.Second})
	leader := e.Leader()
	b.visit(leader)
	b.await(`text("mode") == "leader" && text("members").match(/follower\s+healthy\s+0/g).length == 2 && document.title.startsWith("healthy")`)

	load := exec.CommandContext(servertest.Context(t), binary, "loadgen", "--server", e.Addr(), "--duration", "6s", "--rate", "20000")
	if err := load.Start(); err != nil {
		t.Fatal(err)
	}
	b.await(`parseInt(text("reads")) > 0 && parseInt(text("writes")) > 0 && /\d [µm]?s/.test(text("latency")) && !text("stages").includes("–")`)
	b.await(`document.querySelector("#latency-chart path.green").getAttribute("d").split("L").length > 3`)
	b.await(`Math.abs([...document.querySelectorAll("#stages .bar")].reduce((sum, bar) => sum + parseFloat(bar.style.width), 0) - 100) < 0.1`)
	b.await(`!text("members").includes("loadgen-") && !text("stages").includes("loadgen-")`)
	b.screenshot("load")
	b.resize(phoneWidth)
	b.await(nothingIsCutOff)
	b.screenshot("load-phone")
	b.resize(desktopWidth)
	if err := load.Wait(); err != nil {
		t.Errorf("loadgen: %v", err)
	}

	b.visit(notLeading(e))
	b.await(`text("mode") == "follower" && text("members").match(/healthy\s+0/g).length == 3`)
	b.await(fmt.Sprintf(`(link => link && (link.click(), true))(document.querySelector('#members a[href="http://%s/"]'))`, leader.AdminAddr()))
	b.await(`text("mode") == "leader"`)
	for _, s := range e {
		if s != leader {
			s.Close()
		}
	}
	b.await(`text("mode") == "looking" && text("ensemble-verdict").includes("1 more must return")`)
	leader.Close()
	b.await(`text("mode") == "unreachable" && text("server-verdict").includes("has not answered") && document.title.startsWith("server down")`)
	b.await(`getComputedStyle(document.querySelector("main")).opacity == 1 && parseInt(text("znodes")) > 0 && text("as-of").includes("as of")`)
	// The lines stay, however long ago they were drawn.
	b.await(`(window.lines = document.querySelector("#throughput-chart path.green").getAttribute("d")).includes("M")`)
	b.await(`(now => (performance.now = () => now() + 3600e3, window.polls = 0, true))(performance.now.bind(performance))`)
	b.await(`(real => (window.fetch = (...args) => (polls += args[0] == "status.json", real(...args))))(fetch.bind(window))`)
	b.await(`polls >= 2 && document.querySelector("#throughput-chart path.green").getAttribute("d") == lines`)
	b.screenshot("unreachable")
	b.resize(phoneWidth)
	b.await(nothingIsCutOff)
	b.screenshot("unreachable-phone")
	for _, problem := range b.problems {
		t.Error(problem)
	}
}
