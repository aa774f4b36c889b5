//go:build compat

package migrate

import (
	"os"
	"strings"
	"syscall"
	"testing"
)

const fewZnodes = 2000

func smallSite(size int, config ...string) site {
	config = append(config, "tickTime=400", "snapCount=300", "preAllocSize=256", "4lw.commands.whitelist=*")
	return site{size: size, znodes: fewZnodes, config: config}
}

func TestTakeOverOfOneServer(t *testing.T) {
	all := smallSite(1, "dataLogDir="+t.TempDir()).start(t)
	h := all[0]
	w := startWriters(t, all.addr())
	java := startJavaClient(t, all.addr())
	all.standBy()

	// A Paddock that is stopped while it waits leaves nothing.
	if code := h.paddock.Terminate(); code != 0 {
		t.Errorf("it exits with %d", code)
	}
	if left, _ := os.ReadDir(h.paddock.DataDir); len(left) != 2 {
		t.Errorf("beside myid and version-2, there is more in %v", left)
	}
	w.awaitProgress()
	h.paddock.Start()
	h.awaitLog(readyLine, 2)
	all.switchOver(syscall.SIGKILL, w)
	java.wantSessionAndWatch(w.clients[0])

	// The flag may stay.
	h.paddock.Terminate()
	h.paddock.Start()
	w.awaitProgress()
	w.wantNothingLost(all, fewZnodes)
}

func TestTakeOverKeepsZooKeeperFromComingBack(t *testing.T) {
	all := smallSite(3).start(t)
	w := startWriters(t, all.addr())
	all.standBy()
	for _, h := range all.withLeaderAt(1) {
		if log := h.paddock.Log(); strings.Contains(log, "does not list its voters") {
			t.Errorf("the answer to conf was not understood:\n%s", log)
		}
		h.stopApache(syscall.SIGKILL)
		h.launchApache() // at once, as a supervisor does
		h.wantApacheLockedOut()
		w.awaitProgress()
	}
	// The failed starts have written nothing that would stop a restart.
	all[0].paddock.Terminate()
	all[0].paddock.Start()
	w.awaitProgress()
	w.wantNothingLost(all, fewZnodes)
}
