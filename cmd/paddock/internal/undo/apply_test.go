package undo

import (
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/history"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/server"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func planOf(t *testing.T, s *server.Server, q history.SubtreeQuery) *Plan {
	request, err := http.NewRequest(http.MethodGet, fmt.Sprintf("http://%s/commands/subtree?present=true&path=%s&at=%v", s.AdminAddr(), q.Path, q.At), nil)
	check(t, err)
	request.Header.Set("Authorization", "digest super:secret")
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	defer response.Body.Close()
	subtree, err := history.ReceiveSubtree(response.Body, q)
	check(t, err)
	t.Cleanup(subtree.Close)
	return NewPlan(subtree, func([]byte) bool { return false })
}

// The command looks for conflicts first. These come after that, and only the steps' own checks can catch them.
func TestStepsOverwriteNoLaterChange(t *testing.T) {
	ctx := servertest.Context(t)
	s := servertest.Start(t, server.Config{AdminAddress: "127.0.0.1:0", SuperDigest: client.DigestACL(0, "super", "secret").ID})
	noAdmin := []client.ACL{client.WorldACL(client.PermAll &^ client.PermAdmin)}
	for name, later := range map[string][]client.Op{
		"none":      {client.CreateOp("/unrelated", nil)},
		"set":       {client.SetOp("/data", []byte("3"), 1)},
		"remade":    {client.DeleteOp("/data", 1), client.CreateOp("/data", nil), client.SetOp("/data", []byte("3"), 0)},
		"guarded":   {client.SetACLOp("/acl", noAdmin, 1)},
		"filled":    {client.SetOp("/new", []byte("3"), 0)},
		"replaced":  {client.DeleteOp("/new", 0), client.CreateOp("/new", nil)},
		"inhabited": {client.CreateOp("/new/lock", nil, client.Ephemeral())},
		"recreated": {client.CreateOp("/gone", nil)},
	} {
		root := "/" + name
		c := servertest.Connect(t, s.Addr()+root, client.WithDigest("super", "secret"))
		do := func(ops ...client.Op) {
			_, err := c.Multi(ctx, ops...)
			check(t, err)
		}
		do(client.CreateOp("/", nil), client.CreateOp("/data", []byte("1")), client.CreateOp("/acl", nil), client.CreateOp("/gone", nil))
		q := history.SubtreeQuery{Path: root, At: history.AtZxid(c.Session().LastZxid), ToPresent: true}
		do(client.SetOp("/data", []byte("2"), 0), client.SetACLOp("/acl", noAdmin, 0), client.DeleteOp("/gone", 0), client.CreateOp("/new", nil))

		plan := planOf(t, s, q)

		do(later...)
		done := 0
		w := Writer{Client: c, ClientPath: func(path string) string { return path[len(root):] }, Progress: func(n int) { done = n }}
		err := w.Apply(ctx, plan)
		if name == "none" && (err != nil || done != 4) || name != "none" && (!errors.Is(err, ErrChanged) || done != 0) {
			t.Errorf("%s: %d steps were done, with the error %v", name, done, err)
		}
	}
}

func TestLaterDataIsNeverUnderAnEarlierACL(t *testing.T) {
	const maxRequest = 4096
	ctx := servertest.Context(t)
	s := servertest.Start(t, server.Config{
		AdminAddress: "127.0.0.1:0", SuperDigest: client.DigestACL(0, "super", "secret").ID, MaxRequestBytes: maxRequest,
	})
	super := servertest.Connect(t, s.Addr(), client.WithDigest("super", "secret"))
	stranger := servertest.Connect(t, s.Addr())
	sizes := map[string]int{"/t/a": 3000, "/t/b": 3000, "/t/c": 3000, "/t/d": maxRequest - 10}
	for path, size := range sizes {
		check(t, super.EnsurePath(ctx, path))
		_, err := super.Set(ctx, path, make([]byte, size), 0)
		check(t, err)
	}
	q := history.SubtreeQuery{Path: "/t", At: history.AtZxid(super.Session().LastZxid), ToPresent: true}
	private := []client.ACL{client.DigestACL(client.PermAll, "ann", "pw")}
	for path := range sizes {
		_, err := super.Multi(ctx, client.SetACLOp(path, private, 0), client.SetOp(path, []byte("private"), 1))
		check(t, err)
	}

	readable := 0
	w := Writer{Client: super, ClientPath: func(path string) string { return path }}
	w.Progress = func(done int) {
		readable = 0
		for path, size := range sizes {
			n, err := stranger.Get(ctx, path)
			if err == nil && len(n.Data) != size {
				t.Errorf("after %d steps, a stranger reads %q in %s", done, n.Data, path)
			} else if err == nil {
				readable++
			}
		}
	}
	check(t, w.Apply(ctx, planOf(t, s, q)))
	if readable != len(sizes) {
		t.Errorf("only %d nodes are as they were", readable)
	}
}
