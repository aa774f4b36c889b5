package process

import (
	"testing"

	"github.com/paddock/paddock/internal/testkit/processtest"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/wire"
)

func TestLargestValueReplicatesAndSurvivesARestart(t *testing.T) {
	const size = 31<<20 - 100
	e := processtest.StartEnsemble(t, 3, "jute.maxbuffer=0x7fffffff", "snapCount=2")
	absent := e.Follower()
	absent.Kill()
	c := servertest.DialRaw(t, e.Follower().Addr, wire.Hello{Protocol: wire.ZooKeeper})
	c.Expect(wire.OK, setRoot(size))
	for _, s := range e.Servers {
		s.Terminate()
		s.Start()
	}
	e.WaitServing()
	for _, s := range e.Servers {
		c := servertest.DialRaw(t, s.Addr, wire.Hello{Protocol: wire.ZooKeeper})
		if got := len(c.Expect(wire.OK, at(wire.OpSync, "/"), at(wire.OpGetData, "/")).Data); got != size {
			t.Errorf("server %d has %d bytes", s.ID, got)
		}
	}
}
