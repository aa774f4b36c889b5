package monitor

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/paddock/paddock/internal/znode/txn"
	"github.com/paddock/paddock/pipeline"
)

const (
	// For each session that is asked for by its id.
	listedEphemeralsEach = 100
	maxNamedSessions     = 100

	killTimeout      = 20 * time.Second
	killPollInterval = 10 * time.Millisecond
)

// Session is a row of the command sessions. Times are in milliseconds.
type Session struct {
	ID         string   `json:"id"`
	Timeout    int64    `json:"timeout"`
	Ephemerals int      `json:"ephemerals"`
	Paths      []string `json:"paths,omitempty"` // of some of them
	// Connection is nil unless the client is connected to the server that answers.
	Connection *Connection `json:"connection,omitempty"`
}

// Connection is where a Session is attached.
type Connection struct {
	Server   string `json:"server"`
	Address  string `json:"address"`
	Identity string `json:"identity,omitempty"`
	Age      int64  `json:"age"`
	Silence  int64  `json:"silence"`
	Watches  int    `json:"watches"`
}

// ParseSessionID reads an id as reports and logs write it, or in decimal, as a Stat holds it.
func ParseSessionID(text string) (int64, error) {
	if digits, isHex := strings.CutPrefix(text, "0x"); isHex {
		if id, err := strconv.ParseUint(digits, 16, 64); err == nil {
			return int64(id), nil
		}
	}
	id, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%.40q is not a session id, such as 0x100000004", text)
	}
	return id, nil
}

func (m *Monitor) sessions(c *call) {
	viewer, mayGoOn := m.identifyViewer(c)
	if !mayGoOn {
		return
	}
	if m.replica.View().Mode == "" {
		c.fail(http.StatusServiceUnavailable, notServing)
		return
	}
	infos, err := m.findSessions(c.r.URL.Query()["id"])
	if err != nil {
		c.fail(http.StatusBadRequest, err.Error())
		return
	}
	isSuper := viewer == superUser
	connections := m.connectionsBySession(isSuper)
	rows := make([]Session, len(infos))
	for i, s := range infos {
		rows[i] = Session{
			ID:         txn.Hex(s.ID),
			Timeout:    s.Timeout.Milliseconds(),
			Ephemerals: len(s.Ephemerals) + s.Unlisted,
			Paths:      s.Ephemerals,
			Connection: connections[s.ID],
		}
	}
	c.succeed(document{field("server", m.serverID()), field("superUser", isSuper), field("sessions", rows)})
}

// findSessions returns those of the ids that exist, or with no ids, all.
func (m *Monitor) findSessions(ids []string) (infos []pipeline.SessionInfo, err error) {
	if len(ids) == 0 {
		return m.replica.SessionsWithoutPaths(), nil
	}
	if len(ids) > maxNamedSessions {
		return nil, fmt.Errorf("at most %d sessions may be named", maxNamedSessions)
	}
	for _, text := range ids {
		id, err := ParseSessionID(text)
		if err != nil {
			return nil, err
		}
		if info, exists := m.replica.Session(id, listedEphemeralsEach); exists {
			infos = append(infos, info)
		}
	}
	return infos, nil
}

func (m *Monitor) connectionsBySession(withIdentities bool) map[int64]*Connection {
	all := map[int64]*Connection{}
	for _, c := range m.conns(false) {
		row := &Connection{
			Server:  m.serverID(),
			Address: c.Address.String(),
			Age:     time.Since(c.Opened).Milliseconds(),
			Silence: time.Since(c.ActiveAt).Milliseconds(),
			Watches: c.WatchCount,
		}
		if withIdentities {
			row.Identity = m.cfg.Policy.Describe(c.Who)
		}
		all[c.Session] = row
	}
	return all
}

// killSession answers once the session and its ephemerals are gone from this server's tree.
func (m *Monitor) killSession(c *call) {
	id, err := ParseSessionID(c.r.URL.Query().Get("id"))
	if err != nil {
		c.fail(http.StatusBadRequest, "id: "+err.Error())
		return
	}
	ctx, cancel := context.WithTimeout(c.r.Context(), killTimeout)
	defer cancel()
	select {
	case err = <-m.replica.KillSession(id):
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err == nil {
		m.cfg.Logger.Info("the super user asks to kill a session", "session", txn.Hex(id), "client", c.r.RemoteAddr)
		err = m.awaitEnd(ctx, id)
	}
	switch view := m.replica.View(); {
	case err == nil:
		c.succeed(nil)
	case errors.Is(err, pipeline.ErrNoSession):
		c.fail(http.StatusGone, err.Error())
	case errors.Is(err, pipeline.ErrNotLeader) && view.HasLeader:
		c.fail(http.StatusConflict, err.Error(), field("leader_id", view.Leader))
	case errors.Is(err, pipeline.ErrNotLeader):
		c.fail(http.StatusConflict, err.Error())
	default:
		c.fail(http.StatusServiceUnavailable, "outcome unknown: the session has not ended yet, and asking again is safe")
	}
}

func (m *Monitor) awaitEnd(ctx context.Context, id int64) error {
	// A session that has only just opened is not in the tree yet.
	if err := m.replica.Sync(ctx); err != nil {
		return err
	}
	for {
		// A state that is being replaced has no sessions either.
		if _, exists := m.replica.Session(id, 0); !exists && m.replica.View().Mode != "" {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(killPollInterval):
		}
	}
}
