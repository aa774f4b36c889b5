//go:build compat

package compat

import (
	"errors"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/recipe"
	"github.com/paddock/paddock/internal/testkit/servertest"
)

// useLaterClientFeatures checks them against servers of the first release, which report no ACLs and name no ensemble.
func useLaterClientFeatures(t *testing.T, address string) {
	ctx := servertest.Context(t)
	owner := servertest.Connect(t, address, client.WithDigest("owner", "secret"))
	must(t, owner.EnsurePath(ctx, "/cached/hidden"))
	s, err := client.Supervise(ctx, address)
	must(t, err)
	defer s.Close()
	cache, err := recipe.NewSupervised(s).OpenCache(ctx, "/cached")
	must(t, err)
	stream, err := owner.OpenStream(ctx, "/cached", client.Subtree())
	must(t, err)
	stream.Close()

	first, err := s.Client(ctx)
	must(t, err)
	must(t, errors.Join(first.Close(), owner.EnsurePath(ctx, "/cached/later")))
	must(t, cache.Await(ctx, func() bool { return len(cache.All()) == 3 && cache.Stale() == nil }))
	_, err = owner.SetACL(ctx, "/cached/hidden", []client.ACL{client.CreatorACL(client.PermAll)}, client.AnyVersion)
	must(t, err)
	must(t, cache.Await(ctx, func() bool { return len(cache.All()) == 2 }))

	stream, err = owner.OpenStream(ctx, "/cached", client.Subtree(), client.Resume(stream.Checkpoint()))
	must(t, err)
	update, err := stream.Next(ctx)
	must(t, errors.Join(err, owner.Close()))
	if update.Changes[0].Path != "/cached/later" {
		t.Errorf("the stream resumes with %+v", update)
	}
}
