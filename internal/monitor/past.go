package monitor

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/paddock/paddock/internal/history"
	"github.com/paddock/paddock/wire"
)

const (
	maxPastReaders = 2
	// pastSyncTimeout is short, since the past can be read without a leader too.
	pastSyncTimeout = 3 * time.Second
	// pastStallTimeout is long, since a person may be reading the answer in a pager.
	pastStallTimeout = 10 * time.Minute
	// undoHold keeps an undo's own writes from pushing its moment out of the history before it can be run again.
	undoHold = 30 * time.Minute
)

// pastCommands are the commands that read the snapshots and the log.
func (m *Monitor) pastCommands() []command {
	readers := make(chan struct{}, maxPastReaders)
	limited := func(name string, run func(*call)) command {
		return command{names: []string{name}, access: superUserOnly, method: http.MethodGet, run: func(c *call) {
			select {
			case readers <- struct{}{}:
				defer func() { <-readers }()
				run(c)
			default:
				c.fail(http.StatusTooManyRequests, fmt.Sprintf("%d commands are reading the past already", maxPastReaders))
			}
		}}
	}
	return []command{limited("history", m.sendHistory), limited("subtree", m.sendSubtree)}
}

func (m *Monitor) sendHistory(c *call) {
	values := c.r.URL.Query()
	since, sinceErr := pointIn(values, "since")
	until, untilErr := pointIn(values, "until")
	q := history.Query{Path: values.Get("path"), Exact: values.Get("exact") == "true", Until: until}
	if values.Has("since") {
		q.Since = &since
	}
	if err := errors.Join(checkPath(q.Path), sinceErr, untilErr); err != nil {
		c.fail(http.StatusBadRequest, err.Error())
		return
	}
	m.readPast(c, func(archive *history.Archive) error {
		return archive.SendEvents(beginStream(c.w, "application/x-ndjson"), q, time.Now())
	})
}

func (m *Monitor) sendSubtree(c *call) {
	values := c.r.URL.Query()
	at, atErr := pointIn(values, "at")
	q := history.SubtreeQuery{Path: values.Get("path"), At: at, ToPresent: values.Get("present") == "true"}
	if err := errors.Join(checkPath(q.Path), atErr); err != nil {
		c.fail(http.StatusBadRequest, err.Error())
		return
	}
	if m.cfg.SnapshotDisabled {
		c.fail(http.StatusServiceUnavailable, "admin.snapshot.enabled=false keeps data off the admin port")
		return
	}
	m.readPast(c, func(archive *history.Archive) error {
		start, err := archive.StartFor(at, time.Now())
		switch {
		case errors.Is(err, history.ErrNotKept):
			c.fail(http.StatusGone, err.Error())
		case errors.Is(err, history.ErrFuture):
			c.fail(http.StatusBadRequest, err.Error())
		case err != nil:
			c.fail(http.StatusInternalServerError, err.Error())
		default:
			if q.ToPresent {
				archive.Keep(start, time.Now().Add(undoHold))
			}
			m.cfg.Logger.Info("sending a past subtree to the super user", "client", c.r.RemoteAddr, "path", q.Path, "at", at)
			return archive.SendSubtree(beginStream(c.w, "application/octet-stream"), q, start)
		}
		return nil
	})
}

func checkPath(path string) error {
	if !wire.ValidPath([]byte(path)) {
		return fmt.Errorf("path: %.200q is not a node's path", path)
	}
	return nil
}

// pointIn returns the present if the parameter is missing.
func pointIn(values url.Values, name string) (history.Point, error) {
	if !values.Has(name) {
		return history.Point{}, nil
	}
	point, err := history.ParsePoint(values.Get(name), time.Now().UTC())
	if err != nil {
		return point, fmt.Errorf("%s: %w", name, err)
	}
	return point, nil
}

// readPast holds the files while answer runs. With a leader, they have every write acknowledged before the call.
func (m *Monitor) readPast(c *call, answer func(*history.Archive) error) {
	if !m.catchUp(c) {
		return
	}
	past, applied, err := m.replica.HoldPast()
	if err != nil {
		c.fail(http.StatusServiceUnavailable, err.Error())
		return
	}
	defer past.Close()
	ctx, cancel := context.WithTimeout(c.r.Context(), pastSyncTimeout)
	defer cancel()
	archive, err := history.Open(ctx, past, applied)
	if err != nil {
		c.fail(http.StatusServiceUnavailable, err.Error())
		return
	}
	if err := answer(archive); err != nil && c.r.Context().Err() == nil {
		m.cfg.Logger.Warn("cannot send the past", "client", c.r.RemoteAddr, "reason", err)
	}
}

// catchUp answers the call itself if it refuses. A caller that is about to write names
// its session, so as to act only on the whole history of the ensemble that it writes to.
func (m *Monitor) catchUp(c *call) bool {
	ctx, cancel := context.WithTimeout(c.r.Context(), pastSyncTimeout)
	defer cancel()
	err := m.replica.Sync(ctx)
	c.w.Header().Set("Paddock-Current", strconv.FormatBool(err == nil))
	values := c.r.URL.Query()
	switch {
	case !values.Has("session"):
		return true
	case err != nil:
		c.fail(http.StatusServiceUnavailable, "cannot catch up with the leader: "+err.Error())
	case !m.hasSession(values.Get("session"), values.Get("secret")):
		c.fail(http.StatusConflict, "this server does not know the caller's session, so it is of another ensemble")
	default:
		return true
	}
	return false
}

func (m *Monitor) hasSession(idText, secretText string) bool {
	id, idErr := strconv.ParseUint(idText, 0, 64)
	secret, secretErr := hex.DecodeString(secretText)
	return idErr == nil && secretErr == nil && m.replica.IssuedSession(int64(id), secret)
}

// streamWriter sends each write at once, and gives each its own time.
type streamWriter struct{ w http.ResponseWriter }

func beginStream(w http.ResponseWriter, contentType string) io.Writer {
	w.Header().Set("Content-Type", contentType)
	return streamWriter{w}
}

func (s streamWriter) Write(b []byte) (int, error) {
	allowWrites(s.w, pastStallTimeout)
	n, err := s.w.Write(b)
	if err != nil {
		return n, err
	}
	return n, http.NewResponseController(s.w).Flush()
}
