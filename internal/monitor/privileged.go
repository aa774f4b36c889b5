package monitor

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/paddock/paddock/internal/ensemble/member"
	"github.com/paddock/paddock/internal/health"
	"github.com/paddock/paddock/snapshot"
	"github.com/paddock/paddock/wire"
)

const (
	// stallTimeout bounds the wait for the leader, and for a client to take one chunk.
	stallTimeout     = 30 * time.Second
	streamChunkBytes = 256 << 10
)

// admitSuperUser answers the call itself if it refuses. skipACL does not waive the check.
func (m *Monitor) admitSuperUser(c *call) bool {
	scheme, credential, _ := strings.Cut(c.r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "digest") {
		c.w.Header().Set("WWW-Authenticate", "digest")
		c.fail(http.StatusUnauthorized, `this command needs the super user: send "Authorization: digest user:password"`)
		return false
	}
	who, code := m.cfg.Policy.Authenticate(nil, []byte("digest"), []byte(credential))
	if code == wire.OK && who.IsSuper() {
		return true
	}
	if now := time.Now().Unix(); m.deniedAt.Swap(now) != now {
		m.cfg.Logger.Warn("refusing an admin command: not the super user", "command", c.name, "client", c.r.RemoteAddr)
	}
	reason := "these are not the super user's name and password"
	if m.cfg.Policy.SuperDigest == "" {
		reason = "this server has no super user: set DigestAuthenticationProvider.superDigest"
	}
	c.fail(http.StatusForbidden, reason)
	return false
}

func (m *Monitor) snapshot(c *call) {
	streaming := c.r.URL.Query().Get("streaming")
	verdict := m.verdicts().Server
	switch {
	case streaming != "" && !strings.EqualFold(streaming, "true") && !strings.EqualFold(streaming, "false"):
		c.fail(http.StatusBadRequest, "streaming must be true or false")
	case m.cfg.SnapshotDisabled:
		c.fail(http.StatusServiceUnavailable, "snapshots are turned off by admin.snapshot.enabled")
	case verdict.State == health.Down:
		c.fail(http.StatusServiceUnavailable, verdict.Reason)
	case !m.snapshotting.CompareAndSwap(false, true):
		c.fail(http.StatusTooManyRequests, "another snapshot command is running")
	default:
		defer m.snapshotting.Store(false)
		m.answerWithSnapshot(c, !strings.EqualFold(streaming, "false"))
	}
}

func (m *Monitor) answerWithSnapshot(c *call, streaming bool) {
	info, status, err := m.takeSnapshot(c.r.Context())
	allowWrites(c.w, stallTimeout)
	var file *os.File
	if err == nil && streaming {
		// An open file stays readable even if the server purges it.
		file, err = os.Open(filepath.Join(m.cfg.DataDir, info.Name))
	}
	if err != nil {
		c.fail(status, err.Error())
		return
	}
	m.cfg.Logger.Info("took a snapshot for the super user",
		"client", c.r.RemoteAddr, "file", info.Name, "streaming", streaming)
	h := c.w.Header()
	size := strconv.FormatInt(info.Bytes, 10)
	// These two are spelled as ZooKeeper spells them, which Set would not keep.
	h["last_zxid"] = []string{strconv.FormatInt(info.Zxid, 10)}
	h["snapshot_size"] = []string{size}
	if !streaming {
		c.succeed(document{field("last_zxid", info.Zxid), field("snapshot_size", info.Bytes)})
		return
	}
	defer file.Close()
	h.Set("Content-Type", "application/octet-stream")
	h.Set("Content-Disposition", `attachment; filename="`+info.Name+`"`)
	h.Set("Content-Length", size)
	// After a failure the body is short of its length, which tells the client.
	for err == nil {
		allowWrites(c.w, stallTimeout)
		_, err = io.CopyN(c.w, file, streamChunkBytes)
	}
}

// takeSnapshot also returns the HTTP status to answer with if it fails.
func (m *Monitor) takeSnapshot(ctx context.Context) (snapshot.Info, int, error) {
	bounded, cancel := context.WithTimeout(ctx, stallTimeout)
	defer cancel()
	if err := m.replica.Sync(bounded); err != nil {
		return snapshot.Info{}, http.StatusServiceUnavailable, fmt.Errorf("cannot catch up with the leader: %w", err)
	}
	select {
	case result := <-m.replica.Snapshot():
		return result.Info, http.StatusInternalServerError, result.Err
	case <-ctx.Done():
		return snapshot.Info{}, http.StatusServiceUnavailable, ctx.Err()
	}
}

// allowWrites replaces the listener's limit on the time that an answer may take.
func allowWrites(w http.ResponseWriter, within time.Duration) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(within)) // a dead socket fails the write too
}

func (m *Monitor) transferLeader(c *call) {
	query := c.r.URL.Query()
	to, err := member.ParseID(query.Get("to"))
	if err != nil && query.Has("to") {
		c.fail(http.StatusBadRequest, "to: "+err.Error())
		return
	}
	select {
	case err = <-m.replica.TransferLeadership(to, query.Has("to")):
	case <-c.r.Context().Done():
		c.fail(http.StatusServiceUnavailable, "the server is stopping")
		return
	}
	switch view := m.replica.View(); {
	case err == nil:
		m.cfg.Logger.Info("handing over the lead for the super user", "client", c.r.RemoteAddr)
		c.succeed(nil)
	case view.HasLeader:
		c.fail(http.StatusConflict, err.Error(), field("leader_id", view.Leader))
	default:
		c.fail(http.StatusConflict, err.Error())
	}
}

func refuseRestore(c *call) {
	c.fail(http.StatusNotImplemented, "a running server's data cannot be replaced: stop it and use `paddock restore`")
}
