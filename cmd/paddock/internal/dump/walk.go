package dump

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/wire"
)

// walkWindow is how many nodes are read at once.
const walkWindow = 256

// Conn is a session, with a function to call whenever the server has answered.
type Conn struct {
	*client.Client
	Answered func()
}

// visit is a node on a walk's stack.
type visit struct {
	path string
	read bool
	node *Node // nil once read, if it has gone
}

// reading is a visit whose requests are under way.
type reading struct {
	data, acl *client.Future[client.Node]
	names     *client.Future[[]string]
	children  []string
	isWide    bool
}

// Walk passes use the nodes at and below root, depth first and in name order. Unlike
// the client's own walk, it fails at a node that it may not read, or whose ACL is hidden.
func Walk(ctx context.Context, c Conn, root string, use func(Node) error) error {
	if err := c.Sync(ctx); err != nil && !errors.Is(err, client.ErrReadOnly) {
		return err
	}
	isSuper := IsSuperUser(ctx, c.Client)
	w := walker{Conn: c, root: []byte(c.ServerPath(root)), isSuper: isSuper, stack: []visit{{path: root}}}
	for len(w.stack) > 0 {
		top := w.stack[len(w.stack)-1]
		var err error
		switch {
		case !top.read:
			err = w.readAhead(ctx)
		case top.node != nil:
			w.stack = w.stack[:len(w.stack)-1]
			err = use(*top.node)
		case top.path == root:
			err = fmt.Errorf("%q: %w", root, client.ErrNoNode)
		default:
			w.stack = w.stack[:len(w.stack)-1]
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// IsSuperUser reports whether the server says that c is the super user's. ZooKeeper can say so from 3.7 on.
func IsSuperUser(ctx context.Context, c *client.Client) bool {
	identities, _ := c.WhoAmI(ctx)
	return slices.ContainsFunc(identities, func(id client.Identity) bool { return id.Scheme == "super" })
}

type walker struct {
	Conn
	root    []byte
	isSuper bool
	stack   []visit // the next node is last
}

// readAhead reads the nodes at the top of the stack, and puts each one's children beneath it.
func (w *walker) readAhead(ctx context.Context) error {
	from := max(0, len(w.stack)-walkWindow)
	visits := slices.Clone(w.stack[from:])
	readings := make([]reading, len(visits))
	for i, v := range visits {
		if !v.read {
			readings[i].data = w.GetAsync(ctx, v.path)
			readings[i].acl = w.GetACLAsync(ctx, v.path)
		}
	}
	for _, stage := range []func(context.Context, *visit, *reading) error{w.takeNode, w.takeChildren} {
		for i := range visits {
			if err := stage(ctx, &visits[i], &readings[i]); err != nil && !errors.Is(err, client.ErrNoNode) {
				return err
			}
			w.Answered()
		}
	}
	w.stack = w.stack[:from]
	for i, v := range visits {
		for _, name := range slices.Backward(readings[i].children) {
			if child := path.Join(v.path, name); !IsLeftOut([]byte(w.ServerPath(child)), w.root) {
				w.stack = append(w.stack, visit{path: child})
			}
		}
		w.stack = append(w.stack, v)
	}
	return nil
}

func (w *walker) takeNode(ctx context.Context, v *visit, r *reading) error {
	if v.read {
		return nil
	}
	v.read = true
	got, err := r.data.Wait(ctx)
	if err != nil {
		return err
	}
	withACL, err := r.acl.Wait(ctx)
	if err != nil {
		return err
	}
	if !w.isSuper && slices.ContainsFunc(withACL.ACL, isHidden) {
		return fmt.Errorf("the digests in the ACL of %q are hidden from this user: %w", v.path, client.ErrNoAuth)
	}
	node, err := NewNode(v.path, got.Data, withACL.ACL)
	if err != nil {
		return err
	}
	node.Counter = counterOf(&got.Stat)
	if owner := got.Stat.EphemeralOwner; owner != 0 {
		node.Kind, node.Owner = Ephemeral, txn.Hex(owner)
	}
	v.node = &node
	r.isWide = got.Stat.NumChildren > wire.MaxPageItems
	if got.Stat.NumChildren > 0 && !r.isWide {
		r.names = w.ChildrenAsync(ctx, v.path)
	}
	return nil
}

func (w *walker) takeChildren(ctx context.Context, v *visit, r *reading) (err error) {
	if r.names != nil {
		r.children, err = r.names.Wait(ctx)
	}
	if !r.isWide {
		return err
	}
	for name, err := range w.AllChildren(ctx, v.path) {
		if err != nil {
			return err
		}
		r.children = append(r.children, name)
		w.Answered()
	}
	return nil
}

// isHidden recognises what a server shows in place of a digest to a reader without the admin permission.
func isHidden(e client.ACL) bool { return e.Scheme == "digest" && strings.HasSuffix(e.ID, ":x") }

// counterOf returns the number of children ever created. A cversion counts those, and the deleted ones again.
func counterOf(s *client.Stat) int32 { return int32(uint32(s.Cversion+s.NumChildren) / 2) }
