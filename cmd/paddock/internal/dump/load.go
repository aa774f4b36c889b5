package dump

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/wire"
)

const (
	batchNodes = 1024
	batchBytes = 4 << 20
	// usualRequestBytes is the default of jute.maxbuffer.
	usualRequestBytes = 1<<20 - 1
	requestOverhead   = 64
)

// Options say how to load.
type Options struct {
	To        string // where the dump's root goes; empty for its own path
	Parents   bool
	Overwrite bool
	// CounterSteps bounds the nodes that are created and deleted to raise counters, where there is no other way.
	CounterSteps int
}

// Totals is what a load has done.
type Totals struct {
	Created    int `json:"created"`
	Replaced   int `json:"replaced"`
	Unchanged  int `json:"unchanged"`
	Ephemerals int `json:"ephemeralsSkipped"`
	// LowCounters are the nodes whose sequence counters CounterSteps left below the dump's.
	LowCounters []string `json:"lowCounters,omitempty"`
}

type loader struct {
	Conn
	Options
	Totals
	counters     []counter
	hasFullMulti bool
}

// item is a node of the dump, beside the one at its place.
type item struct {
	Node
	data              []byte
	found             *client.Node // with its ACL and Stat
	sameData, sameACL bool
}

// Load creates the nodes of a dump. One that is there already is left alone, so a load that failed can be repeated.
func Load(ctx context.Context, c Conn, r *Reader, o Options) (Totals, error) {
	l := loader{Conn: c, Options: o, hasFullMulti: HasFullMulti(ctx, c.Client)}
	if l.To == "" {
		l.To = r.Header.Root
	}
	err := l.Sync(ctx)
	for more := true; more && err == nil; {
		var batch []item
		batch, more, err = l.readBatch(r)
		if err == nil {
			err = l.loadBatch(ctx, batch)
		}
	}
	if err == nil {
		err = l.raiseCounters(ctx)
	}
	return l.Totals, err
}

func (l *loader) readBatch(r *Reader) (batch []item, more bool, err error) {
	for size := 0; len(batch) < batchNodes && size < batchBytes; {
		n, err := r.Next()
		if errors.Is(err, io.EOF) {
			return batch, false, nil
		} else if err != nil {
			return nil, false, err
		}
		if n.Kind == Ephemeral {
			l.Ephemerals++
			continue
		}
		n.Path = path.Join(l.To, strings.TrimPrefix(n.Path, r.Header.Root))
		next := item{Node: n, data: n.data()}
		batch = append(batch, next)
		size += len(n.Path) + len(next.data)
		if n.Counter > 0 {
			l.counters = append(l.counters, counter{n.Path, n.Counter})
		}
	}
	return batch, true, nil
}

func (l *loader) loadBatch(ctx context.Context, batch []item) error {
	if err := l.find(ctx, batch); err != nil {
		return err
	}
	if err := l.compareData(ctx, batch); err != nil {
		return err
	}
	for i := range batch {
		if err := l.checkPlace(ctx, &batch[i]); err != nil {
			return err
		}
	}
	writes := make([][]waiter, len(batch))
	for i := range batch {
		writes[i] = l.write(ctx, &batch[i])
	}
	var first error
	for i := range batch {
		if err := l.await(ctx, writes[i]); err == nil {
			l.count(&batch[i])
		} else if first == nil {
			first = err
		}
	}
	return first
}

func (l *loader) find(ctx context.Context, batch []item) error {
	reads := make([]*client.Future[client.Node], len(batch))
	for i := range batch {
		reads[i] = l.GetACLAsync(ctx, batch[i].Path)
	}
	for i, read := range reads {
		found, err := read.Wait(ctx)
		l.Answered()
		if errors.Is(err, client.ErrNoNode) {
			continue
		} else if err != nil {
			return err
		}
		batch[i].found = &found
		batch[i].sameACL = slices.Equal(found.ACL, batch[i].acl())
	}
	return nil
}

func (l *loader) compareData(ctx context.Context, batch []item) error {
	reads := make([]*client.Future[client.Node], len(batch))
	for i := range batch {
		if it := &batch[i]; it.found != nil && int(it.found.Stat.DataLength) == len(it.data) {
			reads[i] = l.GetAsync(ctx, it.Path)
		}
	}
	for i, read := range reads {
		if read == nil {
			continue
		}
		got, err := read.Wait(ctx)
		if err != nil {
			return err
		}
		l.Answered()
		batch[i].sameData = bytes.Equal(got.Data, batch[i].data)
	}
	return nil
}

// checkPlace refuses a node that is in the way, and checks or creates the parents of the top one.
func (l *loader) checkPlace(ctx context.Context, it *item) error {
	switch {
	case it.found == nil && it.Path == l.To:
		return l.checkParent(ctx, it)
	case it.found == nil:
	case it.found.Stat.EphemeralOwner != 0:
		return fmt.Errorf("%q: %w, and is a live session's ephemeral", it.Path, client.ErrNodeExists)
	case !l.Overwrite && (!it.sameData || !it.sameACL):
		return fmt.Errorf("%q: %w with other data or another ACL; --overwrite replaces them", it.Path, client.ErrNodeExists)
	}
	return nil
}

func (l *loader) checkParent(ctx context.Context, top *item) error {
	parent := path.Dir(top.Path)
	if top.Path == "/" {
		return nil // a chroot's parent is out of sight
	} else if l.Parents {
		return l.EnsurePath(ctx, parent, client.WithACL(top.acl()...))
	}
	if stat, err := l.Exists(ctx, parent); err == nil && stat == nil {
		return fmt.Errorf("the parent %q: %w; --parents makes it", parent, client.ErrNoNode)
	}
	return nil
}

// waiter is a write that is under way.
type waiter interface{ Err(context.Context) error }

func (l *loader) await(ctx context.Context, writes []waiter) error {
	for _, write := range writes {
		if err := write.Err(ctx); err != nil {
			return err
		}
		l.Answered()
	}
	return nil
}

func (l *loader) write(ctx context.Context, it *item) (writes []waiter) {
	defer l.Answered() // a full window waits for answers
	acl := it.acl()
	// Data that was set by itself may not fit a request beside an ACL.
	size := len(it.data) + 2*len(l.ServerPath(it.Path)) + len(wire.EncodeACL(acl)) + requestOverhead
	needsOwnRequest := size > usualRequestBytes && len(it.data) < usualRequestBytes
	switch {
	case it.found == nil && needsOwnRequest:
		return []waiter{l.CreateAsync(ctx, it.Path, nil, it.mode()...), l.SetAsync(ctx, it.Path, it.data, 0)}
	case it.found == nil:
		return []waiter{l.CreateAsync(ctx, it.Path, it.data, it.mode()...)}
	}
	stat := &it.found.Stat
	if !it.sameData && !it.sameACL && !needsOwnRequest && l.hasFullMulti {
		// Together, so that the new data is never under the old ACL.
		set := client.SetOp(it.Path, it.data, stat.Version)
		return []waiter{l.MultiAsync(ctx, set, client.SetACLOp(it.Path, acl, stat.Aversion))}
	}
	switch {
	case !it.sameData && !it.sameACL:
		return l.replaceInSteps(ctx, it)
	case !it.sameData:
		return []waiter{l.SetAsync(ctx, it.Path, it.data, stat.Version)}
	case !it.sameACL:
		return []waiter{l.SetACLAsync(ctx, it.Path, acl, stat.Aversion)}
	}
	return nil
}

func (it *item) mode() []client.CallOption {
	options := []client.CallOption{client.WithACL(it.acl()...)}
	switch it.Kind {
	case container:
		return append(options, client.Container())
	case ttl:
		return append(options, client.TTL(time.Duration(it.TTL)*time.Millisecond))
	}
	return options
}

func (l *loader) count(it *item) {
	switch {
	case it.found == nil:
		l.Created++
	case it.sameData && it.sameACL:
		l.Unchanged++
	default:
		l.Replaced++
	}
}
