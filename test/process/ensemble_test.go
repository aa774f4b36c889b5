package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/processtest"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/wire"
)

// ZooKeeper's protocol has no resend, so a connection that dropped would fail the ledger.
func TestRollingRestartFailsNoRequestOnOtherServers(t *testing.T) {
	e := processtest.StartEnsemble(t, 3)
	for round := range 4 {
		victim := e.Leader()
		if round == 3 {
			victim = e.Follower()
		}
		var ledgers []*ledger
		for _, s := range e.Servers {
			if s != victim {
				c := servertest.Connect(t, s.Addr, client.WithZooKeeperProtocol(), client.WithSessionTimeout(40*time.Second))
				ledgers = append(ledgers, startLedger(t, c, fmt.Sprintf("/round%d-%d", round, s.ID), 16))
			}
		}
		ledgers[0].advance(t, 200)
		if round == 2 {
			victim.Kill()
		} else if code := victim.Terminate(); code != 0 {
			t.Fatalf("exit code %d", code)
		}
		victim.Start()
		victim.WaitServing()
		for _, l := range ledgers {
			l.advance(t, 200)
			l.stop()
			must(t, l.failed)
			l.audit(t, servertest.Connect(t, victim.Addr))
		}
	}
}

func TestSequentialCreatesHappenExactlyOnceThroughFailures(t *testing.T) {
	const count = 100_000
	e := processtest.StartEnsemble(t, 3)
	ctx, cancel := context.WithTimeout(t.Context(), 5*servertest.Patience)
	defer cancel()
	var proxies []*processtest.Proxy
	var addresses []string
	for _, s := range e.Servers {
		proxy := processtest.NewProxy(t, s.Addr)
		proxies = append(proxies, proxy)
		addresses = append(addresses, proxy.Addr)
	}
	connect := func() *client.Client {
		return servertest.Connect(t, strings.Join(addresses, ","), client.WithSessionTimeout(40*time.Second))
	}
	writer, observer := connect(), connect()
	must(t, writer.EnsurePath(ctx, "/once"))
	must(t, observer.Sync(ctx))
	stream, err := observer.OpenStream(ctx, "/once", client.Subtree())
	must(t, err)

	futures := make(chan *client.Future[client.Node], 2000)
	go func() {
		for i := 0; i < count && ctx.Err() == nil; i++ {
			futures <- writer.CreateAsync(ctx, "/once/n", []byte(fmt.Sprint(i)), client.Sequential())
		}
	}()
	name := func(i int) string { return fmt.Sprintf("/once/n%010d", i) }
	for i, streamed := 0, 0; i < count; i++ {
		node, err := (<-futures).Wait(ctx)
		must(t, err)
		if node.Path != name(i) {
			t.Fatalf("create %d made %s", i, node.Path)
		}
		for streamed < i-5000 || i == count-1 && streamed < count {
			update, err := stream.Next(ctx)
			must(t, err)
			for _, change := range update.Changes {
				if change.Path != name(streamed) || string(change.Data) != fmt.Sprint(streamed) {
					t.Fatalf("change %d of the stream is %+v", streamed, change)
				}
				streamed++
			}
		}
		// Reading the futures made room for more creates, so a fault finds some in flight.
		switch i % 10_000 {
		case 1000:
			e.WaitServing()
		case 5000:
			leader := e.Leader()
			leader.Kill()
			leader.Start()
		case 9000:
			for _, proxy := range proxies {
				proxy.Cut()
			}
		}
	}
	total, err := writer.CountDescendants(ctx, "/once")
	must(t, err)
	if total != count {
		t.Errorf("%d nodes exist", total)
	}
}

func TestWipedAndDamagedServersHeal(t *testing.T) {
	e := processtest.StartEnsemble(t, 3, "snapCount=2000", "logRetainBytes=1")
	l := startLedger(t, servertest.Connect(t, e.Addr(), client.WithSessionTimeout(40*time.Second)), "/heal", 64)
	for _, harm := range []func(*processtest.Server){
		(*processtest.Server).Wipe,
		func(s *processtest.Server) {
			for _, file := range filesLike(t, s, "[st]*-0*") {
				flipByte(t, file, 10)
			}
		},
	} {
		l.advance(t, 15000)
		victim := e.Leader()
		victim.Kill()
		harm(victim)
		victim.Start()
		victim.WaitServing()
		servertest.Eventually(t, "the healed server counts again", func() bool {
			return strings.Contains(e.Leader().Word("mntr"), "zk_synced_followers\t2")
		})
	}
	l.stop()
	must(t, l.failed)
	for _, s := range e.Servers {
		l.audit(t, servertest.Connect(t, s.Addr))
	}
}

func TestWipedServerHelpsElectNobody(t *testing.T) {
	e := processtest.StartEnsemble(t, 3)
	leader, behind := e.Leader(), e.Follower()
	behind.Kill()
	wiped := e.Follower()
	must(t, servertest.Connect(t, leader.Addr).EnsurePath(servertest.Context(t), "/committed"))
	leader.Kill()
	wiped.Kill()
	wiped.Wipe()
	wiped.Start()
	behind.Start()
	servertest.Eventually(t, "both say why they do not serve", func() bool {
		return strings.Contains(behind.Log(), "no quorum") && strings.Contains(wiped.Log(), "empty")
	})
	if behind.Field("Mode") != "" || wiped.Field("Mode") != "" {
		t.Fatal("a server serves without the committed write")
	}
	leader.Start()
	_, err := servertest.Connect(t, wiped.Addr).Get(servertest.Context(t), "/committed", client.Linearizable())
	must(t, err)
}

func TestServerWithoutQuorumDropsItsClients(t *testing.T) {
	e := processtest.StartProxiedEnsemble(t, 3)
	isolated := e.Leader()
	ctx := servertest.Context(t)
	c := servertest.Connect(t, isolated.Addr, client.WithSessionTimeout(4*time.Second))
	_, err := c.Create(ctx, "/held", nil, client.Ephemeral())
	must(t, err)
	e.Isolate(isolated)
	servertest.Eventually(t, "the client is told", func() bool { return c.State() == client.StateDisconnected })
	servertest.Eventually(t, "the server says why", func() bool { return strings.Contains(isolated.Log(), "no quorum") })

	other := servertest.Connect(t, e.Leader().Addr)
	servertest.Eventually(t, "the new leader expires the session", func() bool {
		stat, err := other.Exists(ctx, "/held")
		return err == nil && stat == nil
	})
	e.Heal()
	servertest.Eventually(t, "the client learns of it", func() bool { return c.State() == client.StateExpired })
}

func TestObserverServesButDoesNotVote(t *testing.T) {
	servers := []*processtest.Server{processtest.New(t, 1), processtest.New(t, 2)}
	voter, observer := servers[0], servers[1]
	for _, s := range servers {
		s.Configure("initLimit=10", "syncLimit=5", voter.Line(), strings.Replace(observer.Line(), ";", ":observer;", 1))
		s.Start()
	}
	must(t, servertest.Connect(t, observer.Addr).EnsurePath(servertest.Context(t), "/through-observer"))
	if mode := observer.Field("Mode"); mode != "observer" {
		t.Errorf("the mode is %q", mode)
	}
	observer.Pause()
	defer observer.Resume()
	must(t, servertest.Connect(t, voter.Addr).Delete(servertest.Context(t), "/through-observer", -1))
}

func TestStrangersOnThePeerPortHarmNothing(t *testing.T) {
	e, foreign := processtest.StartEnsemble(t, 3), processtest.StartEnsemble(t, 3)
	must(t, servertest.Connect(t, foreign.Addr()).EnsurePath(servertest.Context(t), "/foreign"))
	stranger := foreign.Servers[2]
	for _, s := range foreign.Servers {
		s.Kill()
	}
	epoch := func() string { return e.Leader().Field("Zxid")[:len("0x1")] }
	before := epoch()

	stranger.Configure(e.Servers[0].Line(), e.Servers[1].Line())
	stranger.Start()
	for _, s := range e.Servers {
		conn, err := net.Dial("tcp", s.PeerAddr)
		must(t, err)
		_, _ = io.CopyN(conn, rand.NewChaCha8([32]byte{}), 1<<16) // the server may close first
		conn.Close()
	}
	servertest.Eventually(t, "the stranger is refused", func() bool { return strings.Contains(e.Servers[0].Log(), "ensemble") })
	stat, err := servertest.Connect(t, e.Addr()).Exists(servertest.Context(t), "/foreign", client.Linearizable())
	must(t, err)
	if stat != nil || stranger.Field("Mode") != "" || epoch() != before {
		t.Error("the stranger had an effect")
	}
}

func TestGrowthIsRefusedWhenTheFollowersHaveNoRoom(t *testing.T) {
	e := processtest.StartEnsemble(t, 3)
	leader := e.Leader()
	ctx := servertest.Context(t)
	for _, s := range e.Servers {
		if s != leader {
			s.Kill()
			s.Configure("memoryLimit=1")
			s.Start()
			s.WaitServing()
		}
	}
	c := servertest.Connect(t, leader.Addr)
	servertest.Eventually(t, "a create is refused", func() bool {
		_, err := c.Create(ctx, "/n", nil, client.Sequential())
		return errors.Is(err, wire.ErrNoSpace)
	})
}
