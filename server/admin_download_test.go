package server

import (
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/znode/acl"
)

// slowLink can carry only so much before a write deadline passes.
type slowLink struct {
	*httptest.ResponseRecorder
	room int
}

func (l *slowLink) SetWriteDeadline(time.Time) error {
	l.room = 300_000
	return nil
}

func (l *slowLink) Write(p []byte) (int, error) {
	l.room -= len(p)
	if l.room < 0 {
		return 0, http.ErrHandlerTimeout
	}
	return l.ResponseRecorder.Write(p)
}

func TestSlowSnapshotDownloadGetsMoreTimeAsItProgresses(t *testing.T) {
	digest, err := acl.Digest("", "root:secret")
	if err != nil {
		t.Fatal(err)
	}
	s := startBare(t, Config{SuperDigest: digest})
	c, err := client.Connect(t.Context(), s.Addr())
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	noise := make([]byte, 1_000_000)
	_, _ = rand.Read(noise) // never fails
	if _, err := c.Create(t.Context(), "/noise", noise); err != nil {
		t.Fatal(err)
	}
	request := httptest.NewRequest(http.MethodGet, "http://127.0.0.1/commands/snapshot", nil)
	link := &slowLink{ResponseRecorder: httptest.NewRecorder()}
	request.Header.Set("Authorization", "digest root:secret")
	s.admin.monitor.AdminHandler().ServeHTTP(link, request)
	if int64(link.Body.Len()) != link.Result().ContentLength || link.Body.Len() < len(noise) {
		t.Errorf("status %d, with %d of %s bytes", link.Code, link.Body.Len(), link.Header().Get("Content-Length"))
	}
}
