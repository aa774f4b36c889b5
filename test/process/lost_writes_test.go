package process

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/processtest"
	"github.com/paddock/paddock/internal/testkit/servertest"
)

const precious = "a write that two servers acknowledged"

// trio is an ensemble of three, named by their parts in the loss of a write.
type trio struct {
	*processtest.Ensemble
	t                       *testing.T
	leader, follower, third *processtest.Server
}

func nameParts(t *testing.T, e *processtest.Ensemble) trio {
	parts := trio{Ensemble: e, t: t, leader: e.Leader()}
	for _, s := range e.Servers {
		if s != parts.leader {
			parts.follower, parts.third = s, parts.follower
		}
	}
	parts.settle()
	return parts
}

// settle waits until both followers count in a quorum, and every log holds all that was proposed by then.
func (e trio) settle() {
	servertest.Eventually(e.t, "both followers are synchronised", func() bool {
		return strings.Contains(e.leader.Word("mntr"), "zk_synced_followers\t2")
	})
	for _, s := range e.Servers {
		c := servertest.Connect(e.t, s.Addr)
		must(e.t, c.Close())
	}
}

// writeWithoutThird leaves /precious on the leader and the follower only, and all three dead.
func (e trio) writeWithoutThird() {
	e.third.Kill()
	c := servertest.Connect(e.t, e.leader.Addr, client.WithSessionTimeout(40*time.Second))
	_, err := c.Create(servertest.Context(e.t), "/precious", []byte(precious))
	must(e.t, err)
	c.Detach()
	e.leader.Kill()
	e.follower.Kill()
}

// requireWriteSurvives lets the follower and the third try to elect a leader, and then brings the old one back.
func (e trio) requireWriteSurvives() {
	logged := len(e.third.Log())
	e.follower.Start()
	e.third.Start()
	servertest.Eventually(e.t, "the third server serves, or says why not", func() bool {
		return e.third.Field("Mode") != "" || strings.Contains(e.third.Log()[logged:], "not serving")
	})
	if e.third.Field("Mode") != "" {
		e.t.Fatal("two servers without the write have elected a leader")
	}
	e.leader.Start()
	e.WaitServing()
	for _, s := range e.Servers {
		c := servertest.Connect(e.t, s.Addr)
		_, err := c.Get(servertest.Context(e.t), "/precious")
		must(e.t, err)
		must(e.t, c.Close())
	}
	nameParts(e.t, e.Ensemble)
}

func copyData(t *testing.T, s *processtest.Server) string {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(s.DataDir)))
	return dir
}

func putBack(t *testing.T, s *processtest.Server, dir string) {
	must(t, os.RemoveAll(s.DataDir))
	must(t, os.CopyFS(s.DataDir, os.DirFS(dir)))
}

func runCommand(t *testing.T, args ...string) {
	t.Helper()
	if out, err := exec.Command(processtest.Binary(t), args...).CombinedOutput(); err != nil {
		t.Fatalf("paddock %v: %v\n%s", args, err, out)
	}
}

func TestDamageToTheLastBatchLosesNoWrite(t *testing.T) {
	e := nameParts(t, processtest.StartEnsemble(t, 3))
	e.writeWithoutThird()
	flipped := 0
	for _, name := range filesLike(t, e.follower, "txnlog-0*") {
		data, err := os.ReadFile(name)
		must(t, err)
		if at := bytes.Index(data, []byte(precious)); at >= 0 {
			data[at] ^= 1
			must(t, os.WriteFile(name, data, 0o600))
			flipped++
		}
	}
	if flipped != 1 {
		t.Fatalf("%d segments hold the write", flipped)
	}
	e.requireWriteSurvives()
}

func TestReturningDiskLosesNoWrite(t *testing.T) {
	for _, kind := range []string{"replaced", "older copy"} {
		t.Run(kind, func(t *testing.T) {
			e := nameParts(t, processtest.StartEnsemble(t, 3))
			e.follower.Kill()
			old := copyData(t, e.follower)
			if kind == "replaced" {
				e.follower.Wipe()
			}
			e.follower.Start()
			e.follower.WaitServing()
			e.settle()
			e.writeWithoutThird()
			putBack(t, e.follower, old)
			e.requireWriteSurvives()
		})
	}
}

func TestSecondRestoreOfOneMemberLosesNoWrite(t *testing.T) {
	source := processtest.Start(t)
	source.Terminate()
	runCommand(t, "recover", "--config", source.Config, "--accept-data-loss")
	backup := filesLike(t, source, filepath.Join("recovered", "snapshot-*"))[0]
	restore := func(s *processtest.Server) {
		s.Kill()
		s.Wipe()
		runCommand(t, "restore", "--config", s.Config, "--from", backup)
	}
	ensemble := processtest.StartEnsemble(t, 3)
	for _, s := range ensemble.Servers {
		restore(s)
	}
	for _, s := range ensemble.Servers {
		s.Start()
	}
	ensemble.WaitServing()
	e := nameParts(t, ensemble)
	e.writeWithoutThird()
	restore(e.follower)
	e.requireWriteSurvives()
}

// The third server cannot know of a copy that was made and put back while it was down.
func TestServerWhoseCommittedHistoryIsContradictedStops(t *testing.T) {
	e := nameParts(t, processtest.StartEnsemble(t, 3))
	e.third.Kill()
	e.follower.Pause()
	old := copyData(t, e.follower)
	e.follower.Resume()
	c := servertest.Connect(t, e.leader.Addr)
	must(t, c.EnsurePath(servertest.Context(t), "/known/to/be/committed"))
	must(t, c.Close())
	e.leader.Kill()
	e.follower.Kill()
	putBack(t, e.follower, old)
	e.follower.Start()
	e.third.Start()
	e.third.WaitServing()

	logged := len(e.leader.Log())
	e.leader.Start()
	servertest.Eventually(t, "the old leader serves, or says why not", func() bool {
		log := e.leader.Log()[logged:]
		return e.leader.Field("Mode") != "" || strings.Contains(log, "not serving") || strings.Contains(log, "bad batch")
	})
	log := e.leader.Log()[logged:]
	if e.leader.Field("Mode") != "" || strings.Count(log, "level=ERROR") != 1 || !strings.Contains(log, "contradicts") {
		t.Errorf("the old leader is %q, and has not raised one alarm", e.leader.Field("Mode"))
	}
}

// growFromOne returns three voters, of which the first still lists only itself.
func growFromOne(t *testing.T) []*processtest.Server {
	super := client.DigestACL(0, "super", "secret").ID
	var servers []*processtest.Server
	for id := 1; id <= 3; id++ {
		s := processtest.New(t, id, "initLimit=10", "syncLimit=5", "reconfigEnabled=true", "standaloneEnabled=false",
			"DigestAuthenticationProvider.superDigest="+super)
		servers = append(servers, s)
		for _, listed := range servers {
			s.Configure(listed.Line())
		}
		s.Start()
		s.WaitServing()
		servertest.Eventually(t, "the server is a voter", func() bool {
			add := exec.Command(processtest.Binary(t), "member", "add", "--server", servers[0].Addr, s.Line())
			add.Env = append(os.Environ(), "PADDOCK_AUTH=super:secret")
			return id == 1 || add.Run() == nil
		})
	}
	return servers
}

func TestWipedFounderFoundsNoSecondEnsemble(t *testing.T) {
	servers := growFromOne(t)
	founder, others := servers[0], servers[1:]
	c := servertest.Connect(t, others[0].Addr)
	_, err := c.Create(servertest.Context(t), "/lock", nil)
	must(t, err)
	must(t, c.Close())
	// restartEmpty starts the founder empty, and keeps its peers away until ready holds.
	restartEmpty := func(ready func() bool) {
		for _, s := range others {
			s.Pause()
		}
		founder.Kill()
		founder.Wipe()
		founder.Start()
		servertest.Eventually(t, "the founder has started", ready)
		for _, s := range others {
			s.Resume()
		}
	}

	restartEmpty(func() bool { return strings.Count(founder.Log(), "msg=recovered") == 2 })
	founder.WaitServing()
	c = servertest.Connect(t, founder.Addr)
	_, err = c.Create(servertest.Context(t), "/lock", nil)
	wantError(t, err, client.ErrNodeExists)
	must(t, c.Close())

	// Peers that stay away for long cannot keep it from founding, but it stops when they call.
	restartEmpty(func() bool { return founder.Field("Mode") == "leader" })
	servertest.Eventually(t, "the second ensemble stops", func() bool { return founder.Field("Mode") == "" })
	status, err := exec.Command(processtest.Binary(t), "status", "--server", others[0].Addr).CombinedOutput()
	if err == nil || !strings.Contains(founder.Log(), "another ensemble counts this server") {
		t.Errorf("the founder raises no alarm, or all seems well:\n%s", status)
	}
}
