package recipe

import (
	"context"
	"path"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/wire"
)

// runScenarios runs what must hold on any server in either protocol.
func runScenarios(t *testing.T, address string, options ...client.Option) {
	var running sync.WaitGroup // not t.Parallel, which would run few at once, though they mostly wait
	defer running.Wait()
	for name, scenario := range map[string]func(*testing.T, *site){
		"mutex": mutexScenario, "deleted": deletedScenario, "cut-off": cutOffScenario, "lost-create": lostCreateScenario,
		"cancelled": cancelledScenario, "read-write": readWriteScenario, "foreign": foreignScenario, "semaphore": semaphoreScenario,
		"election": electionScenario, "barrier": barrierScenario, "double-barrier": doubleBarrierScenario, "acl": aclScenario,
		"counter": counterScenario, "queue": queueScenario, "lost-ack": lostAckScenario, "server-set": serverSetScenario,
		"cache": cacheScenario, "config": configScenario, "dead-publisher": deadPublisherScenario, "bad-input": badInputScenario,
		"overtaken-reader": overtakenReaderScenario,
	} {
		running.Go(func() { t.Run(name, func(t *testing.T) { scenario(t, newSite(t, address, "/"+name, options...)) }) })
	}
}

func TestScenarios(t *testing.T) {
	inBothProtocols(t, func(t *testing.T, options ...client.Option) {
		runScenarios(t, servertest.Start(t, quickConfig()).Addr(), options...)
	})
}

func (s *site) wantFenced(hold *Hold) {
	s.t.Helper()
	want := client.ErrFenced
	if s.c.Protocol() == wire.ZooKeeper {
		want = client.ErrNoNode
	}
	wantErr(s.t, errOf(s.c.Multi(s.ctx, hold.Fence())), want)
}

func mutexScenario(t *testing.T, s *site) {
	mutex := NewMutex(s.c, "/locks/a", WithOwner("me"))
	waiting, cancel := context.WithCancel(s.ctx)
	hold := must(mutex.Lock(waiting))(t)
	cancel()
	if name := path.Base(hold.Path()); !regexp.MustCompile(`^_c_[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}-lock-\d{10}$`).MatchString(name) {
		t.Errorf("%q is not Curator's name", name)
	}
	if owner := must(s.c.Get(s.ctx, hold.Path()))(t).Data; string(owner) != "me" {
		t.Errorf("the owner is %q", owner)
	}
	wantErr(t, errOf(mutex.TryLock(s.ctx)), ErrLocked)
	s.awaitChildren("/locks/a", 1)

	// A waiter whose predecessor gives up has not got the lock.
	quitting, quit := context.WithCancel(s.ctx)
	second := begin(quitting, mutex.Lock)
	s.awaitChildren("/locks/a", 2)
	third := begin(s.ctx, mutex.Lock)
	s.awaitChildren("/locks/a", 3)
	quit()
	wantErr(t, errOf(second.wait()), context.Canceled)
	must(s.c.Set(s.ctx, hold.Path(), nil, client.AnyVersion))(t)
	third.stillWaits(s)
	check(t, hold.Context().Err())
	must(s.c.Multi(s.ctx, hold.Fence()))(t)

	check(t, hold.Release(s.ctx))
	check(t, hold.Release(s.ctx))
	wantErr(t, context.Cause(hold.Context()), ErrReleased)
	s.wantFenced(hold)
	next := must(third.wait())(t)
	if next.Token() <= hold.Token() {
		t.Errorf("token %d follows %d", next.Token(), hold.Token())
	}
	_ = next.Release(quitting) // a context that has ended does not stop the deletion
	s.awaitChildren("/locks/a", 0)

	check(t, ignore(s.c.Delete(s.ctx, "/locks/a", client.AnyVersion), client.ErrNoNode))
	if again := must(mutex.TryLock(s.ctx))(t); again.Token() <= next.Token() {
		t.Errorf("token %d follows %d under a new parent", again.Token(), next.Token())
	}
}

func deletedScenario(t *testing.T, s *site) {
	mutex := NewMutex(s.c, "/lock")
	hold := must(mutex.Lock(s.ctx))(t)
	waiter := begin(s.ctx, mutex.Lock)
	s.awaitChildren("/lock", 2)
	must(s.c.DeleteTree(s.ctx, "/lock", client.AnyVersion, 0))(t)
	servertest.Eventually(t, "the holder knows", func() bool { return hold.Context().Err() != nil })
	wantErr(t, context.Cause(hold.Context()), ErrNodeDeleted)
	wantErr(t, errOf(waiter.wait()), ErrNodeDeleted)
	check(t, hold.Release(s.ctx))
}

func cutOffScenario(t *testing.T, s *site) {
	c, l := s.connect(2 * shortSession)
	hold := must(NewMutex(c, "/lock").Lock(s.ctx))(t)
	l.goDown()
	must(NewMutex(s.c, "/lock").Lock(s.ctx))(t)
	if hold.Context().Err() == nil {
		t.Fatal("two hold the lock")
	}
	wantErr(t, context.Cause(hold.Context()), client.ErrLeaseLost)
	s.wantFenced(hold)
	l.comeUp()
	check(t, hold.Release(s.ctx))
}

func lostCreateScenario(t *testing.T, s *site) {
	c, l := s.connect(time.Minute)
	check(t, s.c.EnsurePath(s.ctx, "/lock"))
	l.dropReplies()
	locking := begin(s.ctx, NewMutex(c, "/lock").Lock)
	s.awaitChildren("/lock", 1)
	made := children(t, s.c, "/lock")[0]
	l.cut()
	hold := must(locking.wait())(t)
	if got := children(t, s.c, "/lock"); len(got) != 1 || got[0] != made {
		t.Errorf("the lock has %q, want only %q", got, made)
	}
	l.goDown()
	releasing := begin(s.ctx, func(ctx context.Context) (bool, error) { return true, hold.Release(ctx) })
	l.comeUp()
	must(releasing.wait())(t)
	s.awaitChildren("/lock", 0)
}

func cancelledScenario(t *testing.T, s *site) {
	c, l := s.connect(time.Minute)
	check(t, s.c.EnsurePath(s.ctx, "/lock"))
	l.dropReplies()
	ctx, cancel := context.WithCancel(s.ctx)
	locking := begin(ctx, NewMutex(c, "/lock").Lock)
	s.awaitChildren("/lock", 1)
	cancel()
	wantErr(t, errOf(locking.wait()), context.Canceled)
	l.cut()
	s.awaitChildren("/lock", 0)
	check(t, c.Sync(s.ctx)) // so it was not expiry that removed the node
}

func readWriteScenario(t *testing.T, s *site) {
	rw := NewRWMutex(s.c, "/rw")
	first, second := must(rw.RLock(s.ctx))(t), must(rw.RLock(s.ctx))(t)
	writer := begin(s.ctx, rw.Lock)
	s.awaitChildren("/rw", 3)
	late, later := begin(s.ctx, rw.RLock), begin(s.ctx, rw.RLock)
	check(t, second.Release(s.ctx))
	writer.stillWaits(s)
	check(t, first.Release(s.ctx))
	writing := must(writer.wait())(t)
	late.stillWaits(s)
	check(t, writing.Release(s.ctx))
	must(late.wait())(t)
	must(later.wait())(t)
}

func foreignScenario(t *testing.T, s *site) {
	const hex = "ffffffffffffffffffffffffffffffff"
	check(t, s.c.EnsurePath(s.ctx, "/lock/unrelated"))
	must(s.c.Create(s.ctx, "/lock/"+hex+"__rlock__", nil, client.Sequential()))(t)
	check(t, must(NewRWMutex(s.c, "/lock").RLock(s.ctx))(t).Release(s.ctx))
	wantErr(t, errOf(NewMutex(s.c, "/lock").TryLock(s.ctx)), ErrLocked)
	kazoo := must(s.c.Create(s.ctx, "/lock/"+hex+"__lock__", nil, client.Sequential()))(t)
	reader := begin(s.ctx, NewRWMutex(s.c, "/lock").RLock)
	reader.stillWaits(s)
	check(t, s.c.Delete(s.ctx, kazoo.Path, client.AnyVersion))
	must(reader.wait())(t)
}

func semaphoreScenario(t *testing.T, s *site) {
	semaphore := NewSemaphore(s.c, "/s", 2)
	must(semaphore.Acquire(s.ctx))(t)
	second := must(semaphore.Acquire(s.ctx))(t)
	quitting, quit := context.WithCancel(s.ctx)
	third := begin(quitting, semaphore.Acquire)
	s.awaitChildren("/s/leases", 3)
	fourth := begin(s.ctx, semaphore.Acquire)
	third.stillWaits(s)
	quit()
	wantErr(t, errOf(third.wait()), context.Canceled)
	fourth.stillWaits(s)
	check(t, second.Release(s.ctx))
	must(fourth.wait())(t)
	s.awaitChildren("/s/leases", 2)
	s.awaitChildren("/s/locks", 0)
}

func aclScenario(t *testing.T, s *site) {
	c, _ := s.connect(time.Minute, client.WithDigest("app", "secret"))
	acl := WithACL(client.DigestACL(client.PermAll, "app", "secret"))
	hold := must(NewMutex(c, "/private/lock", acl).Lock(s.ctx))(t)
	for _, node := range []string{"/private", "/private/lock", hold.Path()} {
		wantErr(t, errOf(s.c.Get(s.ctx, node)), client.ErrNoAuth)
	}
	wantErr(t, errOf(NewMutex(s.c, "/private/lock").Lock(s.ctx)), client.ErrNoAuth)

	// A configuration with a value hidden is not whole.
	check(t, NewConfig(c, "/config").Publish(s.ctx, generation(1)))
	must(c.SetACL(s.ctx, "/config/settings/key5", []client.ACL{client.CreatorACL(client.PermAll)}, client.AnyVersion))(t)
	wantErr(t, errOf(NewConfig(s.c, "/config").Read(s.ctx)), client.ErrNoAuth)
}

func badInputScenario(t *testing.T, s *site) {
	for _, bad := range []string{"", "relative", "/trailing/", "/a//b"} {
		for name, err := range map[string]error{
			"mutex":          errOf(NewMutex(s.c, bad).Lock(s.ctx)),
			"semaphore":      errOf(NewSemaphore(s.c, bad, 1).Acquire(s.ctx)),
			"election":       errOf(NewElection(s.c, bad).Leader(s.ctx)),
			"barrier":        NewBarrier(s.c, bad).Raise(s.ctx),
			"double barrier": errOf(NewDoubleBarrier(s.c, bad, 1).Enter(s.ctx)),
			"counter":        errOf(NewCounter(s.c, bad).Add(s.ctx, 1)),
			"put":            NewQueue(s.c, bad).Put(s.ctx, nil),
			"take":           errOf(NewQueue(s.c, bad).Take(s.ctx)),
			"group":          errOf(NewGroup(s.c, bad).Join(s.ctx, nil)),
			"cache":          errOf(OpenCache(s.ctx, s.c, bad)),
			"config":         NewConfig(s.c, bad).Publish(s.ctx, nil),
		} {
			if ignore(err, client.ErrBadArguments) != nil || err == nil {
				t.Errorf("%s at %q: %v", name, bad, err)
			}
		}
	}
	wantErr(t, errOf(NewSemaphore(s.c, "/s", 0).Acquire(s.ctx)), client.ErrBadArguments)
	wantErr(t, errOf(NewDoubleBarrier(s.c, "/b", 0).Enter(s.ctx)), client.ErrBadArguments)
	wantErr(t, errOf(NewServerSet(s.c, "/set").Register(s.ctx, Instance{})), client.ErrBadArguments)
	if made := children(t, s.c, "/"); len(made) > 0 {
		t.Errorf("refused calls made %q", made)
	}
}
