package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/wire"
)

// A quota on /p is two children of /zookeeper/quota/p, which clients keep themselves.
const (
	quotaRoot  = "/zookeeper/quota"
	limitsName = "zookeeper_limits"
	statsName  = "zookeeper_stats"
)

// quotasAtOnce keeps the request for them well within what a server accepts.
const quotasAtOnce = 100

// NoLimit stands for a limit that is not set.
const NoLimit = -1

// Limits are those of a quota. A server logs a write past a soft one, and may refuse one past a hard one.
type Limits struct {
	Nodes     int64 `json:"nodeLimit"`
	Bytes     int64 `json:"byteLimit"`
	HardNodes int64 `json:"hardNodeLimit"`
	HardBytes int64 `json:"hardByteLimit"`
}

var noLimits = Limits{NoLimit, NoLimit, NoLimit, NoLimit}

func parseLimits(text []byte) Limits {
	q := state.ParseLimits(text)
	return Limits{q.CountLimit, q.ByteLimit, q.CountHardLimit, q.ByteHardLimit}
}

// text is in the form that zkCli.sh writes, whose first part older servers understand.
func (l Limits) text() []byte {
	text := fmt.Appendf(nil, "count=%d,bytes=%d", l.Nodes, l.Bytes)
	if l.HardNodes == NoLimit && l.HardBytes == NoLimit {
		return text
	}
	return fmt.Appendf(text, "=;byteHardLimit=%d;countHardLimit=%d", l.HardBytes, l.HardNodes)
}

// Quota is a row of ListQuotas.
type Quota struct {
	Path      string `json:"path"`
	UsedNodes int64  `json:"nodes"`
	UsedBytes int64  `json:"bytes"`
	Limits    Limits `json:"limits"`
}

func (s *Session) onQuota(ctx context.Context, node string, work func(*call) error) error {
	return s.on(ctx, node, func(c *call) error {
		if c.ServerPath("/") != "/" {
			return Usagef("quotas are kept outside the chroot: leave it out of --server, and give the whole path")
		}
		return work(c)
	})
}

// quotaPaths returns the paths that have a quota and are within node, or above it.
func (c *call) quotaPaths(node string) (paths []string, err error) {
	denied, err := c.descend(quotaRoot, func(e entry) {
		limited, isLimits := strings.CutSuffix(strings.TrimPrefix(e.path, quotaRoot), "/"+limitsName)
		if isLimits && limited != "" && (isWithin(limited, node) || isWithin(node, limited)) {
			paths = append(paths, limited)
		}
	})
	slices.Sort(paths)
	return paths, cmp.Or(err, incomplete(denied))
}

func isWithin(node, root string) bool { return wire.IsWithin([]byte(node), []byte(root)) }

// ListQuotas prints the quotas that govern node, or any node below it.
func (s *Session) ListQuotas(ctx context.Context, node string) error {
	return s.onQuota(ctx, node, func(c *call) error {
		paths, unlisted := c.quotaPaths(node)
		if unlisted != nil && len(paths) == 0 {
			return unlisted
		}
		quotas := []Quota{}
		for batch := range slices.Chunk(paths, quotasAtOnce) {
			more, err := c.readQuotas(batch)
			if err != nil {
				return err
			}
			quotas = append(quotas, more...)
		}
		return cmp.Or(s.printQuotas(c, quotas), unlisted)
	})
}

func (c *call) readQuotas(paths []string) (quotas []Quota, err error) {
	var reads []client.Op
	for _, limited := range paths {
		mirror := quotaRoot + limited + "/"
		reads = append(reads, client.GetOp(mirror+limitsName), client.GetOp(mirror+statsName))
	}
	results, err := c.MultiRead(c.ctx, reads...)
	c.progress()
	for i := 0; err == nil && i < len(paths); i++ {
		limits, stats := results[2*i], results[2*i+1]
		err = cmp.Or(ignoreMissing(limits.Err), ignoreMissing(stats.Err))
		if limits.Err == nil {
			used := parseLimits(stats.Data)
			quotas = append(quotas, Quota{paths[i], used.Nodes, used.Bytes, parseLimits(limits.Data)})
		}
	}
	return quotas, err
}

func (s *Session) printQuotas(c *call, quotas []Quota) error {
	if s.JSON {
		return WriteJSON(c.out, quotas)
	}
	table := tabwriter.NewWriter(c.out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NODES\tSOFT\tHARD\tBYTES\tSOFT\tHARD\tPATH")
	for _, q := range quotas {
		l := q.Limits
		for _, figure := range []int64{q.UsedNodes, l.Nodes, l.HardNodes, q.UsedBytes, l.Bytes, l.HardBytes} {
			text := "-"
			if figure != NoLimit {
				text = strconv.FormatInt(figure, 10)
			}
			fmt.Fprint(table, text, "\t")
		}
		fmt.Fprintln(table, Escape(q.Path))
	}
	return table.Flush()
}

// ChangeQuota applies change to the limits of node. A quota that is left with none is removed.
func (s *Session) ChangeQuota(ctx context.Context, node string, change func(*Limits)) error {
	if node == "/" || isWithin(node, "/zookeeper") {
		return Usagef("%s cannot have a quota", node)
	}
	return s.onQuota(ctx, node, func(c *call) error {
		limitsPath := quotaRoot + node + "/" + limitsName
		stored, err := c.Get(c.ctx, limitsPath)
		if ignoreMissing(err) != nil {
			return err
		}
		exists := err == nil
		limits := parseLimits(stored.Data)
		change(&limits)
		switch {
		case limits == noLimits && !exists:
			return &ExitError{ExitNoNode, fmt.Errorf("%q has no quota", node)}
		case limits == noLimits:
			return c.removeQuota(node, stored.Stat.Version)
		case !exists:
			return c.createQuota(node, limits)
		}
		_, err = c.Set(c.ctx, limitsPath, limits.text(), stored.Stat.Version)
		return err
	})
}

func (c *call) createQuota(node string, limits Limits) error {
	if _, err := c.stat(node); err != nil && ExitCode(err) != ExitDenied {
		return err
	}
	// Only the nearest quota is enforced, so an inner one would open a way around the outer.
	switch others, err := c.quotaPaths(node); {
	case err != nil:
		return err
	case len(others) > 0:
		return &ExitError{ExitConflict, fmt.Errorf("%q has a quota already, and quotas do not nest", others[0])}
	}
	// ACLs are not inherited, and an open one would let a tenant raise its own limit.
	root, err := c.GetACL(c.ctx, quotaRoot)
	if err != nil {
		return err
	}
	isMasked := func(entry client.ACL) bool { return entry.Scheme == "digest" && strings.HasSuffix(entry.ID, ":x") }
	if slices.ContainsFunc(root.ACL, isMasked) {
		return fmt.Errorf("a new quota copies the ACL of %s, which needs ADMIN there: %w", quotaRoot, client.ErrNoAuth)
	}
	protection := client.WithACL(root.ACL...)
	mirror := quotaRoot + node
	if err := c.EnsurePath(c.ctx, mirror, protection); err != nil {
		return err
	}
	// ZooKeeper counts the subtree when this node is created, so an old one must go.
	if err := c.Delete(c.ctx, mirror+"/"+statsName, client.AnyVersion); ignoreMissing(err) != nil {
		return err
	}
	_, err = c.Multi(c.ctx,
		client.CreateOp(mirror+"/"+limitsName, limits.text(), protection),
		client.CreateOp(mirror+"/"+statsName, []byte("count=0,bytes=0"), protection))
	return err
}

func (c *call) removeQuota(node string, version int32) error {
	mirror := quotaRoot + node
	if err := c.Delete(c.ctx, mirror+"/"+limitsName, version); err != nil {
		return err
	}
	for left := mirror + "/" + statsName; left != quotaRoot; left = path.Dir(left) {
		err := c.Delete(c.ctx, left, client.AnyVersion)
		if errors.Is(err, client.ErrNotEmpty) {
			break
		} else if ignoreMissing(err) != nil {
			return err
		}
		c.progress()
	}
	return nil
}
