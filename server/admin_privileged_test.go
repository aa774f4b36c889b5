package server_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/internal/vfs"
	"github.com/paddock/paddock/internal/znode/acl"
	"github.com/paddock/paddock/server"
	"github.com/paddock/paddock/snapshot"
)

const superAuthorization = "digest root:open sesame"

func withSuperUser(t testing.TB, cfg server.Config) server.Config {
	t.Helper()
	digest, err := acl.Digest("", "root:open sesame")
	if err != nil {
		t.Fatal(err)
	}
	cfg.SuperDigest = digest
	cfg.AdminAddress = anyLoopbackPort
	return cfg
}

func askSnapshot(t testing.TB, s *server.Server, query string) adminAnswer {
	t.Helper()
	return callAdmin(t, http.MethodGet, s.AdminAddr(), "/commands/snapshot"+query, superAuthorization)
}

func notLeading(e server.Ensemble) *server.Server {
	return e[slices.IndexFunc(e, func(s *server.Server) bool { return s.Mode() != "leader" })]
}

func TestAdminNeedsTheSuperUser(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, withSuperUser(t, server.Config{SkipACL: true, AdminSnapshotDisabled: true}))
	nobody := servertest.Start(t, server.Config{AdminAddress: anyLoopbackPort})
	for path, method := range map[string]string{"/commands/snapshot": "GET", "/commands/snap": "GET", "/commands/transfer_leader": "POST"} {
		for authorization, status := range map[string]int{
			"": 401, "ip 127.0.0.1": 401, "digest": 403, "digest root:wrong": 403, "digest " + s.Config().SuperDigest: 403,
		} {
			expectAnswer(t, callAdmin(t, method, s.AdminAddr(), path, authorization), status, "super user")
		}
		expectAnswer(t, callAdmin(t, method, nobody.AdminAddr(), path, "digest "), http.StatusForbidden, "superDigest")
	}
	expectAnswer(t, askSnapshot(t, s, ""), http.StatusServiceUnavailable, "admin.snapshot.enabled")
	expectAnswer(t, callAdmin(t, http.MethodGet, s.AdminAddr(), "/commands/transfer_leader", superAuthorization), http.StatusMethodNotAllowed)
}

func TestAdminSnapshotHoldsEveryAcknowledgedWrite(t *testing.T) {
	t.Parallel()
	e := servertest.StartEnsemble(t, 3, withSuperUser(t, server.Config{}))
	ctx := servertest.Context(t)
	c := servertest.Connect(t, e.Leader().Addr())
	follower := notLeading(e)
	for i := range 5 {
		if _, err := c.Create(ctx, fmt.Sprintf("/n%d", i), nil); err != nil {
			t.Fatal(err)
		}
		answer := askSnapshot(t, follower, "")
		expectAnswer(t, answer, http.StatusOK)
		zxid, _ := strconv.ParseInt(answer.header.Get("last_zxid"), 10, 64)
		path := filepath.Join(t.TempDir(), snapshot.FileName(zxid))
		if err := os.WriteFile(path, []byte(answer.body), 0o600); err != nil {
			t.Fatal(err)
		}
		loaded, err := snapshot.Load(vfs.OS{}, path)
		if err != nil {
			t.Fatal(err)
		}
		size := strconv.Itoa(len(answer.body))
		if loaded.Zxid != zxid || loaded.Tree.Len() != 5+i || answer.header.Get("snapshot_size") != size || answer.header.Get("Content-Length") != size {
			t.Errorf("round %d: %d znodes at %#x in %s bytes, with %v", i, loaded.Tree.Len(), loaded.Zxid, size, answer.header)
		}
		loaded.Close()
	}
	// Nothing has changed since the last one.
	expectAnswer(t, askSnapshot(t, follower, "?streaming=false"), http.StatusOK, `"last_zxid"`, `"error": null`)
	expectAnswer(t, askSnapshot(t, follower, ""), http.StatusOK)

	for _, s := range e {
		if s != follower {
			s.Close()
		}
	}
	// The follower may not have noticed yet, and must refuse all the same.
	expectAnswer(t, askSnapshot(t, follower, ""), http.StatusServiceUnavailable)
}

func TestAdminOneSnapshotAtATime(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, withSuperUser(t, server.Config{}))
	ctx := servertest.Context(t)
	c := servertest.Connect(t, s.Addr())
	// The file must exceed what the sockets buffer, for the first download to stay in progress.
	noise := make([]byte, 1_000_000)
	for i := range 24 {
		_, _ = rand.Read(noise)
		if _, err := c.Create(ctx, fmt.Sprintf("/n%d", i), noise); err != nil {
			t.Fatal(err)
		}
	}
	unread := openAdmin(t, http.MethodGet, s.AdminAddr(), "/commands/snapshot", superAuthorization)
	expectAnswer(t, askSnapshot(t, s, "?streaming=false"), http.StatusTooManyRequests)
	unread.Body.Close()
	servertest.Eventually(t, "the next snapshot", func() bool { return askSnapshot(t, s, "?streaming=false").status == http.StatusOK })
}

func TestAdminTransferLeader(t *testing.T) {
	t.Parallel()
	e := servertest.StartEnsemble(t, 3, withSuperUser(t, server.Config{}))
	leader, successor := e.Leader(), notLeading(e)
	transfer := func(s *server.Server, query string) adminAnswer {
		return callAdmin(t, http.MethodPost, s.AdminAddr(), "/commands/transfer_leader"+query, superAuthorization)
	}
	expectAnswer(t, transfer(successor, ""), http.StatusConflict, "not the leader", fmt.Sprintf(`"leader_id": %d`, leader.Config().ID))
	expectAnswer(t, transfer(leader, "?to=9"), http.StatusConflict, "server 9")
	expectAnswer(t, transfer(leader, "?to=x"), http.StatusBadRequest)
	servertest.Eventually(t, "the handover to begin", func() bool {
		return transfer(leader, fmt.Sprintf("?to=%d", successor.Config().ID)).status == http.StatusOK
	})
	servertest.Eventually(t, "the successor to lead", func() bool { return successor.Mode() == "leader" })
}
