package server_test

import (
	"fmt"
	"io"
	"net"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/server"
)

const (
	versionShape = `Zookeeper version: 3\.9\.5-paddock-[A-Za-z0-9.-]+, built on \d\d/\d\d/\d{4} \d\d:\d\d UTC\n`
	totalsShape  = `Latency min/avg/max: \d+/\d+\.\d+/\d+\nReceived: \d+\nSent: \d+\nConnections: \d+\nOutstanding: \d+\nZxid: 0x[0-9a-f]+\n`
	noQuorumText = "This ZooKeeper instance is not currently serving requests"
)

func sendWord(t testing.TB, address, text string) *net.TCPConn {
	t.Helper()
	socket, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { socket.Close() })
	_ = socket.SetDeadline(time.Now().Add(servertest.Patience))
	if _, err := io.WriteString(socket, text); err != nil {
		t.Fatal(err)
	}
	return socket.(*net.TCPConn)
}

func wordAnswer(t testing.TB, socket net.Conn) string {
	t.Helper()
	defer socket.Close()
	answer, err := io.ReadAll(socket)
	if err != nil {
		t.Fatalf("after %d bytes: %v", len(answer), err)
	}
	return string(answer)
}

func sayWord(t testing.TB, address, text string) string {
	t.Helper()
	return wordAnswer(t, sendWord(t, address, text))
}

func expectShape(t testing.TB, what, got, pattern string) {
	t.Helper()
	if !regexp.MustCompile(`\A(?:` + pattern + `)\z`).MatchString(got) {
		t.Errorf("%s is\n%s\nwhich does not match\n%s", what, got, pattern)
	}
}

// watchingSession leaves one session with an ephemeral, a data watch on it, and a child watch.
func watchingSession(t testing.TB, address string) *client.Client {
	t.Helper()
	ctx := servertest.Context(t)
	c := servertest.Connect(t, address)
	if _, err := c.Create(ctx, "/held", []byte("classified"), client.Ephemeral()); err != nil {
		t.Fatal(err)
	}
	if _, _, err := c.GetW(ctx, "/held"); err != nil {
		t.Fatal(err)
	}
	if _, _, err := c.ChildrenW(ctx, "/"); err != nil {
		t.Fatal(err)
	}
	return c
}

func TestWordShapes(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, server.Config{FourLetterWords: []string{"*"}})
	id := fmt.Sprintf("%#x", uint64(watchingSession(t, s.Addr()).Session().ID))
	conn := ` /127\.0\.0\.1:\d+\[1\]\(queued=0,recved=[1-9]\d*,sent=[1-9]\d*`
	for _, c := range []struct{ word, shape string }{
		{"ruok", "imok"},
		{"isro", "rw"},
		{"srvr", versionShape + totalsShape + "Mode: standalone\nNode count: 6\n"},
		{"stat", versionShape + "Clients:\n" + conn + `\)\n\n` + totalsShape + "Mode: standalone\nNode count: 6\n"},
		{"cons", conn + ",sid=" + id + `,lop=GETC,est=\d{13},to=\d+,lcxid=0x\w+,lzxid=0x\w+,lresp=\d{13},llat=\d+,minlat=\d+,avglat=\d+,maxlat=\d+\)\n\n`},
		{"wchs", "1 connections watching 1 paths\nTotal watches:1\n"},
		{"wchc", id + "\n\t/held\n\n"},
		{"wchp", "/held\n\t" + id + "\n\n"},
		{"dump", "SessionTracker dump:\n(?s:.*)ephemeral nodes dump:\nSessions with Ephemerals \\(1\\):\n" + id + ":\n\t/held\nConnections dump:\n.*" + id + "\n"},
		{"dirs", `datadir_size: \d+\nlogdir_size: [1-9]\d*\n`},
		{"hash", `[0-9a-f]+: -?\d+\n`},
		{"conf", "clientPort=" + strings.Split(s.Addr(), ":")[1] + `\nsecureClientPort=-1\n(\w+=.+\n){9}serverId=0\n`},
		{"envi", `Environment:\nzookeeper\.version=3\.9\.5-.*\n([a-z.]+=.*\n)+`},
		{"mntr", `zk_version\t.+\nzk_server_state\tstandalone\n(zk_\w+\t-?[\d.]+\n)+`},
		{"gtmk", "306"},
		{"stmk\x00\x00\x00\x00\x00\x00\x01\x01", "257"},
		{"gtmk", "257"},
		{"crst", `Connection stats reset\.\n`},
		{"cons", `.*,minlat=0,avglat=0,maxlat=0\)\n\n`},
		{"srst", `Server stats reset\.\n`},
		{"srvr", versionShape + `Latency min/avg/max: 0/0\.0/0\n(?s:.*)`},
		{"oops", ""},
	} {
		expectShape(t, c.word, sayWord(t, s.Addr(), c.word), c.shape)
	}
}

func TestWordWhitelist(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, server.Config{FourLetterWords: []string{"mntr"}})
	for _, word := range strings.Fields("conf cons crst dirs dump envi gtmk hash isro ruok srst stat stmk wchc wchp wchs") {
		expectShape(t, word, sayWord(t, s.Addr(), word), word+` is not executed because it is not in the whitelist\.\n`)
	}
	expectShape(t, "srvr", sayWord(t, s.Addr(), "srvr"), versionShape+"(?s:.*)")
	expectShape(t, "mntr", sayWord(t, s.Addr(), "mntr"), "zk_version(?s:.*)")
}

func TestWordAnswerSurvivesNewlineAndHalfClose(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, server.Config{})
	want := sayWord(t, s.Addr(), "envi")
	for i := range 60 {
		socket := sendWord(t, s.Addr(), []string{"envi", "envi\n", "envi\r\n"}[i%3])
		if i%2 == 0 {
			_ = socket.CloseWrite()
		}
		if got := wordAnswer(t, socket); got != want {
			t.Fatalf("try %d: got %q", i, got)
		}
	}
}

func TestWordsInAnEnsemble(t *testing.T) {
	t.Parallel()
	e := servertest.StartEnsemble(t, 3, server.Config{})
	leader := e.Leader()
	expectShape(t, "srvr", sayWord(t, leader.Addr(), "srvr"),
		versionShape+totalsShape+`Mode: leader\nNode count: 5\nProposal sizes last/min/max: -?\d+/-?\d+/-?\d+\n`)
	expectShape(t, "conf", sayWord(t, leader.Addr(), "conf"), `(?s:.*)peerType=0\nmembership: \n(server\.\d=.*\n){3}version=\w+`)
	servertest.Eventually(t, "two synchronised followers", func() bool {
		figures := sayWord(t, leader.Addr(), "mntr")
		return strings.Contains(figures, "zk_peer_state\tleading - broadcast\n") && strings.Contains(figures, "zk_synced_followers\t2\n") &&
			strings.Count(figures, "_follower_lag\t0\n") == 2
	})
	for _, s := range e {
		if s != leader {
			expectShape(t, "srvr", sayWord(t, s.Addr(), "srvr"), versionShape+totalsShape+"Mode: follower\nNode count: 5\n")
			s.Close()
		}
	}
	servertest.Eventually(t, "the loss of the quorum", func() bool { return leader.Mode() == "" })
	for word, want := range map[string]string{"ruok": "imok", "isro": "null", "srvr": noQuorumText + "\n", "mntr": noQuorumText + "\n"} {
		expectShape(t, word, sayWord(t, leader.Addr(), word), want)
	}
}
