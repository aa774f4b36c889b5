package monitor_test

import (
	"net"
	"net/http"
	"strconv"
	"testing"

	"github.com/paddock/paddock/internal/testkit/processtest"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/internal/znode/acl"
)

// A follower that has stopped hearing its leader still believes that it serves.
func TestLaggingFollowerGivesNoStaleSnapshot(t *testing.T) {
	digest, err := acl.Digest("", "root:secret")
	if err != nil {
		t.Fatal(err)
	}
	e := processtest.StartProxiedEnsemble(t, 3, "DigestAuthenticationProvider.superDigest="+digest)
	follower, admin := e.Follower(), processtest.FreeAddr(t)
	host, port, _ := net.SplitHostPort(admin)
	follower.Terminate()
	follower.Configure("admin.enableServer=true", "admin.serverAddress="+host, "admin.serverPort="+port)
	follower.Start()
	e.WaitServing()

	ctx, c := servertest.Context(t), servertest.Connect(t, e.Leader().Addr)
	snapshot := func() (status int, zxid int64) {
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+admin+"/commands/snapshot?streaming=false", nil)
		request.Header.Set("Authorization", "digest root:secret")
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		zxid, _ = strconv.ParseInt(response.Header.Get("last_zxid"), 10, 64)
		return response.StatusCode, zxid
	}

	e.Isolate(follower)
	written, err := c.Set(ctx, "/", []byte("new"), -1)
	if err != nil {
		t.Fatal(err)
	}
	if status, zxid := snapshot(); status != http.StatusServiceUnavailable {
		t.Fatalf("status %d and zxid %#x, after a write at %#x", status, zxid, written.Mzxid)
	}
	e.Heal()
	servertest.Eventually(t, "a snapshot that holds the write", func() bool {
		status, zxid := snapshot()
		return status == http.StatusOK && zxid >= written.Mzxid
	})
}
