package server_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/server"
)

// startWithTenant has a client that has used a public path, one that only it may list, and one that does not exist.
func startWithTenant(t *testing.T, cfg server.Config) (*server.Server, *client.Client) {
	cfg.AdminAddress = anyLoopbackPort
	cfg.SuperDigest = client.DigestACL(0, "super", "secret").ID
	s := servertest.Start(t, cfg)
	c := servertest.Connect(t, s.Addr(), client.WithDigest("alice", "hunter2"), client.WithAuth("digest", []byte("bareword")))
	ctx := servertest.Context(t)
	_, err := c.Multi(ctx, client.CreateOp("/vault", nil, client.WithACL(client.CreatorACL(client.PermAll))),
		client.CreateOp("/vault/merger", nil), client.CreateOp("/lobby", nil))
	if err != nil {
		t.Fatal(err)
	}
	return s, c
}

func useTenantsPaths(t *testing.T, c *client.Client) {
	for _, path := range []string{"/lobby", "/vault/merger", "/typo"} {
		if _, err := c.Exists(servertest.Context(t), path); err != nil {
			t.Fatal(err)
		}
	}
}

func TestTopShowsEachViewerOnlyWhatItCouldSee(t *testing.T) {
	for _, c := range []struct {
		name             string
		cfg              server.Config
		stranger, holder string
	}{
		{name: "default", holder: "/lobby"},
		{name: "public", cfg: server.Config{AdminPublicPaths: true}, stranger: "/lobby", holder: "/lobby"},
		{name: "enforced", cfg: server.Config{EnforceAuthSchemes: []string{"digest"}}},
	} {
		s, tenant := startWithTenant(t, c.cfg)
		own := tenant.Session()
		proof := fmt.Sprintf("session %s:%x", txn.Hex(own.ID), txn.SecretOf(own.Password[:]))
		for authorization, want := range map[string]string{
			"": c.stranger, "Basic eDp5": c.stranger, proof: c.holder, proof + "00": c.stranger,
			"session " + txn.Hex(own.ID) + ":": c.stranger, "digest super:secret": "/lobby merger /typo alice",
		} {
			for _, route := range []string{"/commands/top", "/top.json", "/commands/sessions"} {
				useTenantsPaths(t, tenant)
				answer := callAdmin(t, http.MethodGet, s.AdminAddr(), route, authorization)
				expectAnswer(t, answer, http.StatusOK, txn.Hex(own.ID), `"address": "127.0.0.1:`)
				for _, word := range []string{"/lobby", "merger", "/typo", "alice", "hunter2", "bareword"} {
					isWanted := strings.Contains(want, word) && (route != "/commands/sessions" || word == "alice")
					if strings.Contains(answer.body, word) != isWanted {
						t.Errorf("%s, %s with %q: want %s shown: %v", c.name, route, authorization, word, isWanted)
					}
				}
			}
		}
	}
}

func TestOnlyTheSuperUserKillsAndSetsTheLevel(t *testing.T) {
	s, tenant := startWithTenant(t, server.Config{SkipACL: true})
	own := tenant.Session()
	proof := fmt.Sprintf("session %s:%x", txn.Hex(own.ID), txn.SecretOf(own.Password[:]))
	post := func(route, authorization string) adminAnswer {
		return callAdmin(t, http.MethodPost, s.AdminAddr(), "/commands/"+route, authorization)
	}
	for _, route := range []string{"kill_session?id=" + txn.Hex(own.ID), "set_log_level?level=error"} {
		expectAnswer(t, post(route, ""), http.StatusUnauthorized)
		expectAnswer(t, post(route, proof), http.StatusUnauthorized)
		expectAnswer(t, post(route, "digest alice:hunter2"), http.StatusForbidden)
		expectAnswer(t, callAdmin(t, http.MethodGet, s.AdminAddr(), "/commands/"+route, "digest super:secret"), http.StatusMethodNotAllowed)
	}
	expectAnswer(t, post("kill_session?id=x", "digest super:secret"), http.StatusBadRequest, "not a session id")
	expectAnswer(t, post("set_log_level?level=loud", "digest super:secret"), http.StatusBadRequest, "loud")
	expectAnswer(t, getAdmin(t, s, "/commands/top?rows=101"), http.StatusBadRequest, "rows")
	expectAnswer(t, getAdmin(t, s, "/commands/log_level"), http.StatusOK, `"info"`)
	useTenantsPaths(t, tenant)
}
