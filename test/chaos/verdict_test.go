//go:build chaos && linux

package chaos

import (
	"context"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/paddock/paddock/client"
)

const unsyncedLosses = "disks that lost unsynced writes in a power cut"

// tally counts by name.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *tally) add(name string, n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	t.counts[name] += n
}

func (t *tally) copy() map[string]int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.counts)
}

func (t *tally) total() (sum int) {
	for _, n := range t.copy() {
		sum += n
	}
	return sum
}

// verdict notes that a checker has looked at count things.
func (c *campaign) verdict(what string, count int, err error) {
	c.checked.add(what, count)
	if err != nil {
		c.t.Errorf("%s: %v", what, err)
	}
}

// checkHistories also runs when the campaign is cut short, since it may tell why.
func (c *campaign) checkHistories() {
	l := c.load
	l.stop()
	c.verdict("linearizable calls", l.registers.Len(), l.registers.Check(waitTimeout))
	c.verdict("holds of the lock", len(l.holds.all), checkLock(l.holds.all))
	const (
		ordered    = "requests in session order"
		oneShots   = "reads against one-shot watches"
		persistent = "reads against persistent watches"
		streamed   = "changes in streams"
		live       = "ephemerals of live sessions"
		closed     = "ephemerals of closed sessions"
		expired    = "ephemerals of expired sessions"
	)
	for _, what := range []string{ordered, oneShots, persistent, streamed, live, closed, expired} {
		c.checked.add(what, 0)
	}
	for _, requests := range l.sessions.all {
		answered := slices.DeleteFunc(slices.Clone(*requests), func(r request) bool { return r.outcome != acknowledged })
		c.verdict(ordered, len(answered), checkOrder(*requests))
	}
	for _, w := range l.oneShots.all {
		c.verdict(oneShots, len(w.reads), checkOneShot(*w))
	}
	for _, reads := range l.persistents.all {
		c.verdict(persistent, len(*reads), checkPersistent(*reads))
	}
	for _, versions := range l.streams.all {
		c.verdict(streamed, len(*versions), checkStream(*versions))
	}
	byEnding := map[string]string{"": live, "closed": closed, "expired": expired}
	for _, s := range l.ephemeralLookups.all {
		c.verdict(byEnding[s.ended], 1, checkEphemeral(s))
	}
	for _, n := range c.nodes {
		log := n.Log()
		c.verdict("server runs without a panic", strings.Count(log, "msg=recovered"), checkLog(log))
		c.reached.add("exits on a full disk", n.exits)
		for what, sign := range map[string]string{
			"leaders elected":           "msg=leading",
			"snapshots transferred":     "installed the leader's snapshot",
			"damaged folders set aside": "setting it aside",
			"damaged snapshots skipped": "skipping a damaged snapshot",
		} {
			c.reached.add(what, strings.Count(log, sign))
		}
	}
}

// checkFinalState waits for the ensemble to fall quiet, and then reads every server's whole tree.
func (c *campaign) checkFinalState() {
	replicas := make([]replica, serverCount)
	c.await("every session has ended, and the servers are at the same zxid", func(context.Context) error {
		for i, n := range c.nodes {
			if !strings.Contains(n.Word("mntr"), "zk_global_sessions\t0\n") {
				return fmt.Errorf("server %d has sessions, or is not serving", n.ID)
			}
			replicas[i].digest = n.Word("hash")
			zxid, _, ok := strings.Cut(replicas[i].digest, ": ")
			if !ok || !strings.HasPrefix(replicas[0].digest, zxid+":") {
				return fmt.Errorf("they are at %v", replicas)
			}
		}
		return nil
	})
	for i, n := range c.nodes {
		var nodes []client.Node
		c.await(fmt.Sprint("the tree is read from server ", n.ID), func(ctx context.Context) error {
			return withSession(ctx, n, func(reader *client.Client) error {
				nodes = nil
				for node, err := range reader.Walk(ctx, "/") {
					if err != nil {
						return err
					}
					nodes = append(nodes, node)
				}
				return nil
			})
		})
		slices.SortFunc(nodes, func(a, b client.Node) int { return strings.Compare(a.Path, b.Path) })
		contents := fnv.New64a()
		var ledger []string
		for _, node := range nodes {
			fmt.Fprintf(contents, "%s %x %v\n", node.Path, node.Data, node.Stat)
			if name, ok := strings.CutPrefix(node.Path, "/ledger/"); ok {
				ledger = append(ledger, name)
			}
			if owner := node.Stat.EphemeralOwner; owner > 0 {
				c.t.Errorf("server %d still has %s, of the ended session %#x", n.ID, node.Path, owner)
			}
		}
		replicas[i].contents = contents.Sum64()
		c.verdict("ledger entries, on each server in turn", len(c.load.ledger.all), checkLedger(c.load.ledger.all, ledger))
		c.checked.add("nodes compared between servers", len(nodes))
	}
	c.verdict("digests compared", len(replicas), checkReplicas(replicas))
}

// report prints the counts. A zero fails the campaign, though a short one may miss the rarer events.
func (c *campaign) report() {
	const longCampaign = 300
	for _, k := range allKinds() {
		c.injected.add(string(k), 0)
	}
	c.reached.add(unsyncedLosses, 0)
	section := func(title string, t *tally, required bool) {
		counts := t.copy()
		for _, name := range slices.Sorted(maps.Keys(counts)) {
			title += fmt.Sprintf("\n%9d  %s", counts[name], name)
			if counts[name] == 0 && required {
				c.t.Errorf("the campaign counted none of: %s", name)
			}
		}
		c.t.Log(title)
	}
	complete := !c.t.Failed()
	took := time.Since(c.load.began).Round(time.Second)
	section(fmt.Sprintf("%d faults in %v", c.injected.total(), took), &c.injected, complete)
	section("checked", &c.checked, complete)
	section("reached", &c.reached, complete && c.injected.total() >= longCampaign)
}
