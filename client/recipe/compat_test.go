//go:build compat

package recipe

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/apachetest"
	"github.com/paddock/paddock/internal/testkit/servertest"
)

func apacheOptions() apachetest.Options {
	return apachetest.Options{Config: []string{"tickTime=100", "maxSessionTimeout=60000", "forceSync=no"}}
}

func TestApacheScenarios(t *testing.T) {
	runScenarios(t, apachetest.Start(t, apacheOptions()).Address)
}

func TestApacheSafetyThroughKills(t *testing.T) {
	options := apacheOptions()
	s := apachetest.Start(t, options)
	options.Address, options.DataDir = s.Address, s.DataDir
	runChaos(t, s.Address, nil, func() {
		s.Stop()
		s = apachetest.Start(t, options)
	})
}

// curator is a Java process that uses Curator's recipes.
type curator struct {
	t   *testing.T
	in  io.Writer
	out *bufio.Scanner
}

func startCurator(t *testing.T, address string) *curator {
	classPath := "/usr/share/java/zookeeper.jar"
	for _, jar := range []string{"slf4j-nop", "guava", "curator-client", "curator-framework", "curator-recipes"} {
		classPath += ":/usr/share/java/" + jar + ".jar"
	}
	cmd := exec.CommandContext(servertest.Context(t), "java", "-XX:TieredStopAtLevel=1", "-cp", classPath, "testdata/CuratorPeer.java", address)
	cmd.Stderr = t.Output()
	j := &curator{t, must(cmd.StdinPipe())(t), bufio.NewScanner(must(cmd.StdoutPipe())(t))}
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the end of the test's context kills it
	return j
}

func (j *curator) send(command string) { must(fmt.Fprintln(j.in, command))(j.t) }

func (j *curator) expect(answer string) {
	j.t.Helper()
	if !j.out.Scan() {
		j.t.Fatal("Java has exited")
	}
	want(j.t, strings.TrimSpace(j.out.Text()), answer)
}

func (j *curator) do(command, answer string) {
	j.t.Helper()
	j.send(command)
	j.expect(answer)
}

func TestCurator(t *testing.T) {
	t.Run("paddock", func(t *testing.T) { shareWithCurator(t, servertest.Start(t, quickConfig()).Addr()) })
	t.Run("apache", func(t *testing.T) { shareWithCurator(t, apachetest.Start(t, apacheOptions()).Address) })
}

func shareWithCurator(t *testing.T, address string) {
	s := newSite(t, address, "/shared")
	java := startCurator(t, s.address)
	rw := NewRWMutex(s.c, "/rw")
	for _, pair := range []struct {
		theirs string
		ours   func(context.Context) (*Hold, error)
	}{
		{"mutex", NewMutex(s.c, "/mutex").Lock}, {"semaphore", NewSemaphore(s.c, "/semaphore", 1).Acquire},
		{"read", rw.Lock}, {"write", rw.RLock}, {"write", rw.Lock},
	} {
		java.do(pair.theirs, "ok")
		hold := must(pair.ours(s.ctx))(t)
		java.do("try", "false")
		java.send("acquire")
		check(t, hold.Release(s.ctx))
		java.expect("ok")
		waiter := begin(s.ctx, pair.ours)
		waiter.stillWaits(s)
		java.do("release", "ok")
		check(t, must(waiter.wait())(t).Release(s.ctx))
	}

	const times = 100
	must(s.c.Create(s.ctx, "/sum", []byte("0")))(t)
	java.do("mutex", "ok")
	java.send(fmt.Sprint("race\n", times))
	for range times {
		hold := must(NewMutex(s.c, "/mutex").Lock(s.ctx))(t)
		sum := must(strconv.Atoi(string(must(s.c.Get(s.ctx, "/sum"))(t).Data)))(t)
		must(s.c.Set(s.ctx, "/sum", []byte(strconv.Itoa(sum+1)), client.AnyVersion))(t)
		check(t, hold.Release(s.ctx))
	}
	java.expect("ok")
	want(t, string(must(s.c.Get(s.ctx, "/sum"))(t).Data), strconv.Itoa(2*times))

	election := NewElection(s.c, "/election")
	leadership := must(election.Campaign(s.ctx, "go"))(t)
	java.do("campaign", "ok")
	s.awaitChildren("/election", 2)
	java.do("leader", "go")
	check(t, leadership.Release(s.ctx))
	java.do("lead", "ok")
	want(t, must(election.Leader(s.ctx))(t).ID, "java")

	counter := NewCounter(s.c, "/counter")
	want(t, must(counter.Add(s.ctx, 40))(t), 40)
	java.do("add", "41")
	want(t, must(counter.Add(s.ctx, 1))(t), 42)
}

func TestApacheCachesFollowACLsAndQueuesRetry(t *testing.T) {
	address := apachetest.Start(t, apacheOptions()).Address
	testCacheFollowsACLs(newCacheBench(t, address, false))
	testQueueRetries(newSite(t, address, "/site"))
}
