//go:build compat

package compat

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/processtest"
	"github.com/paddock/paddock/internal/testkit/servertest"
)

// upgrade is an ensemble under a load of numbered creates, none of which may fail.
type upgrade struct {
	*processtest.Ensemble
	t       *testing.T
	writer  *client.Client
	created atomic.Int64
	failure chan error
	stop    context.CancelFunc
}

func (u *upgrade) startLoad() {
	u.writer = servertest.Connect(u.t, u.Addr(), client.WithSessionTimeout(40*time.Second))
	ctx := servertest.Context(u.t)
	must(u.t, u.writer.EnsurePath(ctx, "/load"))
	_, err := u.writer.Create(ctx, "/held", nil, client.Ephemeral())
	must(u.t, err)
	ctx, u.stop = context.WithCancel(u.t.Context())
	u.failure = make(chan error, 1)
	go func() {
		var err error
		for err == nil && ctx.Err() == nil {
			err = u.createSome()
		}
		u.failure <- err
	}()
}

func (u *upgrade) createSome() error {
	ctx, cancel := context.WithTimeout(u.t.Context(), servertest.Patience)
	defer cancel()
	var futures [16]*client.Future[client.Node]
	for i := range futures {
		futures[i] = u.writer.CreateAsync(ctx, "/load/n", make([]byte, 100), client.Sequential())
	}
	for _, f := range futures {
		node, err := f.Wait(ctx)
		if err != nil {
			return err
		}
		if want := fmt.Sprintf("/load/n%010d", u.created.Add(1)-1); node.Path != want {
			return fmt.Errorf("%s was created in place of %s", node.Path, want)
		}
	}
	return nil
}

// advance waits until all count in the quorum, and more than a snapshot's worth of writes has followed.
func (u *upgrade) advance() {
	servertest.Eventually(u.t, "both followers are synchronised", func() bool {
		return strings.Contains(u.Leader().Word("mntr"), "zk_synced_followers\t2")
	})
	target := u.created.Load() + 1500
	servertest.Eventually(u.t, "the load advances", func() bool {
		return u.created.Load() >= target || len(u.failure) > 0
	})
	if len(u.failure) > 0 {
		u.t.Fatal(<-u.failure)
	}
}

// restart runs a server from another binary, or with "" from this source.
func (u *upgrade) restart(s *processtest.Server, binary string) {
	if s.Running() && s.Terminate() != 0 {
		u.t.Fatalf("server %d does not stop cleanly", s.ID)
	}
	s.Binary = binary
	s.Start()
	s.WaitServing()
	u.advance()
}

// awaitLevels waits until paddock status shows the ensemble's level, and the level that each server knows.
func (u *upgrade) awaitLevels(want string) {
	servertest.Eventually(u.t, "the levels are "+want, func() bool {
		out, err := exec.Command(processtest.Binary(u.t), "status", "--json", "--server", u.Addr()).Output()
		var status struct {
			Level   int
			Servers []struct {
				Version    string
				KnownLevel int
			}
		}
		if errors.Join(err, json.Unmarshal(out, &status)) != nil {
			return false
		}
		got := strconv.Itoa(status.Level) + " of"
		for _, s := range status.Servers {
			if s.Version != "" {
				got += fmt.Sprint(" ", s.KnownLevel)
			}
		}
		return got == want
	})
}

func (u *upgrade) audit() {
	u.stop()
	must(u.t, <-u.failure)
	ctx := servertest.Context(u.t)
	for _, s := range u.Servers {
		c := servertest.Connect(u.t, s.Addr)
		must(u.t, c.Sync(ctx))
		count, err := c.CountDescendants(ctx, "/load")
		_, heldErr := c.Get(ctx, "/held")
		must(u.t, errors.Join(err, heldErr, c.Close()))
		if int64(count) != u.created.Load() {
			u.t.Errorf("server %d has %d of %d nodes", s.ID, count, u.created.Load())
		}
	}
	must(u.t, u.writer.Close())
}

func TestRollingUpgradeFromTheFirstRelease(t *testing.T) {
	const current = ""
	released := processtest.BuildFirstRelease(t)
	u := &upgrade{t: t, Ensemble: processtest.StartEnsembleOf(t, released, 3, "snapCount=1000", "logRetainBytes=1")}
	first, second, third := u.Servers[0], u.Servers[1], u.Servers[2]
	useLaterClientFeatures(t, u.Addr())
	u.startLoad()
	u.advance()
	u.awaitLevels("0 of 0 0 0")

	u.restart(first, current)
	u.restart(second, current)
	// Each build leads the other, and sends it a snapshot.
	for _, pair := range [][2]*processtest.Server{{first, third}, {third, second}} {
		leader, emptied := pair[0], pair[1]
		for attempt := 0; u.Leader() != leader; attempt++ {
			if attempt == 20 {
				t.Fatalf("server %d never leads", leader.ID)
			}
			present := u.Leader()
			u.restart(present, present.Binary)
		}
		emptied.Kill()
		emptied.Wipe()
		u.restart(emptied, emptied.Binary)
	}
	u.awaitLevels("0 of 1 1 0")

	u.restart(first, released)
	u.awaitLevels("0 of 0 1 0")
	u.restart(third, current)
	u.awaitLevels("0 of 0 1 1")
	u.restart(first, current)
	u.awaitLevels("1 of 1 1 1")

	// From here on the release refuses the data, and is refused without it.
	first.Terminate()
	first.Binary = released
	first.Start()
	if code := first.Wait(); code == 0 || !strings.Contains(first.Log(), "needs a later release") {
		t.Errorf("the release leaves the new folder with the exit code %d", code)
	}
	if damaged, _ := filepath.Glob(filepath.Join(first.DataDir, "damaged-*")); len(damaged) > 0 {
		t.Errorf("the release has set %v aside", damaged)
	}
	first.Wipe()
	first.Start()
	servertest.Eventually(t, "the leader says why the release cannot join", func() bool {
		return strings.Contains(second.Log()+third.Log(), "too old to join")
	})
	if mode := first.Field("Mode"); mode != "" {
		t.Errorf("the release has joined as a %s", mode)
	}
	u.restart(first, current)
	u.audit()
}
