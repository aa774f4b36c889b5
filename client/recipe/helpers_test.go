package recipe

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"reflect"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/servertest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func wantErr(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

func errOf[T any](_ T, err error) error { return err }

// site is a server, and a chroot on it that one test has to itself.
type site struct {
	t       *testing.T
	ctx     context.Context
	address string
	options []client.Option
	c       *client.Client
}

func newSite(t *testing.T, address, chroot string, options ...client.Option) *site {
	s := &site{t: t, ctx: servertest.Context(t), address: address + chroot, options: options}
	check(t, servertest.Connect(t, address, options...).EnsurePath(s.ctx, chroot))
	s.c, _ = s.connect(time.Minute)
	return s
}

func (s *site) connect(timeout time.Duration, options ...client.Option) (*client.Client, *link) {
	l := &link{}
	options = append(options, client.WithSessionTimeout(timeout), client.WithDialer(l.dial))
	c := servertest.Connect(s.t, s.address, append(options, s.options...)...)
	s.t.Cleanup(l.comeUp)
	return c, l
}

func children(t *testing.T, c *client.Client, dir string) []string {
	t.Helper()
	names, err := (&place{client: c}).children(servertest.Context(t), dir)
	check(t, ignore(err, client.ErrNoNode))
	return names
}

func (s *site) awaitChildren(dir string, count int) {
	s.t.Helper()
	servertest.Eventually(s.t, dir+" has the right number of children", func() bool { return len(children(s.t, s.c, dir)) == count })
}

// pending is a call in another goroutine.
type pending[T any] struct {
	done  chan struct{}
	value T
	err   error
}

func begin[T any](ctx context.Context, call func(context.Context) (T, error)) *pending[T] {
	p := &pending[T]{done: make(chan struct{})}
	go func() {
		defer close(p.done)
		p.value, p.err = call(ctx)
	}()
	return p
}

func (p *pending[T]) wait() (T, error) {
	<-p.done
	return p.value, p.err
}

// stillWaits gives a call that is wrongly about to return the time of some writes to do so.
func (p *pending[T]) stillWaits(s *site) {
	s.t.Helper()
	for range 20 {
		must(s.c.Multi(s.ctx, client.CheckOp("/", client.AnyVersion)))(s.t)
	}
	select {
	case <-p.done:
		s.t.Fatalf("returned %v, %v too soon", p.value, p.err)
	default:
	}
}

func sameValues(a, b map[string][]byte) bool { return maps.EqualFunc(a, b, bytes.Equal) }

func awaitMatch(t *testing.T, cache *Cache, c *client.Client, root string) {
	t.Helper()
	servertest.Eventually(t, "the cache matches the tree", func() bool {
		check(t, cache.Err())
		tree, cached := map[string]string{}, map[string]string{}
		for node, err := range c.Walk(t.Context(), root) {
			if err == nil {
				tree[node.Path] = string(node.Data)
			} else if !errors.Is(err, client.ErrNoNode) {
				return false
			}
		}
		for _, entry := range cache.All() {
			cached[entry.Path] = string(entry.Data)
		}
		return reflect.DeepEqual(tree, cached)
	})
}
