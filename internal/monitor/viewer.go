package monitor

import (
	"context"
	"encoding/hex"
	"strings"
	"time"
)

// catchUpTimeout bounds the wait for a session that another member has just opened.
const catchUpTimeout = time.Second

// viewer is what the caller of a report has proved.
type viewer uint8

const (
	stranger      viewer = iota
	sessionHolder        // it can reach a client port, and so can list what needs no identity
	superUser
)

// identifyViewer is for a report that shows some callers more. It answers a wrong password itself.
func (m *Monitor) identifyViewer(c *call) (_ viewer, mayGoOn bool) {
	scheme, credential, _ := strings.Cut(c.r.Header.Get("Authorization"), " ")
	switch {
	case strings.EqualFold(scheme, "digest"):
		return superUser, m.admitSuperUser(c)
	case strings.EqualFold(scheme, "session") && m.holdsSession(c.r.Context(), credential):
		return sessionHolder, true
	}
	return stranger, true // any other scheme is meant for a proxy in front
}

// holdsSession checks ID:SECRET. The secret is the digest of the password, and cannot resume the session.
func (m *Monitor) holdsSession(ctx context.Context, credential string) bool {
	idText, secretText, _ := strings.Cut(credential, ":")
	id, idErr := ParseSessionID(idText)
	secret, secretErr := hex.DecodeString(secretText)
	if idErr != nil || secretErr != nil {
		return false
	}
	if m.replica.IssuedSession(id, secret) {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, catchUpTimeout)
	defer cancel()
	return m.replica.Sync(ctx) == nil && m.replica.IssuedSession(id, secret)
}
