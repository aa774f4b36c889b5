//go:build kubernetes && linux

package deploy

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/servertest"
)

// operator types the commands of docs/kubernetes.md.
type operator struct{ *node }

const helmWaits = " --wait --wait-for-jobs --timeout 3m"

func (o operator) sh(line string) string {
	o.t.Helper()
	o.t.Log(line)
	words := strings.Fields(line)
	return output(o.t, words[0], words[1:]...)
}

func (o operator) upgrade(values string) {
	o.t.Helper()
	o.sh("helm upgrade paddock deploy/chart --reuse-values --set " + values + helmWaits)
}

func refused(t *testing.T, line, want string) {
	t.Helper()
	words := strings.Fields(line)
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir = root
	if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), want) {
		t.Errorf("%s: got %v, want %q in\n%s", line, err, want, out)
	}
}

// awaitHealthy waits until `paddock status` in the container finds that many members, all well.
func awaitHealthy(c func() container, members int) {
	eventually(c().t, fmt.Sprint(members, " members are healthy"), func() bool {
		out, err := c().command("/usr/bin/paddock", "status", "--json").Output()
		return err == nil && strings.Count(string(out), `"role"`) == members
	})
}

func (o operator) awaitVoters(count int) {
	o.t.Helper()
	first := func() container { return o.containerOf("paddock-0") }
	eventually(o.t, fmt.Sprint("there are ", count, " members' pods, all ready"), func() bool {
		pods, _ := get[list[pod]](o.api, "/pods?labelSelector=app.kubernetes.io/name=paddock")
		for _, p := range pods.Items {
			if !p.ready() {
				return false
			}
		}
		return len(pods.Items) == count
	})
	awaitHealthy(first, count)
	lines, err := first().command("/usr/bin/paddock", "member", "list").Output()
	if err != nil || strings.Count(string(lines), ":participant") != count {
		o.t.Fatalf("want %d voters, got %v\n%s", count, err, lines)
	}
}

// takeDown stops a member, and leaves its next pod pending.
func (o operator) takeDown(name string) {
	o.stall(name)
	o.sh("kubectl delete pod " + name)
}

// bystander keeps one session, with an ephemeral node, and writes all the time.
type bystander struct {
	t      *testing.T
	client *client.Client
	writes atomic.Int64 // acknowledged
	stop   func()
}

func startBystander(t *testing.T, address string) *bystander {
	b := &bystander{t: t, client: servertest.Connect(t, address, client.WithSessionTimeout(40*time.Second))}
	_, err := b.client.Create(t.Context(), "/bystander", nil, client.Ephemeral())
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		var slowest time.Duration
		for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
			began := time.Now()
			if _, err := b.client.Set(ctx, "/bystander", nil, int32(b.writes.Load())); err == nil {
				b.writes.Add(1)
			} else if ctx.Err() == nil {
				t.Errorf("the bystander's write failed: %v", err)
				return
			}
			slowest = max(slowest, time.Since(began))
		}
		t.Logf("the slowest of the bystander's %d writes took %v", b.writes.Load(), slowest)
	}()
	b.stop = func() {
		cancel()
		<-done
	}
	t.Cleanup(b.stop)
	return b
}

func (b *bystander) awaitWrites(count int64) {
	b.t.Helper()
	goal := b.writes.Load() + count
	eventually(b.t, "the bystander writes", func() bool { return b.writes.Load() >= goal })
}

// finish checks that the session and every acknowledged write are still there.
func (b *bystander) finish() {
	b.t.Helper()
	b.awaitWrites(1)
	b.stop()
	node, err := b.client.Get(servertest.Context(b.t), "/bystander")
	if err != nil || int64(node.Stat.Version) < b.writes.Load() {
		b.t.Fatalf("after %d writes: %+v, %v", b.writes.Load(), node, err)
	}
}

// wantNoClientAddresses reads the node from which Curator would take a new connect string.
func (b *bystander) wantNoClientAddresses() {
	b.t.Helper()
	node, err := b.client.Membership(servertest.Context(b.t))
	if err != nil || strings.Contains(string(node.Data), ";") {
		b.t.Errorf("Curator would see client addresses: %s, %v", node.Data, err)
	}
}
